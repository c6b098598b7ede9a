"""Finds the events that a corpus's annotators missed. The names here are the public API."""

from ed_assist.detector import Detector, Prediction
from ed_assist.errors import EdAssistError
from ed_assist.project import Project, Suggestion
from ed_assist.project.misses import find_misses

__all__ = ["Detector", "EdAssistError", "Prediction", "Project", "Suggestion", "find_misses"]
