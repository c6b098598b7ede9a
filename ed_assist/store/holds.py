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
    return of_others(connection, reviewer)


def of_others(connection: Connection, reviewer: str) -> set[Word]:
    h = t.holds.c
    held = select(h.sentence_id, h.start).where(h.reviewer != reviewer, h.until >= t.now())
    return {(owner, start) for owner, start in connection.execute(held)}


def take(connection: Connection, reviewer: str, words: Sequence[Word]) -> None:
    until = t.now() + HOLD_TIME
    rows = [
        {"sentence_id": s, "start": at, "reviewer": reviewer, "until": until} for s, at in words
    ]
    if rows:
        connection.execute(insert(t.holds), rows)
