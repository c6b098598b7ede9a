"""The finished cells of experiments."""

from dataclasses import dataclass

import msgspec
from sqlalchemy import Connection, delete, func, insert, select

from ed_assist.research.experiments.plan import Cell, Result
from ed_assist.store import tables as t


@dataclass(frozen=True)
class Finished:
    key: str
    labels: str
    cell: Cell
    result: Result


def put(connection: Connection, finished: Finished) -> None:
    connection.execute(delete(t.cells).filter_by(key=finished.key))
    connection.execute(insert(t.cells), msgspec.to_builtins(finished))


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(t.cells)).scalar_one()


def by_key(connection: Connection) -> dict[str, Finished]:
    """Oldest first."""
    rows = connection.execute(select(t.cells).order_by(t.cells.c.id))
    return {row.key: msgspec.convert(row, Finished, from_attributes=True) for row in rows}


def of_latest_labels(connection: Connection) -> list[Finished]:
    """Cells from before the labels changed cannot be set beside these."""
    every = list(by_key(connection).values())
    return [each for each in every if each.labels == every[-1].labels]
