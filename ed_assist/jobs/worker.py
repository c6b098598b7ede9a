"""Runs one job: claims it, keeps its heartbeat and progress, and records how it ended."""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from sqlalchemy import Connection

from ed_assist.errors import EdAssistError, ProjectError, ScanError
from ed_assist.jobs import queue
from ed_assist.runtime import workers
from ed_assist.runtime.disk import sweep
from ed_assist.runtime.progress import Progress, RemainingTime, Update
from ed_assist.store import jobs, review_queue
from ed_assist.store.database import Database, StoreError
from ed_assist.store.jobs import Job, JobState

BEAT_SECONDS = 0.5
MAX_NICENESS = 10
SCHEDULER = "ED_ASSIST_SCHEDULER"


class CancelledError(ScanError):
    pass


class Heartbeat(threading.Thread):
    """Writes progress from a thread of its own, so that training never waits for the database.

    While the job runs, its message is the time that it has left.
    """

    def __init__(self, database: Database, job_id: int) -> None:
        super().__init__(daemon=True)
        self._database, self._job_id = database, job_id
        self._latest = Update("Loading the model's libraries", 0.0)
        self._losses: defaultdict[str, list[float]] = defaultdict(list)
        self._remaining = RemainingTime()
        self._cancelled = False
        self._ended = threading.Event()

    def record(self, update: Update) -> None:
        """Keeps an update for the next beat, or raises if the job has been cancelled."""
        if self._cancelled:
            raise CancelledError("The scan was cancelled. The queue stays as it is.")
        self._latest = update
        self._remaining.update(update.done)
        if update.loss is not None:
            self._losses[update.stage].append(round(update.loss, 4))

    def run(self) -> None:
        while not self._ended.wait(BEAT_SECONDS):
            # A missed beat is made up by the next. This thread can wait seconds for Python's lock,
            # and in a transaction every verdict would wait with it.
            with suppress(StoreError), self._database.autocommit() as connection:
                self._write(connection, message=self._remaining.in_words())

    def end(self, state: JobState, message: str) -> None:
        self._ended.set()
        self.join()
        with self._database.write() as connection:
            self._write(connection, state=state, message=message)

    def _write(self, connection: Connection, **values: Any) -> None:
        stage, done = self._latest.stage, self._latest.done
        losses = dict(self._losses)
        jobs.beat(connection, self._job_id, stage=stage, progress=done, losses=losses, **values)
        job = jobs.latest(connection)
        self._cancelled = job is None or job.id != self._job_id or job.cancel_requested


def _claim(database: Database, job_id: int) -> Job:
    with database.write() as connection:
        job = jobs.latest(connection)
        if job is None or job.id != job_id or job.state is not JobState.QUEUED:
            raise ProjectError("Another scan has taken this one's place. See the Train page.")
        jobs.beat(connection, job_id, state=JobState.RUNNING, worker=queue.process_identity())
    return job


def _runner(kind: str) -> Callable[[Database, dict[str, Any], Progress, workers.Workers], str]:
    # Imported here: they load torch, which takes seconds and must stay out of the web process.
    # Each kind has libraries of its own, which the others need not wait for.
    if kind == "committee":
        from ed_assist.jobs.committee import run_committee

        return run_committee
    if kind == "experiment":
        from ed_assist.jobs.experiment import run_experiment

        return run_experiment
    if kind == "link scan":
        from ed_assist.jobs.links import run_links

        return run_links
    if kind == "scan":
        from ed_assist.jobs.scan import run_scan

        return run_scan
    raise KeyError(kind)


def run(
    database: Database,
    job_id: int,
    listener: Callable[[Update], None] | None = None,
    scheduler: str | None = None,
) -> str:
    """Runs a queued job in this process, and returns its closing message."""
    job = _claim(database, job_id)
    heartbeat = Heartbeat(database, job_id)

    def on_update(update: Update) -> None:
        heartbeat.record(update)
        if listener:
            listener(update)

    heartbeat.start()
    try:
        sweep(database.cache)
        with workers.connect(scheduler or os.environ.get(SCHEDULER), database.cache) as pool:
            message = _runner(job.kind)(database, job.arguments, Progress(on_update), pool)
    except (CancelledError, KeyboardInterrupt):
        heartbeat.end(JobState.CANCELLED, "Cancelled. The queue stays as it is.")
        raise
    except EdAssistError as error:
        heartbeat.end(JobState.FAILED, str(error))
        raise
    except (OSError, MemoryError) as error:
        message = (
            f"The {job.kind} stopped: {error!r}. Free some disk space or memory, and try again."
        )
        heartbeat.end(JobState.FAILED, message)
        raise ScanError(message) from error
    except Exception as error:
        heartbeat.end(JobState.FAILED, f"The {job.kind} failed: {error!r}. See {queue.WORKER_LOG}.")
        raise
    heartbeat.end(JobState.DONE, message)
    return message


def give_way_to_a_team(database: Database) -> None:
    """Lowers this process's priority by a step for each further person who is reviewing.

    A low priority yields to every other program too, so one reviewer does not lower it.
    """
    with database.read() as connection:
        steps = min(review_queue.count_reviewers(connection) - 1, MAX_NICENESS)
    if steps > 0:
        process = psutil.Process()
        with suppress(psutil.Error):
            process.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", process.nice() + steps))


if __name__ == "__main__":
    with suppress(EdAssistError):  # `run` has stored the message in the job's row
        give_way_to_a_team(database := Database(Path(sys.argv[1])))
        run(database, int(sys.argv[2]))
