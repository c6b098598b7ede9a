"""The imported corpus: files, documents, sentences and their original triggers."""

import hashlib
import json
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from msgspec import msgpack
from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from ed_assist.corpus import Document, Sentence, Split, Trigger
from ed_assist.formats import FORMATS
from ed_assist.formats.base import Source
from ed_assist.formats.files import CorpusFile
from ed_assist.store import event_types
from ed_assist.store import tables as t


@dataclass(frozen=True)
class StoredFile:
    id: int
    name: str
    format: str
    split: Split
    checksum: str
    options: Mapping[str, str]


@dataclass(frozen=True)
class FileCounts:
    documents: int
    sentences: int
    triggers: int


@dataclass(frozen=True)
class StoredSentence:
    """A sentence with its original triggers, and where it stands."""

    id: int
    source_id: int
    split: Split
    document_id: int
    document: str
    document_position: int
    position: int
    sentence: Sentence


PLACED_SENTENCES = t.sentences.join(t.documents).join(t.sources)


Packed = tuple[bytes, list[tuple[str, bytes]], list[tuple[str, bytes]]]


def checksum(file: CorpusFile) -> str:
    """Where a file is one document, its name is its id, and so is part of what it holds."""
    source = file.source
    if not FORMATS[file.format].per_document:
        return hashlib.sha256(source.data).hexdigest()
    return hashlib.sha256(msgpack.encode(_named([source, *source.companions]))).hexdigest()


def _named(sources: Iterable[Source]) -> list[tuple[str, bytes]]:
    return sorted((each.path.name, each.data) for each in sources)


def _contents(file: CorpusFile) -> bytes:
    """A document's files share one row. Those of its whole folder repeat, hence the zlib."""
    source = file.source
    if not FORMATS[file.format].per_document:
        return source.data
    packed: Packed = source.data, _named(source.companions), _named(source.shared)
    return zlib.compress(msgpack.encode(packed))


def add_file(connection: Connection, file: CorpusFile, name: str) -> None:
    options = file.source.options
    source_id = connection.execute(
        insert(t.sources).returning(t.sources.c.id),
        {
            "name": name,
            "format": f"{file.format}:{json.dumps(options)}" if options else file.format,
            "split": file.split,
            "checksum": checksum(file),
            "imported_at": t.now(),
        },
    ).scalar_one()
    connection.execute(insert(t.source_contents), {"source_id": source_id, "data": _contents(file)})
    connection.execute(
        insert(t.documents),
        [
            {"source_id": source_id, "position": position, "name": document.id}
            for position, document in enumerate(file.documents)
        ],
    )
    in_file = t.documents.c.source_id == source_id
    owners = document_ids(connection, source_id)
    placed = [
        (document_id, position, sentence)
        for document_id, document in zip(owners, file.documents, strict=True)
        for position, sentence in enumerate(document.sentences)
    ]
    if not placed:
        return
    connection.execute(
        insert(t.sentences),
        [
            {"document_id": owner, "position": at, "annotated": s.annotated, "tokens": s.tokens}
            for owner, at, s in placed
        ],
    )
    sentence_ids = connection.scalars(
        select(t.sentences.c.id)
        .join(t.documents)
        .where(in_file)
        .order_by(t.documents.c.position, t.sentences.c.position)
    ).all()
    labels = [
        (sentence_id, trigger)
        for sentence_id, (_, _, sentence) in zip(sentence_ids, placed, strict=True)
        for trigger in sentence.triggers
    ]
    type_ids = event_types.ensure(connection, {trigger.type for _, trigger in labels})
    if labels:
        connection.execute(
            insert(t.triggers),
            [
                {"sentence_id": owner, "start": x.start, "end": x.end, "type_id": type_ids[x.type]}
                for owner, x in labels
            ],
        )


def files(connection: Connection) -> list[StoredFile]:
    found = []
    for row in connection.execute(select(t.sources).order_by(t.sources.c.id)):
        format, _, rest = row.format.partition(":")
        options = json.loads(rest or "{}")
        found.append(StoredFile(row.id, row.name, format, Split(row.split), row.checksum, options))
    return found


