"""Submitting, watching and cancelling jobs. A project runs one at a time."""

import socket
import subprocess
import sys
import threading
from dataclasses import replace
from typing import Any

import psutil
from sqlalchemy import Connection

from ed_assist.errors import ProjectError
from ed_assist.store import jobs
from ed_assist.store.database import Database
from ed_assist.store.jobs import Job, JobState

SILENT_SECONDS = 60
INTERRUPTED = "The job's process ended before it finished. Nothing was lost; start it again."
WORKER_LOG = "worker.log"
# -P: a file in the user's current folder must not be imported in place of a library.
WORKER = (sys.executable, "-P", "-m", "ed_assist.jobs.worker")


def process_identity() -> dict[str, Any]:
    """Identifies this process. The start time is included because process ids are reused."""
    process = psutil.Process()
    return {"host": socket.gethostname(), "pid": process.pid, "started": process.create_time()}


def _is_alive(job: Job) -> bool:
    """Whether the job's process still runs.

    On the same host the system is asked, since a laptop's sleep stops the heartbeat too.
    """
    if job.worker is None or job.worker["host"] != socket.gethostname():
        return job.silent_seconds < SILENT_SECONDS
    try:
        process = psutil.Process(job.worker["pid"])
        is_same = abs(process.create_time() - job.worker["started"]) < 2
        beating = job.silent_seconds < SILENT_SECONDS  # a clock change moves start times
        return process.status() != psutil.STATUS_ZOMBIE and (is_same or beating)
    except psutil.Error:
        return False


def _with_current_state(job: Job | None) -> Job | None:
    """The job, marked as interrupted if its process has died."""
    if job and job.active and not _is_alive(job):
        return replace(job, state=JobState.INTERRUPTED, message=INTERRUPTED)
    return job


def latest(database: Database) -> Job | None:
    with database.read() as connection:
        return _with_current_state(jobs.latest(connection))


def require_idle(connection: Connection) -> Job | None:
    """Refuses to go on while a job is active. Returns the last job, if there has been one."""
    last = _with_current_state(jobs.latest(connection))
    if last and last.active:
        raise ProjectError(
            f"This project's {last.kind} is already running. "
            "Wait for it, or cancel it on the Train page."
        )
    return last


def submit(database: Database, kind: str, arguments: dict[str, Any]) -> int:
    """Queues a job and returns its id. It is refused while another job is active."""
    with database.write() as connection:
        if last := require_idle(connection):
            jobs.change(connection, last.id, state=last.state, message=last.message)
        return jobs.add(connection, kind, arguments)


def cancel(database: Database, job_id: int) -> None:
    with database.write() as connection:
        jobs.change(connection, job_id, cancel_requested=True)


def start_worker(database: Database, job_id: int) -> None:
    """Runs the job in a process that outlives the browser tab and the server."""
    with (database.folder / WORKER_LOG).open("wb") as log:
        worker = subprocess.Popen(
            [*WORKER, str(database.folder), str(job_id)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            # Out of Ctrl+C's reach. In a session of its own, Linux would ignore its low priority.
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # a console of its own
        )
    threading.Thread(target=worker.wait, daemon=True).start()  # leaves no zombie
