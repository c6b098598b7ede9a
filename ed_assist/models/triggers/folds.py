"""Splits a corpus for cross-fitting, so that no sentence is scored by a model that saw it."""

import random
from collections.abc import Sequence

MAX_BLOCK = 20
UNITS_PER_FOLD = 3


def make_folds(documents: Sequence[Sequence[int]], count: int, seed: int) -> list[list[int]]:
    """Deals documents (each a list of sentence indexes) into `count` folds.

    Documents that are few, or of which one would fill a fold, are dealt in blocks of neighbouring
    sentences. Labels play no part, so a retraining keeps the folds of the scan before it.
    """
    total = sum(map(len, documents))
    units = [document for document in documents if document]
    if len(units) < UNITS_PER_FOLD * count or max(map(len, units)) > total / count:
        size = max(1, min(MAX_BLOCK, total // (UNITS_PER_FOLD * count)))
        units = [
            unit[first : first + size] for unit in units for first in range(0, len(unit), size)
        ]
    random.Random(seed).shuffle(units)
    folds: list[list[int]] = [[] for _ in range(count)]
    for unit in units:
        min(folds, key=len).extend(unit)
    return [sorted(fold) for fold in folds if fold]
