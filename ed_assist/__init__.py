"""Finds the events that a corpus's annotators missed. The names here are the public API."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

import ed_assist.runtime  # noqa: F401  (it sets variables that torch reads as it is imported)
from ed_assist.errors import EdAssistError

__all__ = ["Detector", "EdAssistError", "Prediction", "Project", "Suggestion", "find_misses"]

if TYPE_CHECKING:
    from ed_assist.detector import Detector, Prediction
    from ed_assist.project import Project
    from ed_assist.project.misses import find_misses
    from ed_assist.project.suggestions import Suggestion
else:
    # Every command and worker runs this file, so a name is imported only when it is used.
    _MODULES = {
        "Detector": "detector",
        "Prediction": "detector",
        "Project": "project",
        "Suggestion": "project.suggestions",
        "find_misses": "project.misses",
    }

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
        if name.isidentifier() and not name.startswith("_") and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
