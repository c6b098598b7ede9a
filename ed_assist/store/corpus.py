"""The imported corpus: documents, sentences, their original triggers, and event types."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, Connection, Select, Table, func, insert, select, update

from ed_assist.core.corpus import Document, Sentence, Split, Trigger, sentences_of
from ed_assist.core.verdict import State
from ed_assist.formats.support.base import interned
from ed_assist.store import columns
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts


@dataclass(frozen=True, slots=True)
class StoredSentence:
    """A sentence with its original triggers and its place in the corpus."""

    id: int
    source_id: int
    split: Split
    document_id: int
    document: str
    document_position: int
    position: int
    sentence: Sentence
    withdrawn: bool


SENTENCES_WITH_FILES = t.sentences.join(t.documents).join(t.sources)


def insert_rows(connection: Connection, table: Table, rows: Iterable[dict[str, Any]]) -> list[int]:
    """Inserts rows and returns their ids. Writers take turns, so all the new ids are theirs."""
    last = connection.scalar(select(func.max(table.c.id))) or 0
    for part in in_parts(rows):
        connection.execute(insert(table), part)
    return list(connection.scalars(select(table.c.id).where(table.c.id > last).order_by("id")))


def add_documents(connection: Connection, placed: Sequence[tuple[int, int, Document]]) -> None:
    """Stores documents, each after its file's id and its position there.

    Any new event type is added as withdrawn, so that an unfinished import does not show.
    """
    documents = [document for _, _, document in placed]
    document_rows = (
        {"source_id": file_id, "position": position, "name": document.id, "split": document.split}
        for file_id, position, document in placed
    )
    document_ids = insert_rows(connection, t.documents, document_rows)
    sentence_rows = (
        {"document_id": document_id, "position": position}
        | {"annotated": sentence.annotated, "tokens": sentence.tokens}
        for document_id, document in zip(document_ids, documents, strict=True)
        for position, sentence in enumerate(document.sentences)
    )
    sentence_ids = insert_rows(connection, t.sentences, sentence_rows)
    sentences = sentences_of(documents)
    type_ids = _imported_type_ids(connection, {x.type for s in sentences for x in s.triggers})
    trigger_rows = (
        {"sentence_id": row_id, "start": x.start, "end": x.end, "type_id": type_ids[x.type]}
        for row_id, sentence in zip(sentence_ids, sentences, strict=True)
        for x in sentence.triggers
    )
    for rows in in_parts(trigger_rows):
        connection.execute(insert(t.triggers), rows)


def sentence_id(connection: Connection, file_id: int, document: int, position: int) -> int:
    """The id of the sentence at this position in a file's document, both counted from 0."""
    d, s = t.documents.c, t.sentences.c
    placed = d.source_id == file_id, d.position == document, s.position == position
    stored_id: int = connection.execute(select(s.id).join(t.documents).where(*placed)).scalar_one()
    return stored_id


def document_ids(connection: Connection, file_id: int) -> list[int]:
    """The ids of a file's documents, in the file's order."""
    in_file = select(t.documents.c.id).where(t.documents.c.source_id == file_id)
    return list(connection.scalars(in_file.order_by(t.documents.c.position)))


def documents_by_id(connection: Connection, ids: Collection[int]) -> dict[int, Document]:
    """These documents with their original triggers. Empty documents are left out."""
    by_document = defaultdict(list)
    for stored in _sentences(connection, t.sentences.c.document_id.in_(ids)):
        by_document[stored.document_id].append(stored)
    return {
        document_id: Document(rows[0].document, tuple(x.sentence for x in rows), rows[0].split)
        for document_id, rows in by_document.items()
    }


def sentence_ids_of(connection: Connection, document_id: int) -> range:
    """The ids of a document's sentences, which are always consecutive."""
    s = t.sentences.c
    ends = select(func.min(s.id), func.max(s.id)).where(s.document_id == document_id)
    first, last = connection.execute(ends).one()
    return range(0) if first is None else range(first, last + 1)


def last_sentence_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(t.sentences.c.id))) or 0


def sentences_between(connection: Connection, first: int, last: int) -> list[StoredSentence]:
    """The sentences with ids from `first` to `last`, without those of withdrawn files."""
    sentences = _sentences(connection, t.sentences.c.id.between(first, last))
    return [sentence for sentence in sentences if not sentence.withdrawn]


def sentences_by_id(connection: Connection, ids: Iterable[int]) -> dict[int, StoredSentence]:
    return {
        stored.id: stored
        for part in in_parts(sorted(set(ids)))
        for stored in _sentences(connection, t.sentences.c.id.in_(part))
    }


def _sentences(connection: Connection, condition: ColumnElement[bool]) -> list[StoredSentence]:
    triggers = defaultdict(list)
    for sentence_id, start, end, name in connection.execute(
        select(t.triggers.c.sentence_id, t.triggers.c.start, t.triggers.c.end, t.event_types.c.name)
        .select_from(t.triggers.join(t.event_types).join(t.sentences))
        .where(condition)
        .order_by(t.triggers.c.id)
    ):
        triggers[sentence_id].append(Trigger(start, end, name))
    s, d = t.sentences.c, t.documents.c
    query = select(
        *(s.id, d.source_id, d.split, d.id, d.name, d.position, s.position),
        *(s.tokens, s.annotated, t.sources.c.withdrawn),
    ).select_from(SENTENCES_WITH_FILES)
    rows = connection.execute(query.where(condition).order_by(s.id)).all()
    return [
        StoredSentence(
            *(row_id, file, Split(split), doc_id, name, index, position),
            Sentence(interned(tokens), tuple(triggers[row_id]), annotated=annotated),
            withdrawn,
        )
        for row_id, file, split, doc_id, name, index, position, tokens, annotated, withdrawn in rows
    ]


