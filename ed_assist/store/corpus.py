"""The imported corpus: documents, sentences and their original triggers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, insert, select

from ed_assist.core.corpus import Document, Sentence, Split, Trigger, sentences_of
from ed_assist.formats.support.base import interned
from ed_assist.store import columns, event_types
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts


@dataclass(frozen=True, slots=True)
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
    withdrawn: bool


PLACED_SENTENCES = t.sentences.join(t.documents).join(t.sources)


def add_documents(connection: Connection, source_id: int, documents: Sequence[Document]) -> None:
    for part in in_parts(enumerate(documents)):
        rows = [{"position": at, "name": each.id, "split": each.split} for at, each in part]
        connection.execute(insert(t.documents).values(source_id=source_id), rows)
    placed = (
        {"document_id": owner, "position": at, "annotated": each.annotated, "tokens": each.tokens}
        for owner, document in zip(document_ids(connection, source_id), documents, strict=True)
        for at, each in enumerate(document.sentences)
    )
    for rows in in_parts(placed):
        connection.execute(insert(t.sentences), rows)
    ids = connection.scalars(
        select(t.sentences.c.id)
        .join(t.documents)
        .where(t.documents.c.source_id == source_id)
        .order_by(t.documents.c.position, t.sentences.c.position)
    ).all()
    sentences = sentences_of(documents)
    type_ids = event_types.ensure(connection, {x.type for s in sentences for x in s.triggers})
    labels = (
        {"sentence_id": owner, "start": x.start, "end": x.end, "type_id": type_ids[x.type]}
        for owner, sentence in zip(ids, sentences, strict=True)
        for x in sentence.triggers
    )
    for rows in in_parts(labels):
        connection.execute(insert(t.triggers), rows)


def sentence_id(connection: Connection, file_id: int, document: int, position: int) -> int:
    d, s = t.documents.c, t.sentences.c
    placed = d.source_id == file_id, d.position == document, s.position == position
    found: int = connection.execute(select(s.id).join(t.documents).where(*placed)).scalar_one()
    return found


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


def sentence_ids_of(connection: Connection, document_id: int) -> range:
    """A document's sentences are stored one after another."""
    s = t.sentences.c
    ends = select(func.min(s.id), func.max(s.id)).where(s.document_id == document_id)
    first, last = connection.execute(ends).one()
    return range(0) if first is None else range(first, last + 1)


def last_sentence_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(t.sentences.c.id))) or 0


def sentences_between(connection: Connection, first: int, last: int) -> list[StoredSentence]:
    """Without those of withdrawn files."""
    found = _sentences(connection, t.sentences.c.id.between(first, last))
    return [each for each in found if not each.withdrawn]


def sentences_by_id(connection: Connection, ids: Iterable[int]) -> dict[int, StoredSentence]:
    return {
        stored.id: stored
        for part in in_parts(sorted(set(ids)))
        for stored in _sentences(connection, t.sentences.c.id.in_(part))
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
    s, d = t.sentences.c, t.documents.c
    query = select(
        *(s.id, d.source_id, d.split, d.id, d.name, d.position, s.position),
        *(s.tokens, s.annotated, t.sources.c.withdrawn),
    ).select_from(PLACED_SENTENCES)
    rows = connection.execute(query.where(chosen).order_by(s.id)).all()
    return [
        StoredSentence(
            *(own, file, Split(split), document, name, in_file, position),
            Sentence(interned(tokens), tuple(triggers[own]), annotated=annotated),
            gone,
        )
        for own, file, split, document, name, in_file, position, tokens, annotated, gone in rows
    ]


def label_counts(connection: Connection) -> dict[tuple[Split, str], int]:
    names = {own: name for name, own in event_types.ids(connection).items()}
    triggers = columns.triggers(connection)
    counts: dict[tuple[Split, str], int] = {}
    for split, documents in columns.documents(connection).groupby("split")["id"]:
        own = triggers["type_id"][triggers["document_id"].isin(documents)].value_counts()
        counts |= {(Split(str(split)), names[k]): n for k, n in zip(own.index, own, strict=True)}
    return counts
