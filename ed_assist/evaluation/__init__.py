"""Measures the finder and the detector."""
