"""Audits: people read random sentences without suggestions, to estimate the remaining misses."""

import math
import random
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.core.verdict import Purpose, State
from ed_assist.errors import ProjectError
from ed_assist.review import cards
from ed_assist.review.cards import Card
from ed_assist.review.rule import not_undone
from ed_assist.store import columns, study, verdicts
from ed_assist.store.database import Database
from ed_assist.store.review_queue import WHOLE_SENTENCE, Word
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
        accepted = {
            (outcome.verdict.sentence_id, outcome.accepted)
            for outcome in verdicts.outcomes(connection, state=State.ACCEPTED)
            if outcome.split in splits
        }
        drawn = random.sample(population.index.tolist(), size)
        study.add_audit(connection, splits, len(population), len(accepted), drawn)


def next_batch(
    connection: Connection, audit_id: int, reader: str, showing: Word | None = None
) -> tuple[list[Card], int, int]:
    """A reader's next sentences, which are reserved, and the numbers waiting and done.

    They come in the order of the draw, so that an unfinished audit is a random sample too.
    """
    drawn = study.audit_sentences(connection, audit_id)
    waiting = [sentence_id for sentence_id, read_by in drawn.items() if read_by is None]
    batch = study.reserve_next(connection, reader, WHOLE_SENTENCE, waiting, BATCH_SIZE, showing)
    shown = cards.blank_cards(connection, batch)
    return [shown[sentence_id] for sentence_id in batch], len(waiting), len(drawn) - len(waiting)


def estimates(connection: Connection) -> list[Estimate]:
    """Each audit's estimate, oldest first. A miss that an adjudicator rejected does not count."""
    audits, log = study.audits(connection), verdicts.log(connection)
    live = {verdict.uid for verdict in not_undone([logged.verdict for logged in log])}
    not_rejected = {
        outcome.verdict.item
        for outcome in verdicts.outcomes(connection)
        if outcome.state in (State.ACCEPTED, State.UNSETTLED)
    }
    results = []
    ends = [audit.last_verdict_id for audit in audits[1:]]
    for audit, end in zip(audits, [*ends, math.inf], strict=False):
        given = (x.verdict for x in log if audit.last_verdict_id < x.id <= end)
        added = {
            x.item for x in given if x.purpose is Purpose.AUDIT and x.accepted and x.uid in live
        }
        misses = Counter(item.sentence_id for item in added & not_rejected)
        drawn = study.audit_sentences(connection, audit.id)
        counts = [misses[x] for x, reader in drawn.items() if reader is not None]
        about = audit.drawn_at, audit.splits, audit.population, len(drawn), len(counts), sum(counts)
        if not counts:
            results.append(Estimate(*about))
            continue
        left, (low, high) = statistics.remaining(counts, audit.population)
        if known := audit.accepted + sum(counts):
            recall, least, most = (audit.accepted / (known + x) for x in (left, high, low))
            results.append(Estimate(*about, left, (low, high), recall, (least, most)))
        else:
            results.append(Estimate(*about, left, (low, high)))
    return results
