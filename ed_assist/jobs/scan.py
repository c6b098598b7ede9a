"""The scan job: reads the project's labels, runs the finder, and stores what it found."""

import logging
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ed_assist.core.corpus import Split
from ed_assist.core.correction import Correction
from ed_assist.core.kinds import CORRECTIONS, TRIGGERS
from ed_assist.errors import ScanError
from ed_assist.formats.support.loading import some_of
from ed_assist.jobs import detectors, own_models
from ed_assist.jobs.labelled import documents_of
from ed_assist.jobs.own_models import SuggestFrom
from ed_assist.jobs.own_scores import OwnScores
from ed_assist.jobs.requests import settings_of
from ed_assist.jobs.summary import BEST_CARDS, ScanSummary, Source, SourceKind, compare_queues
from ed_assist.models.triggers.combining import BUILT_IN
from ed_assist.models.triggers.descriptions import TypeDescription
from ed_assist.models.triggers.detector import Detector
from ed_assist.models.triggers.doubts import Doubt
from ed_assist.models.triggers.finder import Findings, find_from, find_with
from ed_assist.models.triggers.mixing import find_all_types
from ed_assist.models.triggers.settings import LearnFrom
from ed_assist.review import labels, order, remaining
from ed_assist.review.feedback import Feedback
from ed_assist.review.labels import all_sentences
from ed_assist.runtime.devices import best_device
from ed_assist.runtime.disk import replacing, sweep
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.workers import Workers
from ed_assist.store import (
    columns,
    corpus,
    files,
    project_settings,
    review_queue,
    scans,
    suggestions,
    type_changes,
    verdicts,
    words,
)
from ed_assist.store.corpus import EventType, StoredSentence
from ed_assist.store.database import Database, in_parts
from ed_assist.store.review_queue import CardFilter
from ed_assist.store.tables import now

ROWS_PER_WRITE = 500


def run_scan(
    database: Database, arguments: dict[str, Any], progress: Progress, workers: Workers
) -> str:
    started = time.monotonic()
    settings = settings_of(arguments)
    with database.read() as connection:
        outcomes = labels.outcomes(connection)
        last_verdict_id = verdicts.last_id(connection)
        event_types = corpus.event_types(connection)
        names = type_changes.current_names(connection)
        splits = scans.SplitSnapshot.of(files.documents(connection))
    original = [x for x in all_sentences(database) if x.source_id in splits.of_files]
    documents = documents_of(database, original, outcomes)

    saved = Path(arguments["detector"]) if "detector" in arguments else None
    own = OwnScores(database, original, dict(arguments))
    cache, scanning = database.cache, own.gather(progress.part(0, 0.97))
    is_alone = arguments.get("suggest_from") == SuggestFrom.OWN
    if is_alone:
        scanning.part(0, 1, "Ranking")(0)
        findings = find_from(own.models, documents, settings)
    elif saved:
        detector = _renamed(Detector.load(saved, settings), names)
        findings = find_with(detector, documents, cache, scanning, workers, own.models)
    else:
        types = [TypeDescription(x.name, x.guideline, x.seed_words) for x in event_types]
        findings = find_all_types(documents, types, settings, cache, scanning, workers, own.models)
    built_in = [Source(BUILT_IN, SourceKind.BUILT_IN)] if own.models and not is_alone else []

    saving = progress.part(0.97, 1, "Saving the suggestions")
    with database.write() as connection:
        corpus.ensure_event_types(connection, findings.examples.types)
        scan_id = scans.begin(connection, own.arguments, splits, last_verdict_id)
    table, new_ends = _store(database, scan_id, original, findings, saving)
    sweep(detectors.path_of(database, scan_id).parent)
    if findings.detector:
        with replacing(detectors.path_of(database, scan_id)) as partial:
            partial.write_bytes(findings.detector.to_safetensors())

    training_splits = set(Split) if settings.learn_from is LearnFrom.ALL else {Split.TRAIN}
    in_training = [outcome for outcome in outcomes if outcome.split in training_splits]
    learned = [x for x in in_training if x.verdict.shown.kind == TRIGGERS.name]
    with database.read() as connection:
        feedback = Feedback(order.judged_cards(connection, outdated=False))
    with database.read() as connection:
        before, after = (
            review_queue.undecided(connection, CardFilter(), scan) for scan in (None, table)
        )
    before, after = order.in_order(before, feedback), order.in_order(after, feedback)
    with database.read() as connection:
        turnover = remaining.turnover(connection, before, after)
        revised = project_settings.revised_splits(connection)
        to_revise = [review_queue.in_splits(connection, x, revised) for x in (before, after)]
    added, dropped, moved = compare_queues(before["id"].tolist(), after["id"].tolist())
    saving(1)  # the last moment at which it can be cancelled
    _store_doubts(database, original, findings.doubts)
    summary = ScanSummary(
        labels=sum(len(x.sentence.triggers) for x in original if x.split in training_splits),
        accepted=sum(outcome.accepted is not None for outcome in learned),
        rejected=sum(
            not outcome.accepted and bool(TRIGGERS.rejection(outcome)) for outcome in learned
        ),
        suggestions=len(after),
        added=added,
        dropped=dropped,
        moved=moved,
        encoded=findings.encoded,
        detector=findings.detector is not None,
        seconds=round(time.monotonic() - started, 1),
        saved_detector=saved.name if saved else "",
        device=best_device().type,
        corrected=sum(isinstance(x.accepted, Correction) for x in in_training),
        sources=(*built_in, *own.sources),
        warnings=(*own.warnings, *_types_without_suggestions(findings, event_types)),
        described=tuple(findings.model_shares),
        trained=findings.trained,
        risen=_risen_words(*to_revise),
    )
    words.index(database)  # cached now, so that no card waits
    finished_at = now()
    with database.read() as connection:
        scans.predictions(connection, scan_id, finished_at)  # cached now, so that no page waits
        review_queue.cache_scan_table(connection, table, finished_at)
    with database.write() as connection:
        suggestions.set_ends(connection, new_ends)
        scans.finish(connection, scan_id, asdict(summary), turnover, finished_at)
    more = True
    while more:
        with database.write() as connection:
            more = scans.drop_outdated(connection, 4 * ROWS_PER_WRITE)
    own_models.drop_others(database, own.arguments.get("own_scores"))
    for warning in summary.warnings:
        logging.getLogger("ed_assist.scan").warning(warning)
    return " ".join([str(summary), *summary.warnings])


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


