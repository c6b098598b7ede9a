"""Scores, each from 0 to 100."""

from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scores:
    precision: float
    recall: float
    f1: float


def match(predicted: Set[Hashable], gold: Set[Hashable]) -> Scores:
    return of_counts(len(predicted & gold), len(predicted), len(gold))


def of_counts(right: int, predicted: int, gold: int) -> Scores:
    if not right:
        return Scores(0.0, 0.0, 0.0)
    return Scores(100 * right / predicted, 100 * right / gold, 200 * right / (predicted + gold))


def average_precision(hits: Sequence[bool], answers: int) -> float:
    """Of a ranking. Answers that it never reaches count as zero."""
    ranks = np.flatnonzero(hits) + 1
    return float(100 * (np.arange(1, len(ranks) + 1) / ranks).sum() / answers)
