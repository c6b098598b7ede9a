"""MAVEN: a document a line, with `content`, `events` and `negative_triggers`."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from msgspec import Meta, Struct

from ed_assist.core.corpus import Document, Sentence, Trigger
from ed_assist.formats.support.base import (
    JSON_MARK,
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
from ed_assist.formats.support.revision import (
    Label,
    Revision,
    TriggerEdit,
    additions,
    named,
    one_by_one,
    shared_value,
)
from ed_assist.formats.support.source import Source

#: The lists whose items MAVEN-ERE's relations join, and where an item has its words.
_WORDS: dict[str, Route] = {"events": ["mention", 0, "trigger_word"], "TIMEX": ["mention"]}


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

    def labels(self) -> Iterator[Label[tuple[int, int]]]:
        """The document's triggers. Each origin is an event and a position among its mentions."""
        for number, event in enumerate(self.events or []):
            for at, mention in enumerate(event.mention):
                trigger = Trigger(*mention.offset, event.type)
                yield Label(mention.sent_id, trigger, (number, at), mention.trigger_word)


#: Parses a file's documents into MAVEN's shape. MAVEN-ERE has its own such function.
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
    """Reads a file whose documents `lines_of` gives in MAVEN's shape."""
    reading = Reading(legacy=source.legacy)
    for number, (record, line) in enumerate(lines_of(source), 1):
        triggers = defaultdict(list)
        for at, trigger, _, quoted in line.labels():
            place = f"{record.place}, sentence {at}"
            if not 0 <= at < len(line.content):
                reading.bad_triggers.append(
                    f'{record.place}: trigger "{quoted}" has sent_id {at}, but the document has '
                    f"{len(line.content)} sentences. Check that sent_id counts from 0."
                )
            elif reading.admits(place, line.content[at].tokens, trigger, quoted):
                triggers[at].append(trigger)
        # The test form hides its labels among `candidates`: it is unlabelled, not empty.
        annotated = line.candidates is None and line.events is not None
        sentences = tuple(
            Sentence(tuple(content.tokens), tuple(triggers[position]), annotated=annotated)
            for position, content in enumerate(line.content)
        )
        name = f"document {number}" if line.id is None else str(line.id)
        reading.documents.append(Document(name, sentences))
    return reading


def revise_lines(
    revisions: Sequence[Revision], lines_of: LineReader, event_prefix: str = ""
) -> list[Source]:
    """Edits the files. A type keeps the number that any of them gives it, or gets the next."""
    type_ids = {
        event.type: event.type_id
        for revision in revisions
        for _, line in lines_of(revision.source)
        for event in line.events or []
        if event.type_id is not None
    }
    new_types = {x.after.type for revision in revisions for x in revision.edits if x.after}
    for name in sorted(new_types - type_ids.keys()):
        type_ids[name] = max(type_ids.values(), default=0) + 1  # 0 means "no event" in MAVEN

    def revise_file(revision: Revision) -> Source:
        editor = JsonEditor(revision.source)
        for (record, line), edits in revision.edited_documents(lines_of(revision.source)):
            _DocumentWriter(revision, editor, record, line, type_ids, event_prefix).write(edits)
        return editor.result()

    return one_by_one(revise_file)(revisions)