def _risen_words(before: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    """The words of the cards that are among the best of `after`, and were not in `before`."""
    was, now = (queue.drop_duplicates("card")[:BEST_CARDS] for queue in (before, after))
    return now["word"][~np.isin(columns.word_keys(now), columns.word_keys(was))].tolist()


def _renamed(detector: Detector, names: dict[str, str]) -> Detector:
    """A saved detector with the project's current names for its event types."""
    types = tuple(names.get(name, name) for name in detector.config.types)
    if merged := next((name for name in types if types.count(name) > 1), None):
        raise ScanError(
            f"The detector has several types that this project has merged into {merged}. "
            "Undo the merge on the Event types page, or scan without the detector."
        )
    return replace(detector, config=replace(detector.config, types=types))


def _store_doubts(
    database: Database, sentences: Sequence[StoredSentence], doubts: Sequence[Doubt]
) -> None:
    """Replaces the queue of labels. A corrected label keeps its old doubt, in case of an undo."""
    with database.read() as connection:
        outdated = suggestions.undecided_ids(connection, CORRECTIONS)
    rows = ((sentences[x.sentence].id, x.correction, x.evidence) for x in doubts)
    for batch in in_parts(rows, ROWS_PER_WRITE):
        with database.write() as connection:
            outdated.difference_update(suggestions.set_current(connection, batch))
    for ids in in_parts(outdated, ROWS_PER_WRITE):
        with database.write() as connection:
            suggestions.withdraw(connection, ids)


def _store(
    database: Database,
    scan_id: int,
    sentences: Sequence[StoredSentence],
    findings: Findings,
    progress: Progress,
) -> tuple[pd.DataFrame, dict[int, int]]:
    """Stores a scan that is not yet visible. Returns its table, and the spans' changed ends."""
    ids, new_ends = [stored.id for stored in sentences], {}
    by_rank: dict[int, tuple[Any, ...]] = {}
    # In the corpus's order, a batch touches few sentences and few pages of the indexes.
    ranked = sorted(enumerate(findings.suggestions), key=lambda pair: pair[1].sentence)
    for batch in in_parts(ranked, ROWS_PER_WRITE):
        with database.write() as connection:
            wanted = [(ids[x.sentence], x.trigger) for _, x in batch]
            row_ids = suggestions.ensure(connection, wanted, queued=True)
            rows = list(zip(row_ids, batch, strict=True))
            rankings = [(rank, row_id, x.evidence) for row_id, (rank, x) in rows]
            scans.add_rankings(connection, scan_id, rankings)
            ends = suggestions.ends(connection, row_ids)
        for row_id, (rank, suggested) in rows:
            stored, x, e = sentences[suggested.sentence], suggested.trigger, suggested.evidence
            word = stored.sentence.tokens[x.start].lower()
            place = row_id, stored.id, x.start, x.end, word, x.type, stored.document_id
            by_rank[rank] = *place, e.confidence, e.score, e.new_word, e.signals
            if ends[row_id] != x.end:
                new_ends[row_id] = x.end
        progress(len(by_rank) / len(ranked))
    token_scores = ((ids[index], cells) for index, cells in findings.token_scores().items())
    for cells in in_parts(token_scores, ROWS_PER_WRITE):
        with database.write() as connection:
            scans.add_token_scores(connection, scan_id, cells)
    for predicted in in_parts(((ids[i], x) for i, x in findings.predictions), ROWS_PER_WRITE):
        with database.write() as connection:
            scans.add_predictions(connection, scan_id, predicted)
    return review_queue.scan_table_of(by_rank[rank] for rank in range(len(ranked))), new_ends
