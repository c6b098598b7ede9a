"""Reads a file's JSON records, one a line or in one array, and edits them in their text."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, pairwise
from typing import Any, NamedTuple, TypeVar

import msgspec

from ed_assist.errors import FormatError
from ed_assist.formats.support.source import Source, Splice, spliced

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
    text: str = field(default="", repr=False)  # as it is written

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
    scanner = _Scanner(source)
    in_array = scanner.takes("[")
    if scanner.is_at_end() or (in_array and scanner.takes("]")):
        raise FormatError(f"{source.name} is empty: it holds no records. Choose another file.")
    while True:
        yield (record := scanner.record())
        if not in_array:
            if scanner.is_at_end():
                return
        elif not scanner.takes(","):
            if scanner.takes("]") and scanner.is_at_end():
                return
            raise FormatError(
                f"{record.place}: a comma or the file's closing ] must follow this record. "
                "Check that the file is one whole array."
            )


def keep_records(source: Source, wanted: Sequence[int]) -> Source:
    """The file with only the records whose flag is true, of which there must be at least one."""
    last = max(at for at, is_wanted in enumerate(wanted) if is_wanted)

    def cuts() -> Iterator[tuple[int, int]]:
        # A record takes along the gap after it or, at the file's end, the gap before it.
        for at, (record, following) in enumerate(pairwise(records(source))):
            if at >= last:
                yield record.end, following.end
            elif not wanted[at]:
                yield record.start, following.start

    return source.without(cuts())


def records_apart(source: Source, keys: Iterable[Part] | None = None) -> dict[Part, Source]:
    """A file for each record, under its key. By default a record is a document."""
    pairs = zip(keys or ((at,) for at in count()), records(source), strict=False)
    return {key: replace(source, content=x.text.encode(source.encoding)) for key, x in pairs}


class _Scanner:
    """Walks through a file's JSON, and holds only the lines around its position."""

    def __init__(self, source: Source) -> None:
        self._name, self._parts = source.name, source.texts()
        self._text, self._position = "", 0
        #: How many characters and lines of the file come before `_text`.
        self._characters_before = self._lines_before = 0
        #: The number of the line at the position `_counted`.
        self._line, self._counted = 1, 0

    def is_at_end(self) -> bool:
        """Passes over a gap, and returns whether the file ends there."""
        while gap := _GAP.match(self._text, self._position):
            self._position = gap.end()
            if self._position < len(self._text) or not self._read_on():
                break
        return self._position == len(self._text)

    def takes(self, character: str) -> bool:
        """Passes over a character if it comes next, and returns whether it did."""
        comes_next = not self.is_at_end() and self._text[self._position] == character
        self._position += comes_next
        return comes_next

    def record(self) -> Record:
        self.is_at_end()
        place = f"{self._name}, line {self._count_lines()}"
        try:
            value, end = self._decode()
            text = self._text[self._position : end]
            if _SURROGATE_ESCAPE.search(text):
                json.dumps(value, ensure_ascii=False).encode()
        except json.JSONDecodeError as error:
            line = self._lines_before + error.lineno
            is_cut = error.doc.startswith(("\r", "\n"), error.pos)
            fault = (
                "the line ends inside quotes" if is_cut and "control" in error.msg else error.msg
            )
            cause = f"{fault.removesuffix(' at')} at line {line}, column {error.colno}"
        except UnicodeEncodeError:
            cause = r"a \u escape is half of a character"
        except RecursionError:
            cause = "it is nested too deeply"
        except ValueError:
            cause = "a number is too long"
        else:
            start, self._position = self._characters_before + self._position, end
            return Record(place, start, start + len(text), value, text)
        raise FormatError(f"{place}: the record is not valid JSON ({cause}). Mend or remove it.")

    def _decode(self) -> tuple[Any, int]:
        while True:
            try:
                return _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                # No word of JSON spans lines, so a record that is cut off fails at the very end.
                if error.pos < len(self._text) or not self._read_on():
                    raise

    def _count_lines(self) -> int:
        self._line += self._text.count("\n", self._counted, self._position)
        self._counted = self._position
        return self._line

    def _read_on(self) -> bool:
        """Forgets the lines before the position, and adds more. Returns False if there are none."""
        done = self._text.rfind("\n", 0, self._position) + 1
        parts, size = [], 0
        # The text at least doubles, so that a long record takes few attempts.
        while size <= len(self._text) - done and (part := next(self._parts, None)) is not None:
            parts.append(part)
            size += len(part)
        if size:
            self._lines_before = self._count_lines() - 1
            self._characters_before += done
            self._text = self._text[done:] + "".join(parts)
            self._counted = self._position = self._position - done
        return size > 0