def file_counts(connection: Connection) -> dict[int, FileCounts]:
    with_sentences = t.documents.join(t.sentences)
    counts = [
        defaultdict(
            int,
            connection.execute(
                select(t.documents.c.source_id, func.count())
                .select_from(counted)
                .group_by(t.documents.c.source_id)
            ).all(),
        )
        for counted in (t.documents, with_sentences, with_sentences.join(t.triggers))
    ]
    return {source: FileCounts(*(count[source] for count in counts)) for source in counts[0]}


def source(connection: Connection, file: StoredFile) -> Source:
    data = select(t.source_contents.c.data).where(t.source_contents.c.source_id == file.id)
    stored = Source(file.name, connection.execute(data).scalar_one(), options=file.options)
    if not FORMATS[file.format].per_document:
        return stored
    own, *others = msgpack.decode(zlib.decompress(stored.data), type=Packed)
    companions, shared = (
        tuple(Source(str(stored.path.with_name(name)), data) for name, data in group)
        for group in others
    )
    return replace(stored, data=own, companions=companions, shared=shared)


def document_ids(connection: Connection, file_id: int) -> list[int]:
    """In the order of the file."""
    in_file = select(t.documents.c.id).where(t.documents.c.source_id == file_id)
    return list(connection.scalars(in_file.order_by(t.documents.c.position)))


def documents_by_id(connection: Connection, ids: Collection[int]) -> dict[int, Document]:
    """With their original triggers. Those without a sentence are absent."""
    owned = defaultdict(list)
    for stored in _sentences(connection, t.sentences.c.document_id.in_(ids)):
        owned[stored.document_id].append(stored)
    return {
        owner: Document(each[0].document, tuple(x.sentence for x in each), each[0].split)
        for owner, each in owned.items()
    }


def set_split(connection: Connection, file_id: int, split: Split) -> None:
    connection.execute(update(t.sources).where(t.sources.c.id == file_id).values(split=split))


def last_sentence_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(t.sentences.c.id))) or 0


def sentences_between(connection: Connection, first: int, last: int) -> list[StoredSentence]:
    return _sentences(connection, t.sentences.c.id.between(first, last))


def sentences_by_id(connection: Connection, ids: Iterable[int]) -> dict[int, StoredSentence]:
    wanted = sorted(set(ids))
    return {
        stored.id: stored
        for first in range(0, len(wanted), 5000)  # databases cap the parameters of a query
        for stored in _sentences(connection, t.sentences.c.id.in_(wanted[first : first + 5000]))
    }


def _sentences(connection: Connection, chosen: ColumnElement[bool]) -> list[StoredSentence]:
    triggers = defaultdict(list)
    for sentence_id, start, end, name in connection.execute(
        select(t.triggers.c.sentence_id, t.triggers.c.start, t.triggers.c.end, t.event_types.c.name)
        .select_from(t.triggers.join(t.event_types).join(t.sentences))
        .where(chosen)
        .order_by(t.triggers.c.id)
    ):
        triggers[sentence_id].append(Trigger(start, end, name))
    rows = connection.execute(
        select(
            t.sentences,
            t.documents.c.source_id,
            t.documents.c.name,
            t.documents.c.position.label("document_position"),
            t.sources.c.split,
        )
        .select_from(PLACED_SENTENCES)
        .where(chosen)
        .order_by(t.sentences.c.id)
    )
    return [
        StoredSentence(
            row.id,
            row.source_id,
            Split(row.split),
            row.document_id,
            row.name,
            row.document_position,
            row.position,
            Sentence(tuple(row.tokens), tuple(triggers[row.id]), annotated=row.annotated),
        )
        for row in rows
    ]


def triggers_of_files(
    connection: Connection, file_ids: Collection[int]
) -> set[tuple[int, Trigger]]:
    rows = connection.execute(
        select(t.triggers, t.event_types.c.name)
        .select_from(t.triggers.join(t.event_types).join(t.sentences).join(t.documents))
        .where(t.documents.c.source_id.in_(file_ids))
    )
    return {(row.sentence_id, Trigger(row.start, row.end, row.name)) for row in rows}


def label_counts(connection: Connection) -> dict[tuple[Split, str], int]:
    rows = connection.execute(
        select(t.sources.c.split, t.event_types.c.name, func.count())
        .select_from(PLACED_SENTENCES.join(t.triggers).join(t.event_types))
        .group_by(t.sources.c.split, t.event_types.c.name)
    )
    return {(Split(split), name): count for split, name, count in rows}
