"""DyGIE++: a document a line. A trigger's tokens are counted from the document's start."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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
)
from ed_assist.formats.support.json_files import (
    JsonEditor,
    Record,
    Route,
    first_fields,
    json_lines,
    shaped,
)
from ed_assist.formats.support.mentions import inclusive_span, vacated_spans, words_at
from ed_assist.formats.support.revision import (
    Label,
    Revision,
    TriggerEdit,
    additions,
    named,
    one_by_one,
)
from ed_assist.formats.support.source import Source

CLUSTERS = "event_clusters"
_ONE_TOKEN = "a trigger is one token"


class Event(Struct, array_like=True):
    """An event's trigger. The arguments that follow it in the array are not read."""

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
        """The number of each sentence's first token, and then the document's length."""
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


def _labels(record: Record, line: Line) -> Iterator[Label[tuple[int, int]]]:
    """The document's triggers. Each origin is a sentence and a position among its events."""
    starts = line.starts()
    for sentence, events in enumerate(line.events or []):
        for at, event in enumerate(events):
            first, last, name = astuple(_trigger(record, event))
            yield Label(
                sentence, Trigger(first, last + 1, name).shifted(-starts[sentence]), (sentence, at)
            )


def read(source: Source) -> Reading:
    reading = Reading()
    for record, line in _lines(source):
        if line.events is not None and len(line.events) != len(line.sentences):
            raise FormatError(
                f"{record.place}: there are {len(line.sentences)} sentences, but "
                f"{len(line.events)} lists of events. Give each sentence one, even if empty."
            )
        starts, triggers = line.starts(), defaultdict(list)
        for at, trigger, _, _ in _labels(record, line):
            place, tokens = f"{record.place}, sentence {at}", line.sentences[at]
            if not 0 <= trigger.start < len(tokens):
                reading.bad_triggers.append(
                    f"{place}: a {trigger.type} trigger is token {starts[at] + trigger.start}, but "
                    f"the sentence has tokens {starts[at]}–{starts[at + 1] - 1}. Check that "
                    "offsets count from 0, at the start of the document."
                )
            elif reading.admits(place, tokens, trigger, None):
                triggers[at].append(trigger)
        sentences = (
            Sentence(tuple(tokens), tuple(triggers[at]), annotated=line.events is not None)
            for at, tokens in enumerate(line.sentences)
        )
        reading.documents.append(Document(str(line.doc_key), tuple(sentences)))
    return reading


def revise(revisions: Sequence[Revision]) -> list[Source]:
    """Edits the files. New triggers are spans if the files' own are, and otherwise one token."""
    lines = (line for revision in revisions for _, line in _lines(revision.source))
    events = (event for line in lines for sentence in line.events or [] for event in sentence)
    as_spans = any(map(_is_span, islice(events, 1)))
    return one_by_one(lambda revision: _revise(revision, as_spans))(revisions)


def _revise(revision: Revision, as_spans: bool) -> Source:
    editor = JsonEditor(revision.source)
    for (record, line), edits in revision.edited_documents(_lines(revision.source)):
        _correct(revision, editor, record, line, revision.match(edits, _labels(record, line)))
        starts = line.starts()
        added: list[list[Any]] = [[] for _ in line.sentences]
        for edit, trigger in additions(edits):
            first, last = inclusive_span(starts, edit.sentence, trigger)
            if as_spans:
                added[edit.sentence].append([[first, last, trigger.type]])
            elif first == last:
                added[edit.sentence].append([[first, trigger.type]])
            else:
                revision.left_out[edit] = _ONE_TOKEN
        if line.events is not None:
            for at, events in enumerate(added):
                editor.append(record, ["events", at], *events)
        elif any(added):
            editor.put(record, ["events"], added)
    return editor.result()


def _correct(
    revision: Revision,
    editor: JsonEditor,
    record: Record,
    line: Line,
    edits: Mapping[tuple[int, int], TriggerEdit],
) -> None:
    """Retypes, moves and removes a document's events, also in its clusters of coreference."""
    starts = line.starts()
    for (sentence, at), edit in edits.items():
        if edit.after is None:
            editor.remove(record, ["events", sentence, at])
            for position in range(1, len(record.items_at(["events", sentence, at]))):
                argument: Route = ["events", sentence, at, position]
                filler = words_at(line.sentences, record.at(argument))
                revision.drop("argument", named(record.at([*argument, 2]), filler), edit)
            continue
        first, last = inclusive_span(starts, sentence, edit.after)
        offsets = [first, last] if _is_span((line.events or [])[sentence][at]) else [first]
        if offsets[-1] != last:
            revision.left_out[edit] = _ONE_TOKEN
            continue
        fields = edit.changed(type={len(offsets): edit.after.type}, span=dict(enumerate(offsets)))
        editor.update(record, ["events", sentence, at, 0], fields)
    made = {origin: edit for origin, edit in edits.items() if edit not in revision.left_out}
    for old, new, causes in vacated_spans(starts, _labels(record, line), made):
        for cluster in range(len(record.items_at([CLUSTERS]))):
            spans = record.items_at([CLUSTERS, cluster])
            for at, span in enumerate(spans):
                if span == list(old) and new:
                    editor.put(record, [CLUSTERS, cluster, at], new)
                elif span == list(old):
                    editor.remove(record, [CLUSTERS, cluster, at])
                    others = (words_at(line.sentences, x) for x in spans if x != span)
                    revision.drop_coreference(others, *causes)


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
    streams=True,
    label_fields=("events", "predicted_events"),
)
