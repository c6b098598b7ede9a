"""The study's mathematics, as functions of plain numbers."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ed_assist.core.metrics import precision_recall_f1

Counts = NDArray[np.float64]
Interval = tuple[float, float]
RESAMPLES = 2000
SHUFFLES = 9999


def kappa(table: Counts) -> Counts:
    """Cohen's κ of tables [..., first's answer, second's answer]. NaN if all answers are equal."""
    total = table.sum(axis=(-1, -2))
    by_chance = (table.sum(axis=-1) * table.sum(axis=-2)).sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        value: Counts = (total * np.trace(table, 0, -1, -2) - by_chance) / (total**2 - by_chance)
    return value


def coincidences(answers: Counts) -> Counts:
    """One item's coincidence matrix, from how many people gave each answer."""
    table: Counts = (np.outer(answers, answers) - np.diag(answers)) / (answers.sum() - 1)
    return table


def alpha(table: Counts) -> Counts:
    """Krippendorff's α for nominal answers, from the sum of the items' coincidence matrices."""
    total = table.sum(axis=(-1, -2))
    unlike = total**2 - (table.sum(axis=-1) ** 2).sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        value: Counts = 1 - (total - 1) * (total - np.trace(table, 0, -1, -2)) / unlike
    return np.where(unlike > 1e-9, value, np.nan)


def with_interval(
    statistic: Callable[[Counts], Counts], items: NDArray[Any]
) -> tuple[float | None, Interval | None]:
    """A statistic of the items' sum, and its 95% percentile bootstrap interval."""
    value = float(statistic(items.sum(axis=0)))
    if math.isnan(value):
        return None, None
    kinds, counts = np.unique(items, axis=0, return_counts=True)
    drawn = np.random.default_rng(0).multinomial(len(items), counts / len(items), RESAMPLES)
    low, high = np.nanpercentile(statistic(np.tensordot(drawn, kinds, 1)), [2.5, 97.5])
    # If all resamples agree, an interval of zero width would overstate the certainty.
    return value, (float(low), float(high)) if low < high else None


def paired_p(one: Counts, other: Counts, gold: int) -> float:
    """The p-value of a two-sided randomisation test of two systems' F1.

    `one` and `other` have a row for each document, with its numbers of right and of predicted
    triggers.
    """
    # Documents with the same difference are grouped, since only the number swapped matters.
    differing = pd.DataFrame((other - one)[(one != other).any(axis=1)]).value_counts(sort=False)
    gaps = np.array(differing.index.tolist()).reshape(-1, 2)
    first, second = one.sum(axis=0), other.sum(axis=0)

    def f1_gap(moved: Counts) -> Counts:
        systems = (first + moved).T, (second - moved).T
        first_f1, second_f1 = (precision_recall_f1(x[0], x[1], gold)[2] for x in systems)
        gap: Counts = np.abs(first_f1 - second_f1)
        return gap

    random, observed = np.random.default_rng(0), f1_gap(np.zeros(2))
    swapped = random.binomial(differing.to_numpy(), 0.5, (SHUFFLES, len(gaps)))
    as_large = int((f1_gap(swapped @ gaps) >= observed - 1e-10).sum())
    return (as_large + 1) / (SHUFFLES + 1)


def remaining(misses: Sequence[int], population: int) -> tuple[float, Interval]:
    """The estimated misses in the unread sentences, from the misses in each sentence read."""
    total, read = sum(misses), len(misses)
    squares = sum(count**2 for count in misses)
    return total * (population - read) / read, _bounds(
        total, squares, max(misses), read / population
    )


def _bounds(total: float, squares: float, most: float, share_read: float) -> Interval:
    """A 95% Poisson prediction interval, counted in clusters, since misses come together.

    As in Fay and Feuer (1997), the upper end supposes one more cluster of the largest size.
    """
    from scipy.stats import nbinom  # slow to import

    def quantile(share: float, total: float, squares: float) -> float:
        cluster_size = squares / total
        return float(cluster_size * nbinom.ppf(share, total / cluster_size, share_read))

    most = max(most, 1)
    low = quantile(0.025, total, squares) if total else 0.0
    return low, quantile(0.975, total + most, squares + most**2)


def sentences_needed(population: int, misses: float, cluster_size: float, margin: float) -> int:
    """How many sentences to read for an interval of about ± `margin`, if `misses` remain."""

    def suffices(read: int) -> bool:
        expected = misses * read / population
        low, high = _bounds(
            expected, expected * cluster_size, 2 * cluster_size - 1, read / population
        )
        return high - low <= 2 * margin

    return bisect_left(range(1, population), True, key=suffices) + 1
