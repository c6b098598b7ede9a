"""The scan job: reads the project's labels, runs the finder, and stores what it found."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from ed_assist.corpus import Split
from ed_assist.jobs import detectors
from ed_assist.jobs.labelled import documents_of
from ed_assist.jobs.requests import settings_of
from ed_assist.jobs.summary import ScanSummary, compare_queues
from ed_assist.localize.detector import Detector
from ed_assist.localize.finder import find_misses, find_with
from ed_assist.localize.findings import Findings
from ed_assist.localize.settings import LearnFrom
from ed_assist.paths import replacing
from ed_assist.progress import Progress
from ed_assist.review import order
from ed_assist.review.labels import all_sentences
from ed_assist.store import event_types, files, scans, suggestions, verdicts
from ed_assist.store.database import Database, in_parts
from ed_assist.store.suggestions import Filter
from ed_assist.verdict import Evidence

Row = TypeVar("Row")
ROWS_PER_WRITE = 1000
#: SQLite does not queue writers: a verdict gets its turn only if we pause between writes.
PAUSE_SECONDS = 0.01


def run_scan(database: Database, arguments: dict[str, Any], progress: Progress) -> str:
    started = time.monotonic()
    settings = settings_of(arguments)
    with database.read() as connection:
        outcomes = verdicts.outcomes(connection)
        last_verdict_id = verdicts.last_id(connection)
        descriptions = {each.name: each.guideline for each in event_types.listed(connection)}
        splits = scans.Splits.of(files.documents(connection))
    original = [each for each in all_sentences(database) if each.source_id in splits.of_files]
    documents = documents_of(database, original, outcomes)

    saved = Path(arguments["detector"]) if "detector" in arguments else None
    cache, finding = database.path.parent / "cache", progress.part(0, 0.97)
    if saved:
        found = find_with(Detector.load(saved, settings), documents, cache, finding)
    else:
        found = find_misses(documents, settings, cache, finding, descriptions, warm=True)

    saving = progress.part(0.97, 1, "Saving the suggestions")
    with database.write() as connection:
        event_types.ensure(connection, found.examples.types)
        scan_id = scans.begin(connection, arguments, splits, last_verdict_id)
    ends = _store(database, scan_id, [each.id for each in original], found, saving)
    if found.detector:
        with replacing(detectors.path_of(database, scan_id)) as partial:
            partial.write_bytes(found.detector.to_safetensors())

    learned = set(Split) if settings.learn_from is LearnFrom.ALL else {Split.TRAIN}
    taught = [outcome for outcome in outcomes if outcome.split in learned]
    with database.read() as connection:
        before = order.best_first(connection, Filter())["id"].tolist()
    with database.read() as connection:
        after = order.best_first(connection, Filter(), scan_id)["id"].tolist()
        stored_ends = suggestions.ends(connection)
    added, dropped, moved = compare_queues(before, after)
    summary = ScanSummary(
        labels=sum(len(each.sentence.triggers) for each in original if each.split in learned),
        accepted=sum(outcome.accepted is not None for outcome in taught),
        rejected=sum(not outcome.accepted and bool(outcome.rejection) for outcome in taught),
        suggestions=len(after),
        added=added,
        dropped=dropped,
        moved=moved,
        encoded=found.encoded,
        detector=found.detector is not None,
        seconds=round(time.monotonic() - started, 1),
        saved_detector=saved.name if saved else "",
    )
    saving(1)
    with database.write() as connection:
        suggestions.set_ends(connection, dict(ends.items() - stored_ends.items()))
        scans.finish(connection, scan_id, asdict(summary))
    with database.write() as connection:
        scans.drop_outdated(connection)
    return str(summary)


def _store(
    database: Database, scan_id: int, ids: Sequence[int], found: Findings, progress: Progress
) -> dict[int, int]:
    """Writes the findings out of sight, and returns each suggestion's end."""
    ends: dict[int, int] = {}
    # In the corpus's order, a batch touches few sentences and few pages of the indexes.
    ranked = sorted(enumerate(found.suggestions), key=lambda each: each[1].sentence)
    for batch in _in_batches(ranked):
        with database.write() as connection:
            stored = suggestions.ensure(
                connection, [(ids[s.sentence], s.trigger) for _, s in batch]
            )
            rows = [
                (rank, own, Evidence(scan_id, s.confidence, s.votes, s.score, s.why, s.new_word))
                for own, (rank, s) in zip(stored, batch, strict=True)
            ]
            scans.add_rankings(connection, rows)
        ends.update(zip(stored, (each.trigger.end for _, each in batch), strict=True))
        progress(len(ends) / len(found.suggestions))
    for cells in _in_batches([(ids[i], c) for i, c in found.token_scores().items()]):
        with database.write() as connection:
            scans.add_token_scores(connection, scan_id, cells)
    for predicted in _in_batches([(ids[index], trigger) for index, trigger in found.predictions]):
        with database.write() as connection:
            scans.add_predictions(connection, scan_id, predicted)
    return ends


def _in_batches(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    for part in in_parts(rows, ROWS_PER_WRITE):
        yield part
        time.sleep(PAUSE_SECONDS)
