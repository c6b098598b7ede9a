"""doccano: a text a line, with its spans in `label`, `labels` or `entities`."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from msgspec import Struct

from ed_assist.corpus import Document
from ed_assist.formats.base import JSON_SUFFIXES, Format, Reading, Revision, Source
from ed_assist.formats.json_edits import JsonEditor
from ed_assist.formats.json_records import Record, first_fields, json_lines, shaped
from ed_assist.formats.offsets import Mark, Ruler
from ed_assist.formats.passages import Passage, locate, plain_text, read_passages

FIELDS = ("entities", "label", "labels")


class Entity(Struct):
    start_offset: int
    end_offset: int
    label: str
    id: int | str | None = None


Spans = list[Entity | tuple[int, int, str]] | None


class Line(Struct):
    text: str
    id: str | int | None = None
    entities: Spans = None
    label: Spans = None
    labels: Spans = None

    def spans(self) -> list[Entity | tuple[int, int, str]]:
        return [*(self.entities or []), *(self.label or []), *(self.labels or [])]


def recognises(source: Source) -> bool:
    fields = first_fields(source)
    return "text" in fields and not fields.isdisjoint(FIELDS)


def _lines(source: Source) -> list[tuple[Record, Line]]:
    return list(shaped(source, Line, "a doccano text with spans"))


def _passage(number: int, record: Record, line: Line) -> Passage:
    triples = [
        (each.start_offset, each.end_offset, each.label) if isinstance(each, Entity) else each
        for each in line.spans()
    ]
    marks = [Mark(record.place, label, [(start, end)]) for start, end, label in triples]
    name = f"document {number}" if line.id is None else str(line.id)
    annotated = not record.value.keys().isdisjoint(FIELDS)
    return Passage(record.place, name, Ruler(line.text), marks, annotated)


def read(source: Source) -> Reading:
    return read_passages(_passage(n, *each) for n, each in enumerate(_lines(source), 1))


def revise(revisions: Sequence[Revision]) -> list[Source]:
    files = [_lines(each.source) for each in revisions]
    spans = [span for lines in files for _, line in lines for span in line.spans()]
    taken = (str(each.id) for each in spans if isinstance(each, Entity))
    ids = count(max((int(each) for each in taken if each.isdecimal()), default=0) + 1)
    revised = []
    for revision, lines in zip(revisions, files, strict=True):
        editor = JsonEditor(revision.source)
        examples = [(name, x) for _, line in lines for name in FIELDS if (x := getattr(line, name))]
        present = next((name for name in FIELDS if name in lines[0][0].value), "label")
        field = examples[0][0] if examples else present
        as_objects = isinstance(examples[0][1][0], Entity) if examples else field == "entities"
        for document in revision.by_document:
            record, line = lines[document]
            items: list[Any] = [
                {"id": next(ids), "label": x.type, "start_offset": x.start, "end_offset": x.end}
                if as_objects
                else [x.start, x.end, x.type]
                for x in locate(revision, document, line.text)
            ]
            editor.append(record, [field], items)
        revised.append(editor.result())
    return revised


def blank(name: str, documents: Sequence[Document]) -> Source:
    lines = ({"id": each.id, "text": plain_text(each), "label": []} for each in documents)
    return Source(name, json_lines(lines))


FORMAT = Format("doccano", JSON_SUFFIXES, recognises, read, revise, blank, any_spans=True)
