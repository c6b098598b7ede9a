"""Suggestions: their lasting ids, and those of the current scan that are still open."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    and_,
    bindparam,
    exists,
    func,
    insert,
    or_,
    select,
    update,
)

from ed_assist.corpus import Split, Trigger
from ed_assist.store import event_types
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts
from ed_assist.verdict import Evidence

KIND = "trigger"
CURRENT_SCAN = (
    select(func.max(t.scans.c.id)).where(t.scans.c.finished_at.is_not(None)).scalar_subquery()
)


@dataclass(frozen=True)
class Filter:
    """Empty parts let everything through."""

    splits: Collection[Split] = ()
    types: Collection[str] = ()
    document: str = ""  # part of its id
    confidence: tuple[float, float] = (0.0, 1.0)


@dataclass(frozen=True)
class Ranked:
    id: int
    sentence_id: int
    trigger: Trigger
    evidence: Evidence | None  # None when the current scan does not suggest it


def ensure(connection: Connection, wanted: Sequence[tuple[int, Trigger]]) -> list[int]:
    """The id of each (sentence id, trigger), adding the suggestions that are new."""
    type_ids = event_types.ids(connection)
    keys = [(sentence_id, x.start, type_ids[x.type]) for sentence_id, x in wanted]
    s = t.suggestions.c

    def known() -> dict[tuple[int, int, int], int]:
        nearby = select(s.sentence_id, s.start, s.type_id, s.id).where(
            s.kind == KIND, s.sentence_id.in_({key[0] for key in keys})
        )
        return {(owner, at, kind): own for owner, at, kind, own in connection.execute(nearby).all()}

    present = known()
    new = {key: x.end for key, (_, x) in zip(keys, wanted, strict=True) if key not in present}
    if new:
        owners = t.sentences.c.id.in_({sentence_id for sentence_id, _, _ in new})
        texts = connection.execute(select(t.sentences.c.id, t.sentences.c.tokens).where(owners))
        tokens = dict(texts.all())
        rows = [
            {"sentence_id": owner, "start": start, "type_id": type_id, "end": end}
            | {"kind": KIND, "word": tokens[owner][start].lower()}
            for (owner, start, type_id), end in new.items()
        ]
        connection.execute(insert(t.suggestions), rows)
        present = known()
    return [present[key] for key in keys]


def ends(connection: Connection) -> dict[int, int]:
    return dict(connection.execute(select(t.suggestions.c.id, t.suggestions.c.end)).all())


def set_ends(connection: Connection, changed: dict[int, int]) -> None:
    if changed:
        connection.execute(
            update(t.suggestions).where(t.suggestions.c.id == bindparam("suggestion")),
            [{"suggestion": suggestion, "end": end} for suggestion, end in changed.items()],
        )


def by_ids(connection: Connection, ids: Sequence[int]) -> list[Ranked]:
    """In the order given, without those that do not exist."""
    in_scan = and_(
        t.rankings.c.suggestion_id == t.suggestions.c.id, t.rankings.c.scan_id == CURRENT_SCAN
    )
    query = _COLUMNS.select_from(t.suggestions.join(t.event_types).outerjoin(t.rankings, in_scan))
    found = {
        row.id: _ranked(row)
        for part in in_parts(ids)
        for row in connection.execute(query.where(t.suggestions.c.id.in_(part)))
    }
    return [found[each] for each in ids if each in found]


_tables: dict[tuple[Any, ...], pd.DataFrame] = {}


def scan_table(connection: Connection, scan_id: int | None = None) -> pd.DataFrame:
    """All that the current scan suggests, or one that is about to take its place, best first.

    A finished scan never changes, so the last one read is kept: every verdict asks for it.
    """
    wanted = CURRENT_SCAN if scan_id is None else scan_id
    scan = select(t.scans.c.id, t.scans.c.finished_at).where(t.scans.c.id == wanted)
    key = connection.engine.url, *(connection.execute(scan).first() or [None])
    if (table := _tables.get(key)) is None:
        ranked = t.rankings.join(t.suggestions).join(t.event_types).join(t.sentences)
        query = select(*_TABLE).select_from(ranked).where(t.rankings.c.scan_id == wanted)
        rows = connection.execute(query.order_by(t.rankings.c.rank))
        table = pd.DataFrame(map(tuple, rows), columns=[column.name for column in _TABLE])
        table = table.astype({"word": "category", "type": "category", "confidence": float})
        if key[-1] is not None:
            _tables.clear()
            _tables[key] = table
    return table


def undecided_table(connection: Connection, chosen: Filter, scan_id: int | None) -> pd.DataFrame:
    table = scan_table(connection, scan_id)
    closed = select(_s.id).where(*_CLOSING).union_all(select(_s.id).where(*_IN_OPEN_ROUND))
    passed_over = select(t.documents.c.id).join(t.sources).where(~and_(*_placed(chosen)))
    types = select(t.event_types.c.name).where(*_typed(chosen))
    return table[
        ~table["id"].isin(connection.scalars(closed).all())
        & ~table["document"].isin(connection.scalars(passed_over).all())
        & table["type"].isin(connection.scalars(types).all())
        & table["confidence"].between(*chosen.confidence)
    ]


def undecided_in(connection: Connection, sentence_ids: Iterable[int]) -> list[Ranked]:
    query = _undecided(Filter()).where(t.suggestions.c.sentence_id.in_(list(sentence_ids)))
    return [_ranked(row) for row in connection.execute(query.order_by(t.rankings.c.rank))]


def count_by_split(connection: Connection) -> dict[Split, int]:
    query = _undecided(Filter()).with_only_columns(t.documents.c.split, func.count())
    rows = connection.execute(query.group_by(t.documents.c.split))
    return {Split(split): count for split, count in rows}


def count_cards(connection: Connection, chosen: Filter) -> int:
    s = t.suggestions.c
    words = _undecided(chosen).with_only_columns(s.sentence_id, s.start).distinct()
    return connection.execute(select(func.count()).select_from(words.subquery())).scalar_one()


_COLUMNS = select(
    t.suggestions,
    t.event_types.c.name,
    t.rankings.c.scan_id,
    t.rankings.c.confidence,
    t.rankings.c.votes,
    t.rankings.c.score,
    t.rankings.c.why,
    t.rankings.c.new_word,
)
_TABLE = (
    *t.suggestions.c["id", "sentence_id", "start", "word"],
    *t.rankings.c["score", "new_word", "confidence"],
    t.event_types.c.name.label("type"),
    t.sentences.c.document_id.label("document"),
)


_s, _o, _v = t.suggestions.c, t.outcomes.c, t.verdicts.c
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


def _typed(chosen: Filter) -> Iterator[ColumnElement[bool]]:
    yield ~t.event_types.c.withdrawn
    if chosen.types:
        yield t.event_types.c.name.in_(chosen.types)


def _placed(chosen: Filter) -> Iterator[ColumnElement[bool]]:
    yield t.PRESENT
    if chosen.splits:
        yield t.documents.c.split.in_(chosen.splits)
    if chosen.document:
        # A whole id means that document alone: "doc-1" is not also "doc-10".
        others = t.documents.alias()
        is_whole_id = exists().where(others.c.name == chosen.document)
        has_part = t.documents.c.name.icontains(chosen.document, autoescape=True)
        yield or_(t.documents.c.name == chosen.document, ~is_whole_id & has_part)


def _undecided(chosen: Filter) -> Select[*tuple[Any, ...]]:
    ranked = t.rankings.join(t.suggestions).join(t.event_types)
    return _COLUMNS.select_from(ranked.join(t.sentences).join(t.documents).join(t.sources)).where(
        t.rankings.c.scan_id == CURRENT_SCAN,
        t.rankings.c.confidence.between(*chosen.confidence),
        ~exists().where(*_CLOSING),
        ~exists().where(*_IN_OPEN_ROUND),
        *_typed(chosen),
        *_placed(chosen),
    )


def _ranked(row: Any) -> Ranked:
    evidence = None
    if row.scan_id is not None:
        evidence = Evidence(
            row.scan_id, row.confidence, row.votes, row.score, row.why, row.new_word
        )
    return Ranked(row.id, row.sentence_id, Trigger(row.start, row.end, row.name), evidence)
