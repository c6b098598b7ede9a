"""The scan job: reads the project's labels, runs the finder, and has its findings stored."""

import gc
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ed_assist.core.corpus import Document
from ed_assist.errors import ScanError
from ed_assist.formats.support.loading import some_of
from ed_assist.jobs import early_cards, own_models
from ed_assist.jobs.labelled import documents_of
from ed_assist.jobs.own_models import SuggestFrom
from ed_assist.jobs.own_scores import OwnScores
from ed_assist.jobs.requests import settings_of
from ed_assist.jobs.scan_results import ScanInput, store_findings
from ed_assist.jobs.summary import Source, SourceKind
from ed_assist.models.triggers.combining import BUILT_IN
from ed_assist.models.triggers.descriptions import TypeDescription
from ed_assist.models.triggers.detector import Detector
from ed_assist.models.triggers.finder import Findings, find_from, find_with
from ed_assist.models.triggers.mixing import find_all_types
from ed_assist.runtime.progress import Progress, Update
from ed_assist.runtime.workers import Workers
from ed_assist.store import corpus, project_settings, scans, type_changes
from ed_assist.store.corpus import EventType
from ed_assist.store.database import Database

#: The share of the progress bar that passes before the suggestions are saved.
SAVING_FROM = 0.95
OBJECTS_PER_COLLECTION = 200_000


@contextmanager
def _rare_garbage_collection() -> Iterator[None]:
    """A scan makes millions of lasting objects, which Python would search again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_rare_garbage_collection()
def run_scan(
    database: Database, arguments: dict[str, Any], progress: Progress, workers: Workers
) -> str:
    settings, given = settings_of(arguments), ScanInput.read(database)
    with database.read() as connection:
        event_types = corpus.event_types(connection)
        names = type_changes.current_names(connection)
    documents = documents_of(database, given.sentences, given.outcomes)

    saved = Path(arguments["detector"]) if "detector" in arguments else None
    own = OwnScores(database, given.sentences, dict(arguments))
    cache, scanning = database.cache, own.gather(progress.part(0, SAVING_FROM))
    is_alone = arguments.get("suggest_from") == SuggestFrom.OWN
    if is_alone:
        scanning.part(0, 1, "Ranking")(0)
        findings = find_from(own.models, documents, settings)
    elif saved:
        detector = _renamed(Detector.load(saved, settings), names)
        findings = find_with(detector, documents, cache, scanning, workers, own.models)
    else:
        types = [TypeDescription(x.name, x.guideline, x.seed_words) for x in event_types]
        scanning, encoded = _offer_early_cards(
            database, given, documents, types, own.arguments, scanning, workers
        )
        findings = find_all_types(documents, types, settings, cache, scanning, workers, own.models)
        findings = replace(findings, encoded=min(len(given.sentences), encoded + findings.encoded))
    built_in = [Source(BUILT_IN, SourceKind.BUILT_IN)] if own.models and not is_alone else []

    summary = store_findings(
        database,
        given,
        own.arguments,
        findings,
        progress.part(SAVING_FROM, 1, "Saving the suggestions"),
        sources=(*built_in, *own.sources),
        warnings=(*own.warnings, *_types_without_suggestions(findings, event_types)),
    )
    own_models.drop_others(database, own.arguments.get("own_scores"))
    for warning in summary.warnings:
        logging.getLogger("ed_assist.scan").warning(warning)
    return " ".join([str(summary), *summary.warnings])


def _offer_early_cards(
    database: Database,
    given: ScanInput,
    documents: Sequence[Document],
    types: Sequence[TypeDescription],
    arguments: dict[str, Any],
    progress: Progress,
    workers: Workers,
) -> tuple[Progress, int]:
    """Stores a provisional scan if a large corpus has no cards yet.

    Returns the rest of the progress bar, and the number of sentences that were encoded.
    """
    settings = settings_of(arguments)
    with database.read() as connection:
        if scans.latest(connection) or not types:
            return progress, 0
        revised = project_settings.revised_splits(connection)
    if not len(part := early_cards.first_part(documents, settings, revised)):
        return progress, 0
    share = len(part) / len(given.sentences) / 2

    def report(update: Update) -> None:  # as one stage, and without the losses of these models
        progress.part(0, share, "Finding the first cards")(update.done)

    early = Progress(report)
    findings = early_cards.find_in(
        part, documents, types, settings, database.cache, early.part(0, SAVING_FROM), workers
    )
    of_part = replace(given, sentences=[given.sentences[index] for index in part])
    findings = replace(findings, doubts=[])
    store_findings(
        database, of_part, arguments, findings, early.part(SAVING_FROM, 1), provisional=True
    )
    return progress.part(share, 1), findings.encoded


def _types_without_suggestions(findings: Findings, types: Sequence[EventType]) -> list[str]:
    """A warning about any types that have no label, and for which the scan found nothing."""
    suggested = {x.trigger.type for x in findings.suggestions}
    sought = (x for x in types if x.name in findings.model_shares and not x.labels)
    if names := [x.name for x in sought if x.name not in suggested]:
        return [
            f"No word was found for {some_of(names)}. Give such a type a guideline that names its "
            "triggers, or seed words, on the Event types page."
        ]
    return []


def _renamed(detector: Detector, names: dict[str, str]) -> Detector:
    """A saved detector with the project's current names for its event types."""
    types = tuple(names.get(name, name) for name in detector.config.types)
    if merged := next((name for name in types if types.count(name) > 1), None):
        raise ScanError(
            f"The detector has several types that this project has merged into {merged}. "
            "Undo the merge on the Event types page, or scan without the detector."
        )
    return replace(detector, config=replace(detector.config, types=types))
