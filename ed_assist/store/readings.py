"""Sentences that were read for missed triggers: in a read-through, or drawn for an audit."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select, update

from ed_assist.core.corpus import Split
from ed_assist.store import tables as t
from ed_assist.store import verdicts


@dataclass(frozen=True)
class Audit:
    id: int
    splits: list[str]
    population: int
    accepted: int
    last_verdict_id: int
    drawn_at: datetime


def mark(connection: Connection, sentence_id: int, reader: str, *, read: bool) -> None:
    own = {"sentence_id": sentence_id, "reader": reader}
    connection.execute(delete(t.readings).filter_by(**own))
    if read:
        connection.execute(insert(t.readings), own | {"at": t.now()})


def read_ids(connection: Connection, among: range | None = None) -> set[int]:
    query = select(t.readings.c.sentence_id)
    if among is not None:
        query = query.where(t.readings.c.sentence_id.in_(among))
    return set(connection.scalars(query))


def add_audit(
    connection: Connection,
    splits: Sequence[Split],
    population: int,
    accepted: int,
    drawn: Sequence[int],
) -> None:
    row = {"splits": splits, "population": population, "accepted": accepted, "drawn_at": t.now()}
    row["last_verdict_id"] = verdicts.last_id(connection)
    audit_id = t.added(connection, t.audits, row)
    rows = [{"sentence_id": each, "place": place} for place, each in enumerate(drawn)]
    connection.execute(insert(t.audit_sentences).values(audit_id=audit_id), rows)


def audits(connection: Connection) -> list[Audit]:
    return [Audit(*row) for row in connection.execute(select(t.audits).order_by(t.audits.c.id))]


def drawn(connection: Connection, audit_id: int) -> dict[int, str | None]:
    """Each sentence with its reader, if it has had one, in the order of the draw."""
    a = t.audit_sentences.c
    placed = t.audit_sentences.join(t.sentences).join(t.documents).join(t.sources)
    query = select(a.sentence_id, a.reader).select_from(placed)
    return dict(
        connection.execute(query.where(a.audit_id == audit_id, t.PRESENT).order_by(a.place)).all()
    )


def audit_waits(connection: Connection) -> bool:
    """Whether the last audit has sentences that nobody has read."""
    return any(None in drawn(connection, each.id).values() for each in audits(connection)[-1:])


def mark_audited(
    connection: Connection, audit_id: int, sentence_id: int, reader: str, *, read: bool
) -> None:
    own = update(t.audit_sentences).filter_by(audit_id=audit_id, sentence_id=sentence_id)
    before, after = (None, reader) if read else (reader, None)
    connection.execute(own.filter_by(reader=before).values(reader=after))
