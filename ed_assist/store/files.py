"""The imported files: their bytes, their documents' splits, and their withdrawal."""

import json
import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import TypeVar
from uuid import uuid4

import numpy as np
from msgspec import convert, msgpack
from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, update

from ed_assist.core.corpus import Document, Split
from ed_assist.formats import FORMATS
from ed_assist.formats.support.documents import ByPosition, Documents
from ed_assist.formats.support.loading import CorpusFile
from ed_assist.formats.support.source import Source
from ed_assist.runtime.spool import checksum_of, even_parts, spooled
from ed_assist.store import columns, corpus
from ed_assist.store import tables as t
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database, in_parts

#: A document's main file, and the (name, bytes) of its companions and its folder's shared files.
Packed = tuple[bytes, list[tuple[str, bytes]], list[tuple[str, bytes]]]
#: For each document's id, its split before a draw of splits and its split after.
Draw = dict[int, tuple[Split, Split]]
T = TypeVar("T")
ROWS_PER_WRITE, SENTENCES_PER_READ = 5000, 2000
#: This many bytes of a file take about as long to write as a row.
BYTES_PER_ROW = 2000
_WITHDRAWN = select(t.sentences.c.id).select_from(corpus.SENTENCES_WITH_FILES).where(~t.PRESENT)


@dataclass(frozen=True)
class StoredFile:
    id: int
    name: str
    format: str
    #: The splits of its documents. A file with several is exported under the first.
    splits: tuple[Split, ...]
    checksum: str
    options: Mapping[str, str]
    #: The split that it was imported into, or moved to as a whole.
    given_split: Split
    withdrawn: bool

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
    position: int
    name: str
    split: Split


def checksum(format: str, source: Source) -> str:
    """A file's checksum. Where a file is one document, its name is the id, and so is included."""
    if not FORMATS[format].per_document:
        return checksum_of(source.parts)
    return checksum_of([msgpack.encode(_names_and_bytes([source, *source.companions]))])


def _names_and_bytes(sources: Iterable[Source]) -> list[tuple[str, bytes]]:
    return sorted((file.path.name, file.data) for file in sources)


def _contents(file: CorpusFile) -> Iterable[bytes]:
    """The bytes to store. A document's files go together, compressed since they often repeat."""
    source = file.source
    if not FORMATS[file.format].per_document:
        return source.parts
    packed: Packed = (
        source.data,
        _names_and_bytes(source.companions),
        _names_and_bytes(source.shared),
    )
    return [zlib.compress(msgpack.encode(packed))]


