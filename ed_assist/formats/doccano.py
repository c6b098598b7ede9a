"""doccano: a text a line, with its spans in `label`, `labels`, `entities` or `annotations`.

Versions up to 1.2 write `annotations`, with the ids of the labels. Versions 1.3 to 1.5 call the
text `data`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

from msgspec import Struct

from ed_assist.core.corpus import Document
from ed_assist.errors import FormatError
from ed_assist.formats.support import segmenting
from ed_assist.formats.support.base import JSON_SUFFIXES, Format, Reading
from ed_assist.formats.support.json_files import (
    JsonEditor,
    Record,
    first_record,
    json_lines,
    records,
)
from ed_assist.formats.support.passages import (
    Counting,
    Mark,
    Passage,
    Ruler,
    locate,
    plain_text,
    read_passages,
)
from ed_assist.formats.support.revision import Revision, TriggerEdit, named, one_by_one
from ed_assist.formats.support.source import Source

FIELDS = ("entities", "label", "labels")
OLD_FIELD = "annotations"
#: The values of the option `offsets`.
COUNTINGS = {
    "characters": Counting.CHARACTERS,
    "utf-16": Counting.UTF16,
    "without-cr": Counting.WITHOUT_CR,
}
_DESCRIPTION = "a doccano text with spans"


class Entity(Struct):
    start_offset: int
    end_offset: int
    label: int | str
    id: int | str | None = None


class Text(Struct):
    text: str
    id: str | int | None = None


Item = Entity | tuple[int, int, str]


@dataclass(frozen=True)
class Line:
    record: Record
    name: str
    text: str
    #: The spans in each of the record's fields that are for spans.
    spans: Mapping[str, Sequence[Item]]

    def marks(self, names: Mapping[str, str]) -> Iterator[Mark]:
        """The line's spans, with (field, position) as origin. `names` names the label ids."""
        for field, items in self.spans.items():
            for at, item in enumerate(items):
                if isinstance(item, Entity):
                    item = item.start_offset, item.end_offset, str(item.label)
                start, end, label = item
                name = names.get(label, label)
                yield Mark(self.record.place, name, [(start, end)], origin=(field, at))


def recognises(source: Source) -> bool:
    record = first_record(source)
    has_text = "text" in record or isinstance(record.get("data"), str)
    return has_text and not record.keys().isdisjoint([*FIELDS, OLD_FIELD])


def _lines(source: Source) -> Iterator[Line]:
    first = first_record(source)
    fields = [OLD_FIELD] if first.keys().isdisjoint(FIELDS) and not source.legacy else []
    for number, record in enumerate(records(source), 1):
        value = record.as_a(dict[str, Any], _DESCRIPTION)
        renamed = {"text": value["data"], **value} if "data" in value else value
        text = replace(record, value=renamed).as_a(Text, _DESCRIPTION)
        present = {name: value[name] or [] for name in (*FIELDS, *fields) if name in value}
        spans = replace(record, value=present).as_a(dict[str, list[Item]], _DESCRIPTION)
        name = f"document {number}" if text.id is None else str(text.id)
        yield Line(record, name, text.text, spans)


def _label_names(source: Source) -> dict[str, str]:
    """The option `names`, such as `7:Attack,8:Die`, as a name for each label's id."""
    pairs = [x.partition(":") for x in source.options.get("names", "").split(",") if x]
    if not all(number.strip().isdecimal() and name.strip() for number, _, name in pairs):
        raise FormatError('Write the doccano option "names" like this: names=7:Attack,8:Die.')
    return {number.strip(): name.strip() for number, _, name in pairs}


def _depends_on_counting(line: Line, counting: Counting) -> bool:
    """Whether a line's spans cover other text under `counting` than in characters."""
    if line.text.isascii() and "\r" not in line.text:
        return False
    plain, other = Ruler(line.text), Ruler(line.text, counting)
    return any(plain.text_at(mark) != other.text_at(mark) for mark in line.marks({}))


def _misplaced_edges(line: Line, counting: Counting) -> int:
    """How many of a line's spans' edges fall inside a word or outside the text."""
    ruler = Ruler(line.text, counting)
    edges = {0, *map(ruler.offset, segmenting.word_edges(line.text))}
    return sum(edge not in edges for mark in line.marks({}) for edge in mark.spans[0])


def infer(sources: Sequence[Source]) -> list[dict[str, str]]:
    """Chooses the counting under which most spans are whole words, since nothing is quoted."""
    if (given := sources[0].options.get("offsets")) is not None:
        if given not in COUNTINGS:
            raise FormatError(
                f'The doccano option "offsets" cannot be "{given}". Use {", ".join(COUNTINGS)}.'
            )
        return [{}] * len(sources)
    misses = dict.fromkeys(COUNTINGS, 0)
    for line in chain.from_iterable(map(_lines, sources)):
        if _depends_on_counting(line, Counting.UTF16 | Counting.WITHOUT_CR):
            for name, counting in COUNTINGS.items():
                misses[name] += _misplaced_edges(line, counting)
    best = min(misses, key=misses.__getitem__)
    is_tie = misses[best] == misses["utf-16"] == misses["characters"]
    return [{} if is_tie else {"offsets": best}] * len(sources)


