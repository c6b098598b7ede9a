"""The project's corpus as a model learns from it."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

import msgspec

from ed_assist.core.corpus import Document, Sentence
from ed_assist.core.verdict import AnyOutcome
from ed_assist.review import labels
from ed_assist.review.labels import all_sentences, with_outcomes
from ed_assist.store import study
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database


def documents_of(
    database: Database, sentences: Sequence[StoredSentence], outcomes: Iterable[AnyOutcome]
) -> list[Document]:
    """The sentences as documents, with the settled verdicts applied.

    Unlabelled text counts as annotated once someone has read it.
    """
    with database.read() as connection:
        read = study.read_sentence_ids(connection)
    groups = groupby(
        with_outcomes(sentences, outcomes), lambda x: (x.document_id, x.document, x.split)
    )
    return [
        Document(
            name,
            tuple(
                replace(x.sentence, annotated=True) if x.id in read else x.sentence for x in rows
            ),
            split,
        )
        for (_, name, split), rows in groups
    ]


def settled_documents(database: Database) -> list[Document]:
    """The corpus with its accepted triggers and corrections, and without the other verdicts."""
    with database.read() as connection:
        outcomes = labels.outcomes(connection)
    return [
        Document(
            document.id,
            tuple(
                Sentence(x.tokens, x.triggers, annotated=x.annotated) for x in document.sentences
            ),
            document.split,
        )
        for document in documents_of(database, list(all_sentences(database)), outcomes)
    ]


def checksum(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()
