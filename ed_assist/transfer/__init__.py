"""Corpus files into a project and out again: import, splits, export, patches and backups."""
