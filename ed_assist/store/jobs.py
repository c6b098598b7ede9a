"""The table of long-running work."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, select, update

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
    return t.added(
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


def latest(connection: Connection) -> Job | None:
    row = (
        connection.execute(select(t.jobs).order_by(t.jobs.c.id.desc()).limit(1)).mappings().first()
    )
    if row is None:
        return None
    fields: dict[str, Any] = {**row, "state": JobState(row["state"])}
    return Job(**fields)


def change(connection: Connection, job_id: int, **values: Any) -> None:
    connection.execute(update(t.jobs).where(t.jobs.c.id == job_id).values(**values))


def beat(connection: Connection, job_id: int, **values: Any) -> None:
    change(connection, job_id, heartbeat_at=t.now(), **values)


def any_of(connection: Connection, kind: str) -> bool:
    return connection.scalar(select(t.jobs.c.id).filter_by(kind=kind).limit(1)) is not None
