"""Which cards are in whose hand, so that two people at once get different ones."""

from collections.abc import Collection
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import BigInteger, ColumnElement, Connection, cast, delete, insert, literal, select

from ed_assist.store import columns
from ed_assist.store import tables as t

#: An open review page renews its hold well within this time, even in a background tab.
HOLD_TIME = timedelta(minutes=3)

Word = tuple[int, int]  # sentence id and token
#: In place of a token, which no card has: the hold is on a whole sentence.
WHOLE = -1


def renew(connection: Connection, reviewer: str, words: Collection[Word]) -> None:
    """In place of this reviewer's holds, those of these words that nobody else has."""
    h = t.holds.c
    connection.execute(delete(t.holds).where((h.reviewer == reviewer) | (h.until < t.now())))
    held = select(h.sentence_id, h.start).where(h.sentence_id.in_({own for own, _ in words}))
    free = sorted(set(words) - {(a, b) for a, b in connection.execute(held)})
    if rows := [{"sentence_id": owner, "start": start} for owner, start in free]:
        own = insert(t.holds).values(reviewer=reviewer, until=t.now() + HOLD_TIME)
        connection.execute(own, rows)


def _held_by_others(reviewer: str) -> ColumnElement[bool]:
    return (t.holds.c.reviewer != reviewer) & (t.holds.c.until >= t.now())


def keys_of_others(connection: Connection, reviewer: str) -> NDArray[np.int64]:
    """As `columns.word_keys` has them."""
    h = t.holds.c
    keys = select(cast(h.sentence_id, BigInteger) * literal(2**32, BigInteger) + h.start)
    return columns.numbers(connection, keys.where(_held_by_others(reviewer)))


def of_others(connection: Connection, reviewer: str) -> set[Word]:
    h = t.holds.c
    held = select(h.sentence_id, h.start).where(_held_by_others(reviewer))
    return {(owner, start) for owner, start in connection.execute(held)}
