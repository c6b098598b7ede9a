"""Simpler ways to find misses, against which the finder is measured."""
