"""What is stored of temporal links beside the files and the verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import Connection, Table, delete, insert, select

from ed_assist.core.corpus import Split
from ed_assist.core.link import Link, LinkSuggestion
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts


@dataclass(frozen=True)
class Linkable:
    """A TimeML file, which is one document."""

    id: int  # the document's
    name: str
    split: Split
    file_id: int
    checksum: str


@dataclass(frozen=True)
class Mark:
    is_full: bool = False
    #: From a table of links. They replace the file's own.
    links: list[Link] | None = None


def linkable(connection: Connection) -> list[Linkable]:
    d, s = t.documents.c, t.sources.c
    files = select(s.id).where(t.PRESENT, s.format.startswith("timeml"))
    query = select(d.id, d.name, d.split, s.id, s.checksum).join(t.sources)
    rows = connection.execute(query.where(d.source_id.in_(files)).order_by(d.id))
    return [Linkable(own, name, Split(split), *file) for own, name, split, *file in rows]


def any_marks(connection: Connection) -> bool:
    present = select(t.documents.c.id).select_from(t.link_marks.join(t.documents).join(t.sources))
    return connection.scalar(present.where(t.PRESENT).limit(1)) is not None


def marks(connection: Connection, only: int | None = None) -> dict[int, Mark]:
    query = select(t.link_marks)
    if only is not None:
        query = query.filter_by(document_id=only)
    rows = connection.execute(query)
    return {x.document_id: msgspec.convert(x, Mark, from_attributes=True) for x in rows}


def set_marks(connection: Connection, new: Mapping[int, Mark]) -> None:
    _put(connection, t.link_marks, {own: msgspec.to_builtins(x) for own, x in new.items()})


def any_suggestions(connection: Connection) -> bool:
    return connection.scalar(select(t.link_suggestions.c.document_id).limit(1)) is not None


def suggestions(connection: Connection) -> dict[int, list[LinkSuggestion]]:
    rows = connection.execute(select(t.link_suggestions))
    return {own: msgspec.convert(found, list[LinkSuggestion]) for own, found in rows}


def set_suggestions(connection: Connection, new: Mapping[int, Sequence[LinkSuggestion]]) -> None:
    rows = {own: {"suggestions": msgspec.to_builtins(found)} for own, found in new.items()}
    _put(connection, t.link_suggestions, rows)


def _put(connection: Connection, table: Table, rows: Mapping[int, dict[str, Any]]) -> None:
    for part in in_parts(rows):
        connection.execute(delete(table).where(table.c.document_id.in_(part)))
        connection.execute(insert(table), [rows[own] | {"document_id": own} for own in part])
