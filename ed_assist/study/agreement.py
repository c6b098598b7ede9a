"""Inter-annotator agreement, measured before adjudication."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ed_assist.core.item import Item
from ed_assist.study import statistics
from ed_assist.study.statistics import Interval

#: Each person's answer to one item.
Answers = Mapping[str, Hashable]


@dataclass(frozen=True)
class Agreement:
    """Cohen's κ and Krippendorff's α over some items, each with its 95% interval."""

    items: int
    people: int
    observed: float | None  # the share of items on which all agree
    #: With more than two people, the mean over the pairs, weighted by their items.
    kappa: float | None
    kappa_interval: Interval | None
    alpha: float | None
    alpha_interval: Interval | None

    def __str__(self) -> str:
        low, high = self.kappa_interval or (None, None)
        kappa = "undefined" if self.kappa is None else f"{self.kappa:.2f}"
        interval = f" (95% interval {low:.2f} to {high:.2f})" if self.kappa_interval else ""
        return (
            f"Judged by two or more: {self.items:,}. All agreed on {self.observed or 0:.0%}, and "
            f"κ is {kappa}{interval}."
        )


def measure(judged: Sequence[Answers]) -> Agreement:
    """The agreement over these items, each of which at least two people have answered."""
    if not judged:
        return Agreement(0, 0, None, None, None, None, None)
    used = sorted({answer for item in judged for answer in item.values()}, key=str)
    items = [{name: used.index(answer) for name, answer in item.items()} for item in judged]
    answers = len(used)
    pairs = {pair: index for index, pair in enumerate(by_pair(items))}
    tables = np.zeros((len(items), len(pairs), answers, answers), dtype=np.int8)
    for index, item in enumerate(items):
        for one, other in combinations(sorted(item), 2):
            tables[index, pairs[one, other], item[one], item[other]] = 1
    counts = [np.bincount(list(item.values()), minlength=answers) for item in items]
    coinciding = np.array([statistics.coincidences(count.astype(float)) for count in counts])
    return Agreement(
        len(items),
        len({name for item in items for name in item}),
        sum(len(set(item.values())) == 1 for item in items) / len(items),
        *statistics.with_interval(_mean_kappa, tables),
        *statistics.with_interval(statistics.alpha, coinciding),
    )


def _mean_kappa(tables: statistics.Counts) -> statistics.Counts:
    """The mean of the pairs' κ, each weighted by its number of items."""
    values = statistics.kappa(tables.astype(float))
    weights = tables.sum(axis=(-1, -2)) * ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        mean: statistics.Counts = np.nansum(values * weights, axis=-1) / weights.sum(axis=-1)
    return mean


def by_pair(items: Iterable[Answers]) -> dict[tuple[str, str], list[Answers]]:
    """For each pair of people, their answers to the items that both judged."""
    groups: dict[tuple[str, str], list[Answers]] = defaultdict(list)
    for item in items:
        for pair in combinations(sorted(item), 2):
            groups[pair].append({name: item[name] for name in pair})
    return dict(sorted(groups.items()))


def by_type(items: Mapping[Item, Answers]) -> dict[str, list[Answers]]:
    """The answers, grouped by the event type shown. A link has none, and is left out."""
    groups = defaultdict(list)
    for item, answers in items.items():
        if isinstance(event_type := item.key[-1], str):
            groups[event_type].append(answers)
    return dict(sorted(groups.items()))
