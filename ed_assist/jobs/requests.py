"""Submits each kind of job, after the checks that need no model."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from ed_assist.encoding import vocabulary
from ed_assist.errors import ScanError, choice
from ed_assist.jobs import own_models, queue
from ed_assist.jobs.own_models import Labels, Probabilities, SuggestFrom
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


def last_source(database: Database) -> SuggestFrom | None:
    """Whose models a retraining would suggest from, or None if the user has none of their own."""
    last = _last_arguments(database)
    with database.read() as connection:
        has_own = "own_scores" in last or "tagger" in last or own_models.voting_systems(connection)
    return SuggestFrom(last.get("suggest_from", SuggestFrom.BOTH)) if has_own else None


def submit_scan(
    database: Database,
    changes: Mapping[str, object],
    preset: str | None = None,
    detector: str | PathLike[str] | None = None,
    *,
    probabilities: Probabilities | None = None,
    labels: Labels | None = None,
    suggest_from: str | None = None,
    warn: bool = False,
) -> int:
    """Queues a scan with changes to the last settings, or to those of a saved `detector`.

    A tagger, also given as `detector`, or `probabilities` become the project's own model, which
    later scans keep. With `warn`, a warning is logged if the encoder fits the corpus badly.
    """
    _require_corpus(database)
    if (probabilities is None) != (labels is None):
        raise ScanError("Give probabilities together with labels, the names of their columns.")
    if probabilities is not None and detector is not None:
        raise ScanError("Give a detector or probabilities, not both.")
    path = None if detector is None else Path(detector).expanduser()
    saved = path if path and not own_models.is_tagger(path) else None
    is_new_model = probabilities is not None or path != saved
    source = _source(database, suggest_from, is_new_model=is_new_model, is_saved=bool(saved))
    if saved:
        settings = detector_settings(saved, {**changes, "preset": preset} if preset else changes)
    else:
        settings = updated_settings(last_settings(database), preset, changes)
    if warn and not saved and source is not SuggestFrom.OWN:
        _log_encoder_warning(database, settings.encoder)

    arguments = asdict(settings) | ({"suggest_from": source} if source else {})
    if probabilities is not None and labels is not None:
        with database.read() as connection:
            queue.require_idle(connection)  # a running scan would delete the file as it ends
        arguments["own_scores"] = own_models.keep_probabilities(database, probabilities, labels)
    elif path and not saved:
        arguments["tagger"] = str(path.resolve()) if path.is_dir() else path.as_posix()
    else:
        arguments |= _last_own_model(database, settings)
    arguments |= {"detector": str(saved.resolve())} if saved else {}
    return queue.submit(
        database, "scan", arguments | ({"is_new_model": True} if is_new_model else {})
    )


def _last_arguments(database: Database) -> dict[str, Any]:
    with database.read() as connection:
        last = scans.latest(connection)
    return last.settings if last else {}


def _source(
    database: Database, named: str | None, *, is_new_model: bool, is_saved: bool
) -> SuggestFrom | None:
    """The source that was named, or else a new model alone, or else the last scan's source."""
    last = SuggestFrom.OWN if is_new_model else last_source(database)
    if named is None:
        return SuggestFrom.BOTH if is_saved and last is SuggestFrom.OWN else last
    source = choice(SuggestFrom, named, "source of suggestions")
    if source is SuggestFrom.BUILT_IN and is_new_model:
        raise ScanError('Suggesting from "built-in" would not use your model. Choose own or both.')
    if source is SuggestFrom.OWN and is_saved:
        raise ScanError(
            'A saved detector takes the place of the built-in model, so "own" would not use it. '
            "Choose built-in or both."
        )
    if source is SuggestFrom.OWN and last is None:
        raise ScanError(
            "The project has no model of yours. Give a token classifier as the detector, give "
            "probabilities, or add a system that votes."
        )
    return source if last else None


def _last_own_model(database: Database, settings: Settings) -> dict[str, str]:
    """The arguments that keep the last scan's own model. A tagger is run again for new samples."""
    last = _last_arguments(database)
    kept: dict[str, str] = {name: last[name] for name in ("tagger", "own_scores") if name in last}
    if "tagger" in kept and (last["samples"], last["seed"]) != (settings.samples, settings.seed):
        return {"tagger": kept["tagger"]}
    return kept


def _log_encoder_warning(database: Database, encoder: str) -> None:
    """Warns if this encoder fits the corpus badly, unless the last scan used it."""
    last = _last_arguments(database)
    is_new = last.get("encoder") != encoder or last.get("suggest_from") == SuggestFrom.OWN
    if is_new and (warning := encoder_warning(database, encoder)):
        logging.getLogger("ed_assist.scan").warning(warning)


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
