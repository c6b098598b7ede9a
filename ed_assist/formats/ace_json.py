"""ace2005-preprocessing: one array of sentences, with `words` and `golden-event-mentions`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct, field

from ed_assist.corpus import Document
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
from ed_assist.formats.mentions import Mention, checked_sentence, new_mention

MENTIONS = "golden-event-mentions"


class Item(Struct):
    words: Annotated[list[str], Meta(max_length=MAX_SENTENCE_TOKENS)]
    mentions: list[Mention] | None = field(name=MENTIONS)
    doc_id: str | int | None = None


def recognises(source: Source) -> bool:
    return MENTIONS in first_fields(source)


def _documents(source: Source) -> dict[str | int | None, list[tuple[Record, Item]]]:
    """Without ids the file is one document, so that neighbours stay together in training."""
    documents = defaultdict(list)
    for record, item in shaped(source, Item, "an ace-json sentence"):
        documents[item.doc_id].append((record, item))
    return documents


def read(source: Source) -> Reading:
    reading = Reading()
    for name, items in _documents(source).items():
        sentences = tuple(checked_sentence(reading, r.place, x.words, x.mentions) for r, x in items)
        reading.documents.append(
            Document(str(source.path.stem if name is None else name), sentences)
        )
    return reading


def _revise(revision: Revision) -> Source:
    documents = list(_documents(revision.source).values())
    editor = JsonEditor(revision.source)
    for (document, sentence), additions in revision.by_sentence.items():
        record, item = documents[document][sentence]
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


FORMAT = Format("ace-json", (".json",), recognises, read, one_by_one(_revise), blank)
