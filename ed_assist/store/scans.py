"""Scans and their results. A scan is written in small steps, and becomes visible in the last."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import Any

import msgspec
import pandas as pd
from sqlalchemy import Connection, delete, func, insert, select, update

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.evidence import Evidence
from ed_assist.store import bulk, columns, corpus, type_changes
from ed_assist.store import tables as t
from ed_assist.store.files import StoredDocument
from ed_assist.store.suggestions import CURRENT_SCAN

TokenScore = tuple[int, str, float]  # token, type, confidence
#: For each split, the misses expected in the words that a scan added, and in those it dropped.
Turnover = dict[Split, tuple[float, float]]


@dataclass(frozen=True)
class SplitSnapshot:
    """Which split each document was in when a scan ran."""

    of_files: dict[int, Split]  # by file id
    moved: dict[int, Split]  # by document id, where it differs from the file's split

    @classmethod
    def of(cls, documents: Sequence[StoredDocument]) -> "SplitSnapshot":
        of_files = {document.source_id: document.split for document in documents}
        return cls(of_files, {x.id: x.split for x in documents if x.split != of_files[x.source_id]})

    def had_in(self, splits: Collection[Split], documents: pd.DataFrame) -> pd.Series:
        """The ids of the rows of `columns.documents` that were then in one of these splits."""
        files, moved_in = (
            [key for key, split in by_id.items() if split in splits]
            for by_id in (self.of_files, self.moved)
        )
        ids = documents["id"]
        stayed = documents["source_id"].isin(files) & ~ids.isin([*self.moved])
        return ids[stayed | ids.isin(moved_in)]


@dataclass(frozen=True)
class StoredScan:
    id: int
    finished_at: datetime
    settings: dict[str, Any]
    splits: SplitSnapshot
    last_verdict_id: int
    summary: dict[str, Any]

    @property
    def provisional(self) -> bool:
        """Whether it covers only a part of the corpus, to give cards while a first scan runs."""
        return bool(self.summary.get("provisional"))


def begin(
    connection: Connection,
    settings: dict[str, Any],
    splits: SplitSnapshot,
    last_verdict_id: int,
) -> int:
    """Adds a scan that stays invisible until `finish`, and returns its id."""
    row = {"settings": settings, "last_verdict_id": last_verdict_id, "moved": splits.moved}
    return t.insert_row(connection, t.scans, row | {"source_splits": splits.of_files})


def add_rankings(
    connection: Connection, scan_id: int, ranked: Sequence[tuple[int, int, Evidence]]
) -> None:
    """Stores a scan's (rank, suggestion id, evidence)."""
    ranks, ids, evidence = zip(*ranked, strict=True)
    values = {name: [*map(attrgetter(name), evidence)] for name in t.SCAN_EVIDENCE}
    keys = {"scan_id": [scan_id] * len(ranked), "rank": ranks, "suggestion_id": ids}
    bulk.insert(connection, t.rankings, {**keys, **values})


def add_token_scores(
    connection: Connection, scan_id: int, cells: Sequence[tuple[int, Sequence[TokenScore]]]
) -> None:
    ids, scores = zip(*cells, strict=True)
    values = {"scan_id": [scan_id] * len(cells), "sentence_id": ids, "cells": scores}
    bulk.insert(connection, t.token_scores, values)


def add_predictions(
    connection: Connection, scan_id: int, predicted: Sequence[tuple[int, Trigger]]
) -> None:
    type_ids = corpus.event_type_ids(connection)
    rows = [
        {"sentence_id": sentence_id, "start": x.start, "end": x.end, "type_id": type_ids[x.type]}
        for sentence_id, x in predicted
    ]
    connection.execute(insert(t.predictions).values(scan_id=scan_id), rows)


def finish(
    connection: Connection, scan_id: int, summary: dict[str, Any], turnover: Turnover, at: datetime
) -> None:
    """Makes a scan the current one."""
    ending = {"finished_at": at, "summary": summary, "turnover": turnover}
    connection.execute(update(t.scans).where(t.scans.c.id == scan_id).values(ending))