def label_counts(connection: Connection) -> dict[tuple[Split, str], int]:
    """The number of original triggers for each split and event type."""
    names = {type_id: name for name, type_id in event_type_ids(connection).items()}
    triggers = columns.triggers(connection)
    counts: dict[tuple[Split, str], int] = {}
    for split, documents in columns.documents(connection).groupby("split")["id"]:
        by_type = triggers["type_id"][triggers["document_id"].isin(documents)].value_counts()
        for type_id, count in zip(by_type.index, by_type, strict=True):
            counts[Split(str(split)), names[type_id]] = count
    return counts


#: The triggers that verdicts have added, with the columns of `columns.SPAN`.
ACCEPTED_TRIGGERS = (
    select(
        t.outcomes.c.sentence_id,
        *(t.verdicts.c[f"accepted_{name}"].label(name) for name in ("start", "end", "type_id")),
    )
    .join(t.verdicts)
    .where(t.outcomes.c.state == State.ACCEPTED, t.verdicts.c.accepted_type_id.is_not(None))
    .distinct()
)


@dataclass(frozen=True)
class EventType:
    id: int
    name: str
    guideline: str
    labels: int  # original and accepted triggers

    @property
    def colour(self) -> int:
        return self.id - 1


def event_type_ids(connection: Connection) -> dict[str, int]:
    return {row.name: row.id for row in connection.execute(select(t.event_types))}


def ensure_event_types(connection: Connection, names: Iterable[str]) -> dict[str, int]:
    """Adds or restores the types with these names, and returns every type's id."""
    names, c = set(names), t.event_types.c
    if withdrawn := names.intersection(connection.scalars(select(c.name).where(c.withdrawn))):
        connection.execute(
            update(t.event_types).where(c.name.in_(withdrawn)).values(withdrawn=False)
        )
    if new := sorted(names - event_type_ids(connection).keys()):
        connection.execute(insert(t.event_types), [{"name": n, "guideline": ""} for n in new])
    return event_type_ids(connection)


def _imported_type_ids(connection: Connection, names: Collection[str]) -> dict[str, int]:
    if new := sorted(set(names) - event_type_ids(connection).keys()):
        rows = [{"name": name, "guideline": "", "withdrawn": True} for name in new]
        connection.execute(insert(t.event_types), rows)
    return event_type_ids(connection)


def set_guideline(connection: Connection, name: str, guideline: str) -> None:
    named = t.event_types.c.name == name
    connection.execute(update(t.event_types).where(named).values(guideline=guideline))


def withdraw_unused_types(connection: Connection, sentence_ids: Select[int]) -> None:
    """Withdraws the types that were used only in these withdrawn sentences."""
    in_sentences = select(t.triggers.c.type_id).where(t.triggers.c.sentence_id.in_(sentence_ids))
    unused = [
        event_type.id
        for event_type in event_types(connection)
        if not event_type.labels and not event_type.guideline
    ]
    to_withdraw = t.event_types.c.id.in_(unused) & t.event_types.c.id.in_(in_sentences)
    connection.execute(update(t.event_types).where(to_withdraw).values(withdrawn=True))


def event_types(connection: Connection) -> list[EventType]:
    """The event types in order of name, each with its number of labels."""
    original = np.bincount(columns.present_triggers(connection)["type_id"])
    labels = Counter(dict(enumerate(original.tolist())))
    labels.update(connection.scalars(select(ACCEPTED_TRIGGERS.subquery().c.type_id)))
    rows = sorted(connection.execute(select(t.event_types)), key=lambda row: row.name)
    return [
        EventType(row.id, row.name, row.guideline, labels[row.id])
        for row in rows
        if labels[row.id] or not row.withdrawn
    ]


def trigger_examples(
    connection: Connection, size: int
) -> dict[int, list[tuple[list[str], int, int]]]:
    """For each type's id, the (tokens, start, end) of some triggers from across the corpus."""
    triggers = columns.present_triggers(connection)
    spread = np.argsort((triggers["id"].to_numpy() % 97).astype(np.int8), kind="stable")
    types = pd.Series(triggers["type_id"].to_numpy()[spread])
    sampled = triggers.iloc[spread[types.groupby(types).cumcount() < size]]
    texts = select(t.sentences.c.id, t.sentences.c.tokens)
    tokens = {
        row_id: words
        for part in in_parts(sampled["sentence_id"].unique().tolist())
        for row_id, words in connection.execute(texts.where(t.sentences.c.id.in_(part)))
    }
    examples = defaultdict(list)
    for in_sentence, start, end, type_id in sampled[columns.SPAN].itertuples(index=False):
        examples[type_id].append((tokens[in_sentence], start, end))
    return examples
