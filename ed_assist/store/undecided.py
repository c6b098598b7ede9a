"""What the current scan suggests, and which of that is still open."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, Connection, and_, exists, or_, select

from ed_assist.core.corpus import Split
from ed_assist.core.evidence import Signals
from ed_assist.core.item import Suggestion
from ed_assist.store import columns
from ed_assist.store import tables as t
from ed_assist.store.suggestions import CURRENT_SCAN, WITH_EVIDENCE, from_row


@dataclass(frozen=True)
class Filter:
    """Empty parts let everything through."""

    splits: Collection[Split] = ()
    types: Collection[str] = ()
    document: str = ""  # part of its id
    confidence: tuple[float, float] = (0.0, 1.0)

    @property
    def is_whole_splits(self) -> bool:
        return not self.types and not self.document and self.confidence == (0.0, 1.0)


_s, _o, _v = t.suggestions.c, t.outcomes.c, t.verdicts.c
_ROW = (
    *_s["id", "sentence_id", "start", "end", "word"],
    t.event_types.c.name.label("type"),
    t.sentences.c.document_id.label("document"),
    *t.rankings.c["confidence", "score", "new_word", "signals"],
)
#: The name of the scan's table in the cache. Change it with the table's columns.
_KEPT_AS = "queue"
#: When an outcome takes a suggestion out of the queue.
_CLOSING = (
    _o.sentence_id == _s.sentence_id,
    _v.id == _o.verdict_id,
    or_(
        _o.suggestion_id == _s.id,
        and_(_o.closes_from <= _s.start, _s.start < _o.closes_to),
        and_(
            _v.accepted_type_id == _s.type_id,
            _v.accepted_start < _s.end,
            _s.start < _v.accepted_end,
        ),
    ),
)
_IN_OPEN_ROUND = (
    t.rounds.c.closed_at.is_(None),
    t.round_cards.c.round_id == t.rounds.c.id,
    t.round_cards.c.sentence_id == _s.sentence_id,
    t.round_cards.c.start == _s.start,
)


def scan_table(connection: Connection) -> pd.DataFrame:
    """All that the current scan suggests, best first. Those of one word share a `card`."""
    scan = select(t.scans.c.id, t.scans.c.finished_at).where(t.scans.c.id == CURRENT_SCAN)
    scan_id, finished_at = connection.execute(scan).first() or (None, None)
    joined = t.rankings.join(t.suggestions).join(t.event_types).join(t.sentences)
    query = select(*_ROW).select_from(joined).where(t.rankings.c.scan_id == scan_id)
    return columns.kept(
        connection,
        _KEPT_AS,
        finished_at,
        lambda: table_of(connection.execute(query.order_by(t.rankings.c.rank))),
    )


def table_of(rows: Iterable[Sequence[Any]]) -> pd.DataFrame:
    """A scan's table, from rows in the order of `_ROW`. Each signal becomes a column."""
    kinds = dict.fromkeys(["word", "type", "document"], "category")
    kinds |= {"confidence": "float64", "score": "float64", "new_word": "bool", "signals": "object"}
    table = columns.table_of(rows, [each.name for each in _ROW], **kinds)
    stored = [signals or Signals() for signals in table.pop("signals")]
    signals = np.array(stored, dtype=np.float32).reshape(len(table), len(Signals._fields))
    table[list(Signals._fields)] = signals
    return table.assign(card=pd.factorize(columns.word_keys(table))[0])


def keep(connection: Connection, table: pd.DataFrame, finished_at: datetime) -> None:
    """Spares every process the reading of a scan that is about to become the current one."""
    columns.kept(connection, _KEPT_AS, finished_at, lambda: table)


def table(connection: Connection, chosen: Filter, scan: pd.DataFrame | None = None) -> pd.DataFrame:
    """The open rows of the current scan's table, or of another's."""
    scan = scan_table(connection) if scan is None else scan
    closed = select(_s.id).where(*_CLOSING).union_all(select(_s.id).where(*_IN_OPEN_ROUND))
    passed_over = select(t.documents.c.id).join(t.sources).where(~_placed(chosen))
    types = select(t.event_types.c.name).where(~t.event_types.c.withdrawn)
    if chosen.types:
        types = types.where(t.event_types.c.name.in_(chosen.types))
    return scan[
        ~scan["id"].isin(columns.numbers(connection, closed))
        & ~among(scan["document"], connection.scalars(passed_over).all())
        & among(scan["type"], connection.scalars(types).all())
        & scan["confidence"].between(*chosen.confidence)
    ]


def count_cards(open_rows: pd.DataFrame) -> int:
    return int(np.count_nonzero(np.bincount(open_rows["card"])))


def words(rows: pd.DataFrame) -> list[tuple[int, int]]:
    """Each row's sentence and first token."""
    return list(zip(rows["sentence_id"].tolist(), rows["start"].tolist(), strict=True))


def of_words(rows: pd.DataFrame, wanted: Iterable[tuple[int, int]]) -> pd.DataFrame:
    """Those rows whose sentence and first token are among these."""
    keys = columns.word_keys(columns.table_of(wanted, ["sentence_id", "start"]))
    return rows[pd.Index(columns.word_keys(rows)).isin(keys)]


def in_splits(connection: Connection, rows: pd.DataFrame, splits: Iterable[Split]) -> pd.DataFrame:
    return rows[among(rows["document"], columns.documents_in(connection, splits))]


def among(values: pd.Series, wanted: Collection[Any]) -> pd.Series:
    """`isin` for a categorical column, which asks once for each category."""
    found = values.cat.categories.isin(wanted)[values.cat.codes.to_numpy()]
    return pd.Series(found, values.index)


def in_sentences(connection: Connection, sentence_ids: Iterable[int]) -> list[Suggestion]:
    query = WITH_EVIDENCE.where(
        _s.sentence_id.in_(list(sentence_ids)),
        ~t.event_types.c.withdrawn,
        ~exists().where(*_CLOSING),
        ~exists().where(*_IN_OPEN_ROUND),
    )
    # Chosen and sorted here, or the database may walk the whole scan for the sake of its order.
    in_scan = (row for row in connection.execute(query) if row.rank is not None)
    return [from_row(row) for row in sorted(in_scan, key=lambda row: row.rank)]


def _placed(chosen: Filter) -> ColumnElement[bool]:
    placed = t.PRESENT
    if chosen.splits:
        placed &= t.documents.c.split.in_(chosen.splits)
    if chosen.document:
        # A whole id means that document alone: "doc-1" is not also "doc-10".
        others = t.documents.alias()
        is_whole_id = exists().where(others.c.name == chosen.document)
        has_part = t.documents.c.name.icontains(chosen.document, autoescape=True)
        placed &= or_(t.documents.c.name == chosen.document, ~is_whole_id & has_part)
    return placed
