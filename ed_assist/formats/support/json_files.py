"""Reads a file's JSON records, one a line or in one array, and edits them in their text."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, TypeVar

import msgspec

from ed_assist.errors import FormatError
from ed_assist.formats.support.source import Source, Splice

Shape = TypeVar("Shape")

_DECODER = json.JSONDecoder()
# Files joined with `cat` have a byte-order mark before more than the first record.
_GAP = re.compile(r"[\s\ufeff]*")
# Prose can start with a bracket too.
_OPENING = re.compile(r"""(\[\s*)?\{\s*["'}]|\[\s*\]\s*$""")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_PUNCTUATION = re.compile(r"[\s,:]*")

#: Field names and array positions, from the record down.
Route = Sequence[str | int]
#: A part of a file: the position of a document, and perhaps that of one sentence in it.
Part = tuple[int] | tuple[int, int]


@dataclass(frozen=True)
class Record:
    """One top-level JSON value of a file, and where it stands."""

    place: str  # file and line, for messages
    start: int  # character offsets in the source's text
    end: int
    value: Any

    def as_a(self, shape: type[Shape], description: str) -> Shape:
        """The value as a checked type. A refusal says that it is not `description`."""
        try:
            return msgspec.convert(self.value, shape, strict=False)
        except msgspec.ValidationError as error:
            raise FormatError(
                f"{self.place}: this is not {description}: {error}. "
                "Mend the record, or check the format."
            ) from error

    def at(self, route: Route) -> Any:
        """The value at a route, or None if there is none."""
        value = self.value
        for step in route:
            if isinstance(step, int):
                value = value[step] if isinstance(value, list) and step < len(value) else None
            else:
                value = value.get(step) if isinstance(value, dict) else None
        return value

    def items_at(self, route: Route) -> list[Any]:
        """The items of the array at a route. Empty if there is anything else, or nothing."""
        value = self.at(route)
        return value if isinstance(value, list) else []


def shaped(source: Source, shape: type[Shape], description: str) -> Iterator[tuple[Record, Shape]]:
    """Yields each record with its value as a checked type, one at a time to spare memory."""
    return ((record, record.as_a(shape, description)) for record in records(source))


def is_json(source: Source) -> bool:
    return bool(_OPENING.match(source.head))


def first_record(source: Source) -> dict[str, Any]:
    """The first record, or an empty one when the file is not JSON at all."""
    value = next(records(source)).value if is_json(source) else None
    return value if isinstance(value, dict) else {}


def first_fields(source: Source) -> set[str]:
    return set(first_record(source))


def json_lines(values: Iterable[Any]) -> bytes:
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values).encode()


def json_array(values: Iterable[Any]) -> bytes:
    """One array, with a record a line."""
    body = ",\n".join(json.dumps(value, ensure_ascii=False) for value in values)
    return f"[\n{body}\n]\n".encode()


def records(source: Source) -> Iterator[Record]:
    """Yields a file's records, whether it has one a line or one array of them."""
    text = source.text
    position = _skip(text, 0)
    in_array = text.startswith("[", position)
    if in_array:
        position = _skip(text, position + 1)
    if position == len(text) or (in_array and text.startswith("]", position)):
        raise FormatError(f"{source.name} is empty: it holds no records. Choose another file.")
    line, counted = 1, 0
    while True:
        line += text.count("\n", counted, position)
        counted = position
        record = _decode(text, position, f"{source.name}, line {line}")
        yield record
        position = _skip(text, record.end)
        if not in_array:
            if position == len(text):
                return
        elif text.startswith(",", position):
            position = _skip(text, position + 1)
        elif text.startswith("]", position) and _skip(text, position + 1) == len(text):
            return
        else:
            raise FormatError(
                f"{record.place}: a comma or the file's closing ] must follow this record. "
                "Check that the file is one whole array."
            )


def keep_records(source: Source, wanted: Sequence[bool]) -> Source:
    """The file with only the wanted records, of which there must be at least one."""
    spans = [Span(record.start, record.end) for record in records(source)]
    last = max(at for at in range(len(spans)) if wanted[at])
    # A record takes along the gap after it or, at the file's end, the gap before it.
    inner = [(spans[at].start, spans[at + 1].start, "") for at in range(last) if not wanted[at]]
    return source.edited([*inner, (spans[last].end, spans[-1].end, "")])


def records_apart(source: Source, keys: Iterable[Part] | None = None) -> dict[Part, Source]:
    """A file for each record, under its key. By default a record is a document."""
    pairs = zip(keys or ((at,) for at in count()), records(source), strict=False)
    return {key: source.with_text([source.text[x.start : x.end]]) for key, x in pairs}


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _decode(text: str, start: int, place: str) -> Record:
    try:
        value, end = _DECODER.raw_decode(text, start)
        if _SURROGATE_ESCAPE.search(text, start, end):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
    except UnicodeEncodeError:
        cause = r"a \u escape is half of a character"
    except RecursionError:
        cause = "it is nested too deeply"
    except ValueError:
        cause = "a number is too long"
    else:
        return Record(place, start, end, value)
    raise FormatError(f"{place}: the record is not valid JSON ({cause}). Mend or remove it.")


class Span(NamedTuple):
    start: int
    end: int


@dataclass
class _ArrayChange:
    """The items to remove from one array, and those to add at its end."""

    record: Record
    route: Route
    removed: set[int] = field(default_factory=set)
    added: list[Any] = field(default_factory=list)


class JsonEditor:
    """Changes JSON records in their text, so that every other character stays as it was.

    Routes always refer to the original record. A change within a removed item has no effect.
    """

    def __init__(self, source: Source) -> None:
        self._source, self._text = source, source.text
        self._escape = self._text.isascii()
        self._splices: list[Splice] = []
        self._arrays: dict[tuple[int, Route], _ArrayChange] = {}
        self._record_start = -1
        self._layout: dict[int, list[Span]] = {}

    def put(self, record: Record, route: Route, value: Any) -> None:
        """Replaces a value, or adds the last field of the route to its object."""
        text = self._dump(record, value)
        if old := self._find(record, route):
            self._splices.append((*old, text))
        elif owner := self._find(record, route[:-1]):
            comma, colon = self._separators(record)
            parts = self._children(owner.start)
            end = parts[-1].end if parts else owner.start + 1
            key = self._dump(record, route[-1])
            self._splices.append((end, end, f"{comma if parts else ''}{key}{colon}{text}"))

    def update(self, record: Record, route: Route, fields: Mapping[Any, Any]) -> None:
        """Gives new values to those of the fields, at any depth, that the record has."""
        for step, value in fields.items():
            old = record.at([*route, step])
            if isinstance(value, list) and isinstance(old, list) and len(old) == len(value):
                value = dict(enumerate(value))  # item by item, to keep the array's layout
            if isinstance(value, dict):
                self.update(record, [*route, step], value)
            elif old is not None and old != value:
                self.put(record, [*route, step], value)

    def append(self, record: Record, route: Route, *items: Any) -> None:
        """Adds items to an array, which is created when it is missing or null."""
        if items:
            self._array(record, route).added.extend(items)

    def remove(self, record: Record, route: Route) -> None:
        """Removes an item from its array."""
        self._array(record, route[:-1]).removed.add(int(route[-1]))

    def add_records(self, last: Record, values: Sequence[Any]) -> None:
        gap = ("," if self._source.head.startswith("[") else "") + self._source.newline
        added = "".join(gap + self._dump(last, value) for value in values)
        self._splices.append((last.end, last.end, added))

    def result(self) -> Source:
        for change in self._arrays.values():
            self._change_array(change)
        self._arrays.clear()
        return self._source.edited(self._splices)

    def _array(self, record: Record, route: Route) -> _ArrayChange:
        return self._arrays.setdefault((record.start, tuple(route)), _ArrayChange(record, route))

    def _change_array(self, change: _ArrayChange) -> None:
        record = change.record
        array = self._find(record, change.route)
        items = self._children(array.start) if array and self._text[array.start] == "[" else []
        if not (array and items):
            self.put(record, change.route, change.added)
            return
        indent = self._text[array.start + 1 : items[0].start]
        comma = "," + indent if indent else self._separators(record)[0]
        added = "".join(comma + self._dump(record, item) for item in change.added)
        last = max(set(range(len(items))) - change.removed, default=None)
        if last is None:
            self._splices.append((items[0].start, items[-1].end, added.removeprefix(comma)))
            return
        # An item takes along the comma after it or, at the array's end, the comma before it.
        inner = (at for at in change.removed if at < last)
        self._splices += [(items[at].start, items[at + 1].start, "") for at in inner]
        self._splices.append((items[last].end, items[-1].end, added))

    def _dump(self, record: Record, value: Any) -> str:
        return json.dumps(value, ensure_ascii=self._escape, separators=self._separators(record))

    def _separators(self, record: Record) -> tuple[str, str]:
        self._enter(record)
        key, value, *_ = self._children(record.start)
        colon = self._text[key.end : value.start]
        return ", " if colon.endswith(" ") else ",", colon

    def _enter(self, record: Record) -> None:
        """Forgets the layout of any other record, to spare memory."""
        if record.start != self._record_start:
            self._record_start, self._layout = record.start, {}

    def _find(self, record: Record, route: Route) -> Span | None:
        self._enter(record)
        span = Span(record.start, record.end)
        for step in route:
            parts = self._children(span.start)
            if isinstance(step, int):
                span = parts[step]
                continue
            keys = (json.loads(self._text[key.start : key.end]) for key in parts[::2])
            values = dict(zip(keys, parts[1::2], strict=True))
            if step not in values:
                return None
            span = values[step]
        return span

    def _children(self, start: int) -> list[Span]:
        """The items of the valid array at `start`, or the object's keys and values in turn."""
        if start not in self._layout:
            spans = self._layout[start] = []
            text, position = self._text, start + 1
            while (gap := _PUNCTUATION.match(text, position)) and text[gap.end()] not in "]}":
                _, position = _DECODER.raw_decode(text, gap.end())
                spans.append(Span(gap.end(), position))
        return self._layout[start]
