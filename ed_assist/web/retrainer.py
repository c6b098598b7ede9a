"""Starts retrainings as verdicts come in from browsers. A script's verdicts start none."""

import threading
import time
from contextlib import suppress
from pathlib import Path

from ed_assist.errors import EdAssistError
from ed_assist.project import Project

POLL_SECONDS = 1
#: A retraining is followed by a rest this many times as long, however fast a team is.
REST_FACTOR = 3


class Retrainer:
    """Watches over one project from a thread of its own, so that no verdict waits for it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._has_new_verdicts = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def note_verdicts(self) -> None:
        self._has_new_verdicts.set()

    def _run(self) -> None:
        while self._has_new_verdicts.wait():
            self._has_new_verdicts.clear()
            rest = 0.0
            # The project may be gone, or a lead may just have started a job.
            with suppress(EdAssistError, OSError):
                rest = REST_FACTOR * retrain_if_due(Project(self._folder))
            time.sleep(max(rest, POLL_SECONDS))


def retrain_if_due(project: Project) -> float:
    """Runs a retraining to its end if one is due. Returns the seconds that it took, or 0."""
    if not project.retraining.is_due():
        return 0
    started, job_id = time.monotonic(), project.scans.submit({})
    project.jobs.start(job_id)
    while (job := project.jobs.latest()) and job.id == job_id and job.active:
        time.sleep(POLL_SECONDS)
    return time.monotonic() - started
