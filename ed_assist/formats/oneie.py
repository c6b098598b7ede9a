"""OneIE and TextEE: a sentence a line, with `tokens` and `event_mentions`."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from ed_assist.core.corpus import Document
from ed_assist.formats.support.base import JSON_SUFFIXES, MAX_SENTENCE_TOKENS, Format, Reading
from ed_assist.formats.support.json_files import (
    JsonEditor,
    Record,
    first_fields,
    json_lines,
    records,
    shaped,
)
from ed_assist.formats.support.mentions import (
    Mention,
    MentionIds,
    changing_lines,
    checked_sentence,
    documents_of,
    new_mention,
)
from ed_assist.formats.support.revision import Revision
from ed_assist.formats.support.source import Source


class Line(Struct):
    tokens: Annotated[list[str], Meta(max_length=MAX_SENTENCE_TOKENS)]
    event_mentions: list[Mention] | None
    doc_id: str | int | None = None


def recognises(source: Source) -> bool:
    fields = first_fields(source)
    # WikiEvents has the same two fields, for a whole document with `sentences`.
    return {"tokens", "event_mentions"} <= fields and "sentences" not in fields


def _lines(source: Source) -> Iterator[tuple[str, tuple[Record, Line]]]:
    """Each with its document's name."""
    for number, (record, line) in enumerate(shaped(source, Line, "a oneie sentence"), 1):
        yield f"sentence {number}" if line.doc_id is None else str(line.doc_id), (record, line)


def read(source: Source) -> Reading:
    reading = Reading(legacy=source.legacy)
    reading.documents = documents_of(
        (name, checked_sentence(reading, record.place, line.tokens, line.event_mentions))
        for name, (record, line) in _lines(source)
    )
    return reading


def revise(revisions: Sequence[Revision]) -> list[Source]:
    ids = MentionIds(record.value for each in revisions for record in records(each.source))
    return [_revise(each, ids) if each.additions else each.source for each in revisions]


def _revise(revision: Revision, ids: MentionIds) -> Source:
    lines = changing_lines(revision, _lines(revision.source))
    editor = JsonEditor(revision.source)
    for place, additions in revision.by_sentence.items():
        record, line = lines[place]
        mentions = [
            {"id": ids.new(record.value), **new_mention(line.tokens, each.trigger)}
            for each in additions
        ]
        editor.append(record, ["event_mentions"], mentions)
    return editor.result()


def write(documents: Sequence[Document]) -> bytes:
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
    holds_any=True,
    label_fields=("event_mentions",),
)
