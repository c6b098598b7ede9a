"""A study's records: voting systems, rounds, sentences read, audits and releases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import uuid4

import pandas as pd
from sqlalchemy import Connection, delete, insert, select, update

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.item import Item
from ed_assist.core.kinds import Kind
from ed_assist.store import columns, corpus, label_json, review_queue, type_changes, verdicts
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts
from ed_assist.store.review_queue import WHOLE_SENTENCE, Word

#: The kind of a system that came as a file. The others are the committee's kinds.
IMPORTED = "file"


@dataclass(frozen=True)
class System:
    """A committee member or an imported system, with its (sentence id, trigger) predictions."""

    name: str
    kind: str
    votes: bool  # whether it votes on candidates, or is only scored
    sentence_ids: frozenset[int]
    predictions: frozenset[tuple[int, Trigger]]


@dataclass(frozen=True)
class StoredSystem:
    """A `System` with its sentences and predictions as columns."""

    name: str
    kind: str
    votes: bool
    sentence_ids: pd.Series
    predictions: pd.DataFrame  # `sentence_id`, `start`, `end` and `type`, in that order


def add_system(connection: Connection, system: System) -> None:
    predictions = [
        (sentence_id, x.start, x.end, x.type) for sentence_id, x in sorted(system.predictions)
    ]
    row = vars(system) | {"sentence_ids": sorted(system.sentence_ids), "predictions": predictions}
    system_id = t.insert_row(connection, t.systems, row | {"uid": uuid4().hex})
    # Loading it now puts its columns in the cache.
    _load_system(
        connection, connection.execute(select(*_SYSTEM_COLUMNS).filter_by(id=system_id)).one()
    )


def remove_system(connection: Connection, name: str) -> None:
    connection.execute(delete(t.systems).filter_by(name=name))


def replace_committee(connection: Connection, members: Iterable[System]) -> None:
    """Replaces the trained members, and leaves the imported systems."""
    connection.execute(delete(t.systems).where(t.systems.c.kind != IMPORTED))
    for member in members:
        add_system(connection, member)


_SYSTEM_COLUMNS = t.systems.c["id", "uid", "name", "kind", "votes"]


def systems(connection: Connection) -> list[StoredSystem]:
    rows = connection.execute(select(*_SYSTEM_COLUMNS).order_by(t.systems.c.id)).all()
    return [_load_system(connection, row) for row in rows]


def _load_system(connection: Connection, row: Any) -> StoredSystem:
    def stored(column: str) -> Any:
        return connection.scalar(select(t.systems.c[column]).filter_by(id=row.id))

    def read_seen() -> pd.DataFrame:
        return pd.DataFrame({"id": stored("sentence_ids")}, dtype="int64")

    def read_predictions() -> pd.DataFrame:
        names = ["sentence_id", "start", "end", "type"]
        current, removed = (
            type_changes.current_names(connection),
            type_changes.removed_names(connection),
        )
        rows = dict.fromkeys(
            (*span, current.get(name, name)) for *span, name in stored("predictions")
        )
        return columns.table_of((x for x in rows if x[-1] not in removed), names, type="category")

    seen = columns.cached(connection, f"system-{row.id}-seen", row.uid, read_seen)
    version = row.uid, type_changes.listed(connection)
    predictions = columns.cached(connection, f"system-{row.id}", version, read_predictions)
    return StoredSystem(row.name, row.kind, row.votes, seen["id"], predictions)


class Origin(StrEnum):
    """Why a card is in a round."""

    CHALLENGE = "challenge"  # more than half of the voters propose it
    CONTROL = "control"  # at most half of them do
    QUESTIONED = "questioned"  # a label with an open question
    SUGGESTED = "suggested"  # a label that the scan doubts, or a link that it proposes
    LABEL = "label"  # a check: an existing label or link
    UNLIKELY = "unlikely"  # a check: a word that nobody takes for a trigger, or a reversed link

    @property
    def is_check(self) -> bool:
        return self in (Origin.LABEL, Origin.UNLIKELY)


@dataclass(frozen=True)
class Round:
    """A blind round, with the guidelines and voters that it was opened with."""

    id: int
    name: str
    reviewers: int
    guidelines: dict[str, str]
    voters: dict[str, str]
    candidates: dict[str, int]
    opened_at: datetime
    closed_at: datetime | None
    kind: str = Trigger.kind  # of its items


@dataclass(frozen=True)
class RoundCard:
    sentence_id: int
    label: Any  # of the round's kind
    origin: Origin
    sources: tuple[str, ...] = ()

    @property
    def item(self) -> Item:
        return Item.of(self.sentence_id, self.label)

    @property
    def word(self) -> Word:
        return self.sentence_id, self.label.start

    @property
    def trigger(self) -> Trigger:
        """The trigger that the card asks about, which is suggested or original. Not for a link."""
        trigger: Trigger = self.label.before if isinstance(self.label, Correction) else self.label
        return trigger


@dataclass(frozen=True)
class Assignment:
    """A round's card given to one reviewer."""

    card_id: int
    reviewer: str
    place: float  # sorts the reviewer's cards
    handed_on: bool = False  # reassigned to someone else


