"""Scans and what they found. One is written in small steps and shown in a last one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec
import pandas as pd
from sqlalchemy import Connection, delete, insert, select, update

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.evidence import Evidence
from ed_assist.store import columns, corpus
from ed_assist.store import tables as t
from ed_assist.store.files import StoredDocument
from ed_assist.store.suggestions import CURRENT_SCAN

TokenScore = tuple[int, str, float]  # token, type, confidence
#: For each split, the misses expected in the words that a scan added, and in those it dropped.
Turnover = dict[Split, tuple[float, float]]


@dataclass(frozen=True)
class SplitSnapshot:
    """Where the documents stood at one time."""

    of_files: dict[int, Split]
    moved: dict[int, Split]  # the documents that were not in their file's

    @classmethod
    def of(cls, documents: Sequence[StoredDocument]) -> "SplitSnapshot":
        of_files = {each.source_id: each.split for each in documents}
        return cls(of_files, {x.id: x.split for x in documents if x.split != of_files[x.source_id]})

    def had_in(self, splits: Collection[Split], documents: pd.DataFrame) -> pd.Series:
        """The ids of those of `columns.documents` that were in one of these."""
        files, moved_in = (
            [k for k, x in own.items() if x in splits] for own in (self.of_files, self.moved)
        )
        ids = documents["id"]
        stayed = documents["source_id"].isin(files) & ~ids.isin([*self.moved])
        return ids[stayed | ids.isin(moved_in)]

    def still_hold(self, documents: pd.DataFrame) -> bool:
        by_split = documents.groupby("split")["id"]
        as_then = (own.equals(self.had_in([Split(str(x))], documents)) for x, own in by_split)
        return set(documents["source_id"].unique()) == self.of_files.keys() and all(as_then)


@dataclass(frozen=True)
class StoredScan:
    id: int
    finished_at: datetime
    settings: dict[str, Any]
    splits: SplitSnapshot
    last_verdict_id: int
    summary: dict[str, Any]


def begin(
    connection: Connection,
    settings: dict[str, Any],
    splits: SplitSnapshot,
    last_verdict_id: int,
) -> int:
    row = {"settings": settings, "last_verdict_id": last_verdict_id, "moved": splits.moved}
    return t.insert_row(connection, t.scans, row | {"source_splits": splits.of_files})


def add_rankings(
    connection: Connection, scan_id: int, ranked: Sequence[tuple[int, int, Evidence]]
) -> None:
    """Stores a scan's (rank, suggestion id, evidence)."""
    rows = [
        {"scan_id": scan_id, "rank": rank, "suggestion_id": suggestion_id}
        | {name: getattr(evidence, name) for name in t.SCAN_EVIDENCE}
        for rank, suggestion_id, evidence in ranked
    ]
    connection.execute(insert(t.rankings), rows)


def add_token_scores(
    connection: Connection, scan_id: int, cells: Sequence[tuple[int, Sequence[TokenScore]]]
) -> None:
    rows = [{"scan_id": scan_id, "sentence_id": owner, "cells": each} for owner, each in cells]
    connection.execute(insert(t.token_scores), rows)


def add_predictions(
    connection: Connection, scan_id: int, predicted: Sequence[tuple[int, Trigger]]
) -> None:
    type_ids = corpus.event_type_ids(connection)
    rows = [
        {"sentence_id": owner, "start": x.start, "end": x.end, "type_id": type_ids[x.type]}
        for owner, x in predicted
    ]
    connection.execute(insert(t.predictions).values(scan_id=scan_id), rows)


def finish(
    connection: Connection, scan_id: int, summary: dict[str, Any], turnover: Turnover, at: datetime
) -> None:
    ending = {"finished_at": at, "summary": summary, "turnover": turnover}
    connection.execute(update(t.scans).where(t.scans.c.id == scan_id).values(ending))


def turnovers(connection: Connection) -> dict[int, Turnover]:
    """By the scan's id, for the finished scans that have recorded one."""
    query = select(t.scans.c.id, t.scans.c.turnover).where(t.scans.c.turnover.is_not(None))
    return msgspec.convert(dict(connection.execute(query).all()), dict[int, Turnover])


def is_outdated(connection: Connection) -> bool:
    """Whether the current scan is from before format 0007, and so has the earlier ranking."""
    outdated = select(t.scans.c.turnover.is_(None)).where(t.scans.c.id == CURRENT_SCAN)
    return bool(connection.scalar(outdated))


def drop_outdated(connection: Connection, rows: int) -> bool:
    """Removes so many rows of earlier scans' rankings, or of scans that never finished.

    Says whether there may be more.
    """
    earlier = select(t.scans.c.id).where(t.scans.c.id < CURRENT_SCAN)
    unfinished = earlier.where(t.scans.c.finished_at.is_(None))
    for table, key, owners in (
        (t.rankings, t.rankings.c.suggestion_id, earlier),
        (t.token_scores, t.token_scores.c.sentence_id, earlier),
        (t.predictions, t.predictions.c.id, unfinished),
    ):
        for scan_id in connection.scalars(owners).all():
            own = table.c.scan_id == scan_id
            if some := connection.scalars(select(key).where(own).limit(rows)).all():
                connection.execute(delete(table).where(own, key.in_(some)))
                return True
    connection.execute(delete(t.scans).where(t.scans.c.id.in_(unfinished)))
    return False


_FINISHED = select(t.scans).where(t.scans.c.finished_at.is_not(None))


def finished(connection: Connection) -> list[StoredScan]:
    """Oldest first."""
    return list(map(_scan, connection.execute(_FINISHED.order_by(t.scans.c.id))))


def latest(connection: Connection) -> StoredScan | None:
    row = connection.execute(_FINISHED.where(t.scans.c.id == CURRENT_SCAN)).first()
    return None if row is None else _scan(row)


def last_verdict_learned(connection: Connection) -> int:
    return (
        connection.scalar(select(t.scans.c.last_verdict_id).where(t.scans.c.id == CURRENT_SCAN))
        or 0
    )


def _scan(row: Any) -> StoredScan:
    parts = ({int(k): Split(v) for k, v in each.items()} for each in (row.source_splits, row.moved))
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
    return {row.sentence_id: [tuple(cell) for cell in row.cells] for row in rows}


def predictions(connection: Connection, scan_id: int, finished_at: datetime) -> pd.DataFrame:
    """With the columns of `columns.SPAN`."""
    query = select(*t.predictions.c[*columns.SPAN]).filter_by(scan_id=scan_id)
    name = f"predictions-{scan_id}"
    return columns.cached(connection, name, finished_at, lambda: columns.fetch(connection, query))
