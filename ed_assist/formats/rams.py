"""RAMS: a passage a line. Its `evt_triggers` count the passage's tokens, with inclusive ends."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import Annotated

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
from ed_assist.formats.support.revision import Revision, one_by_one
from ed_assist.formats.support.source import Source

TRIGGERS = "evt_triggers"


class Label(Struct, array_like=True):
    """A score follows the type, and is not read."""

    type: str


class Line(Struct):
    doc_key: str | int
    sentences: list[Annotated[list[str], Meta(max_length=MAX_SENTENCE_TOKENS)]]
    evt_triggers: list[tuple[int, int, list[Label]]] | None = None

    def starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.sentences))]


def recognises(source: Source) -> bool:
    return {"sentences", TRIGGERS} <= first_fields(source)


def _lines(source: Source) -> Iterator[tuple[Record, Line]]:
    return shaped(source, Line, "a rams passage")


def read(source: Source) -> Reading:
    reading = Reading()
    for record, line in _lines(source):
        starts, tokens, triggers = line.starts(), [*chain(*line.sentences)], defaultdict(list)
        for first, last, labels in line.evt_triggers or []:
            for label in labels or [Label("")]:
                whole = Trigger(first, last + 1, label.type)
                if not reading.admits(record.place, tokens, whole, None, within="passage"):
                    continue
                at = bisect_right(starts, first) - 1
                if whole.end > starts[at + 1]:
                    reading.bad_triggers.append(
                        f"{record.place}: the {label.type} trigger at token {first} runs past the "
                        "end of its sentence. Join the two sentences, or shorten it."
                    )
                else:
                    own = Trigger(first - starts[at], whole.end - starts[at], label.type)
                    triggers[at].append(own)
        sentences = (
            Sentence(interned(each), tuple(triggers[at]), annotated=line.evt_triggers is not None)
            for at, each in enumerate(line.sentences)
        )
        reading.documents.append(Document(str(line.doc_key), tuple(sentences)))
    return reading


def _revise(revision: Revision) -> Source:
    lines, editor = revision.changing(_lines(revision.source)), JsonEditor(revision.source)
    for document, additions in revision.by_document.items():
        record, line = lines[document]
        starts, items = line.starts(), []
        for each in additions:
            start, trigger = starts[each.sentence], each.trigger
            items.append([start + trigger.start, start + trigger.end - 1, [[trigger.type, 1.0]]])
        editor.append(record, [TRIGGERS], items)
    return editor.result()


def blank(name: str, documents: Sequence[Document]) -> Source:
    lines = (
        {
            "doc_key": document.id,
            "sentences": [sentence.tokens for sentence in document.sentences],
            TRIGGERS: [],
            "ent_spans": [],
            "rel_triggers": [],
            "gold_evt_links": [],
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
    holds_any=True,
    label_fields=(TRIGGERS, "rel_triggers", "gold_evt_links"),
)
