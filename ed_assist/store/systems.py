"""What committee members and other systems predict."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select

from ed_assist.corpus import Trigger
from ed_assist.store import tables as t

#: The kind of a system that came as a file. The others are the committee's kinds.
FILE = "file"


@dataclass(frozen=True)
class System:
    name: str
    kind: str
    votes: bool  # on the candidates; one that does not is only scored
    sentence_ids: frozenset[int]
    predictions: frozenset[tuple[int, Trigger]]


def add(connection: Connection, system: System) -> None:
    predictions = [(owner, x.start, x.end, x.type) for owner, x in sorted(system.predictions)]
    row = vars(system) | {"sentence_ids": sorted(system.sentence_ids), "predictions": predictions}
    connection.execute(insert(t.systems), row)


def remove(connection: Connection, name: str) -> None:
    connection.execute(delete(t.systems).filter_by(name=name))


def replace_committee(connection: Connection, members: Iterable[System]) -> None:
    connection.execute(delete(t.systems).where(t.systems.c.kind != FILE))
    for each in members:
        add(connection, each)


def listed(connection: Connection) -> list[System]:
    return [
        System(
            row.name,
            row.kind,
            row.votes,
            frozenset(row.sentence_ids),
            frozenset((owner, Trigger(*rest)) for owner, *rest in row.predictions),
        )
        for row in connection.execute(select(t.systems).order_by(t.systems.c.id))
    ]