def _counting(source: Source) -> Counting:
    return COUNTINGS.get(source.options.get("offsets", ""), Counting.CHARACTERS)


def read(source: Source) -> Reading:
    reading, names, counting = Reading(), _label_names(source), _counting(source)

    def passages() -> Iterator[Passage]:
        for line in _lines(source):
            is_settled = "offsets" in source.options or reading.doubts
            if not is_settled and _depends_on_counting(line, Counting.UTF16):
                reading.doubts.append(
                    f"{line.record.place}: a span follows an emoji or a rare character, so its "
                    "offsets may count UTF-16 units, and the file does not show whether they do. "
                    "Name the format doccano:offsets=utf-16 or doccano:offsets=characters."
                )
            ruler, marks = Ruler(line.text, counting), [*line.marks(names)]
            yield Passage(line.record.place, line.name, ruler, marks, bool(line.spans))

    return read_passages(passages(), reading)


def revise(revisions: Sequence[Revision]) -> list[Source]:
    """Edits the files. New spans are numbered above every id in any of them."""
    lines = (line for revision in revisions for line in _lines(revision.source))
    spans = (x for line in lines for items in line.spans.values() for x in items)
    taken = (str(span.id) for span in spans if isinstance(span, Entity))
    ids = count(max((int(name) for name in taken if name.isdecimal()), default=0) + 1)
    return one_by_one(lambda revision: _revise(revision, ids))(revisions)


def _revise(revision: Revision, ids: Iterator[int]) -> Source:
    """Edits one file. New spans go into the field, and take the shape, of the file's first span."""
    source, editor = revision.source, JsonEditor(revision.source)
    first = next(_lines(source))
    examples = (
        (x, name, items[0]) for x in _lines(source) for name, items in x.spans.items() if items
    )
    owner, field, example = next(examples, (first, next(iter(first.spans), "label"), None))
    as_objects = isinstance(example, Entity) if example else field in ("entities", OLD_FIELD)
    numbered = isinstance(example.label, int) if isinstance(example, Entity) else field == OLD_FIELD
    names = _label_names(source)
    numbers = {name: number for number, name in names.items()}
    # A span of the old kind names its annotator.
    model = owner.record.value[field][0] if example and field == OLD_FIELD else {}
    user = {"user": model["user"]} if "user" in model else {}
    for line, edits in revision.edited_documents(_lines(source)):
        document, removed = edits[0].document, dict[str, TriggerEdit]()
        ruler = Ruler(line.text, _counting(source))
        for located in locate(revision, document, ruler, line.marks(names)):
            edit, number = located.edit, numbers.get(located.type, located.type)
            if numbered and not number.isdecimal() and (edit.retypes or not edit.before):
                revision.left_out[edit] = "this export has no label id for its type"
                continue
            label = int(number) if numbered and number.isdecimal() else located.type
            start, end = ruler.offset(located.start), ruler.offset(located.end)
            offsets = {"start_offset": start, "end_offset": end}
            if not edit.before and as_objects:
                revision.new_ids[edit] = new_id = next(ids)
                editor.append(line.record, [field], {"id": new_id, "label": label} | offsets | user)
            elif not edit.before:
                editor.append(line.record, [field], [start, end, label])
            for route in located.origins:
                if not edit.after:
                    editor.remove(line.record, route)
                    if (span_id := line.record.at([*route, "id"])) is not None:
                        removed[str(span_id)] = edit
                elif isinstance(line.record.at(route), dict):
                    editor.update(
                        line.record, route, edit.changed(type={"label": label}, span=offsets)
                    )
                else:
                    editor.update(
                        line.record, route, edit.changed(type={2: label}, span={0: start, 1: end})
                    )
        for at, name, ends in _relations(line, ruler) if removed else ():
            if not removed.keys().isdisjoint(ends):
                editor.remove(line.record, ["relations", at])
                revision.drop("relation", name, *map(removed.get, ends))
    return editor.result()


def _relations(line: Line, ruler: Ruler) -> Iterator[tuple[int, str, list[str]]]:
    """Each of a line's relations: its position, its name, and the ids of its two spans."""
    record = line.record
    words = {str(record.at([*x.origin, "id"])): ruler.text_at(x) for x in line.marks({})}
    for at in range(len(record.items_at(["relations"]))):
        ends = [str(record.at(["relations", at, end])) for end in ("from_id", "to_id")]
        yield at, named(record.at(["relations", at, "type"]), *map(words.get, ends)), ends


def blank(name: str, documents: Sequence[Document]) -> Source:
    lines = ({"id": x.id, "text": plain_text(x), "label": []} for x in documents)
    return Source(name, json_lines(lines))


FORMAT = Format(
    "doccano",
    JSON_SUFFIXES,
    recognises,
    read,
    revise,
    blank,
    streams=True,
    any_spans=True,
    options=("offsets", "names"),
    infer=infer,
    label_fields=(*FIELDS, OLD_FIELD),
)
