"""Suggestions: a row with a lasting id for each item, and what the latest scan says of it.

A trigger's evidence is in `rankings`, so that a large scan can be written out of sight. Any other
kind of item has its label and evidence in its own row, as JSON.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, and_, bindparam, exists, func, insert, null, select, update

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.item import E, Item, L, Label, Suggestion
from ed_assist.core.kinds import KINDS, Kind
from ed_assist.store import corpus, label_json
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts

CURRENT_SCAN = (
    select(func.max(t.scans.c.id)).where(t.scans.c.finished_at.is_not(None)).scalar_subquery()
)
_IN_CURRENT_SCAN = and_(
    t.rankings.c.suggestion_id == t.suggestions.c.id, t.rankings.c.scan_id == CURRENT_SCAN
)
_NAMED = select(t.suggestions, t.event_types.c.current_name.label("type")).outerjoin(t.event_types)
_UNDECIDED = ~exists().where(t.outcomes.c.suggestion_id == t.suggestions.c.id)
#: The rows that `from_rows` takes.
WITH_EVIDENCE = _NAMED.add_columns(t.rankings).outerjoin(t.rankings, _IN_CURRENT_SCAN)


def ensure(
    connection: Connection, wanted: Sequence[tuple[int, Label]], *, queued: bool = False
) -> list[int]:
    """The id for each (sentence id, label), adding the new items. A scan's are `queued`."""
    items = [Item.of(*pair) for pair in wanted]
    ids = _ids(connection, {item.sentence_id for item in items})
    if new := {item: x for item, (_, x) in zip(items, wanted, strict=True) if item not in ids}:
        sentence_ids = {item.sentence_id for item in new}
        type_ids = corpus.event_type_ids(connection)
        texts = select(*t.sentences.c["id", "tokens"]).where(t.sentences.c.id.in_(sentence_ids))
        tokens, rows = {row.id: row.tokens for row in connection.execute(texts)}, []
        encoded = label_json.encode(
            connection,
            [(k.sentence_id, None if isinstance(x, Trigger) else x) for k, x in new.items()],
        )
        for ((kind, sentence_id, _), label), as_json in zip(new.items(), encoded, strict=True):
            row = {"kind": kind, "sentence_id": sentence_id, "start": label.start, "queued": queued}
            row["word"] = tokens[sentence_id][label.start].lower()
            if isinstance(label, Trigger):
                row |= {"type_id": type_ids[label.type], "end": label.end, "label": None}
            else:
                row |= {"type_id": None, "end": None, "label": as_json}
            rows.append(row)
        connection.execute(insert(t.suggestions), rows)
        ids |= _ids(connection, sentence_ids)
    return [ids[item] for item in items]


def _ids(connection: Connection, sentence_ids: Collection[int]) -> dict[Item, int]:
    rows = connection.execute(_NAMED.where(t.suggestions.c.sentence_id.in_(sentence_ids))).all()
    names = label_json.current_names(connection)
    return {Item.of(row.sentence_id, _label(row, names)): row.id for row in rows}


def _label(row: Any, names: Mapping[str, str]) -> Any:
    if row.label is None:
        return Trigger(row.start, row.end, row.type)
    return label_json.decode(row.kind, row.label, names)


def from_rows(connection: Connection, rows: Iterable[Any]) -> list[Suggestion[Any, Any]]:
    names = label_json.current_names(connection)
    return [_from_row(row, names) for row in rows]


def _from_row(row: Any, names: Mapping[str, str]) -> Suggestion[Any, Any]:
    stored = row.evidence
    if row.scan_id is not None:
        stored = {name: getattr(row, name) for name in ("scan_id", *t.SCAN_EVIDENCE)}
    evidence = stored and msgspec.convert(stored, KINDS[row.kind].evidence_type)
    return Suggestion(row.id, row.sentence_id, _label(row, names), evidence)