def add_round(
    connection: Connection,
    name: str,
    reviewers: int,
    voters: Mapping[str, str],
    candidates: Mapping[Origin, int],
    cards: Sequence[RoundCard],
) -> int:
    """Stores a new round, of its cards' kind and with the current guidelines. Returns its id."""
    guidelines = {x.name: x.guideline for x in corpus.event_types(connection)}
    row = {"name": name, "reviewers": reviewers, "guidelines": guidelines, "voters": voters}
    row |= {"opened_at": t.now(), "candidates": candidates, "kind": cards[0].label.kind}
    round_id = t.insert_row(connection, t.rounds, row)
    if isinstance(cards[0].label, Trigger):
        type_ids = corpus.event_type_ids(connection)
        labels = [{"end": x.label.end, "type_id": type_ids[x.label.type]} for x in cards]
    else:
        encoded = label_json.encode(connection, [(x.sentence_id, x.label) for x in cards])
        labels = [{"label": label} for label in encoded]
    rows = [
        {"sentence_id": card.sentence_id, "start": card.label.start, **label}
        | {"origin": card.origin, "sources": card.sources}
        for card, label in zip(cards, labels, strict=True)
    ]
    connection.execute(insert(t.round_cards).values(round_id=round_id), rows)
    return round_id


def close_round(connection: Connection, round_id: int) -> None:
    connection.execute(update(t.rounds).filter_by(id=round_id).values(closed_at=t.now()))


def rounds(connection: Connection) -> list[Round]:
    return [Round(*row) for row in connection.execute(select(t.rounds).order_by(t.rounds.c.id))]


def any_round_open(connection: Connection) -> bool:
    return connection.scalar(select(t.rounds.c.id).filter_by(closed_at=None)) is not None


def quorums(connection: Connection) -> dict[int, int]:
    """For each closed round, how many people were to judge a card."""
    closed = select(t.rounds.c.id, t.rounds.c.reviewers).where(t.rounds.c.closed_at.is_not(None))
    return dict(connection.execute(closed).all())


def open_rounds_of(connection: Connection, reviewer: str) -> list[Round]:
    """The open rounds in which this reviewer has cards, oldest first."""
    a = t.assignments.c
    assigned = select(t.round_cards.c.round_id).join(t.assignments).where(a.reviewer == reviewer)
    query = select(t.rounds).where(t.rounds.c.closed_at.is_(None), t.rounds.c.id.in_(assigned))
    return [Round(*row) for row in connection.execute(query.order_by(t.rounds.c.id))]


def round_cards(
    connection: Connection, round_id: int, sentence_id: int | None = None
) -> dict[int, RoundCard]:
    """A round's cards by id, without those of withdrawn files."""
    c = t.round_cards.c
    joined = t.round_cards.join(t.rounds).outerjoin(t.event_types).join(corpus.SENTENCES_WITH_FILES)
    query = select(t.round_cards, t.rounds.c.kind, t.event_types.c.current_name).select_from(joined)
    if sentence_id is not None:
        query = query.where(c.sentence_id == sentence_id)
    rows = connection.execute(query.where(c.round_id == round_id, t.PRESENT).order_by(c.id)).all()
    names = label_json.current_names(connection) if rows and rows[0].label else {}
    return {
        row.id: RoundCard(
            row.sentence_id,
            label_json.decode(row.kind, row.label, names)
            if row.label
            else Trigger(row.start, row.end, row.current_name),
            Origin(row.origin),
            tuple(row.sources),
        )
        for row in rows
    }


def items_in_open_rounds(connection: Connection, kind: Kind[Any, Any]) -> set[Item]:
    """The items that open rounds have taken out of the ordinary queues."""
    ids = connection.scalars(select(t.rounds.c.id).filter_by(closed_at=None, kind=kind.name)).all()
    return {card.item for round_id in ids for card in round_cards(connection, round_id).values()}


def assign(connection: Connection, new: Iterable[Assignment]) -> None:
    for part in in_parts(new):
        connection.execute(insert(t.assignments), [vars(assignment) for assignment in part])


def assignments(
    connection: Connection, round_id: int, reviewer: str | None = None
) -> list[Assignment]:
    """A round's assignments, or one reviewer's, in the order of review."""
    query = select(t.assignments).join(t.round_cards).where(t.round_cards.c.round_id == round_id)
    if reviewer is not None:
        query = query.where(t.assignments.c.reviewer == reviewer)
    return [Assignment(*row) for row in connection.execute(query.order_by(t.assignments.c.place))]


def mark_reassigned(connection: Connection, reviewer: str, card_ids: Iterable[int]) -> None:
    a = t.assignments.c
    for part in in_parts(card_ids):
        of_reviewer = update(t.assignments).where(a.reviewer == reviewer, a.card_id.in_(part))
        connection.execute(of_reviewer.values(handed_on=True))


