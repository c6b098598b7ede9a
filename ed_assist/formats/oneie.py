"""OneIE and TextEE: a sentence a line, with `tokens` and `event_mentions`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from ed_assist.corpus import Document
from ed_assist.formats.base import (
    JSON_SUFFIXES,
    MAX_SENTENCE_TOKENS,
    Format,
    Reading,
    Revision,
    Source,
)
from ed_assist.formats.json_edits import JsonEditor
from ed_assist.formats.json_records import Record, first_fields, json_lines, records
from ed_assist.formats.mentions import Mention, MentionIds, checked_sentence, new_mention


class Line(Struct):
    tokens: Annotated[list[str], Meta(max_length=MAX_SENTENCE_TOKENS)]
    event_mentions: list[Mention] | None
    doc_id: str | int | None = None


def recognises(source: Source) -> bool:
    fields = first_fields(source)
    # WikiEvents has the same two fields, for a whole document with `sentences`.
    return {"tokens", "event_mentions"} <= fields and "sentences" not in fields


def _lines_by_document(source: Source) -> dict[str, list[tuple[Record, Line]]]:
    documents = defaultdict(list)
    for number, record in enumerate(records(source), 1):
        line = record.as_a(Line, "a oneie sentence")
        name = f"sentence {number}" if line.doc_id is None else str(line.doc_id)
        documents[name].append((record, line))
    return documents


def read(source: Source) -> Reading:
    reading = Reading()
    for name, lines in _lines_by_document(source).items():
        sentences = (
            checked_sentence(reading, record.place, line.tokens, line.event_mentions)
            for record, line in lines
        )
        reading.documents.append(Document(name, tuple(sentences)))
    return reading


def revise(revisions: Sequence[Revision]) -> list[Source]:
    ids = MentionIds(record.value for each in revisions for record in records(each.source))
    return [_revise(each, ids) if each.additions else each.source for each in revisions]


def _revise(revision: Revision, ids: MentionIds) -> Source:
    documents = list(_lines_by_document(revision.source).values())
    editor = JsonEditor(revision.source)
    for (document, sentence), additions in revision.by_sentence.items():
        record, line = documents[document][sentence]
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


FORMAT = Format("oneie", JSON_SUFFIXES, recognises, read, revise, blank)
