"""Stores a scan's findings out of sight, in small transactions, and then makes them current."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ed_assist.core.corpus import Split
from ed_assist.core.correction import Correction
from ed_assist.core.kinds import CORRECTIONS, TRIGGERS
from ed_assist.jobs import detectors
from ed_assist.jobs.requests import settings_of
from ed_assist.jobs.summary import BEST_CARDS, ScanSummary, Source, compare_queues
from ed_assist.models.triggers.doubts import Doubt
from ed_assist.models.triggers.finder import Findings
from ed_assist.models.triggers.settings import LearnFrom
from ed_assist.review import labels, order, remaining
from ed_assist.review.cards import SMALL_TEAM
from ed_assist.review.feedback import Feedback
from ed_assist.runtime.devices import best_device
from ed_assist.runtime.disk import replacing, sweep
from ed_assist.runtime.progress import Progress
from ed_assist.store import (
    columns,
    corpus,
    files,
    project_settings,
    review_queue,
    scans,
    suggestions,
    verdicts,
    words,
)
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database, in_parts
from ed_assist.store.review_queue import CardFilter
from ed_assist.store.tables import now

#: A verdict waits for at most one such batch. Smaller ones take more time in all.
ROWS_PER_WRITE, ROWS_PER_WRITE_IN_LARGE_TEAM = 1000, 300


@dataclass(frozen=True)
class ScanInput:
    """The project as it was when a scan started."""

    sentences: list[StoredSentence]  # with their original labels
    outcomes: Sequence[verdicts.StoredOutcome[Any, Any]]
    splits: scans.SplitSnapshot
    last_verdict_id: int
    started: float

    @classmethod
    def read(cls, database: Database) -> "ScanInput":
        started = time.monotonic()
        with database.read() as connection:
            outcomes, last_verdict_id = labels.outcomes(connection), verdicts.last_id(connection)
            splits = scans.SplitSnapshot.of(files.documents(connection))
        sentences = [x for x in labels.all_sentences(database) if x.source_id in splits.of_files]
        return cls(sentences, outcomes, splits, last_verdict_id, started)


def store_findings(
    database: Database,
    given: ScanInput,
    arguments: dict[str, Any],
    findings: Findings,
    progress: Progress,
    *,
    sources: tuple[Source, ...] = (),
    warnings: tuple[str, ...] = (),
    provisional: bool = False,
) -> ScanSummary:
    """Replaces the queues with these findings, and returns the summary of the change."""
    with database.write() as connection:
        corpus.ensure_event_types(connection, findings.examples.types)
        scan_id = scans.begin(connection, arguments, given.splits, given.last_verdict_id)
        is_large_team = review_queue.count_reviewers(connection) > SMALL_TEAM
    batch_size = ROWS_PER_WRITE_IN_LARGE_TEAM if is_large_team else ROWS_PER_WRITE
    table, new_ends = _store(database, scan_id, given.sentences, findings, batch_size, progress)
    sweep(detectors.path_of(database, scan_id).parent)
    if findings.detector:
        with replacing(detectors.path_of(database, scan_id)) as partial:
            partial.write_bytes(findings.detector.to_safetensors())

    before, after = _queues(database, table)
    with database.read() as connection:
        turnover = remaining.turnover(connection, before, after)
        revised = project_settings.revised_splits(connection)
        to_revise = [review_queue.in_splits(connection, x, revised) for x in (before, after)]
    added, dropped, moved = compare_queues(before["id"].tolist(), after["id"].tolist())
    progress(1)  # the last moment at which it can be cancelled
    _store_doubts(database, given.sentences, findings.doubts, batch_size)
    learns_from_all = settings_of(arguments).learn_from is LearnFrom.ALL
    training_splits = set(Split) if learns_from_all else {Split.TRAIN}
    in_training = [outcome for outcome in given.outcomes if outcome.split in training_splits]
    learned = [x for x in in_training if x.verdict.shown.kind == TRIGGERS.name]
    summary = ScanSummary(
        labels=sum(len(x.sentence.triggers) for x in given.sentences if x.split in training_splits),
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
        seconds=round(time.monotonic() - given.started, 1),
        saved_detector=Path(arguments.get("detector", "")).name,
        device=best_device().type,
        corrected=sum(isinstance(x.accepted, Correction) for x in in_training),
        sources=sources,
        warnings=warnings,
        described=tuple(findings.model_shares),
        trained=findings.trained,
        risen=_risen_words(*to_revise),
        provisional=provisional,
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
            more = scans.drop_outdated(connection, 8 * batch_size)
    return summary


def _queues(database: Database, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The undecided suggestions in review's order: the last whole scan's, and the new table's."""
    with database.read() as connection:
        feedback = Feedback(order.judged_cards(connection, outdated=False))
    with database.read() as connection:
        last = scans.latest(connection)
        before, after = (
            review_queue.undecided(connection, CardFilter(), scan)
            for scan in (table[:0] if last and last.provisional else None, table)
        )
    return order.in_order(before, feedback), order.in_order(after, feedback)


def _risen_words(before: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    """The words of the cards that are among the best of `after`, and were not in `before`."""
    was, now = (queue.drop_duplicates("card")[:BEST_CARDS] for queue in (before, after))
    return now["word"][~np.isin(columns.word_keys(now), columns.word_keys(was))].tolist()


def _store_doubts(
    database: Database,
    sentences: Sequence[StoredSentence],
    doubts: Sequence[Doubt],
    batch_size: int,
) -> None:
    """Replaces the queue of labels. A corrected label keeps its old doubt, in case of an undo."""
    with database.read() as connection:
        outdated = suggestions.undecided_ids(connection, CORRECTIONS)
    rows = ((sentences[x.sentence].id, x.correction, x.evidence) for x in doubts)
    for batch in in_parts(rows, batch_size):
        with database.write() as connection:
            outdated.difference_update(suggestions.set_current(connection, batch))
    for ids in in_parts(outdated, batch_size):
        with database.write() as connection:
            suggestions.withdraw(connection, ids)


def _store(
    database: Database,
    scan_id: int,
    sentences: Sequence[StoredSentence],
    findings: Findings,
    batch_size: int,
    progress: Progress,
) -> tuple[pd.DataFrame, dict[int, int]]:
    """Stores a scan that is not yet visible. Returns its table, and the spans' changed ends."""
    ids, new_ends = [stored.id for stored in sentences], {}
    by_rank: dict[int, tuple[Any, ...]] = {}
    # In the corpus's order, a batch touches few sentences and few pages of the indexes.
    ranked = sorted(enumerate(findings.suggestions), key=lambda pair: pair[1].sentence)
    for batch in in_parts(ranked, batch_size):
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
    for cells in in_parts(token_scores, batch_size):
        with database.write() as connection:
            scans.add_token_scores(connection, scan_id, cells)
    for predicted in in_parts(((ids[i], x) for i, x in findings.predictions), batch_size):
        with database.write() as connection:
            scans.add_predictions(connection, scan_id, predicted)
    return review_queue.scan_table_of(by_rank[rank] for rank in range(len(ranked))), new_ends
