"""RAMS: a passage a line. Its `evt_triggers` count the passage's tokens, with inclusive ends."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import Annotated

from msgspec import Meta, Struct

from ed_assist.core.corpus import Document, Sentence, Trigger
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
from ed_assist.formats.support.mentions import (
    InclusiveSpan,
    inclusive_span,
    vacated_spans,
    words_at,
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

TRIGGERS, ARGUMENTS = "evt_triggers", "gold_evt_links"


class ScoredType(Struct, array_like=True):
    """One type of a trigger. The score that follows it in the array is not read."""

    type: str


class Line(Struct):
    doc_key: str | int
    sentences: list[Annotated[list[str], Meta(max_length=MAX_SENTENCE_TOKENS)]]
    evt_triggers: list[tuple[int, int, list[ScoredType]]] | None = None

    def starts(self) -> list[int]:
        """The number of each sentence's first token, and then the passage's length."""
        return [0, *accumulate(map(len, self.sentences))]

    def labels(self) -> Iterator[Label[tuple[int, int]]]:
        """The triggers. Each origin is an entry of `evt_triggers` and a position in its types."""
        starts = self.starts()
        for entry, (first, last, types) in enumerate(self.evt_triggers or []):
            sentence = bisect_right(starts, first) - 1
            for position, scored in enumerate(types or [ScoredType("")]):
                trigger = Trigger(first, last + 1, scored.type).shifted(-starts[sentence])
                yield Label(sentence, trigger, (entry, position))


def recognises(source: Source) -> bool:
    return {"sentences", TRIGGERS} <= first_fields(source)


def _lines(source: Source) -> Iterator[tuple[Record, Line]]:
    return shaped(source, Line, "a rams passage")


def read(source: Source) -> Reading:
    reading = Reading()
    for record, line in _lines(source):
        starts, tokens, triggers = line.starts(), [*chain(*line.sentences)], defaultdict(list)
        for at, trigger, _, _ in line.labels():
            in_passage = trigger.shifted(starts[at])
            if not reading.admits(record.place, tokens, in_passage, None, within="passage"):
                continue
            if in_passage.end > starts[at + 1]:
                reading.bad_triggers.append(
                    f"{record.place}: the {trigger.type} trigger at token {in_passage.start} runs "
                    "past the end of its sentence. Join the two sentences, or shorten it."
                )
            else:
                triggers[at].append(trigger)
        sentences = (
            Sentence(tuple(words), tuple(triggers[at]), annotated=line.evt_triggers is not None)
            for at, words in enumerate(line.sentences)
        )
        reading.documents.append(Document(str(line.doc_key), tuple(sentences)))
    return reading


def _revise(revision: Revision) -> Source:
    editor = JsonEditor(revision.source)
    for (record, line), edits in revision.edited_documents(_lines(revision.source)):
        starts, matched = line.starts(), revision.match(edits, line.labels())
        for entry in dict.fromkeys(entry for entry, _ in matched):
            _correct_entry(editor, record, line, entry, matched)
        for old, new, causes in vacated_spans(starts, line.labels(), matched):
            for at, link in enumerate(record.items_at([ARGUMENTS])):
                if isinstance(link, list) and link[:1] == [list(old)]:
                    if new:
                        editor.put(record, [ARGUMENTS, at, 0], new)
                    else:
                        editor.remove(record, [ARGUMENTS, at])
                        filler = words_at(line.sentences, record.at([ARGUMENTS, at, 1]))
                        revision.drop("argument", named(link[-1], filler), *causes)
        for edit, trigger in additions(edits):
            span = inclusive_span(starts, edit.sentence, trigger)
            editor.append(record, [TRIGGERS], [*span, [[trigger.type, 1.0]]])
    return editor.result()


def _correct_entry(
    editor: JsonEditor,
    record: Record,
    line: Line,
    entry: int,
    edits: Mapping[tuple[int, int], TriggerEdit],
) -> None:
    """Edits one entry's types. A type that moves away from the others gets its own entry."""
    first, last, types = (line.evt_triggers or [])[entry]
    wanted: list[InclusiveSpan | None] = [(first, last)] * len(types)
    for position in range(len(types)):
        if edit := edits.get((entry, position)):
            after = edit.after
            wanted[position] = (
                inclusive_span(line.starts(), edit.sentence, after) if after else None
            )
    span = shared_value((first, last), wanted)
    if span is None:
        editor.remove(record, [TRIGGERS, entry])
        return
    editor.update(record, [TRIGGERS, entry], dict(enumerate(span)))
    for position, (scored, new_span) in enumerate(zip(types, wanted, strict=True)):
        route: Route = [TRIGGERS, entry, 2, position]
        edit = edits.get((entry, position))
        name = edit.type_after(scored.type) if edit else scored.type
        if new_span == span:
            editor.update(record, route, {0: name})
            continue
        editor.remove(record, route)
        if new_span:
            editor.append(record, [TRIGGERS], [*new_span, [[name, *record.at(route)[1:]]]])


def blank(name: str, documents: Sequence[Document]) -> Source:
    lines = (
        {
            "doc_key": document.id,
            "sentences": [sentence.tokens for sentence in document.sentences],
            TRIGGERS: [],
            "ent_spans": [],
            "rel_triggers": [],
            ARGUMENTS: [],
            "gold_rel_links": [],
        }
        for document in documents
    )
    return Source(name, json_lines(lines))


FORMAT = Format(
    "rams",
    JSON_SUFFIXES,
    recognises,
    read,
    one_by_one(_revise),
    blank,
    streams=True,
    holds_any=True,
    label_fields=(TRIGGERS, "rel_triggers", ARGUMENTS),
)