def turnovers(connection: Connection) -> dict[int, Turnover]:
    """The turnover of each finished scan that has recorded one, by the scan's id."""
    query = select(t.scans.c.id, t.scans.c.turnover).where(t.scans.c.turnover.is_not(None))
    return msgspec.convert(dict(connection.execute(query).all()), dict[int, Turnover])


def is_outdated(connection: Connection) -> bool:
    """Whether the current scan is from before format 0007, and so has the earlier ranking."""
    outdated = select(t.scans.c.turnover.is_(None)).where(t.scans.c.id == CURRENT_SCAN)
    return bool(connection.scalar(outdated))


def is_provisional(connection: Connection) -> bool:
    """Whether the current scan is `StoredScan.provisional`."""
    flag = t.scans.c.summary["provisional"].as_boolean()
    return bool(connection.scalar(select(flag).where(t.scans.c.id == CURRENT_SCAN)))


def drop_outdated(connection: Connection, rows: int) -> bool:
    """Deletes up to `rows` rows of earlier or unfinished scans. Returns whether more may remain."""
    earlier = select(t.scans.c.id).where(t.scans.c.id < CURRENT_SCAN)
    unfinished = earlier.where(t.scans.c.finished_at.is_(None))
    for table, key, scan_ids in (
        (t.rankings, t.rankings.c.rank, earlier),
        (t.token_scores, t.token_scores.c.sentence_id, earlier),
        (t.predictions, t.predictions.c.id, unfinished),
    ):
        for scan_id in connection.scalars(scan_ids).all():
            of_scan = table.c.scan_id == scan_id
            if (first := connection.scalar(select(func.min(key)).where(of_scan))) is not None:
                connection.execute(delete(table).where(of_scan, key < first + rows))
                return True
    connection.execute(delete(t.scans).where(t.scans.c.id.in_(unfinished)))
    return False


_FINISHED = select(t.scans).where(t.scans.c.finished_at.is_not(None))


def finished(connection: Connection) -> list[StoredScan]:
    """The finished scans, oldest first."""
    return list(map(_scan, connection.execute(_FINISHED.order_by(t.scans.c.id))))


def latest(connection: Connection) -> StoredScan | None:
    row = connection.execute(_FINISHED.where(t.scans.c.id == CURRENT_SCAN)).first()
    return None if row is None else _scan(row)


def last_verdict_learned(connection: Connection) -> int:
    """The id of the last verdict that the current scan trained on, or 0."""
    return (
        connection.scalar(select(t.scans.c.last_verdict_id).where(t.scans.c.id == CURRENT_SCAN))
        or 0
    )


def _scan(row: Any) -> StoredScan:
    parts = (
        {int(k): Split(v) for k, v in by_id.items()} for by_id in (row.source_splits, row.moved)
    )
    return StoredScan(
        row.id,
        row.finished_at,
        row.settings,
        SplitSnapshot(*parts),
        row.last_verdict_id,
        row.summary,
    )


def token_scores(
    connection: Connection, sentence_ids: Collection[int]
) -> dict[int, list[TokenScore]]:
    c = t.token_scores.c
    rows = connection.execute(
        select(t.token_scores).where(c.scan_id == CURRENT_SCAN, c.sentence_id.in_(sentence_ids))
    )
    names, removed = type_changes.current_names(connection), type_changes.removed_names(connection)
    return {
        row.sentence_id: [
            (token, name, confidence)
            for token, scanned_as, confidence in row.cells
            if (name := names.get(scanned_as, scanned_as)) not in removed
        ]
        for row in rows
    }


def predictions(connection: Connection, scan_id: int, finished_at: datetime) -> pd.DataFrame:
    """The triggers that a scan's detector predicted on dev and test, as `columns.SPAN`."""
    query = columns.spans(t.predictions).where(t.predictions.c.scan_id == scan_id)
    name, version = f"predictions-{scan_id}", (finished_at, columns.labels_version(connection))
    return columns.cached(connection, name, version, lambda: columns.fetch(connection, query))
