"""The imported corpus: documents, sentences, their original triggers, and event types."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, Connection, Select, Table, func, insert, select, update

from ed_assist.core.corpus import Document, Sentence, Split, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.verdict import State
from ed_assist.formats.support.documents import interned
from ed_assist.store import columns, type_changes
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts
from ed_assist.store.engines import among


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
    """Inserts rows and returns their ids. No other writer can add ids meanwhile."""
    last = connection.scalar(select(func.max(table.c.id))) or 0
    for part in in_parts(rows):
        connection.execute(insert(table), part)
    return list(connection.scalars(select(table.c.id).where(table.c.id > last).order_by("id")))


def add_documents(connection: Connection, placed: Sequence[tuple[int, int, Document]]) -> None:
    """Stores documents, each given as (file id, position in the file, document).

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
    # A long document's sentences do not fit in memory, and so are gone through again.
    types = {x.type for document in documents for s in document.sentences for x in s.triggers}
    type_ids = _imported_type_ids(connection, types)
    sentences = (sentence for document in documents for sentence in document.sentences)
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


def document_splits(connection: Connection, file_id: int) -> list[str]:
    """The split of each of a file's documents, in the file's order."""
    in_file = select(t.documents.c.split).where(t.documents.c.source_id == file_id)
    return list(connection.scalars(in_file.order_by(t.documents.c.position)))


def documents_by_id(connection: Connection, ids: Collection[int]) -> dict[int, Document]:
    """These documents with their triggers and types as imported. Empty ones are left out."""
    by_document = defaultdict(list)
    for stored in _sentences(
        connection, t.sentences.c.document_id.in_(ids), as_imported=True, as_tuple=interned
    ):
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
    sentences = _sentences(connection, t.sentences.c.id.between(first, last), as_tuple=interned)
    return [sentence for sentence in sentences if not sentence.withdrawn]


def sentences_by_id(
    connection: Connection, ids: Iterable[int], *, as_imported: bool = False
) -> dict[int, StoredSentence]:
    """These sentences. With `as_imported`, their labels have the types that the files have."""
    return {
        stored.id: stored
        for part in in_parts(sorted(set(ids)))
        for stored in _sentences(
            connection, among(connection, t.sentences.c.id, part), as_imported=as_imported
        )
    }


def _sentences(
    connection: Connection,
    condition: ColumnElement[bool],
    *,
    as_imported: bool = False,
    as_tuple: Callable[[list[str]], tuple[str, ...]] = tuple,
) -> list[StoredSentence]:
    triggers = defaultdict(list)
    type_name = t.event_types.c.name if as_imported else t.event_types.c.current_name
    for sentence_id, start, end, name in connection.execute(
        select(t.triggers.c.sentence_id, t.triggers.c.start, t.triggers.c.end, type_name)
        .select_from(t.triggers.join(t.event_types).join(t.sentences))
        .where(condition if as_imported else condition & t.TYPE_IN_USE)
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
            Sentence(as_tuple(tokens), tuple(triggers[row_id]), annotated=annotated),
            withdrawn,
        )
        for row_id, file, split, doc_id, name, index, position, tokens, annotated, withdrawn in rows
    ]


def label_counts(connection: Connection) -> dict[tuple[Split, str], int]:
    """The number of original triggers for each split and event type."""
    names = {row.id: row.current_name for row in connection.execute(select(t.event_types))}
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
        *(t.verdicts.c[f"accepted_{name}"].label(name) for name in ("start", "end")),
        t.event_types.c.counts_as.label("type_id"),
    )
    .select_from(t.outcomes.join(t.verdicts).join(t.event_types))
    .where(t.outcomes.c.state == State.ACCEPTED)
    .distinct()
)


def corrected_triggers(connection: Connection) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The labels that verdicts have corrected or removed, and those that took their places.

    Both tables have the columns of `columns.SPAN`.
    """
    type_ids = {row.name: row.counts_as for row in connection.execute(select(t.event_types))}
    query = (
        select(t.outcomes.c.sentence_id, t.verdicts.c.labels)
        .select_from(t.outcomes.join(t.verdicts))
        .join(t.suggestions, t.suggestions.c.id == t.outcomes.c.suggestion_id)
        .where(t.outcomes.c.state == State.ACCEPTED, t.suggestions.c.kind == Correction.kind)
        .where(t.HAS_OUTCOME)
    )
    before, after = list[tuple[int, ...]](), list[tuple[int, ...]]()
    for in_sentence, (_, accepted) in connection.execute(query):
        correction = msgspec.convert(accepted, Correction)
        for rows, label in ((before, correction.before), (after, correction.after)):
            if label:
                rows.append((in_sentence, label.start, label.end, type_ids[label.type]))
    return columns.table_of(before, columns.SPAN), columns.table_of(after, columns.SPAN)


@dataclass(frozen=True)
class EventType:
    id: int
    name: str
    guideline: str
    labels: int  # as revised
    seed_words: tuple[str, ...] = ()

    @property
    def is_described(self) -> bool:
        return bool(self.guideline or self.seed_words)


def event_type_ids(connection: Connection) -> dict[str, int]:
    """The id for each name that a type has or has had, even if the type has been removed."""
    rows = connection.execute(select(t.event_types))
    ids = {row.current_name: row.counts_as or row.id for row in rows}
    return ids | {old: ids[new] for old, new in type_changes.current_names(connection).items()}


def event_type_names(connection: Connection) -> list[str]:
    """The names of the event types in use. Unlike `event_types`, this counts no labels."""
    c = t.event_types.c
    return list(connection.scalars(select(c.current_name).where(c.counts_as == c.id, ~c.withdrawn)))


def ensure_event_types(connection: Connection, names: Iterable[str]) -> None:
    """Adds the types with these names, or restores them if they went with a withdrawn file."""
    c, current = t.event_types.c, type_changes.current_names(connection)
    names = {current.get(name, name) for name in names}
    if withdrawn := names.intersection(
        connection.scalars(select(c.current_name).where(c.withdrawn))
    ):
        connection.execute(
            update(t.event_types).where(c.current_name.in_(withdrawn)).values(withdrawn=False)
        )
    _add_types(connection, names - event_type_ids(connection).keys())


def _imported_type_ids(connection: Connection, names: Collection[str]) -> dict[str, int]:
    """The ids to store a file's labels with. Each spelling gets one, so exports keep it."""
    stored = select(*t.event_types.c["name", "id"])
    _add_types(connection, set(names).difference(connection.scalars(stored)), withdrawn=True)
    return dict(connection.execute(stored).all())


