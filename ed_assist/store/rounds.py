"""Rounds, their cards, and who was handed which."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection, insert, select, update

from ed_assist.core.corpus import Trigger
from ed_assist.core.item import Item
from ed_assist.store import event_types
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts
from ed_assist.store.holds import Word


class Origin(StrEnum):
    CHALLENGE = "challenge"  # more than half of the voters propose it
    CONTROL = "control"
    LABEL = "label"  # a check: an existing label, shown as a suggestion
    UNLIKELY = "unlikely"  # a check: a word that nobody takes for a trigger

    @property
    def is_check(self) -> bool:
        return self in (Origin.LABEL, Origin.UNLIKELY)


@dataclass(frozen=True)
class Round:
    id: int
    name: str
    reviewers: int
    guidelines: dict[str, str]
    voters: dict[str, str]
    candidates: dict[str, int]
    opened_at: datetime
    closed_at: datetime | None


@dataclass(frozen=True)
class RoundCard:
    sentence_id: int
    trigger: Trigger
    origin: Origin
    sources: tuple[str, ...] = ()

    @property
    def item(self) -> Item:
        return Item.of(self.sentence_id, self.trigger)

    @property
    def word(self) -> Word:
        return self.sentence_id, self.trigger.start


@dataclass(frozen=True)
class Assignment:
    card_id: int
    reviewer: str
    place: float
    handed_on: bool = False


def add(
    connection: Connection,
    name: str,
    reviewers: int,
    voters: Mapping[str, str],
    candidates: Mapping[Origin, int],
    chosen: Sequence[RoundCard],
) -> int:
    guidelines = {each.name: each.guideline for each in event_types.listed(connection)}
    row = {"name": name, "reviewers": reviewers, "guidelines": guidelines, "voters": voters}
    round_id = t.added(connection, t.rounds, row | {"opened_at": t.now(), "candidates": candidates})
    type_ids = event_types.ids(connection)
    rows = [
        {"sentence_id": each.sentence_id, "start": x.start, "end": x.end}
        | {"type_id": type_ids[x.type], "origin": each.origin, "sources": each.sources}
        for each in chosen
        for x in [each.trigger]
    ]
    connection.execute(insert(t.round_cards).values(round_id=round_id), rows)
    return round_id


def close(connection: Connection, round_id: int) -> None:
    connection.execute(update(t.rounds).filter_by(id=round_id).values(closed_at=t.now()))


def listed(connection: Connection) -> list[Round]:
    return [Round(*row) for row in connection.execute(select(t.rounds).order_by(t.rounds.c.id))]


def any_open(connection: Connection) -> bool:
    return connection.scalar(select(t.rounds.c.id).filter_by(closed_at=None)) is not None


def quorums(connection: Connection) -> dict[int, int]:
    """For each closed round, how many people were to judge a card."""
    closed = select(t.rounds.c.id, t.rounds.c.reviewers).where(t.rounds.c.closed_at.is_not(None))
    return dict(connection.execute(closed).all())


def open_for(connection: Connection, reviewer: str) -> list[Round]:
    a = t.assignments.c
    own = select(t.round_cards.c.round_id).join(t.assignments).where(a.reviewer == reviewer)
    query = select(t.rounds).where(t.rounds.c.closed_at.is_(None), t.rounds.c.id.in_(own))
    return [Round(*row) for row in connection.execute(query.order_by(t.rounds.c.id))]


def cards(
    connection: Connection, round_id: int, sentence_id: int | None = None
) -> dict[int, RoundCard]:
    """By id, without those of withdrawn files."""
    c = t.round_cards.c
    placed = t.round_cards.join(t.event_types).join(t.sentences).join(t.documents).join(t.sources)
    query = select(t.round_cards, t.event_types.c.name).select_from(placed)
    if sentence_id is not None:
        query = query.where(c.sentence_id == sentence_id)
    return {
        x.id: RoundCard(
            x.sentence_id, Trigger(x.start, x.end, x.name), Origin(x.origin), tuple(x.sources)
        )
        for x in connection.execute(query.where(c.round_id == round_id, t.PRESENT).order_by(c.id))
    }


def assign(connection: Connection, new: Iterable[Assignment]) -> None:
    for part in in_parts(new):
        connection.execute(insert(t.assignments), [vars(each) for each in part])


def assignments(
    connection: Connection, round_id: int, reviewer: str | None = None
) -> list[Assignment]:
    query = select(t.assignments).join(t.round_cards).where(t.round_cards.c.round_id == round_id)
    if reviewer is not None:
        query = query.where(t.assignments.c.reviewer == reviewer)
    return [Assignment(*row) for row in connection.execute(query.order_by(t.assignments.c.place))]


def mark_handed_on(connection: Connection, reviewer: str, card_ids: Iterable[int]) -> None:
    a = t.assignments.c
    for part in in_parts(card_ids):
        own = update(t.assignments).where(a.reviewer == reviewer, a.card_id.in_(part))
        connection.execute(own.values(handed_on=True))
