"""The scan job: reads the project's labels, runs the finder, and stores what it found."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any, TypeVar

from ed_assist.corpus import Document, Split
from ed_assist.jobs.requests import settings_of
from ed_assist.jobs.summary import ScanSummary, compare_queues
from ed_assist.localize.finder import Findings, find_misses, token_scores
from ed_assist.localize.settings import LearnFrom
from ed_assist.progress import Progress
from ed_assist.review.labels import all_sentences, with_outcomes
from ed_assist.store import scans, suggestions, verdicts
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.verdict import Evidence

Row = TypeVar("Row")
ROWS_PER_WRITE = 500
#: SQLite does not queue writers: a verdict gets its turn only if we pause between writes.
PAUSE_SECONDS = 0.01


def run_scan(database: Database, arguments: dict[str, Any], progress: Progress) -> str:
    started = time.monotonic()
    settings = settings_of(arguments)
    original = all_sentences(database)
    with database.read() as connection:
        outcomes = verdicts.outcomes(connection)
        last_verdict_id = verdicts.last_id(connection)
    sentences = with_outcomes(original, outcomes)

    folder = database.path.parent
    found = find_misses(_documents(sentences), settings, folder / "cache", progress.part(0, 0.97))

    saving = progress.part(0.97, 1, "Saving the suggestions")
    with database.write() as connection:
        source_splits = {each.source_id: each.split for each in sentences}
        scan_id = scans.begin(connection, asdict(settings), source_splits, last_verdict_id)
    ends = _store(database, scan_id, [each.id for each in sentences], found, saving)
    if found.detector:
        (folder / "models").mkdir(exist_ok=True)
        model = folder / "models" / f"detector-{scan_id}.safetensors"
        model.write_bytes(found.detector.to_safetensors())

    learned = set(Split) if settings.learn_from is LearnFrom.ALL else {Split.TRAIN}
    taught = [outcome for outcome in outcomes if outcome.split in learned]
    with database.read() as connection:
        before = suggestions.undecided_ids(connection)
        after = suggestions.undecided_ids(connection, scan_id)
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
    )
    saving(1)
    with database.write() as connection:
        suggestions.set_ends(connection, dict(ends.items() - stored_ends.items()))
        scans.finish(connection, scan_id, asdict(summary))
    with database.write() as connection:
        scans.drop_outdated(connection)
    return str(summary)


def _documents(sentences: Sequence[StoredSentence]) -> list[Document]:
    groups = groupby(sentences, key=lambda each: (each.document_id, each.document, each.split))
    return [
        Document(name, tuple(each.sentence for each in members), split)
        for (_, name, split), members in groups
    ]


def _store(
    database: Database, scan_id: int, ids: Sequence[int], found: Findings, progress: Progress
) -> dict[int, int]:
    """Writes the findings out of sight, and returns each suggestion's end."""
    ends: dict[int, int] = {}
    for batch in _in_batches(found.suggestions):
        with database.write() as connection:
            stored = suggestions.ensure(connection, [(ids[s.sentence], s.trigger) for s in batch])
            evidence = (Evidence(scan_id, s.confidence, s.votes, s.score) for s in batch)
            scans.add_rankings(connection, len(ends), dict(zip(stored, evidence, strict=True)))
        ends.update(zip(stored, (each.trigger.end for each in batch), strict=True))
        progress(len(ends) / len(found.suggestions))
    for cells in _in_batches([(ids[i], c) for i, c in token_scores(found.candidates).items()]):
        with database.write() as connection:
            scans.add_token_scores(connection, scan_id, cells)
    for predicted in _in_batches([(ids[index], trigger) for index, trigger in found.predictions]):
        with database.write() as connection:
            scans.add_predictions(connection, scan_id, predicted)
    return ends


def _in_batches(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    for first in range(0, len(rows), ROWS_PER_WRITE):
        yield rows[first : first + ROWS_PER_WRITE]
        time.sleep(PAUSE_SECONDS)
