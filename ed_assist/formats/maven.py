"""MAVEN: a document a line, with `content`, `events` and `negative_triggers`."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct

from ed_assist.core.corpus import Document, Sentence, Trigger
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
from ed_assist.formats.support.revision import Addition, Revision
from ed_assist.formats.support.source import Source


class Content(Struct):
    tokens: Annotated[list[str], Meta(max_length=MAX_SENTENCE_TOKENS)]


class Mention(Struct):
    sent_id: int
    offset: tuple[int, int]
    trigger_word: str | None = None


class Event(Struct):
    type: str
    mention: list[Mention]
    type_id: int | None = None


class Line(Struct):
    content: list[Content]
    id: str | int | None = None
    events: list[Event] | None = None
    negative_triggers: list[Mention] | None = None
    candidates: list[Mention] | None = None


#: Gives a file's documents in MAVEN's shape. MAVEN-ERE has one of its own.
LineReader = Callable[[Source], Iterator[tuple[Record, Line]]]


def recognises(source: Source) -> bool:
    fields = first_fields(source)
    return "content" in fields and bool(fields & {"events", "candidates", "negative_triggers"})


def _lines(source: Source) -> Iterator[tuple[Record, Line]]:
    return shaped(source, Line, "a maven document")


def read(source: Source) -> Reading:
    return read_lines(source, _lines)


def revise(revisions: Sequence[Revision]) -> list[Source]:
    return revise_lines(revisions, _lines)


def read_lines(source: Source, lines_of: LineReader) -> Reading:
    reading = Reading(legacy=source.legacy)
    for number, (record, line) in enumerate(lines_of(source), 1):
        triggers = defaultdict(list)
        for event in line.events or []:
            for mention in event.mention:
                trigger = Trigger(*mention.offset, event.type)
                if not 0 <= mention.sent_id < len(line.content):
                    reading.bad_triggers.append(
                        f'{record.place}: trigger "{mention.trigger_word}" has sent_id '
                        f"{mention.sent_id}, but the document has {len(line.content)} sentences. "
                        "Check that sent_id counts from 0."
                    )
                elif reading.admits(
                    f"{record.place}, sentence {mention.sent_id}",
                    line.content[mention.sent_id].tokens,
                    trigger,
                    mention.trigger_word,
                ):
                    triggers[mention.sent_id].append(trigger)
        # The test form hides its labels among `candidates`: it is unlabelled, not empty.
        annotated = line.candidates is None and line.events is not None
        sentences = tuple(
            Sentence(interned(content.tokens), tuple(triggers[position]), annotated=annotated)
            for position, content in enumerate(line.content)
        )
        name = f"document {number}" if line.id is None else str(line.id)
        reading.documents.append(Document(name, sentences))
    return reading


def revise_lines(
    revisions: Sequence[Revision], lines_of: LineReader, event_prefix: str = ""
) -> list[Source]:
    type_ids = {
        event.type: event.type_id
        for revision in revisions
        for _, line in lines_of(revision.source)
        for event in line.events or []
        if event.type_id is not None
    }
    added_types = {addition.trigger.type for each in revisions for addition in each.additions}
    for name in sorted(added_types - type_ids.keys()):
        type_ids[name] = max(type_ids.values(), default=0) + 1  # 0 means "no event" in MAVEN

    return [
        _revise(each, lines_of, type_ids, event_prefix) if each.additions else each.source
        for each in revisions
    ]


def _revise(
    revision: Revision, lines_of: LineReader, type_ids: dict[str, int], event_prefix: str
) -> Source:
    lines, editor = revision.changing(lines_of(revision.source)), JsonEditor(revision.source)
    for document, additions in revision.by_document.items():
        record, line = lines[document]
        spans = {(each.sentence, (each.trigger.start, each.trigger.end)) for each in additions}
        no_longer_negative = {
            place
            for place, negative in enumerate(line.negative_triggers or [])
            if (negative.sent_id, negative.offset) in spans
        }
        seed = revision.source.text[record.start : record.end]
        if not revision.source.legacy:  # hashing a long record again for every id is slow
            seed = hashlib.sha256(seed.encode()).hexdigest()
        events = [_event(seed, line, each, type_ids) for each in additions]
        editor.remove(record, ["negative_triggers"], no_longer_negative)
        editor.append(record, ["events"], [x | {"id": event_prefix + x["id"]} for x in events])
    return editor.result()


def _event(seed: str, line: Line, addition: Addition, type_ids: dict[str, int]) -> dict[str, Any]:
    trigger = addition.trigger

    def new_id(role: str) -> str:
        """32 hex digits like MAVEN's own, and the same at every export."""
        parts = (role, addition.sentence, trigger.start, trigger.end, trigger.type, seed)
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]

    tokens = line.content[addition.sentence].tokens
    mention = {
        "trigger_word": " ".join(tokens[trigger.start : trigger.end]),
        "sent_id": addition.sentence,
        "offset": [trigger.start, trigger.end],
        "id": new_id("mention"),
    }
    return {
        "id": new_id("event"),
        "type": trigger.type,
        "type_id": type_ids[trigger.type],
        "mention": [mention],
    }


def blank(name: str, documents: Sequence[Document]) -> Source:
    lines = (
        {
            "title": document.id,
            "id": document.id,
            "content": [{"sentence": s.text(), "tokens": s.tokens} for s in document.sentences],
            "events": [],
            "negative_triggers": [],
        }
        for document in documents
    )
    return Source(name, json_lines(lines))


FORMAT = Format(
    "maven",
    JSON_SUFFIXES,
    recognises,
    read,
    revise,
    blank,
    holds_any=True,
    label_fields=("events", "negative_triggers"),
)
