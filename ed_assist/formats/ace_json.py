"""ace2005-preprocessing: one array of sentences, with `words` and `golden-event-mentions`."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta, Struct, field

from ed_assist.core.corpus import Document
from ed_assist.formats.base import (
    MAX_SENTENCE_TOKENS,
    Format,
    Reading,
    Revision,
    Source,
    one_by_one,
)
from ed_assist.formats.json_edits import JsonEditor
from ed_assist.formats.json_records import Record, first_fields, json_array, shaped
from ed_assist.formats.mentions import (
    Mention,
    changing_lines,
    checked_sentence,
    documents_of,
    new_mention,
)

MENTIONS = "golden-event-mentions"


class Item(Struct):
    words: Annotated[list[str], Meta(max_length=MAX_SENTENCE_TOKENS)]
    mentions: list[Mention] | None = field(name=MENTIONS)
    doc_id: str | int | None = None


def recognises(source: Source) -> bool:
    return MENTIONS in first_fields(source)


def _lines(source: Source) -> Iterator[tuple[str, tuple[Record, Item]]]:
    """Without ids the file is one document, so that neighbours stay together in training."""
    stem = source.path.stem
    for record, item in shaped(source, Item, "an ace-json sentence"):
        yield stem if item.doc_id is None else str(item.doc_id), (record, item)


def read(source: Source) -> Reading:
    reading = Reading(legacy=source.legacy)
    reading.documents = documents_of(
        (name, checked_sentence(reading, record.place, item.words, item.mentions))
        for name, (record, item) in _lines(source)
    )
    return reading


def _revise(revision: Revision) -> Source:
    lines = changing_lines(revision, _lines(revision.source))
    editor = JsonEditor(revision.source)
    for place, additions in revision.by_sentence.items():
        record, item = lines[place]
        editor.append(record, [MENTIONS], [new_mention(item.words, x.trigger) for x in additions])
    return editor.result()


def blank(name: str, documents: Sequence[Document]) -> Source:
    items = (
        {
            "doc_id": document.id,
            "sentence": sentence.text(),
            "words": sentence.tokens,
            "golden-entity-mentions": [],
            MENTIONS: [],
        }
        for document in documents
        for sentence in document.sentences
    )
    return Source(name, json_array(items))


FORMAT = Format(
    "ace-json",
    (".json",),
    recognises,
    read,
    one_by_one(_revise),
    blank,
    holds_any=True,
    label_fields=(MENTIONS,),
)
