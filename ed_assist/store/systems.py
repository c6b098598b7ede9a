"""What committee members and other systems predict."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import pandas as pd
from sqlalchemy import Connection, delete, select

from ed_assist.core.corpus import Trigger
from ed_assist.store import columns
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


@dataclass(frozen=True)
class StoredSystem:
    name: str
    kind: str
    votes: bool
    sentence_ids: pd.Series
    predictions: pd.DataFrame  # `sentence_id`, `start`, `end` and `type`, in that order


def add(connection: Connection, system: System) -> None:
    predictions = [(owner, x.start, x.end, x.type) for owner, x in sorted(system.predictions)]
    row = vars(system) | {"sentence_ids": sorted(system.sentence_ids), "predictions": predictions}
    added = t.added(connection, t.systems, row | {"uid": uuid4().hex})
    _stored(connection, connection.execute(select(*_ABOUT).filter_by(id=added)).one())


def remove(connection: Connection, name: str) -> None:
    connection.execute(delete(t.systems).filter_by(name=name))


def replace_committee(connection: Connection, members: Iterable[System]) -> None:
    connection.execute(delete(t.systems).where(t.systems.c.kind != FILE))
    for each in members:
        add(connection, each)


_ABOUT = t.systems.c["id", "uid", "name", "kind", "votes"]


def listed(connection: Connection) -> list[StoredSystem]:
    rows = connection.execute(select(*_ABOUT).order_by(t.systems.c.id)).all()
    return [_stored(connection, row) for row in rows]


def _stored(connection: Connection, row: Any) -> StoredSystem:
    def stored(column: str) -> Any:
        return connection.scalar(select(t.systems.c[column]).filter_by(id=row.id))

    def read_seen() -> pd.DataFrame:
        return pd.DataFrame({"id": stored("sentence_ids")}, dtype="int64")

    def read_predictions() -> pd.DataFrame:
        names = ["sentence_id", "start", "end", "type"]
        return columns.table_of(stored("predictions"), names, type="category")

    seen = columns.kept(connection, f"system-{row.id}-seen", row.uid, read_seen)
    predictions = columns.kept(connection, f"system-{row.id}", row.uid, read_predictions)
    return StoredSystem(row.name, row.kind, row.votes, seen["id"], predictions)
