"""DyGIE++: a document a line. A trigger is one token, counted from the document's start."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Annotated, Any

from msgspec import Meta, Struct

from ed_assist.corpus import Document, Sentence, Trigger
from ed_assist.errors import FormatError
from ed_assist.formats.base import (
    JSON_SUFFIXES,
    MAX_SENTENCE_TOKENS,
    Format,
    Reading,
    Revision,
    Source,
    interned,
    one_by_one,
)
from ed_assist.formats.json_edits import JsonEditor
from ed_assist.formats.json_records import Record, first_fields, json_lines, shaped


class Event(Struct, array_like=True):
    """Its arguments follow the trigger, and are not read."""

    trigger: tuple[int, str]


class Line(Struct):
    sentences: list[Annotated[list[str], Meta(max_length=MAX_SENTENCE_TOKENS)]]
    doc_key: str | int
    events: list[list[Event]] | None = None

    def starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.sentences))]


def recognises(source: Source) -> bool:
    return {"doc_key", "sentences"} <= first_fields(source)


def _lines(source: Source) -> Iterator[tuple[Record, Line]]:
    return shaped(source, Line, "a dygie document")


def read(source: Source) -> Reading:
    reading = Reading()
    for record, line in _lines(source):
        if line.events is not None and len(line.events) != len(line.sentences):
            raise FormatError(
                f"{record.place}: there are {len(line.sentences)} sentences, but "
                f"{len(line.events)} lists of events. Give each sentence one, even if empty."
            )
        sentences, starts = [], line.starts()
        for at, tokens in enumerate(line.sentences):
            place, triggers = f"{record.place}, sentence {at}", []
            for event in line.events[at] if line.events else []:
                index, name = event.trigger
                trigger = Trigger(index - starts[at], index - starts[at] + 1, name)
                if not 0 <= trigger.start < len(tokens):
                    reading.bad_triggers.append(
                        f"{place}: a {name} trigger is token {index}, but the sentence has tokens "
                        f"{starts[at]}–{starts[at + 1] - 1}. Check that offsets count from 0, at "
                        "the start of the document."
                    )
                elif reading.admits(place, tokens, trigger, None):
                    triggers.append(trigger)
            annotated = line.events is not None
            sentences.append(Sentence(interned(tokens), tuple(triggers), annotated=annotated))
        reading.documents.append(Document(str(line.doc_key), tuple(sentences)))
    return reading


def _revise(revision: Revision) -> Source:
    lines, editor = revision.changing(_lines(revision.source)), JsonEditor(revision.source)
    for document, additions in revision.by_document.items():
        record, line = lines[document]
        starts = line.starts()
        added: list[list[Any]] = [[] for _ in line.sentences]
        for each in additions:
            if each.trigger.end - each.trigger.start > 1:
                revision.left_out[each] = "a trigger is one token"
            else:
                index = starts[each.sentence] + each.trigger.start
                added[each.sentence].append([[index, each.trigger.type]])
        if line.events is not None:
            for at, events in enumerate(added):
                editor.append(record, ["events", at], events)
        elif any(added):
            editor.put(record, ["events"], added)
    return editor.result()


def blank(name: str, documents: Sequence[Document]) -> Source:
    lines = (
        {
            "doc_key": document.id,
            "dataset": "events",
            "sentences": [sentence.tokens for sentence in document.sentences],
            "events": [[] for _ in document.sentences],
        }
        for document in documents
    )
    return Source(name, json_lines(lines))


FORMAT = Format("dygie", JSON_SUFFIXES, recognises, read, one_by_one(_revise), blank)
