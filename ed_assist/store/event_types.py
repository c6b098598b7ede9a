"""Event types, their guidelines, and labelled examples of them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, Select, func, insert, select, update

from ed_assist.store import tables as t
from ed_assist.verdict import State

_PLACED = t.triggers.join(t.sentences).join(t.documents).join(t.sources)


@dataclass(frozen=True)
class EventType:
    id: int
    name: str
    guideline: str
    labels: int  # original and accepted triggers

    @property
    def colour(self) -> int:
        return self.id - 1


def ids(connection: Connection) -> dict[str, int]:
    return {row.name: row.id for row in connection.execute(select(t.event_types))}


def ensure(connection: Connection, names: Iterable[str]) -> dict[str, int]:
    """Every type's id, after adding those of `names` that are new."""
    names, c = set(names), t.event_types.c
    if back := names.intersection(connection.scalars(select(c.name).where(c.withdrawn))):
        connection.execute(update(t.event_types).where(c.name.in_(back)).values(withdrawn=False))
    if new := sorted(names - ids(connection).keys()):
        connection.execute(insert(t.event_types), [{"name": n, "guideline": ""} for n in new])
    return ids(connection)


def set_guideline(connection: Connection, name: str, guideline: str) -> None:
    named = t.event_types.c.name == name
    connection.execute(update(t.event_types).where(named).values(guideline=guideline))


def withdraw_unused(connection: Connection, sentence_ids: Select[int]) -> None:
    """Withdraws the types that only these sentences, now withdrawn, have a use for."""
    theirs = select(t.triggers.c.type_id).where(t.triggers.c.sentence_id.in_(sentence_ids))
    unused = [each.id for each in listed(connection) if not each.labels and not each.guideline]
    chosen = t.event_types.c.id.in_(unused) & t.event_types.c.id.in_(theirs)
    connection.execute(update(t.event_types).where(chosen).values(withdrawn=True))


def _present_triggers(connection: Connection) -> Select[int]:
    every = select(t.triggers.c.id)
    if connection.scalar(select(func.count()).where(t.sources.c.withdrawn)):  # else, spare the join
        return every.select_from(_PLACED).where(t.PRESENT)
    return every


def listed(connection: Connection) -> list[EventType]:
    counted = _present_triggers(connection).with_only_columns(t.triggers.c.type_id, func.count())
    labels = Counter(dict(connection.execute(counted.group_by(t.triggers.c.type_id)).all()))
    v, o = t.verdicts.c, t.outcomes.c
    accepted = select(v.accepted_type_id, o.sentence_id, v.accepted_start).join(t.outcomes)
    labels.update(connection.scalars(accepted.where(o.state == State.ACCEPTED).distinct()))
    rows = connection.execute(select(t.event_types).order_by(t.event_types.c.name))
    return [
        EventType(r.id, r.name, r.guideline, labels[r.id])
        for r in rows
        if labels[r.id] or not r.withdrawn
    ]


def sample(connection: Connection, type_id: int, size: int) -> list[tuple[list[str], int, int]]:
    """Tokens, start and end of some of the type's triggers, spread over the corpus."""
    spread = t.triggers.c.id % 97
    rows = connection.execute(
        select(t.sentences.c.tokens, t.triggers.c.start, t.triggers.c.end)
        .select_from(_PLACED)
        .where(t.triggers.c.type_id == type_id, t.PRESENT)
        .order_by(spread, t.triggers.c.id)
        .limit(size)
    )
    return [(tokens, start, end) for tokens, start, end in rows]
