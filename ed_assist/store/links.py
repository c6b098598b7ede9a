"""The documents that can have temporal links, and what the user has said about their links."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
from sqlalchemy import Connection, delete, func, insert, select

from ed_assist.core.corpus import Split
from ed_assist.core.link import Link
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts


@dataclass(frozen=True)
class TimeMLDocument:
    """A TimeML file, which is one document."""

    id: int  # the document's
    name: str
    split: Split
    file_id: int
    checksum: str
    sentence_ids: range


@dataclass(frozen=True)
class LinkSettings:
    """Whether every pair of a document's events is annotated, and any links from a table."""

    is_full: bool = False
    #: The links from an imported table, which replace those in the file while it is full.
    links: list[Link] | None = None


def timeml_documents(connection: Connection) -> list[TimeMLDocument]:
    d, s = t.documents.c, t.sources.c
    files = select(s.id).where(t.PRESENT, s.format.startswith("timeml"))
    first, last = func.min(t.sentences.c.id), func.max(t.sentences.c.id)
    query = select(d.id, d.name, d.split, s.id, s.checksum, first, last).select_from(t.documents)
    query = query.join(t.sources).outerjoin(t.sentences).where(d.source_id.in_(files))
    rows = connection.execute(query.group_by(d.id, s.id).order_by(d.id))
    return [
        TimeMLDocument(
            document_id,
            name,
            Split(split),
            file_id,
            checksum,
            range(low, high + 1) if low else range(0),
        )
        for document_id, name, split, file_id, checksum, low, high in rows
    ]


def any_settings(connection: Connection) -> bool:
    present = select(t.documents.c.id).select_from(t.link_marks.join(t.documents).join(t.sources))
    return connection.scalar(present.where(t.PRESENT).limit(1)) is not None


def settings(connection: Connection, only: int | None = None) -> dict[int, LinkSettings]:
    """The settings by document id: of every document that has any, or `only` of one."""
    query = select(t.link_marks)
    if only is not None:
        query = query.filter_by(document_id=only)
    rows = connection.execute(query)
    return {x.document_id: msgspec.convert(x, LinkSettings, from_attributes=True) for x in rows}


def set_settings(connection: Connection, by_document: Mapping[int, LinkSettings]) -> None:
    for part in in_parts(by_document):
        connection.execute(delete(t.link_marks).where(t.link_marks.c.document_id.in_(part)))
        rows = [msgspec.to_builtins(by_document[x]) | {"document_id": x} for x in part]
        connection.execute(insert(t.link_marks), rows)
