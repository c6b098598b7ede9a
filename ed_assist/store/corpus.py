"""The imported corpus: files, documents, sentences and their original triggers."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from ed_assist.corpus import Sentence, Split, Trigger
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


def checksum(source: Source) -> str:
    return hashlib.sha256(source.data).hexdigest()


def add_file(connection: Connection, file: CorpusFile, name: str) -> None:
    source_id = connection.execute(
        insert(t.sources).returning(t.sources.c.id),
        {
            "name": name,
            "format": file.format,
            "split": file.split,
            "checksum": checksum(file.source),
            "imported_at": t.now(),
        },
    ).scalar_one()
    connection.execute(
        insert(t.source_contents), {"source_id": source_id, "data": file.source.data}
    )
    connection.execute(
        insert(t.documents),
        [
            {"source_id": source_id, "position": position, "name": document.id}
            for position, document in enumerate(file.documents)
        ],
    )
    in_file = t.documents.c.source_id == source_id
    document_ids = connection.scalars(
        select(t.documents.c.id).where(in_file).order_by(t.documents.c.position)
    ).all()
    placed = [
        (document_id, position, sentence)
        for document_id, document in zip(document_ids, file.documents, strict=True)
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
    return [
        StoredFile(row.id, row.name, row.format, Split(row.split), row.checksum)
        for row in connection.execute(select(t.sources).order_by(t.sources.c.id))
    ]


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
    return Source(file.name, connection.execute(data).scalar_one())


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