def _add_types(connection: Connection, names: Collection[str], *, withdrawn: bool = False) -> None:
    if names:
        rows = [{"name": name, "guideline": "", "withdrawn": withdrawn} for name in sorted(names)]
        connection.execute(insert(t.event_types), rows)
        type_changes.update_types(connection)


def describe_type(
    connection: Connection, name: str, guideline: str | None, seed_words: Sequence[str] | None
) -> None:
    """Sets a type's guideline and seed words. One that is None stays as it is."""
    c = t.event_types.c
    values = {
        "guideline": c.guideline if guideline is None else guideline,
        "seed_words": c.seed_words if seed_words is None else list(seed_words),
    }
    named = c.id == event_type_ids(connection)[name]
    connection.execute(update(t.event_types).where(named).values(values))


def withdraw_unused_types(connection: Connection, sentence_ids: Select[int]) -> None:
    """Withdraws the types that were used only in these withdrawn sentences."""
    in_sentences = select(t.triggers.c.type_id).where(t.triggers.c.sentence_id.in_(sentence_ids))
    in_files = set(columns.present_triggers(connection)["type_id"].unique().tolist())
    unused = [
        event_type.id
        for event_type in event_types(connection)
        if not (event_type.labels or event_type.is_described or event_type.id in in_files)
    ]
    to_withdraw = t.event_types.c.id.in_(unused) & t.event_types.c.id.in_(in_sentences)
    connection.execute(update(t.event_types).where(to_withdraw).values(withdrawn=True))


def event_types(connection: Connection) -> list[EventType]:
    """The event types in order of name, each with its number of labels."""
    original = np.bincount(columns.present_triggers(connection)["type_id"])
    labels = Counter(dict(enumerate(original.tolist())))
    labels.update(connection.scalars(select(ACCEPTED_TRIGGERS.subquery().c.type_id)))
    before, after = corrected_triggers(connection)
    labels.update(after["type_id"].tolist())
    labels.subtract(before["type_id"].tolist())
    rows = connection.execute(select(t.event_types).filter_by(counts_as=t.event_types.c.id))
    return [
        EventType(
            row.id, row.current_name, row.guideline, labels[row.id], (*(row.seed_words or ()),)
        )
        for row in sorted(rows, key=lambda row: row.current_name)
        if labels[row.id] or not row.withdrawn
    ]


def imported_names(connection: Connection) -> dict[str, str]:
    """For each renamed or merged type's current name, a name that the files have for it, if any."""
    c = t.event_types.c
    labels = select(t.triggers).select_from(t.triggers.join(SENTENCES_WITH_FILES))
    in_files = labels.where(t.triggers.c.type_id == c.id, t.PRESENT).exists()
    changed = c.current_name.in_(type_changes.current_names(connection).values())
    query = select(c.current_name, c.name).where(changed, in_files)
    # The last one wins: the name of the type that the others were merged into.
    return dict(connection.execute(query.order_by(c.id == c.counts_as, c.id)).all())


def with_changed_types(connection: Connection) -> list[tuple[int, Trigger, str | None]]:
    """The original triggers whose type has another name now, or None if it has been removed.

    Each is (sentence id, the trigger as imported, the type's current name).
    """
    c = t.event_types.c
    changed = select(c.id).where((c.name != c.current_name) | ~t.TYPE_IN_USE).correlate(None)
    query = select(t.triggers, *c["name", "current_name", "counts_as"]).select_from(
        t.triggers.join(t.event_types).join(SENTENCES_WITH_FILES)
    )
    return [
        (row.sentence_id, Trigger(row.start, row.end, row.name), row.counts_as and row.current_name)
        for row in connection.execute(query.where(t.triggers.c.type_id.in_(changed), t.PRESENT))
    ]


def trigger_examples(
    connection: Connection, size: int, without: Collection[tuple[int, int]]
) -> dict[int, list[tuple[list[str], int, int]]]:
    """For each type's id, the (tokens, start, end) of some triggers from across the corpus.

    `without` has the (sentence id, start) of triggers to leave out.
    """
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
        if (in_sentence, start) not in without:
            examples[type_id].append((tokens[in_sentence], start, end))
    return examples
