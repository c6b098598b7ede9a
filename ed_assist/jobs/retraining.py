"""When the served app retrains by itself. `web/retrainer.py` starts those scans."""

from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.errors import ProjectError
from ed_assist.jobs import queue
from ed_assist.jobs.requests import settings_of
from ed_assist.models.triggers.settings import LearnFrom, Mode
from ed_assist.review import remaining
from ed_assist.store import files, project_settings, scans, study, verdicts
from ed_assist.store.database import MANUAL_RETRAINING_FILE, Database
from ed_assist.store.jobs import JobState

VERDICTS_PER_RETRAINING = 100
#: A project runs one job at a time, so a longer one than this is not started unasked.
LONGEST_MINUTES = 15


def is_switched_on(database: Database) -> bool:
    return not (database.folder / MANUAL_RETRAINING_FILE).exists()


def switch(database: Database, *, on: bool) -> None:
    marker = database.folder / MANUAL_RETRAINING_FILE
    try:
        if on:
            marker.unlink(missing_ok=True)
        else:
            marker.touch()
    except OSError as error:
        raise ProjectError(
            f"{marker} cannot be changed: {error.strerror}. Check that its folder is writable."
        ) from error


def is_automatic(database: Database) -> bool:
    """Whether the app will retrain by itself once there are enough new verdicts."""
    return is_switched_on(database) and why_paused(database) is None


def is_due(database: Database) -> bool:
    """Whether the app should start a retraining now."""
    if not is_switched_on(database) or ((job := queue.latest(database)) and job.active):
        return False
    with database.read() as connection:
        unlearned = verdicts.count_settled_after(connection, scans.last_verdict_learned(connection))
    if unlearned < VERDICTS_PER_RETRAINING or why_paused(database):
        return False
    with database.read(snapshot=False) as connection:
        return not remaining.needs_a_steady_queue(connection)


def why_paused(database: Database) -> str | None:
    """Why only a lead starts a retraining for now, even with the switch on. None if not so."""
    job = queue.latest(database)
    if job and not job.active and job.state is not JobState.DONE:
        return f"the last {job.kind} did not finish"
    with database.read() as connection:
        return next((why for why, holds in _obstacles(connection).items() if holds), None)


def _obstacles(connection: Connection) -> dict[str, bool]:
    if (last := scans.latest(connection)) is None:
        return {"there has been no scan": True}
    settings = settings_of(last.settings)
    return {
        "in a study the lead decides when the queue changes": (
            project_settings.is_study(connection) or study.any_round_open(connection)
        ),
        "the first scan did not finish": last.provisional,
        "the last scan used a saved detector": "detector" in last.settings,
        f"{settings.mode} mode fine-tunes the encoder": settings.mode is not Mode.QUICK,
        f"the last scan took over {LONGEST_MINUTES} minutes": (
            last.summary["seconds"] > 60 * LONGEST_MINUTES
        ),
        "the last scan was made by an earlier release": scans.is_outdated(connection),
        "files have been imported since the last scan": (
            not files.names(connection).keys() <= last.splits.of_files.keys()
        ),
        "the model learns from train alone, which is not being revised": (
            settings.learn_from is LearnFrom.TRAIN
            and Split.TRAIN not in project_settings.revised_splits(connection)
        ),
    }
