"""Cards that were drawn at random from the queue, and what else an estimate from them needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec
import pandas as pd
from sqlalchemy import Connection, exists, func, insert, select

from ed_assist.core.corpus import Split
from ed_assist.core.kinds import TRIGGERS
from ed_assist.core.verdict import State
from ed_assist.store import columns, verdicts
from ed_assist.store import tables as t
from ed_assist.store.holds import Word
from ed_assist.store.suggestions import CURRENT_SCAN

#: Drawn anew when documents change splits or are withdrawn, which makes earlier draws void.
_ARRANGEMENT = select(t.project.c.arrangement).scalar_subquery()


@dataclass(frozen=True)
class DrawnCard:
    word: Word
    split: Split
    chance: float  # of being accepted, at the time
    probability: float  # of being drawn


@dataclass(frozen=True)
class Draw:
    """One or more cards, drawn together from the undecided cards of some splits."""

    scan_id: int
    last_verdict_id: int
    frames: Mapping[Split, Mapping[str, float]]  # the fields of an `estimator.Frame`
    cards: Sequence[DrawnCard]


def position(connection: Connection) -> tuple[int, int]:
    """The current scan's id and the last verdict's, which together say what the queue holds."""
    return connection.scalar(select(CURRENT_SCAN)) or 0, verdicts.last_id(connection)


def add(connection: Connection, new: Sequence[Draw]) -> None:
    if new:
        rows = msgspec.to_builtins(new, str_keys=True)
        connection.execute(insert(t.draws).values(arrangement=_ARRANGEMENT), rows)


def listed(connection: Connection) -> list[Draw]:
    """Oldest first, without the void ones."""
    query = select(t.draws).where(t.draws.c.arrangement == _ARRANGEMENT).order_by(t.draws.c.id)
    return msgspec.convert(connection.execute(query).all(), list[Draw], from_attributes=True)


def finds(connection: Connection) -> pd.DataFrame:
    """The words that have been in the queue and are now accepted triggers.

    Each has `sentence_id`, `start`, `split`, and `since`: the id of the first verdict on it, which
    took it out of the queue even if it was settled only later.
    """
    own, of_word = t.suggestions, t.suggestions.alias()
    was_queued = exists().where(
        of_word.c.sentence_id == own.c.sentence_id, of_word.c.start == own.c.start, of_word.c.queued
    )
    word = own.c.sentence_id, own.c.start, t.documents.c.split
    query = (
        select(*word, func.min(t.verdicts.c.id).label("since"))
        .select_from(t.outcomes)
        .join(own, own.c.id == t.outcomes.c.suggestion_id)
        .join(t.verdicts, t.verdicts.c.suggestion_id == own.c.id)
        .join(t.sentences, t.sentences.c.id == own.c.sentence_id)
        .join(t.documents)
        .where(t.outcomes.c.state == State.ACCEPTED, own.c.kind == TRIGGERS.name, was_queued)
        .group_by(*word)
    )
    return columns.fetch(connection, query, split=str)
