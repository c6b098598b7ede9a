"""Detectors of the paper's five kinds, on one frozen encoder. Their votes make candidates."""
