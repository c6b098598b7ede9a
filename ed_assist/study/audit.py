"""The audit: random sentences, read without suggestions, tell how many misses remain."""

import math
import random
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.core.verdict import Purpose, State
from ed_assist.errors import ProjectError
from ed_assist.review import cards
from ed_assist.review.cards import Card
from ed_assist.review.rule import not_undone
from ed_assist.store import columns, review_queue, study, verdicts
from ed_assist.store.database import Database
from ed_assist.store.review_queue import WHOLE_SENTENCE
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
            every, triggers = columns.sentences(connection), columns.triggers(connection)
            in_splits = every["document_id"].isin(columns.documents_in(connection, splits))
        own = every["id"][in_splits & (every["length"] > 0)].to_numpy()
        counts = np.bincount(triggers["sentence_id"], minlength=own.max(initial=0) + 1)
        return cls(pd.Series(counts[own], own))

    def sentences_needed(self, missing: float, margin: float) -> int:
        """`missing` and `margin` are shares of the labels."""
        total = max(1, int(self.labels.sum()))
        others = int((self.labels * (self.labels - 1)).sum()) / total
        clump = 1 + min(missing, 1) * others
        return statistics.sentences_needed(len(self.labels), missing * total, clump, margin * total)


@dataclass(frozen=True)
class Estimate:
    drawn_at: datetime
    splits: list[str]
    population: int
    drawn: int
    read: int
    found: int
    #: Beside those that the audit found. None until a sentence has been read.
    remaining: float | None = None
    remaining_interval: Interval | None = None
    #: The share of all the misses that review had found before the audit.
    recall: float | None = None
    recall_interval: Interval | None = None


def draw(database: Database, splits: Sequence[Split], size: int) -> None:
    population = Population.of(database, splits).labels
    if not 1 <= size <= len(population):
        raise ProjectError(f"Draw between 1 and the {len(population):,} sentences of these splits.")
    with database.write() as connection:
        accepted = {
            (each.verdict.sentence_id, each.accepted)
            for each in verdicts.outcomes(connection, state=State.ACCEPTED)
            if each.split in splits
        }
        drawn = random.sample(population.index.tolist(), size)
        study.add_audit(connection, splits, len(population), len(accepted), drawn)


def next_batch(connection: Connection, audit_id: int, reader: str) -> tuple[list[Card], int, int]:
    """The next sentences, held against other readers; how many wait; how many are done.

    They come in the order of the draw, so that an unfinished audit is a random sample too.
    """
    drawn, taken = (
        study.audit_sentences(connection, audit_id),
        review_queue.reserved_by_others(connection, reader),
    )
    waiting = [each for each, read_by in drawn.items() if read_by is None]
    dealt = list(
        islice((each for each in waiting if (each, WHOLE_SENTENCE) not in taken), BATCH_SIZE)
    )
    review_queue.reserve(connection, reader, [(each, WHOLE_SENTENCE) for each in dealt])
    shown = cards.blank_cards(connection, dealt)
    return [shown[each] for each in dealt], len(waiting), len(drawn) - len(waiting)


def estimates(connection: Connection) -> list[Estimate]:
    """Oldest first. A find that an adjudicator has overruled is none."""
    audits, log = study.audits(connection), verdicts.log(connection)
    live = {each.uid for each in not_undone([entry.verdict for entry in log])}
    holding = {
        each.verdict.item
        for each in verdicts.outcomes(connection)
        if each.state in (State.ACCEPTED, State.UNSETTLED)
    }
    found = []
    ends = [each.last_verdict_id for each in audits[1:]]
    for audit, end in zip(audits, [*ends, math.inf], strict=False):
        own = (each.verdict for each in log if audit.last_verdict_id < each.id <= end)
        finds = {x.item for x in own if x.purpose is Purpose.AUDIT and x.accepted and x.uid in live}
        by_sentence = Counter(item.sentence_id for item in finds & holding)
        drawn = study.audit_sentences(connection, audit.id)
        counts = [by_sentence[each] for each, reader in drawn.items() if reader is not None]
        about = audit.drawn_at, audit.splits, audit.population, len(drawn), len(counts), sum(counts)
        if not counts:
            found.append(Estimate(*about))
            continue
        left, (low, high) = statistics.remaining(counts, audit.population)
        known = audit.accepted + sum(counts)
        if known:
            best, least, most = (audit.accepted / (known + each) for each in (left, high, low))
            found.append(Estimate(*about, left, (low, high), best, (least, most)))
        else:
            found.append(Estimate(*about, left, (low, high)))
    return found
