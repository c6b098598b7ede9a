"""The table of long-running jobs, and the results that experiment jobs have finished."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

import msgspec
from sqlalchemy import Connection, delete, func, insert, select, update

from ed_assist.research.experiments.plan import Cell, Result
from ed_assist.store import tables as t


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    arguments: dict[str, Any]
    state: JobState
    created_at: datetime
    heartbeat_at: datetime
    worker: dict[str, Any] | None
    cancel_requested: bool
    stage: str
    progress: float
    losses: dict[str, list[float]]  # a curve for each model
    message: str

    @property
    def active(self) -> bool:
        return self.state in (JobState.QUEUED, JobState.RUNNING)

    @property
    def silent_seconds(self) -> float:
        return (t.now() - self.heartbeat_at).total_seconds()


def add(connection: Connection, kind: str, arguments: dict[str, Any]) -> int:
    return t.insert_row(
        connection,
        t.jobs,
        {
            "kind": kind,
            "arguments": arguments,
            "state": JobState.QUEUED,
            "created_at": t.now(),
            "heartbeat_at": t.now(),
            "cancel_requested": False,
            "stage": "Starting",
            "progress": 0.0,
            "losses": {},
            "message": "",
        },
    )


def latest(connection: Connection, kind: str | None = None) -> Job | None:
    """The latest job, of any kind or of this one."""
    query = select(t.jobs).filter_by(kind=kind) if kind else select(t.jobs)
    row = connection.execute(query.order_by(t.jobs.c.id.desc()).limit(1)).mappings().first()
    if row is None:
        return None
    fields: dict[str, Any] = {**row, "state": JobState(row["state"])}
    return Job(**fields)


def change(connection: Connection, job_id: int, **values: Any) -> None:
    connection.execute(update(t.jobs).where(t.jobs.c.id == job_id).values(**values))


def beat(connection: Connection, job_id: int, **values: Any) -> None:
    """Records a job's heartbeat, along with any other changes."""
    change(connection, job_id, heartbeat_at=t.now(), **values)


@dataclass(frozen=True)
class FinishedCell:
    """The result of one run of an experiment, with the checksum of the labels that it used."""

    key: str
    labels: str
    cell: Cell
    result: Result


def put_cell(connection: Connection, finished: FinishedCell) -> None:
    connection.execute(delete(t.cells).filter_by(key=finished.key))
    connection.execute(insert(t.cells), msgspec.to_builtins(finished))


def count_cells(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(t.cells)).scalar_one()


def cells_by_key(connection: Connection) -> dict[str, FinishedCell]:
    """Every finished cell, oldest first."""
    rows = connection.execute(select(t.cells).order_by(t.cells.c.id))
    return {row.key: msgspec.convert(row, FinishedCell, from_attributes=True) for row in rows}


def cells_of_latest_labels(connection: Connection) -> list[FinishedCell]:
    """The cells that ran on the same labels as the latest one, and so can be compared."""
    cells = list(cells_by_key(connection).values())
    return [cell for cell in cells if cell.labels == cells[-1].labels]
