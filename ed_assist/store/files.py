"""The imported files: their bytes, their documents' splits, and their withdrawal."""

import hashlib
import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from uuid import uuid4

import numpy as np
from msgspec import msgpack
from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, update

from ed_assist.core.corpus import Split
from ed_assist.formats import FORMATS
from ed_assist.formats.support.loading import CorpusFile
from ed_assist.formats.support.source import Source
from ed_assist.store import columns, corpus
from ed_assist.store import tables as t

#: A document's main file, and the (name, bytes) of its companions and its folder's shared files.
Packed = tuple[bytes, list[tuple[str, bytes]], list[tuple[str, bytes]]]


@dataclass(frozen=True)
class StoredFile:
    id: int
    name: str
    format: str
    #: The splits of its documents. A file with several is exported under the first.
    splits: tuple[Split, ...]
    checksum: str
    options: Mapping[str, str]

    @property
    def split(self) -> Split:
        return self.splits[0]


@dataclass(frozen=True)
class Counts:
    documents: int
    sentences: int
    triggers: int


@dataclass(frozen=True, slots=True)
class StoredDocument:
    id: int
    source_id: int
    name: str
    split: Split


def checksum(format: str, source: Source) -> str:
    """A file's checksum. Where a file is one document, its name is the id, and so is included."""
    if not FORMATS[format].per_document:
        return hashlib.sha256(source.data).hexdigest()
    return hashlib.sha256(
        msgpack.encode(_names_and_bytes([source, *source.companions]))
    ).hexdigest()


def _names_and_bytes(sources: Iterable[Source]) -> list[tuple[str, bytes]]:
    return sorted((file.path.name, file.data) for file in sources)


def _contents(file: CorpusFile) -> bytes:
    """The bytes to store. A document's files share one row, compressed since they often repeat."""
    source = file.source
    if not FORMATS[file.format].per_document:
        return source.data
    packed: Packed = (
        source.data,
        _names_and_bytes(source.companions),
        _names_and_bytes(source.shared),
    )
    return zlib.compress(msgpack.encode(packed))


def _source_row(file: CorpusFile, name: str) -> dict[str, object]:
    options = file.source.options
    format = f"{file.format}:{json.dumps(options)}" if options else file.format
    return {
        "name": name,
        "format": format,
        "split": file.split,
        "checksum": checksum(file.format, file.source),
    }


def add(connection: Connection, file: CorpusFile, name: str) -> None:
    row = _source_row(file, name) | {"imported_at": t.now()}
    source_id = t.insert_row(connection, t.sources, row)
    connection.execute(insert(t.source_contents), {"source_id": source_id, "data": _contents(file)})
    corpus.add_documents(connection, source_id, file.documents)


def listed(connection: Connection, *, withdrawn: bool = False) -> list[StoredFile]:
    """The imported files in the order of import, or else the withdrawn ones."""
    return _files(connection, t.sources.c.withdrawn == withdrawn)


def any_present(connection: Connection) -> bool:
    return connection.scalar(select(t.sources.c.id).filter_by(withdrawn=False).limit(1)) is not None


def by_id(connection: Connection, file_id: int) -> StoredFile:
    return _files(connection, t.sources.c.id == file_id)[0]


def _files(connection: Connection, condition: ColumnElement[bool]) -> list[StoredFile]:
    splits = defaultdict(set)
    file_and_split = select(t.documents.c.source_id, t.documents.c.split).join(t.sources).distinct()
    for source_id, split in connection.execute(file_and_split.where(condition)):
        splits[source_id].add(split)
    files = []
    for row in connection.execute(select(t.sources).where(condition).order_by(t.sources.c.id)):
        format, _, options = row.format.partition(":")
        file_splits = tuple(split for split in Split if split in splits[row.id])
        files.append(
            StoredFile(
                row.id, row.name, format, file_splits, row.checksum, json.loads(options or "{}")
            )
        )
    return files


