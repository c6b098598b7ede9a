"""Suggestions: a row with a lasting id for each item, and what the latest scan says of it.

A trigger's evidence is in `rankings`, so that a large scan can be written out of sight. Any other
kind of item has its label and evidence in its own row, as JSON.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, and_, exists, func, null, select, update

from ed_assist.core.corpus import Trigger
from ed_assist.core.item import E, Item, L, Label, Suggestion
from ed_assist.core.kinds import KINDS, Kind
from ed_assist.store import bulk, corpus, label_json
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts
from ed_assist.store.engines import among

CURRENT_SCAN = (
    select(func.max(t.scans.c.id)).where(t.scans.c.finished_at.is_not(None)).scalar_subquery()
)
_IN_CURRENT_SCAN = and_(
    t.rankings.c.suggestion_id == t.suggestions.c.id, t.rankings.c.scan_id == CURRENT_SCAN
)
_TYPE = t.event_types.c.current_name.label("type")
_UNDECIDED = ~exists().where(t.outcomes.c.suggestion_id == t.suggestions.c.id)
#: The rows that `from_rows` takes.
WITH_EVIDENCE = select(t.suggestions, _TYPE, t.rankings).select_from(
    t.suggestions.outerjoin(t.event_types).outerjoin(t.rankings, _IN_CURRENT_SCAN)
)


def ensure(
    connection: Connection, wanted: Sequence[tuple[int, Label]], *, queued: bool = False
) -> list[int]:
    """The id for each (sentence id, label), adding the new items. A scan's are `queued`."""
    items = [Item.of(*pair) for pair in wanted]
    ids = _ids(connection, items)
    if new := {item: pair for item, pair in zip(items, wanted, strict=True) if item not in ids}:
        encoded = label_json.encode(
            connection, [(key, None if isinstance(x, Trigger) else x) for key, x in new.values()]
        )
        _insert(connection, [*new.values()], {"label": encoded, "queued": [queued] * len(new)})
        ids |= _ids(connection, new)
    return [ids[item] for item in items]


def _insert(connection: Connection, new: Sequence[tuple[int, Label]], values: bulk.Columns) -> None:
    """Adds a row for each (sentence id, label), with these values in its other columns."""
    type_ids, s = corpus.event_type_ids(connection), t.sentences.c
    texts = select(s.id, s.tokens).where(s.id.in_({sentence_id for sentence_id, _ in new}))
    tokens = dict(connection.execute(texts).all())
    columns: bulk.Columns = {
        "kind": [x.kind for _, x in new],
        "sentence_id": [sentence_id for sentence_id, _ in new],
        "start": [x.start for _, x in new],
        "word": [tokens[sentence_id][x.start].lower() for sentence_id, x in new],
        "type_id": [type_ids[x.type] if isinstance(x, Trigger) else None for _, x in new],
        "end": [x.end if isinstance(x, Trigger) else None for _, x in new],
    }
    bulk.insert(connection, t.suggestions, {**columns, **values})


def _ids(connection: Connection, items: Collection[Item]) -> dict[Item, int]:
    """The stored items of these items' kinds and sentences."""
    s, names = t.suggestions.c, label_json.current_names(connection)
    columns = s["id", "sentence_id", "kind", "label", "start"]
    query = select(*columns, _TYPE).outerjoin(t.event_types)
    query = query.where(s.sentence_id.in_({item.sentence_id for item in items}))
    rows = connection.execute(query.where(s.kind.in_({item.kind for item in items})))
    return {
        Item(kind, sentence_id, label_json.decode(kind, x, names).key if x else tuple(key)): row_id
        for row_id, sentence_id, kind, x, *key in rows.all()  # a trigger's key is in its columns
    }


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
    s = t.suggestions.c
    return dict(connection.execute(select(s.id, s.end).where(among(connection, s.id, ids))).all())


def set_ends(connection: Connection, by_id: dict[int, int]) -> None:
    bulk.update(connection, t.suggestions, [*by_id], {"end": [*by_id.values()]})


def current(connection: Connection, kind: Kind[L, E]) -> list[Suggestion[L, E]]:
    """What the latest scan suggests, decided or not, for a kind other than triggers."""
    return from_rows(connection, connection.execute(WITH_EVIDENCE.where(_is_current(kind))).all())


def any_current(connection: Connection, kind: Kind[L, E]) -> bool:
    return connection.scalar(select(t.suggestions.c.id).where(_is_current(kind))) is not None


def replace_current(
    connection: Connection, kind: Kind[L, E], suggested: Iterable[tuple[int, L, E]]
) -> None:
    """Stores a scan's (sentence id, label, evidence), for a kind other than triggers."""
    connection.execute(update(t.suggestions).where(_is_current(kind)).values(evidence=null()))
    for part in in_parts(suggested):
        set_current(connection, part)


def set_current(connection: Connection, suggested: Sequence[tuple[int, L, E]]) -> list[int]:
    """Stores part of what `replace_current` takes. Returns the ids of the items that had one."""
    latest = {
        Item.of(sentence_id, label): (sentence_id, label, x) for sentence_id, label, x in suggested
    }
    ids = _ids(connection, latest)
    changed = {ids[item]: row for item, row in latest.items() if item in ids}
    new = [row for item, row in latest.items() if item not in ids]

    def values(rows: Collection[tuple[int, L, E]]) -> bulk.Columns:
        labels = label_json.encode(connection, [row[:2] for row in rows])
        return {"label": labels, "evidence": [evidence for _, _, evidence in rows]}

    bulk.update(connection, t.suggestions, [*changed], values(changed.values()))
    if new:
        _insert(connection, [row[:2] for row in new], values(new))
    return [*changed]


def undecided_ids(connection: Connection, kind: Kind[L, E]) -> set[int]:
    """The ids of the `current` suggestions that have no outcome."""
    return set(connection.scalars(select(t.suggestions.c.id).where(_is_current(kind), _UNDECIDED)))


def withdraw(connection: Connection, ids: Sequence[int]) -> None:
    """Takes these suggestions out of the `current` ones."""
    bulk.update(connection, t.suggestions, ids, {"evidence": [None] * len(ids)})


def _is_current(kind: Kind[L, E]) -> Any:
    return (t.suggestions.c.kind == kind.name) & t.suggestions.c.evidence.is_not(None)
