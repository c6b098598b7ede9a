"""Submits each kind of job, after the checks that need no model."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec

from ed_assist.encoding import vocabulary
from ed_assist.errors import ScanError
from ed_assist.jobs import queue
from ed_assist.models.links import SOLVER_SECONDS
from ed_assist.models.triggers.config import detector_settings
from ed_assist.models.triggers.settings import Settings, Threshold, updated_settings
from ed_assist.research.experiments.plan import Plan
from ed_assist.store import corpus, files, scans
from ed_assist.store.database import Database


def settings_of(stored: dict[str, Any]) -> Settings:
    return msgspec.convert(stored, Settings)


def last_settings(database: Database) -> Settings:
    """The settings of the last finished scan, or else the defaults."""
    with database.read() as connection:
        last, outdated = scans.latest(connection), scans.is_outdated(connection)
    settings = settings_of(last.settings) if last else Settings()
    if outdated and settings.threshold is Threshold.NO_EVENT:  # once the default
        return replace(settings, threshold=Threshold.TUNED)
    return settings


def encoder_warning(database: Database, encoder: str) -> str | None:
    """A warning if this encoder fits the corpus badly. It may download the tokenizer."""
    with database.read() as connection:
        last = corpus.last_sentence_id(connection)
        ids = range(1, last + 1, max(1, last // vocabulary.SAMPLE_SENTENCES))
        sampled = corpus.sentences_by_id(connection, ids).values()
    return vocabulary.poor_fit(encoder, [x.sentence for x in sampled if not x.withdrawn])


def submit_scan(
    database: Database,
    changes: Mapping[str, object],
    preset: str | None = None,
    detector: Path | None = None,
) -> int:
    """Queues a scan with changes to the last settings, or to those of a saved `detector`."""
    _require_corpus(database)
    if detector is None:
        settings = updated_settings(last_settings(database), preset, changes)
        return queue.submit(database, "scan", asdict(settings))
    settings = detector_settings(detector, {**changes, "preset": preset} if preset else changes)
    return queue.submit(database, "scan", asdict(settings) | {"detector": str(detector.resolve())})


def submit_committee(database: Database, members: int, *, on_train: bool) -> int:
    """Queues a committee on the last scan's encoder, whose features are in the cache."""
    _require_corpus(database)
    arguments = {
        "encoder": last_settings(database).encoder,
        "members": members,
        "on_train": on_train,
    }
    return queue.submit(database, "committee", arguments)


def submit_link_scan(database: Database, seconds: float = SOLVER_SECONDS) -> int:
    """Queues a scan for links. `seconds` is the solver's time limit for one document."""
    arguments = {"encoder": last_settings(database).encoder, "seconds": seconds}
    return queue.submit(database, "link scan", arguments)


def submit_experiment(database: Database, plan: Plan) -> int:
    _require_corpus(database)
    plan.cells()  # refuses a bad plan now, rather than in the worker
    return queue.submit(database, "experiment", msgspec.to_builtins(plan))


def _require_corpus(database: Database) -> None:
    with database.read() as connection:
        if not files.listed(connection):
            raise ScanError("The project has no corpus yet. Import one first.")
