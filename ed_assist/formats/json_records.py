"""Reads the JSON records of a file, whether it has one a line or one array of them."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from ed_assist.errors import FormatError
from ed_assist.formats.base import Source

Shape = TypeVar("Shape")

_DECODER = json.JSONDecoder()
# Files joined with `cat` have a byte-order mark before more than the first record.
_GAP = re.compile(r"[\s\ufeff]*")
# Prose can start with a bracket too.
_OPENING = re.compile(r"""(\[\s*)?\{\s*["'}]|\[\s*\]\s*$""")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


@dataclass(frozen=True)
class Record:
    place: str  # file and line, for messages
    start: int  # character offsets in the source's text
    end: int
    value: Any

    def as_a(self, shape: type[Shape], description: str) -> Shape:
        try:
            return msgspec.convert(self.value, shape, strict=False)
        except msgspec.ValidationError as error:
            raise FormatError(
                f"{self.place}: this is not {description}: {error}. "
                "Mend the record, or check the format."
            ) from error


def shaped(source: Source, shape: type[Shape], description: str) -> Iterator[tuple[Record, Shape]]:
    """One at a time: parsed, a large file takes many times its size."""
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