def counts(connection: Connection) -> dict[tuple[int, Split], Counts]:
    """The numbers of documents, sentences and triggers, by (file id, split)."""
    documents = columns.documents(connection).assign(documents=1)
    tables = {"sentences": columns.sentences(connection), "triggers": columns.triggers(connection)}
    size = int(documents["id"].to_numpy().max(initial=0)) + 1
    for name, table in tables.items():
        documents[name] = np.bincount(table["document_id"], minlength=size)[documents["id"]]
    sums = documents.groupby(["source_id", "split"])[["documents", *tables]].sum().reset_index()
    return {
        (file, Split(split)): Counts(*totals)
        for file, split, *totals in sums.itertuples(index=False)
    }


def source(connection: Connection, file: StoredFile) -> Source:
    """An imported file's original bytes, with its companion files."""
    data = select(t.source_contents.c.data).where(t.source_contents.c.source_id == file.id)
    stored = Source(file.name, connection.execute(data).scalar_one(), options=file.options)
    if not FORMATS[file.format].per_document:
        return stored
    main_data, *others = msgpack.decode(zlib.decompress(stored.data), type=Packed)
    companions, shared = (
        tuple(Source(str(stored.path.with_name(name)), data) for name, data in group)
        for group in others
    )
    return replace(stored, data=main_data, companions=companions, shared=shared)


def documents(connection: Connection) -> list[StoredDocument]:
    """The documents of the files that are not withdrawn, in the order of import."""
    query = select(*t.documents.c["id", "source_id", "name", "split"]).join(t.sources)
    rows = connection.execute(query.where(t.PRESENT).order_by(t.documents.c.id))
    return [StoredDocument(row.id, row.source_id, row.name, Split(row.split)) for row in rows]


def set_split(connection: Connection, file_id: int, split: Split) -> None:
    connection.execute(update(t.sources).where(t.sources.c.id == file_id).values(split=split))
    in_file = t.documents.c.source_id == file_id
    connection.execute(update(t.documents).where(in_file).values(split=split))
    _renew_arrangement(connection)


def set_document_splits(connection: Connection, splits: Mapping[int, Split]) -> None:
    if splits:
        connection.execute(
            update(t.documents).where(t.documents.c.id == bindparam("document")),
            [{"document": document, "split": split} for document, split in splits.items()],
        )
        _renew_arrangement(connection)


def _renew_arrangement(connection: Connection) -> None:
    """Marks that documents have moved or gone, which voids cached tables and random draws."""
    connection.execute(update(t.project).values(arrangement=uuid4().hex))


def sentence_ids_with_verdicts(connection: Connection, file_id: int) -> list[int]:
    judged = select(t.sentences.c.id).select_from(
        t.verdicts.join(t.suggestions).join(t.sentences).join(t.documents)
    )
    return list(connection.scalars(judged.where(t.documents.c.source_id == file_id).distinct()))


def withdraw(connection: Connection, files: Iterable[StoredFile]) -> None:
    """Withdraws these files. Their rows stay for the log's sake, but their names become free."""
    for file in files:
        name = f"/withdrawn/{file.id}/{file.name}"  # no imported name starts at the root
        update_file = update(t.sources).where(t.sources.c.id == file.id)
        connection.execute(update_file.values(withdrawn=True, name=name))
    _renew_arrangement(connection)
    withdrawn_sentences = (
        select(t.sentences.c.id).select_from(corpus.SENTENCES_WITH_FILES).where(~t.PRESENT)
    )
    connection.execute(delete(t.outcomes).where(t.outcomes.c.sentence_id.in_(withdrawn_sentences)))
    corpus.withdraw_unused_types(connection, withdrawn_sentences)


def restore(connection: Connection, withdrawn: StoredFile, file: CorpusFile, name: str) -> None:
    """Restores a withdrawn file from `file`, which has the same documents."""
    row = _source_row(file, name) | {"withdrawn": False}
    connection.execute(update(t.sources).where(t.sources.c.id == withdrawn.id).values(row))
    of_file = t.source_contents.c.source_id == withdrawn.id
    connection.execute(update(t.source_contents).where(of_file).values(data=_contents(file)))
    set_split(connection, withdrawn.id, file.split)
    corpus.ensure_event_types(connection, file.labels())