class Span(NamedTuple):
    start: int
    end: int


@dataclass
class _ArrayChange:
    """The items to remove from one array, and those to add at its end."""

    removed: set[int] = field(default_factory=set)
    added: list[Any] = field(default_factory=list)


@dataclass
class _RecordChange:
    """All that is to change in one record."""

    values: list[tuple[Route, Any]] = field(default_factory=list)
    arrays: defaultdict[Route, _ArrayChange] = field(
        default_factory=lambda: defaultdict(_ArrayChange)
    )
    #: The new records that follow it, each with the gap before it.
    following: list[tuple[str, Any]] = field(default_factory=list)


class JsonEditor:
    """Changes JSON records in their text, so that every other character stays as it was.

    Routes always refer to the original record. A change within a removed item has no effect.
    It keeps only the changes, and makes them in one pass over the file.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._changes = defaultdict[tuple[int, int], _RecordChange](_RecordChange)

    def put(self, record: Record, route: Route, value: Any) -> None:
        """Replaces a value, or adds the last field of the route to its object."""
        self._change(record).values.append((route, value))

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
            self._change(record).arrays[tuple(route)].added.extend(items)

    def remove(self, record: Record, route: Route) -> None:
        """Removes an item from its array."""
        self._change(record).arrays[tuple(route[:-1])].removed.add(int(route[-1]))

    def add_records(self, last: Record, values: Sequence[Any]) -> None:
        gap = ("," if self._source.head.startswith("[") else "") + self._source.newline
        self._change(last).following += ((gap, value) for value in values)

    def result(self) -> Source:
        escape = all(text.isascii() for text in self._source.texts())

        def rewrite(change: _RecordChange, text: str) -> str:
            return _RecordWriter(text, escape).write(change)

        return self._source.edited(
            (*span, partial(rewrite, change)) for span, change in self._changes.items()
        )

    def _change(self, record: Record) -> _RecordChange:
        return self._changes[record.start, record.end]


class _RecordWriter:
    """Makes the changes in one record's text, in that record's own style."""

    def __init__(self, text: str, escape: bool) -> None:
        self._text, self._escape = text, escape
        self._splices: list[Splice] = []
        self._layout: dict[int, list[Span]] = {}

    def write(self, change: _RecordChange) -> str:
        for route, value in change.values:
            self._put(route, value)
        for route, array in change.arrays.items():
            self._change_array(route, array)
        following = "".join(gap + self._dump(value) for gap, value in change.following)
        return spliced(self._text, self._splices) + following

    def _put(self, route: Route, value: Any) -> None:
        text = self._dump(value)
        if old := self._find(route):
            self._splices.append((*old, text))
        elif owner := self._find(route[:-1]):
            comma, colon = self._separators()
            parts = self._children(owner.start)
            end = parts[-1].end if parts else owner.start + 1
            key = self._dump(route[-1])
            self._splices.append((end, end, f"{comma if parts else ''}{key}{colon}{text}"))

    def _change_array(self, route: Route, change: _ArrayChange) -> None:
        array = self._find(route)
        items = self._children(array.start) if array and self._text[array.start] == "[" else []
        if not (array and items):
            self._put(route, change.added)
            return
        indent = self._text[array.start + 1 : items[0].start]
        comma = "," + indent if indent else self._separators()[0]
        added = "".join(comma + self._dump(item) for item in change.added)
        last = max(set(range(len(items))) - change.removed, default=None)
        if last is None:
            self._splices.append((items[0].start, items[-1].end, added.removeprefix(comma)))
            return
        # An item takes along the comma after it or, at the array's end, the comma before it.
        inner = (at for at in change.removed if at < last)
        self._splices += [(items[at].start, items[at + 1].start, "") for at in inner]
        self._splices.append((items[last].end, items[-1].end, added))

    def _dump(self, value: Any) -> str:
        return json.dumps(value, ensure_ascii=self._escape, separators=self._separators())

    def _separators(self) -> tuple[str, str]:
        key, value, *_ = self._children(0)
        colon = self._text[key.end : value.start]
        return ", " if colon.endswith(" ") else ",", colon

    def _find(self, route: Route) -> Span | None:
        span = Span(0, len(self._text))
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
