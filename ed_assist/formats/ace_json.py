"""ace2005-preprocessing: one array of sentences, with `words` and `golden-event-mentions`."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta, Struct, field

from ed_assist.core.corpus import Document
from ed_assist.formats.support.base import (
    JSON_MARK,
    MAX_SENTENCE_TOKENS,
    Format,
    Parse,
    Reading,
    parse_of,
)
from ed_assist.formats.support.json_files import first_fields, json_array, records, shaped
from ed_assist.formats.support.mentions import (
    Mention,
    SentenceRecord,
    keep_sentences,
    read_sentences,
    revise_sentences,
    sentences_apart,
)
from ed_assist.formats.support.revision import Revision, one_by_one
from ed_assist.formats.support.source import Source

MENTIONS = "golden-event-mentions"
_STANFORD_ARC = re.compile(r"/dep=(\d{1,6})/gov=(\d{1,6})$")


class Item(Struct):
    words: Annotated[list[str], Meta(max_length=MAX_SENTENCE_TOKENS)]
    mentions: list[Mention] | None = field(name=MENTIONS)
    doc_id: str | int | None = None


def recognises(source: Source) -> bool:
    return MENTIONS in first_fields(source)


def _lines(source: Source) -> Iterator[SentenceRecord]:
    stem = source.path.stem
    for record, item in shaped(source, Item, "an ace-json sentence"):
        # Without ids the file is one document, so that neighbours stay together in training.
        document = stem if item.doc_id is None else str(item.doc_id)
        yield SentenceRecord(document, record, item.words, item.mentions or [])


def read(source: Source) -> Reading:
    return read_sentences(source, _lines(source))


def parses(source: Source) -> Iterator[Parse]:
    for record in records(source):
        listed = record.value.get("stanford-colcc")
        arcs = (_STANFORD_ARC.search(str(x)) for x in (listed if isinstance(listed, list) else []))
        if heads := {int(arc[1]): int(arc[2]) for arc in arcs if arc}:
            yield parse_of(record.value["words"], heads)


def _revise(revision: Revision) -> Source:
    return revise_sentences(revision, _lines(revision.source), MENTIONS)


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
    streams=True,
    keep=lambda source, wanted: keep_sentences(source, _lines(source), wanted),
    apart=lambda source: sentences_apart(source, _lines(source)),
    holds_any=True,
    mark=JSON_MARK,
    label_fields=(MENTIONS,),
    parses=parses,
)
