"""Precision, recall, F1 and average precision, each from 0 to 100."""

from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ed_assist.core.arrays import Floats


def precision_recall_f1(
    correct: ArrayLike, predicted: ArrayLike, gold: ArrayLike, recalled: ArrayLike | None = None
) -> tuple[Floats, Floats, Floats]:
    """The three scores, from counts or from arrays of counts. A score with no cases is 0.

    `recalled` is the number of gold items that were found, where that can differ from the number
    of correct predictions.
    """
    correct = np.asarray(correct, dtype=float)
    recalled = correct if recalled is None else np.asarray(recalled, dtype=float)
    # The harmonic mean, written so that whole counts are rounded only once.
    f1 = 200 * correct * recalled / np.maximum(correct * gold + recalled * predicted, 1)
    return 100 * correct / np.maximum(predicted, 1), 100 * recalled / np.maximum(gold, 1), f1


@dataclass(frozen=True)
class Scores:
    precision: float
    recall: float
    f1: float

    @classmethod
    def from_counts(cls, correct: int, predicted: int, gold: int) -> "Scores":
        return cls(*map(float, precision_recall_f1(correct, predicted, gold)))

    @classmethod
    def from_sets(cls, predicted: Set[Hashable], gold: Set[Hashable]) -> "Scores":
        return cls.from_counts(len(predicted & gold), len(predicted), len(gold))


def average_precision(hits: Sequence[bool], relevant: int) -> float:
    """The average precision of a ranking. A relevant item that it lacks counts as zero."""
    ranks = np.flatnonzero(hits) + 1
    return float(100 * (np.arange(1, len(ranks) + 1) / ranks).sum() / relevant)
