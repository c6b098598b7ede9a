"""MAVEN-ERE: MAVEN's events, with `tokens` for each sentence and relations between events."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from ed_assist.core.corpus import Document
from ed_assist.formats import maven
from ed_assist.formats.support.base import (
    JSON_MARK,
    JSON_SUFFIXES,
    MAX_SENTENCE_TOKENS,
    Format,
    Reading,
)
from ed_assist.formats.support.json_files import Record, first_record, json_lines, shaped
from ed_assist.formats.support.revision import Revision
from ed_assist.formats.support.source import Source

TEMPORAL_RELATIONS = ("BEFORE", "OVERLAP", "CONTAINS", "SIMULTANEOUS", "ENDS-ON", "BEGINS-ON")


class Line(Struct):
    tokens: list[Annotated[list[str], Meta(max_length=MAX_SENTENCE_TOKENS)]]
    id: str | int | None = None
    events: list[maven.Event] | None = None
    #: The test form has unlabelled candidates in place of events.
    event_mentions: list[maven.Mention] | None = None


def recognises(source: Source) -> bool:
    record = first_record(source)
    tokens = record.get("tokens")
    by_sentence = isinstance(tokens, list) and any(isinstance(x, list) for x in tokens[:1])
    return by_sentence and not record.keys().isdisjoint(["events", "event_mentions"])


def _lines(source: Source) -> Iterator[tuple[Record, maven.Line]]:
    for record, line in shaped(source, Line, "a maven-ere document"):
        content = [maven.Content(tokens) for tokens in line.tokens]
        yield record, maven.Line(content, line.id, line.events, candidates=line.event_mentions)


def read(source: Source) -> Reading:
    return maven.read_lines(source, _lines)


def revise(revisions: Sequence[Revision]) -> list[Source]:
    return maven.revise_lines(revisions, _lines, event_prefix="EVENT_")


def blank(name: str, documents: Sequence[Document]) -> Source:
    lines = (
        {
            "id": document.id,
            "title": document.id,
            "tokens": [sentence.tokens for sentence in document.sentences],
            "sentences": [sentence.text() for sentence in document.sentences],
            "events": [],
            "TIMEX": [],
            "temporal_relations": {relation: [] for relation in TEMPORAL_RELATIONS},
            "causal_relations": {"CAUSE": [], "PRECONDITION": []},
            "subevent_relations": [],
        }
        for document in documents
    )
    return Source(name, json_lines(lines))


FORMAT = Format(
    "maven-ere",
    JSON_SUFFIXES,
    recognises,
    read,
    revise,
    blank,
    streams=True,
    holds_any=True,
    mark=JSON_MARK,
    label_fields=("events", "event_mentions", "subevent_relations"),
)