def stage(database: Database, files: Sequence[CorpusFile]) -> list[int]:
    """Stores files out of sight, in short transactions, and returns their ids.

    They count as withdrawn until `publish`, and stay so if the import is interrupted.
    """
    ids: list[int] = []
    for rows in in_parts(map(_source_row, files), ROWS_PER_WRITE):
        with database.write() as connection:
            ids += corpus.insert_rows(connection, t.sources, rows)
    parts = (
        (file_id, position, part)
        for file_id, file in zip(ids, files, strict=True)
        for position, part in enumerate(even_parts(_contents(file)))
    )
    for some_parts in _batches(parts, lambda row: 1 + len(row[2]) // BYTES_PER_ROW):
        rows = [{"source_id": x, "position": at, "data": part} for x, at, part in some_parts]
        with database.write() as connection:
            connection.execute(insert(t.source_contents), rows)
    placed = (
        (file_id, position, document)
        for file_id, file in zip(ids, files, strict=True)
        for position, document in enumerate(file.documents)
    )
    for batch in _batches(placed, lambda row: 1 + len(row[2].sentences)):
        with database.write() as connection:
            corpus.add_documents(connection, batch)
    return ids


def _batches(items: Iterable[T], rows: Callable[[T], int]) -> Iterator[list[T]]:
    """The items in lists that fill about `ROWS_PER_WRITE` rows."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if (size := size + rows(item)) >= ROWS_PER_WRITE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _source_row(file: CorpusFile) -> dict[str, object]:
    options = file.source.options
    return {
        "name": f"/staged/{uuid4().hex}/{file.source.name}",
        "format": f"{file.format}:{json.dumps(options)}" if options else file.format,
        "split": file.split,
        "checksum": checksum(file.format, file.source),
        "imported_at": columns.STAGED,
        "withdrawn": True,
    }


def publish(connection: Connection, names: Mapping[int, str]) -> None:
    """Makes staged files a part of the project, under these names by their ids."""
    by_id = update(t.sources).where(t.sources.c.id == bindparam("file"))
    rows = [{"file": file_id, "name": name} for file_id, name in names.items()]
    connection.execute(by_id.values(withdrawn=False, imported_at=t.now()), rows)


def listed(connection: Connection, *, withdrawn: bool = False) -> list[StoredFile]:
    """The imported files in the order of import, or else the withdrawn ones."""
    return _files(connection, columns.IS_IMPORTED & (t.sources.c.withdrawn == withdrawn))


def names(connection: Connection) -> dict[int, str]:
    """The names of the files that are not withdrawn, by id."""
    return dict(connection.execute(select(*t.sources.c["id", "name"]).where(t.PRESENT)).all())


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
        name = row.name.split("/", 3)[3] if row.withdrawn else row.name
        about = row.checksum, json.loads(options or "{}"), Split(row.split), row.withdrawn
        files.append(StoredFile(row.id, name, format, file_splits, *about))
    return files


def counts(connection: Connection) -> dict[tuple[int, Split], Counts]:
    """The numbers of documents, sentences and triggers, by (file id, split)."""
    documents = columns.documents(connection)
    ids, files = documents["id"].to_numpy(), documents["source_id"].to_numpy()
    # Each document's group is a file and a split. Withdrawn documents stay in group 0.
    group_of, keys = np.zeros(ids.max(initial=0) + 1, np.int32), [(0, Split.TRAIN)]
    for split in Split:
        is_in = (documents["split"] == split.value).to_numpy()
        its_files = np.unique(files[is_in])
        group_of[ids[is_in]] = len(keys) + its_files.searchsorted(files[is_in])
        keys += ((file, split) for file in its_files.tolist())
    totals = [np.bincount(group_of[ids], minlength=len(keys))]
    for table in (columns.sentences(connection), columns.triggers(connection)):
        by_document = np.bincount(table["document_id"], minlength=len(group_of))[: len(group_of)]
        totals.append(np.bincount(group_of, by_document, len(keys)).astype(np.int64))
    rows = sorted(zip(keys[1:], np.transpose(totals)[1:].tolist(), strict=True))
    return {key: Counts(*row) for key, row in rows}


def source(connection: Connection, file: StoredFile) -> Source:
    """An imported file's original bytes, with its companion files."""
    c = t.source_contents.c
    positions = connection.scalars(select(c.position).filter_by(source_id=file.id)).all()
    part = select(c.data).where(c.source_id == file.id, c.position == bindparam("at"))
    parts = (connection.execute(part, {"at": at}).scalar_one() for at in sorted(positions))
    stored = Source(file.name, spooled(parts), options=file.options)
    if not FORMATS[file.format].per_document:
        return stored
    main_data, *others = msgpack.decode(zlib.decompress(stored.data), type=Packed)
    companions, shared = (
        tuple(Source(str(stored.path.with_name(name)), data) for name, data in group)
        for group in others
    )
    return replace(stored, content=spooled([main_data]), companions=companions, shared=shared)


def documents(
    connection: Connection, file_ids: Iterable[int] | None = None
) -> list[StoredDocument]:
    """The documents of these files, or of all that are not withdrawn, in the order of import."""
    d = t.documents.c
    query = select(*d["id", "source_id", "position", "name", "split"]).join(t.sources)
    parts = [t.PRESENT] if file_ids is None else map(d.source_id.in_, in_parts(file_ids))
    rows = (row for part in parts for row in connection.execute(query.where(part).order_by(d.id)))
    return [StoredDocument(x.id, x.source_id, x.position, x.name, Split(x.split)) for x in rows]


def imported_documents(
    database: Database, file_id: int, only: Collection[int] | None = None
) -> Mapping[int, Document]:
    """A file's documents as imported, by position: all, or `only` some. Empty ones are left out.

    They are read on first use, which most writers never come to, and then wait in a spool.
    """

    def sentences() -> Iterator[StoredSentence]:
        with database.read() as connection:
            ids = corpus.document_ids(connection, file_id)
        for part in in_parts(ids if only is None else [ids[at] for at in sorted(only)]):
            in_part = select(t.sentences.c.id).where(t.sentences.c.document_id.in_(part))
            with database.read() as connection:
                in_order = np.sort(columns.numbers(connection, in_part))
            yield from read_sentences(database, in_order, as_imported=True)

    def read() -> tuple[Sequence[int], Documents]:
        positions, spooled_documents = array("q"), Documents()
        key = attrgetter("document_position", "document", "split")
        for (position, name, split), rows in groupby(sentences(), key):
            positions.append(position)
            spooled_documents.add(name, (row.sentence for row in rows), split)
        return positions, spooled_documents

    return ByPosition(read)


def read_sentences(
    database: Database, ids: Iterable[int], *, as_imported: bool = False
) -> Iterator[StoredSentence]:
    """These sentences, read in parts so as not to hold up verdicts or fill the memory."""
    for part in in_parts(map(int, ids), SENTENCES_PER_READ):
        with database.read() as connection:
            by_id = corpus.sentences_by_id(connection, part, as_imported=as_imported)
        yield from map(by_id.__getitem__, part)


def sentence_ids(connection: Connection, file_ids: Collection[int]) -> Sequence[int]:
    """The ids of these files' sentences, a file after another."""
    d, s = t.documents.c, t.sentences.c
    query = select(s.id).join(t.documents).where(d.source_id.in_(file_ids))
    in_order = query.order_by(d.source_id, s.id).execution_options(yield_per=columns.ROWS_PER_READ)
    return array("q", connection.scalars(in_order))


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


def last_draw(connection: Connection) -> Draw:
    stored = connection.scalar(select(t.project.c.previous_splits))
    return convert(stored or {}, Draw, str_keys=True)


def set_last_draw(connection: Connection, draw: Draw) -> None:
    connection.execute(update(t.project).values(previous_splits=draw))


def _renew_arrangement(connection: Connection) -> None:
    """Marks that documents have moved or gone, which voids cached tables and random draws."""
    connection.execute(update(t.project).values(arrangement=uuid4().hex))


def withdraw(connection: Connection, names: Mapping[int, str]) -> None:
    """Withdraws files. `names` has, by file id, the name that a later version is matched to.

    Their rows stay, since verdicts refer to them, but their names become free.
    """
    by_id = update(t.sources).where(t.sources.c.id == bindparam("file"))
    # No imported name starts at the root.
    rows = [{"file": x, "name": f"/withdrawn/{x}/{name}"} for x, name in names.items()]
    if rows:
        connection.execute(by_id.values(withdrawn=True), rows)
    _renew_arrangement(connection)
    connection.execute(delete(t.outcomes).where(t.outcomes.c.sentence_id.in_(_WITHDRAWN)))


def withdraw_unused_types(connection: Connection) -> None:
    """Withdraws the event types that only withdrawn files use."""
    corpus.withdraw_unused_types(connection, _WITHDRAWN)
