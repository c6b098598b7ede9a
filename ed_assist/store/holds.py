"""Which cards are in whose hand, so that two people at once get different ones."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection, delete, insert, select

from ed_assist.store import tables as t

#: An open review page renews its hold well within this time, even in a background tab.
HOLD_TIME = timedelta(minutes=3)

Word = tuple[int, int]  # sentence id and token


def release(connection: Connection, reviewer: str) -> set[Word]:
    """Ends this reviewer's holds and the expired ones. Returns what others still hold."""
    h = t.holds.c
    connection.execute(delete(t.holds).where((h.reviewer == reviewer) | (h.until < t.now())))
    return {(row.sentence_id, row.start) for row in connection.execute(select(t.holds))}


def take(connection: Connection, reviewer: str, words: Sequence[Word]) -> None:
    until = t.now() + HOLD_TIME
    rows = [
        {"sentence_id": s, "start": at, "reviewer": reviewer, "until": until} for s, at in words
    ]
    if rows:
        connection.execute(insert(t.holds), rows)
