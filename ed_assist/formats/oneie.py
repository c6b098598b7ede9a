"""OneIE and TextEE: a sentence a line, with `tokens` and `event_mentions`."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from ed_assist.core.corpus import Document
from ed_assist.formats.support.base import (
    JSON_MARK,
    JSON_SUFFIXES,
    MAX_SENTENCE_TOKENS,
    Format,
    Reading,
)
from ed_assist.formats.support.json_files import first_fields, json_lines, records, shaped
from ed_assist.formats.support.mentions import (
    Mention,
    MentionIds,
    SentenceRecord,
    keep_sentences,
    new_mention,
    read_sentences,
    revise_sentences,
    sentences_apart,
)
from ed_assist.formats.support.revision import Revision, one_by_one
from ed_assist.formats.support.source import Source


class Line(Struct):
    tokens: Annotated[list[str], Meta(max_length=MAX_SENTENCE_TOKENS)]
    event_mentions: list[Mention] | None
    doc_id: str | int | None = None


def recognises(source: Source) -> bool:
    fields = first_fields(source)
    # WikiEvents has the same two fields, for a whole document with `sentences`.
    return {"tokens", "event_mentions"} <= fields and "sentences" not in fields


def _lines(source: Source) -> Iterator[SentenceRecord]:
    for number, (record, line) in enumerate(shaped(source, Line, "a oneie sentence"), 1):
        document = f"sentence {number}" if line.doc_id is None else str(line.doc_id)
        yield SentenceRecord(document, record, line.tokens, line.event_mentions or [])


def read(source: Source) -> Reading:
    return read_sentences(source, _lines(source))


def revise(revisions: Sequence[Revision]) -> list[Source]:
    ids = MentionIds(record.value for x in revisions for record in records(x.source))
    write = one_by_one(lambda x: revise_sentences(x, _lines(x.source), "event_mentions", ids))
    return write(revisions)


def write(documents: Sequence[Document]) -> bytes:
    """Documents with their triggers, as a new file."""
    return json_lines(
        {
            "doc_id": document.id,
            "sent_id": f"{document.id}-{position}",
            "tokens": sentence.tokens,
            "sentence": sentence.text(),
            "event_mentions": [
                {"id": f"{document.id}-{position}-EV{n}", **new_mention(sentence.tokens, trigger)}
                for n, trigger in enumerate(sentence.triggers)
            ],
        }
        for document in documents
        for position, sentence in enumerate(document.sentences)
    )


def blank(name: str, documents: Sequence[Document]) -> Source:
    return Source(name, write(documents))


FORMAT = Format(
    "oneie",
    JSON_SUFFIXES,
    recognises,
    read,
    revise,
    blank,
    streams=True,
    keep=lambda source, wanted: keep_sentences(source, _lines(source), wanted),
    apart=lambda source: sentences_apart(source, _lines(source)),
    holds_any=True,
    mark=JSON_MARK,
    label_fields=("event_mentions",),
)
