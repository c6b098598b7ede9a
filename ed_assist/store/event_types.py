"""Event types, their guidelines, and labelled examples of them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, func, insert, select, update

from ed_assist.store import tables as t
from ed_assist.verdict import State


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
    if new := sorted(set(names) - ids(connection).keys()):
        connection.execute(insert(t.event_types), [{"name": n, "guideline": ""} for n in new])
    return ids(connection)


def set_guideline(connection: Connection, name: str, guideline: str) -> None:
    named = t.event_types.c.name == name
    connection.execute(update(t.event_types).where(named).values(guideline=guideline))


def listed(connection: Connection) -> list[EventType]:
    original = select(func.count()).where(t.triggers.c.type_id == t.event_types.c.id)
    rows = connection.execute(
        select(t.event_types, original.scalar_subquery().label("original")).order_by(
            t.event_types.c.name
        )
    )
    accepted = Counter(
        connection.scalars(
            select(t.verdicts.c.accepted_type_id)
            .join(t.outcomes)
            .where(t.outcomes.c.state == State.ACCEPTED)
        )
    )
    return [EventType(r.id, r.name, r.guideline, r.original + accepted[r.id]) for r in rows]


def sample(connection: Connection, type_id: int, size: int) -> list[tuple[list[str], int, int]]:
    """Tokens, start and end of some of the type's triggers, spread over the corpus."""
    spread = t.triggers.c.id % 97
    rows = connection.execute(
        select(t.sentences.c.tokens, t.triggers.c.start, t.triggers.c.end)
        .join(t.triggers)
        .where(t.triggers.c.type_id == type_id)
        .order_by(spread, t.triggers.c.id)
        .limit(size)
    )
    return [(tokens, start, end) for tokens, start, end in rows]
