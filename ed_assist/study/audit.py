"""Audits: people read random sentences without suggestions, to estimate the remaining misses."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.core.item import Item
from ed_assist.core.verdict import Decision, Purpose, State, Verdict
from ed_assist.errors import ProjectError
from ed_assist.review import cards, remaining
from ed_assist.review.cards import Card
from ed_assist.review.rule import counted, not_undone, standing
from ed_assist.store import columns, study, verdicts
from ed_assist.store.database import Database
from ed_assist.store.review_queue import WHOLE_SENTENCE, Word
from ed_assist.store.study import Audit
from ed_assist.study import statistics
from ed_assist.study.statistics import Interval

BATCH_SIZE = 8


@dataclass(frozen=True)
class Population:
    """The sentences that an audit draws from, with the number of labels in each."""

    labels: pd.Series  # by sentence id

    @classmethod
    def of(cls, database: Database, splits: Collection[Split]) -> "Population":
        with database.read() as connection:
            sentences, triggers = columns.sentences(connection), columns.triggers(connection)
            in_splits = sentences["document_id"].isin(columns.documents_in(connection, splits))
        ids = sentences["id"][in_splits & (sentences["length"] > 0)].to_numpy()
        counts = np.bincount(triggers["sentence_id"], minlength=ids.max(initial=0) + 1)
        return cls(pd.Series(counts[ids], ids))

    def sentences_needed(self, missing: float, margin: float) -> int:
        """The sample size for an interval of ± `margin`. Both arguments are shares of labels."""
        total = max(1, int(self.labels.sum()))
        labels_beside = int((self.labels * (self.labels - 1)).sum()) / total
        cluster_size = 1 + min(missing, 1) * labels_beside
        return statistics.sentences_needed(
            len(self.labels), missing * total, cluster_size, margin * total
        )


@dataclass(frozen=True)
class Estimate:
    """What one audit has found so far, and the misses that it implies."""

    drawn_at: datetime
    splits: list[str]
    population: int
    drawn: int
    read: int
    found: int
    #: The misses beyond those that the audit found. None until a sentence has been read.
    remaining: float | None = None
    remaining_interval: Interval | None = None
    #: The share of all the misses that review had found before the audit.
    recall: float | None = None
    recall_interval: Interval | None = None


def draw(database: Database, splits: Sequence[Split], size: int) -> None:
    """Starts an audit of `size` random sentences from these splits."""
    population = Population.of(database, splits).labels
    if not 1 <= size <= len(population):
        raise ProjectError(f"Draw between 1 and the {len(population):,} sentences of these splits.")
    with database.write() as connection:
        remaining.require_whole_scan(connection, "An audit")
        drawn = random.sample(population.index.tolist(), size)
        study.add_audit(connection, splits, len(population), drawn)


def next_batch(
    connection: Connection, audit_id: int, reader: str, showing: Word | None = None
) -> tuple[list[Card], int, int]:
    """A reader's next sentences, which are reserved, and the numbers waiting and done.

    They come in the order of the draw, so that an unfinished audit is a random sample too.
    """
    drawn = study.audit_sentences(connection, audit_id)
    waiting = [sentence_id for sentence_id, read_by in drawn.items() if read_by is None]
    on_screen = showing[0] if showing else None
    batch = study.reserve_next(connection, reader, WHOLE_SENTENCE, waiting, BATCH_SIZE, on_screen)
    shown = cards.blank_cards(connection, batch)
    return [shown[sentence_id] for sentence_id in batch], len(waiting), len(drawn) - len(waiting)


def estimates(connection: Connection) -> list[Estimate]:
    """Each audit's estimate, oldest first. A miss that an adjudicator rejected does not count."""
    audits, rounds = study.audits(connection), study.rounds(connection)
    if not audits:
        return []
    logged, outcomes = verdicts.log(connection), verdicts.outcomes(connection)
    id_of = {x.verdict.uid: x.id for x in logged}
    log = not_undone(counted((x.verdict for x in logged), study.quorums(connection)))
    not_rejected = {x.verdict.item for x in outcomes if x.accepted or x.state is State.UNSETTLED}
    results, ends = [], [audit.last_verdict_id for audit in audits[1:]]
    for audit, end in zip(audits, [*ends, math.inf], strict=True):
        # Triggers raised before the draw count for review, even if they were settled later.
        begun = {x.id for x in rounds if x.opened_at <= audit.drawn_at}
        raised = _raised(
            x for x in log if id_of[x.uid] <= audit.last_verdict_id or x.round_id in begun
        )
        by_review = {
            (x.verdict.sentence_id, x.accepted)
            for x in outcomes
            if x.accepted and x.split in audit.splits and x.verdict.item in raised
        }
        readers = study.audit_sentences(connection, audit.id)
        added = {
            x.item
            for x in log
            if x.purpose is Purpose.AUDIT and x.accepted and id_of[x.uid] > audit.last_verdict_id
            # A reader may go on with this audit after the next is drawn.
            if id_of[x.uid] <= end or readers.get(x.sentence_id) == x.reviewer
        }
        misses = Counter(item.sentence_id for item in (added & not_rejected) - raised)
        counts = [misses[x] for x, reader in readers.items() if reader is not None]
        results.append(_estimate(audit, len(readers), counts, len(by_review)))
    return results


def _raised(log: Iterable[Verdict]) -> set[Item]:
    """The items that these verdicts leave as triggers, or as possible ones."""
    by_sentence = defaultdict(list)
    for verdict in log:
        by_sentence[verdict.sentence_id].append(verdict)
    return {
        Item.of(verdict.sentence_id, trigger)
        for in_sentence in by_sentence.values()
        for verdict in standing(in_sentence)
        if verdict.decision in (Decision.ACCEPT, Decision.UNSURE)
        for trigger in filter(None, [verdict.shown, verdict.accepted])
    }


def _estimate(audit: Audit, drawn: int, counts: Sequence[int], by_review: int) -> Estimate:
    """The estimate from the misses in each sentence read, and those that review had found."""
    about = audit.drawn_at, audit.splits, audit.population, drawn, len(counts), sum(counts)
    if not counts:
        return Estimate(*about)
    left, (low, high) = statistics.remaining(counts, audit.population)
    if not (known := by_review + sum(counts)):
        return Estimate(*about, left, (low, high))
    recall, least, most = (by_review / (known + x) for x in (left, high, low))
    return Estimate(*about, left, (low, high), recall, (least, most))
