"""How far the review has come, and whether it is worth going on."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.core.kinds import CORRECTIONS, LINKS, TRIGGERS
from ed_assist.core.verdict import State
from ed_assist.review import order
from ed_assist.review.estimator import Left
from ed_assist.review.history import change_of
from ed_assist.review.labels import current_outcomes, without_events
from ed_assist.review.remaining import Estimates, Outlook
from ed_assist.store import (
    corpus,
    files,
    item_counts,
    project_settings,
    review_queue,
    scans,
    study,
    suggestions,
    verdicts,
)
from ed_assist.store.database import Database
from ed_assist.store.review_queue import CardFilter
from ed_assist.store.study import Round
from ed_assist.store.verdicts import StoredOutcome

OUTDATED_SCAN = (
    "The last scan was made by an earlier release. A new scan will improve the order of the "
    "suggestions, and keeps every verdict."
)
PARTIAL_SCAN = (
    "The first scan stopped early, so the suggestions come from a part of the corpus. Scan again. "
    "Every verdict is kept."
)
EARLY_CARDS = (
    "The first cards are ready. They come from a part of the corpus, and the scan goes on."
)
RETRAIN_AFTER = 50
RECENT = 50
#: Below this share of recent cards accepted, the queue is said to have run dry.
DRY_RATE = 0.1
NEXT_CARDS, NEXT_MISSES = 100, 10
#: The seconds that a card can take. A shorter gap between verdicts is a script, a longer a break.
CARD_TIME = 0.2, 120


@dataclass(frozen=True)
class LabelCounts:
    """The original labels that are in doubt, or have verdicts."""

    suggestions: int = 0  # undecided
    retyped: int = 0  # whether or not their edges were moved too
    moved: int = 0
    removed: int = 0
    kept: int = 0
    unsettled: int = 0

    @property
    def judged(self) -> int:
        return self.retyped + self.moved + self.removed + self.kept + self.unsettled


@dataclass(frozen=True)
class LinkCounts:
    """The temporal links that are suggested, or have verdicts."""

    suggestions: int = 0  # undecided
    accepted: int = 0
    rejected: int = 0
    unsettled: int = 0


@dataclass(frozen=True)
class SplitStatus:
    """The counts of one split's sentences, labels, suggestions and verdicts."""

    documents: int
    sentences: int
    triggers: int  # the original ones
    suggestions: int  # undecided
    accepted: int
    rejected: int
    unsettled: int
    left: Left | None = None  # the misses in the queue, once drawn cards have been decided
    labels: LabelCounts = LabelCounts()
    links: LinkCounts = LinkCounts()

    @property
    def all_unsettled(self) -> int:
        """The number of unsettled cases of all kinds."""
        return self.unsettled + self.labels.unsettled + self.links.unsettled


@dataclass(frozen=True)
class Forecast:
    """How many misses the best cards of the queue are expected to hold."""

    cards: int  # the next hundred, or all that are left
    misses: float  # expected among them
    cards_for_ten: int | None  # until ten more misses are expected; None if the queue has fewer
    minutes_for_ten: float | None  # at the recent pace; None until people have judged some cards


@dataclass(frozen=True)
class RecentVerdicts:
    """What the latest verdicts say about whether to go on, or to retrain."""

    recent_rate: float | None  # the share of the last cards accepted; None until there are enough
    not_yet_learned: int  # settled verdicts since the last scan


@dataclass(frozen=True)
class ReviewStatus:
    """The figures of a whole review, as the Overview page shows them."""

    splits: dict[Split, SplitStatus]
    revised_splits: list[Split]
    cards_left: int  # in the splits to revise
    outcomes: list[StoredOutcome]  # oldest first
    labels: dict[tuple[Split, str], int]  # the number of original triggers of each type
    scanned: bool  # whether the last scan covered every imported file
    provisional: bool  # the queue has only the early cards of a first scan
    outdated: bool  # the last scan has the ranking of an earlier release
    recent: RecentVerdicts
    outlook: Outlook  # for the splits to revise
    has_types: bool
    rounds: Sequence[Round]
    audited: bool  # an audit has been read to its end

    @property
    def revised(self) -> dict[Split, SplitStatus]:
        """The counts of those splits to revise that have documents."""
        return {x: counts for x, counts in self.splits.items() if x in self.revised_splits}

    @property
    def revised_outcomes(self) -> list[StoredOutcome]:
        return [outcome for outcome in self.outcomes if outcome.split in self.revised_splits]

    @property
    def cards_decided(self) -> int:
        """The number of cards decided in the splits to revise, without triggers added unasked."""
        judged = (outcome.verdict for outcome in self.revised_outcomes)
        return len({verdict.word for verdict in judged if verdict.evidence or verdict.round_id})

    @property
    def unsettled(self) -> int:
        """The number of unsettled cases, of all kinds and in all splits."""
        return sum(split.all_unsettled for split in self.splits.values())

    def misses(self) -> pd.DataFrame:
        """The numbers of `original` and of newly `found` triggers, by `split` and `type`."""
        accepted = Counter(
            (split, trigger.type)
            for split, _, trigger in {
                (o.split, o.verdict.sentence_id, o.accepted) for o in self.outcomes if o.accepted
            }
        )
        rows = [
            (*key, self.labels.get(key, 0), accepted[key])
            for key in sorted({*self.labels, *accepted})
        ]
        return pd.DataFrame(rows, columns=["split", "type", "original", "found"])

    def acceptance_down_the_ranking(self, groups: int = 10) -> pd.DataFrame:
        """The share of cards accepted in the splits to revise, in groups from the best down."""
        settled = (o for o in self.revised_outcomes if o.state is not State.UNSETTLED)
        scored = [(o.verdict.evidence.score, o) for o in settled if o.verdict.evidence]
        by_card: dict[tuple[int, int], bool] = {}  # a script can judge each type of a word
        for _, o in sorted(scored, key=lambda pair: -pair[0]):
            by_card[o.verdict.word] = by_card.get(o.verdict.word, False) or bool(o.accepted)
        accepted = list(by_card.values())
        size = 10 * max(1, math.ceil(len(accepted) / groups / 10))
        rows = [
            (first + 1, first + len(group), sum(group), sum(group) / len(group))
            for first in range(0, len(accepted), size)
            if (group := accepted[first : first + size])
        ]
        return pd.DataFrame(rows, columns=["first", "last", "accepted", "rate"])


