"""DyGIE++: a document a line. A trigger's tokens are counted from the document's start."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import astuple

from ed_assist.core.corpus import Document, Sentence, Trigger
from ed_assist.errors import FormatError
from ed_assist.formats.support.base import (
    JSON_SUFFIXES,
    MAX_SENTENCE_TOKENS,
    Format,
    Reading,
    interned,
)
from ed_assist.formats.support.json_files import (
    JsonEditor,
    Record,
    first_fields,
    json_lines,
    shaped,
)
from ed_assist.formats.support.revision import Revision
from ed_assist.formats.support.source import Source


class Event(Struct, array_like=True):
    """Its arguments follow the trigger, and are not read."""

    #: `[index, type]` or `[first, last, type]`. A model's scores may follow.
    trigger: list[Any]


class TokenTrigger(Struct, array_like=True):
    index: int
    type: str


class SpanTrigger(Struct, array_like=True):
    first: int
    last: int
    type: str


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


def _is_span(event: Event) -> bool:
    return len(event.trigger) > 2 and not isinstance(event.trigger[1], str)


def _trigger(record: Record, event: Event) -> SpanTrigger:
    part = replace(record, value=event.trigger)
    if _is_span(event):
        return part.as_a(SpanTrigger, "a dygie trigger")
    token = part.as_a(TokenTrigger, "a dygie trigger")
    return SpanTrigger(token.index, token.index, token.type)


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
                index, last, name = astuple(_trigger(record, event))
                trigger = Trigger(index - starts[at], last - starts[at] + 1, name)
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


def revise(revisions: Sequence[Revision]) -> list[Source]:
    """Writes triggers as spans where the files do, and otherwise as one token."""
    lines = (line for each in revisions for _, line in _lines(each.source))
    events = (event for line in lines for sentence in line.events or [] for event in sentence)
    as_spans = any(map(_is_span, islice(events, 1)))
    return [_revise(each, as_spans) if each.additions else each.source for each in revisions]


def _revise(revision: Revision, as_spans: bool) -> Source:
    lines, editor = revision.changing(_lines(revision.source)), JsonEditor(revision.source)
    for document, additions in revision.by_document.items():
        record, line = lines[document]
        starts = line.starts()
        added: list[list[Any]] = [[] for _ in line.sentences]
        for each in additions:
            first = starts[each.sentence] + each.trigger.start
            last = starts[each.sentence] + each.trigger.end - 1
            if as_spans:
                added[each.sentence].append([[first, last, each.trigger.type]])
            elif first == last:
                added[each.sentence].append([[first, each.trigger.type]])
            else:
                revision.left_out[each] = "a trigger is one token"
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


FORMAT = Format(
    "dygie",
    JSON_SUFFIXES,
    recognises,
    read,
    revise,
    blank,
    label_fields=("events", "predicted_events"),
)