def reserve_next(
    connection: Connection,
    person: str,
    token: int,
    waiting: Sequence[int],
    count: int,
    showing: int | None,
    undoable: Iterable[int] = (),
) -> list[int]:
    """Reserves for someone about `count` of the waiting sentences, and returns them in order.

    A sentence is reserved by the negative `token`. The person keeps the one on their screen and
    those that they hold, which their browser may be about to show, and gets the first free ones.
    The sentences that an undo would return to stay reserved too.
    """
    held = select(t.holds.c.sentence_id).filter_by(reviewer=person, start=token)
    retained = {*connection.scalars(held), showing}
    taken = review_queue.reserved_by_others(connection, person)
    free = [x for x in dict.fromkeys(waiting) if (x, token) not in taken]
    chosen = retained.intersection(free)
    chosen.update([x for x in free if x not in retained][: max(0, count - len(chosen))])
    batch = [x for x in free if x in chosen]
    review_queue.reserve(connection, person, [(x, token) for x in (*batch, *undoable)])
    return batch


@dataclass(frozen=True)
class Audit:
    id: int
    splits: list[str]
    population: int
    last_verdict_id: int
    drawn_at: datetime


def mark_read(connection: Connection, sentence_id: int, reader: str, *, read: bool) -> None:
    """Records that someone has read a sentence for missed triggers, or takes that back."""
    reading = {"sentence_id": sentence_id, "reader": reader}
    connection.execute(delete(t.readings).filter_by(**reading))
    if read:
        connection.execute(insert(t.readings), reading | {"at": t.now()})


def read_sentence_ids(connection: Connection, among: range | None = None) -> set[int]:
    query = select(t.readings.c.sentence_id)
    if among is not None:
        query = query.where(t.readings.c.sentence_id.in_(among))
    return set(connection.scalars(query))


def add_audit(
    connection: Connection,
    splits: Sequence[Split],
    population: int,
    drawn: Sequence[int],
) -> None:
    row = {"splits": splits, "population": population, "drawn_at": t.now()}
    # The column `accepted` is required but not read: a round or a ruling can still change it.
    row |= {"last_verdict_id": verdicts.last_id(connection), "accepted": 0}
    audit_id = t.insert_row(connection, t.audits, row)
    rows = [{"sentence_id": sentence_id, "place": place} for place, sentence_id in enumerate(drawn)]
    connection.execute(insert(t.audit_sentences).values(audit_id=audit_id), rows)


def audits(connection: Connection) -> list[Audit]:
    query = select(*t.audits.c["id", "splits", "population", "last_verdict_id", "drawn_at"])
    return [Audit(*row) for row in connection.execute(query.order_by(t.audits.c.id))]


def audit_sentences(connection: Connection, audit_id: int) -> dict[int, str | None]:
    """An audit's sentence ids in the order drawn, each with its reader or None if unread."""
    a = t.audit_sentences.c
    joined = t.audit_sentences.join(t.sentences).join(t.documents).join(t.sources)
    query = select(a.sentence_id, a.reader).select_from(joined)
    return dict(
        connection.execute(query.where(a.audit_id == audit_id, t.PRESENT).order_by(a.place)).all()
    )


def is_audit_unfinished(connection: Connection) -> bool:
    """Whether the last audit has sentences that nobody has read."""
    return any(
        None in audit_sentences(connection, audit.id).values() for audit in audits(connection)[-1:]
    )


def mark_audited(
    connection: Connection, audit_id: int, sentence_id: int, reader: str, *, read: bool
) -> None:
    """Records the first reader of an audit's sentence, or lets that reader take it back."""
    update_row = update(t.audit_sentences).filter_by(audit_id=audit_id, sentence_id=sentence_id)
    before, after = (None, reader) if read else (reader, None)
    changed = connection.execute(update_row.filter_by(reader=before).values(reader=after)).rowcount
    if changed and not read:  # it is on the reader's screen again, so nobody else may get it
        held = select(t.holds.c.sentence_id, t.holds.c.start).filter_by(reviewer=reader)
        words = [*map(tuple, connection.execute(held)), (sentence_id, WHOLE_SENTENCE)]
        review_queue.reserve(connection, reader, words)


@dataclass(frozen=True)
class Release:
    """A frozen revision of the corpus. It is never changed or removed."""

    name: str
    made_at: datetime
    checksum: str
    checksums: dict[str, str]
    changes: list[dict[str, Any]]
    report: dict[str, Any]

    @property
    def triggers_added(self) -> int:
        return sum(not change.get("was") for change in self.changes)


def add_release(connection: Connection, release: Release, patch: bytes, archive: bytes) -> None:
    connection.execute(insert(t.releases), vars(release) | {"patch": patch, "archive": archive})


def releases(connection: Connection) -> list[Release]:
    columns = t.releases.c["name", "made_at", "checksum", "checksums", "changes", "report"]
    return [Release(*row) for row in connection.execute(select(*columns).order_by(t.releases.c.id))]


def any_release(connection: Connection) -> bool:
    return connection.scalar(select(t.releases.c.id).limit(1)) is not None


def patch_and_archive(connection: Connection, name: str) -> tuple[bytes, bytes]:
    row = connection.execute(
        select(t.releases.c.patch, t.releases.c.archive).filter_by(name=name)
    ).one()
    return row.patch, row.archive