def recent_verdicts(connection: Connection) -> RecentVerdicts:
    recent = verdicts.latest_card_states(connection, RECENT)
    rate = recent.count(State.ACCEPTED) / RECENT if len(recent) == RECENT else None
    learned_until = scans.last_verdict_learned(connection)
    return RecentVerdicts(rate, verdicts.count_settled_after(connection, learned_until))


def forecast(database: Database, splits: Sequence[Split]) -> Forecast | None:
    """The forecast for these splits, or None without a whole scan and enough verdicts."""
    feedback = order.recent_feedback(database)
    if not feedback.is_calibrated:
        return None
    with database.read() as connection:
        if scans.is_provisional(connection):
            return None
        cards = review_queue.undecided(connection, CardFilter(splits)).drop_duplicates("card")
        times = pd.DataFrame(verdicts.latest_times(connection, 200), columns=["reviewer", "at"])
    expected = np.cumsum(-np.sort(-feedback.rate(cards)[0]))
    upcoming = expected[:NEXT_CARDS]
    if not len(upcoming):
        return None
    needed = int(np.searchsorted(expected, NEXT_MISSES)) + 1
    if needed > len(expected):
        return Forecast(len(upcoming), upcoming[-1], None, None)
    gaps = times["at"].map(datetime.timestamp).astype(float).groupby(times["reviewer"]).diff(-1)
    gaps = gaps[gaps.between(*CARD_TIME)]
    minutes = needed * gaps.mean() / 60 if len(gaps) >= NEXT_MISSES else None
    return Forecast(len(upcoming), upcoming[-1], needed, minutes)


def _label_counts(connection: Connection) -> dict[Split, LabelCounts]:
    waiting = item_counts.undecided(connection, CORRECTIONS)
    judged = verdicts.outcomes_of(connection, CORRECTIONS)
    states = Counter((x.split, x.state) for x in judged)
    return {
        split: LabelCounts(
            suggestions=waiting[split],
            kept=states[split, State.REJECTED],
            unsettled=states[split, State.UNSETTLED],
            **Counter(change_of(x.accepted) for x in judged if x.accepted and x.split is split),
        )
        for split in Split
    }


def _link_counts(connection: Connection) -> dict[Split, LinkCounts]:
    waiting = item_counts.undecided(connection, LINKS)
    if any(waiting.values()):  # looking for links among a million other suggestions is slow
        suggested = suggestions.current(connection, LINKS)
        void = without_events(connection, [(x.sentence_id, x.label) for x in suggested])
        if void_ids := [x.id for x in suggested if x.item in void]:
            waiting = item_counts.undecided(connection, LINKS, void_ids)
    states = Counter((x.split, x.state) for x in current_outcomes(connection, LINKS))
    columns = State.ACCEPTED, State.REJECTED, State.UNSETTLED
    return {x: LinkCounts(waiting[x], *(states[x, state] for state in columns)) for x in Split}


def review_status(database: Database) -> ReviewStatus:
    with database.read() as connection:
        counts = files.counts(connection)
        outcomes = verdicts.outcomes(connection)
        open_rows = review_queue.undecided(connection, CardFilter())[["document", "card"]]
        left = {x: len(review_queue.in_splits(connection, open_rows, [x])) for x in Split}
        revised_splits = project_settings.revised_splits(connection)
        cards_left = review_queue.count_cards(
            review_queue.in_splits(connection, open_rows, revised_splits)
        )
        labels = corpus.label_counts(connection)
        last_scan = scans.latest(connection)
        recent, outdated = recent_verdicts(connection), scans.is_outdated(connection)
        estimates = Estimates(connection)
        on_labels, on_links = _label_counts(connection), _link_counts(connection)
        has_types, rounds = bool(corpus.event_types(connection)), study.rounds(connection)
        audited = bool(study.audits(connection)) and not study.is_audit_unfinished(connection)
    splits = {}
    for split in Split:
        if by_file := [count for (_, in_split), count in counts.items() if in_split is split]:
            judged = [outcome for outcome in outcomes if outcome.split is split]
            splits[split] = SplitStatus(
                documents=sum(count.documents for count in by_file),
                sentences=sum(count.sentences for count in by_file),
                triggers=sum(count.triggers for count in by_file),
                suggestions=left[split],
                accepted=len({(o.verdict.sentence_id, o.accepted) for o in judged if o.accepted}),
                rejected=sum(TRIGGERS.rejection(outcome) is not None for outcome in judged),
                unsettled=len({o.verdict.word for o in judged if o.state is State.UNSETTLED}),
                left=estimates.left(split),
                labels=on_labels[split],
                links=on_links[split],
            )
    provisional = last_scan is not None and last_scan.provisional
    scanned = last_scan is not None and all(file in last_scan.splits.of_files for file, _ in counts)
    outlook = estimates.outlook(revised_splits)
    return ReviewStatus(
        splits,
        revised_splits,
        cards_left,
        outcomes,
        labels,
        scanned and not provisional,
        provisional,
        outdated,
        recent,
        outlook,
        has_types,
        rounds,
        audited,
    )
