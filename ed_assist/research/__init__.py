"""Measurements of the finder, and the papers' experiments. Nothing here uses the database."""