@dataclass(frozen=True)
class _DocumentWriter:
    """Makes the edits of one document. An event's mentions corefer, and share its type."""

    revision: Revision
    editor: JsonEditor
    record: Record
    line: Line
    type_ids: Mapping[str, int]
    event_prefix: str

    def write(self, edits: Sequence[TriggerEdit]) -> None:
        matched = self.revision.match(edits, self.line.labels())
        removed = {
            str(self.record.at(["events", number, "id"])): [
                edit for (event, _), edit in matched.items() if event == number
            ]
            for number in dict.fromkeys(number for number, _ in matched)
            if not self._correct_event(number, matched)
        }
        if removed:
            self._remove_relations(removed)
        for edit, _ in additions(edits):
            self.revision.new_ids[edit] = new_id = self._new_id("mention", edit)
            mention = self._span_fields(edit) | {"id": new_id} | self.revision.mark
            self.editor.append(self.record, ["events"], self._new_event(edit, [mention]))
        self._update_negatives(edits, matched)

    def _correct_event(self, number: int, edits: Mapping[tuple[int, int], TriggerEdit]) -> bool:
        """Edits an event's mentions, and returns whether the event remains.

        Mentions that are retyped apart from the others become a new event.
        """
        editor, record, event = self.editor, self.record, (self.line.events or [])[number]
        route: Route = ["events", number]
        mention_edits = [edits.get((number, at)) for at in range(len(event.mention))]
        wanted = [edit.type_after(event.type) if edit else event.type for edit in mention_edits]
        name = shared_value(event.type, wanted)
        if name is None:
            editor.remove(record, route)
            return False
        if name != event.type:
            editor.update(record, route, {"type": name, "type_id": self.type_ids[name]})
        split_off = defaultdict(list)
        for at, (edit, new_name) in enumerate(zip(mention_edits, wanted, strict=True)):
            moved = self._span_fields(edit) if edit and edit.moves else {}
            if new_name == name:
                editor.update(record, [*route, "mention", at], moved)
                continue
            editor.remove(record, [*route, "mention", at])
            staying = (x for x, to in zip(event.mention, wanted, strict=True) if to == name)
            self.revision.drop_coreference((x.trigger_word for x in staying), edit)
            if edit and new_name:
                split_off[new_name].append((edit, record.at([*route, "mention", at]) | moved))
        for members in split_off.values():
            new = self._new_event(members[0][0], [mention for _, mention in members])
            editor.append(record, ["events"], record.at(route) | new)
        return True

    def _remove_relations(self, removed: Mapping[str, Sequence[TriggerEdit]]) -> None:
        """Removes the pairs that name these events' ids from MAVEN-ERE's lists of relations."""
        at_route = self.record.at
        words = {
            str(at_route([field, at, "id"])): at_route([field, at, *route])
            for field, route in _WORDS.items()
            for at in range(len(self.record.items_at([field])))
        }
        for field, value in self.record.value.items():
            if not field.endswith("_relations"):
                continue
            for route in (
                [[field, kind] for kind in value] if isinstance(value, dict) else [[field]]
            ):
                for at, pair in enumerate(self.record.items_at(route)):
                    ends = [*map(str, pair)] if isinstance(pair, list) else []
                    if causes := [edit for end in ends for edit in removed.get(end, ())]:
                        self.editor.remove(self.record, [*route, at])
                        name = named(route[-1].removesuffix("_relations"), *map(words.get, ends))
                        self.revision.drop("relation", name, *causes)

    def _update_negatives(
        self, edits: Sequence[TriggerEdit], matched: Mapping[tuple[int, int], TriggerEdit]
    ) -> None:
        """Takes new triggers off `negative_triggers`, and puts removed ones on it."""
        if self.line.negative_triggers is None:
            return
        spans = {(x.sentence, x.after.start, x.after.end) for x in edits if x.after}
        for at, negative in enumerate(self.line.negative_triggers):
            if (negative.sent_id, *negative.offset) in spans:
                self.editor.remove(self.record, ["negative_triggers", at])
        spans |= {(x.sent_id, *x.offset) for x in self.line.negative_triggers}
        unedited = (label for label in self.line.labels() if label.origin not in matched)
        spans |= {(x.sentence, x.trigger.start, x.trigger.end) for x in unedited}
        for (number, at), edit in matched.items():
            if (span := (edit.sentence, edit.label.start, edit.label.end)) not in spans:
                spans.add(span)
                mention = self.record.at(["events", number, "mention", at])
                self.editor.append(self.record, ["negative_triggers"], mention)

    def _span_fields(self, edit: TriggerEdit) -> dict[str, Any]:
        trigger, tokens = edit.label, self.line.content[edit.sentence].tokens
        return {
            "trigger_word": " ".join(tokens[trigger.start : trigger.end]),
            "sent_id": edit.sentence,
            "offset": [trigger.start, trigger.end],
        }

    def _new_event(self, edit: TriggerEdit, mentions: list[Any]) -> dict[str, Any]:
        return {
            "id": self.event_prefix + self._new_id("event", edit),
            "type": edit.label.type,
            "type_id": self.type_ids[edit.label.type],
            "mention": mentions,
        }

    def _new_id(self, role: str, edit: TriggerEdit) -> str:
        """An id of 32 hex digits like MAVEN's own, which is the same at every export."""
        trigger = edit.label
        parts = (role, edit.sentence, trigger.start, trigger.end, trigger.type, self._seed)
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]

    @cached_property
    def _seed(self) -> str:
        text = self.record.text
        # Legacy ids hash the whole record each time, which is slow for a long one.
        return text if self.revision.source.legacy else hashlib.sha256(text.encode()).hexdigest()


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
    streams=True,
    holds_any=True,
    mark=JSON_MARK,
    label_fields=("events", "negative_triggers"),
)
