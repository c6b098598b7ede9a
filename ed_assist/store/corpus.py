"""The imported corpus: documents, sentences and their original triggers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, Connection, Select, func, insert, select, update

from ed_assist.core.corpus import Document, Sentence, Split, Trigger, sentences_of
from ed_assist.core.verdict import State
from ed_assist.formats.support.base import interned
from ed_assist.store import columns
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


SENTENCES_WITH_FILES = t.sentences.join(t.documents).join(t.sources)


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
    type_ids = ensure_event_types(connection, {x.type for s in sentences for x in s.triggers})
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
    ).select_from(SENTENCES_WITH_FILES)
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
    names = {own: name for name, own in event_type_ids(connection).items()}
    triggers = columns.triggers(connection)
    counts: dict[tuple[Split, str], int] = {}
    for split, documents in columns.documents(connection).groupby("split")["id"]:
        own = triggers["type_id"][triggers["document_id"].isin(documents)].value_counts()
        counts |= {(Split(str(split)), names[k]): n for k, n in zip(own.index, own, strict=True)}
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
    """Every type's id, after adding those of `names` that are new."""
    names, c = set(names), t.event_types.c
    if back := names.intersection(connection.scalars(select(c.name).where(c.withdrawn))):
        connection.execute(update(t.event_types).where(c.name.in_(back)).values(withdrawn=False))
    if new := sorted(names - event_type_ids(connection).keys()):
        connection.execute(insert(t.event_types), [{"name": n, "guideline": ""} for n in new])
    return event_type_ids(connection)


def set_guideline(connection: Connection, name: str, guideline: str) -> None:
    named = t.event_types.c.name == name
    connection.execute(update(t.event_types).where(named).values(guideline=guideline))


def withdraw_unused_types(connection: Connection, sentence_ids: Select[int]) -> None:
    """Withdraws the types that only these sentences, now withdrawn, have a use for."""
    theirs = select(t.triggers.c.type_id).where(t.triggers.c.sentence_id.in_(sentence_ids))
    unused = [each.id for each in event_types(connection) if not each.labels and not each.guideline]
    chosen = t.event_types.c.id.in_(unused) & t.event_types.c.id.in_(theirs)
    connection.execute(update(t.event_types).where(chosen).values(withdrawn=True))


def event_types(connection: Connection) -> list[EventType]:
    """By name."""
    original = np.bincount(columns.present_triggers(connection)["type_id"])
    labels = Counter(dict(enumerate(original.tolist())))
    labels.update(connection.scalars(select(ACCEPTED_TRIGGERS.subquery().c.type_id)))
    rows = sorted(connection.execute(select(t.event_types)), key=lambda row: row.name)
    return [
        EventType(r.id, r.name, r.guideline, labels[r.id])
        for r in rows
        if labels[r.id] or not r.withdrawn
    ]


def trigger_examples(
    connection: Connection, size: int
) -> dict[int, list[tuple[list[str], int, int]]]:
    """By a type's id: tokens, start and end of some of its triggers, spread over the corpus."""
    triggers = columns.present_triggers(connection)
    spread = np.argsort((triggers["id"].to_numpy() % 97).astype(np.int8), kind="stable")
    types = pd.Series(triggers["type_id"].to_numpy()[spread])
    chosen = triggers.iloc[spread[types.groupby(types).cumcount() < size]]
    texts = select(t.sentences.c.id, t.sentences.c.tokens)
    tokens = {
        own: words
        for part in in_parts(chosen["sentence_id"].unique().tolist())
        for own, words in connection.execute(texts.where(t.sentences.c.id.in_(part)))
    }
    found = defaultdict(list)
    for owner, start, end, type_id in chosen[columns.SPAN].itertuples(index=False):
        found[type_id].append((tokens[owner], start, end))
    return found