def by_ids(connection: Connection, ids: Sequence[int]) -> list[Suggestion[Any, Any]]:
    """The suggestions with these ids, of any kind, in the order given. Unknown ids are skipped."""
    queries = (WITH_EVIDENCE.where(t.suggestions.c.id.in_(part)) for part in in_parts(ids))
    rows = [row for query in queries for row in connection.execute(query)]
    by_id = {suggestion.id: suggestion for suggestion in from_rows(connection, rows)}
    return [by_id[suggestion_id] for suggestion_id in ids if suggestion_id in by_id]


def ends(connection: Connection, ids: Collection[int]) -> dict[int, int]:
    """Where each of these suggested triggers ends."""
    query = select(*t.suggestions.c["id", "end"]).where(t.suggestions.c.id.in_(ids))
    return dict(connection.execute(query).all())


def set_ends(connection: Connection, by_id: dict[int, int]) -> None:
    _update(connection, [{"suggestion": key, "end": end} for key, end in by_id.items()])


def current(connection: Connection, kind: Kind[L, E]) -> list[Suggestion[L, E]]:
    """What the latest scan suggests, decided or not, for a kind other than triggers."""
    return from_rows(connection, connection.execute(WITH_EVIDENCE.where(_is_current(kind))).all())


def undecided(
    connection: Connection, kind: Kind[L, E], splits: Collection[Split]
) -> Iterator[list[Suggestion[L, E]]]:
    """The `current` suggestions that have no outcome, in parts, by their evidence's `score`."""
    s = t.suggestions.c
    query = (
        select(s.id)
        .select_from(t.suggestions.join(corpus.SENTENCES_WITH_FILES))
        .where(_is_current(kind), t.PRESENT, t.documents.c.split.in_(splits or list(Split)))
        .where(_UNDECIDED)
        .order_by(s.evidence["score"].as_float().desc(), s.id)
    )
    parts = in_parts(connection.scalars(query).all(), 250)  # most callers want only the first few
    return (by_ids(connection, part) for part in parts)


def any_current(connection: Connection, kind: Kind[L, E]) -> bool:
    return connection.scalar(select(t.suggestions.c.id).where(_is_current(kind))) is not None


def replace_current(
    connection: Connection, kind: Kind[L, E], suggested: Iterable[tuple[int, L, E]]
) -> None:
    """Stores a scan's (sentence id, label, evidence), for a kind other than triggers."""
    connection.execute(update(t.suggestions).where(_is_current(kind)).values(evidence=null()))
    for part in in_parts(suggested):
        set_current(connection, kind, part)


def set_current(
    connection: Connection, kind: Kind[L, E], suggested: Sequence[tuple[int, L, E]]
) -> list[int]:
    """Stores part of what `replace_current` takes, and returns its ids."""
    wanted = [(sentence_id, label) for sentence_id, label, _ in suggested]
    ids, labels = ensure(connection, wanted), label_json.encode(connection, wanted)
    rows = [
        {"suggestion": suggestion_id, "label": label, "evidence": evidence}
        for suggestion_id, label, (_, _, evidence) in zip(ids, labels, suggested, strict=True)
    ]
    _update(connection, msgspec.to_builtins(rows))
    return ids


def undecided_ids(connection: Connection, kind: Kind[L, E]) -> set[int]:
    """The ids of the `current` suggestions that have no outcome."""
    return set(connection.scalars(select(t.suggestions.c.id).where(_is_current(kind), _UNDECIDED)))


def withdraw(connection: Connection, ids: Iterable[int]) -> None:
    """Takes these suggestions out of the `current` ones."""
    _update(connection, [{"suggestion": key, "evidence": None} for key in ids])


def _is_current(kind: Kind[L, E]) -> Any:
    return (t.suggestions.c.kind == kind.name) & t.suggestions.c.evidence.is_not(None)


def _update(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        named = t.suggestions.c.id == bindparam("suggestion")
        connection.execute(update(t.suggestions).where(named), rows)
