"""How far people agreed before adjudication."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ed_assist.core.link import Relation
from ed_assist.core.verdict import Decision, Purpose, Verdict
from ed_assist.review import link_rule
from ed_assist.review.rule import not_undone
from ed_assist.store.verdicts import Logged
from ed_assist.study import statistics
from ed_assist.study.statistics import Interval

#: The answers to "is this word a trigger of this type?"
YES, NO, UNSURE = ANSWERS = range(3)
Item = tuple[int, int, str]  # sentence id, first token, type
Answers = Mapping[str, int]


@dataclass(frozen=True)
class Agreement:
    items: int
    people: int
    observed: float | None  # the share of items on which all agree
    #: Cohen's. With more than two people, the mean over the pairs, weighed by their items.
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


def items_of(log: Sequence[Verdict]) -> dict[Item, Answers]:
    """The suggestions that two or more people judged, with each one's last answer.

    An answer in a blind round stands here, whatever its author said after the round.
    """
    said: dict[Item, dict[str, Verdict]] = defaultdict(dict)
    for each in not_undone(log):
        if each.purpose is Purpose.REVIEW and each.bears_on_labels:
            own = said[each.sentence_id, *each.subject]
            earlier = own.get(each.reviewer)
            if each.round_id or not (earlier and earlier.round_id):
                own[each.reviewer] = each
    return {
        item: {name: _answer(verdict) for name, verdict in own.items()}
        for item, own in said.items()
        if len(own) > 1
    }


def _answer(verdict: Verdict) -> int:
    if verdict.decision is Decision.UNSURE:
        return UNSURE
    accepted, shown = verdict.accepted, verdict.shown
    return YES if accepted and accepted.type == shown.type and accepted.overlaps(shown) else NO


def measure(items: Sequence[Answers], answers: int = len(ANSWERS)) -> Agreement:
    if not items:
        return Agreement(0, 0, None, None, None, None, None)
    pairs = {pair: at for at, pair in enumerate(by_pair(items))}
    tables = np.zeros((len(items), len(pairs), answers, answers), dtype=np.int8)
    for at, item in enumerate(items):
        for one, other in combinations(sorted(item), 2):
            tables[at, pairs[one, other], item[one], item[other]] = 1
    counts = [np.bincount(list(item.values()), minlength=answers) for item in items]
    coinciding = np.array([statistics.coincidences(each.astype(float)) for each in counts])
    return Agreement(
        len(items),
        len({name for item in items for name in item}),
        sum(len(set(item.values())) == 1 for item in items) / len(items),
        *statistics.with_interval(_mean_kappa, tables),
        *statistics.with_interval(statistics.alpha, coinciding),
    )


def on_links(link_log: Iterable[Logged]) -> Agreement:
    """On the relation, with a rejection and unsure as answers of their own."""
    answers = [*Relation, None]
    said = (
        {
            verdict.reviewer: answers.index(link_rule.answer_of(verdict))
            for verdict in (each.verdict for each in case.history)
            if verdict.purpose is Purpose.REVIEW
        }
        for own in link_rule.cases(link_log).values()
        for case in own.values()
    )
    return measure([each for each in said if len(each) > 1], len(answers))


def _mean_kappa(tables: statistics.Counts) -> statistics.Counts:
    values = statistics.kappa(tables.astype(float))
    weights = tables.sum(axis=(-1, -2)) * ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        mean: statistics.Counts = np.nansum(values * weights, axis=-1) / weights.sum(axis=-1)
    return mean


def by_pair(items: Iterable[Answers]) -> dict[tuple[str, str], list[Answers]]:
    groups: dict[tuple[str, str], list[Answers]] = defaultdict(list)
    for item in items:
        for pair in combinations(sorted(item), 2):
            groups[pair].append({name: item[name] for name in pair})
    return dict(sorted(groups.items()))


def by_type(items: Mapping[Item, Answers]) -> dict[str, list[Answers]]:
    groups = defaultdict(list)
    for (_, _, name), answers in items.items():
        groups[name].append(answers)
    return dict(sorted(groups.items()))
