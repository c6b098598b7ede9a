"""Changes a JSON record in its text, so that every other character stays as it was."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from ed_assist.formats.json_records import Record

_DECODER = json.JSONDecoder()
_PUNCTUATION = re.compile(r"[\s,:]*")


class Span(NamedTuple):
    start: int
    end: int


def replace_records(text: str, edits: Iterable[tuple[Record, str]]) -> str:
    parts, position = [], 0
    for record, replacement in sorted(edits, key=lambda edit: edit[0].start):
        parts += [text[position : record.start], replacement]
        position = record.end
    return "".join([*parts, text[position:]])


def append_items(record: str, field: str, items: Sequence[Any], *, escape: bool) -> str:
    """Adds items to the array in `field`, which is created when it is missing or null."""
    key, value, *_ = parts = _children(record, 0)
    colon = record[key.end : value.start]
    comma = ", " if colon.endswith(" ") else ","
    added = comma.join(
        json.dumps(item, ensure_ascii=escape, separators=(comma, colon)) for item in items
    )
    array = _field(record, field)
    if array is None:
        end = parts[-1].end
        return f"{record[:end]}{comma}{json.dumps(field)}{colon}[{added}]{record[end:]}"
    present = _children(record, array.start) if record[array.start] == "[" else []
    if not present:
        return f"{record[: array.start]}[{added}]{record[array.end :]}"
    indent = record[array.start + 1 : present[0].start]
    end = present[-1].end
    return f"{record[:end]}{',' + indent if indent else comma}{added}{record[end:]}"


def remove_items(record: str, field: str, places: Collection[int]) -> str:
    array = _field(record, field)
    if array is None or not places:
        return record
    items = _children(record, array.start)
    kept = [place for place in range(len(items)) if place not in places]
    # Each kept item but the last brings along the comma that followed it.
    body = "".join(
        record[
            items[place].start : items[place].end if place == kept[-1] else items[place + 1].start
        ]
        for place in kept
    )
    return record[: items[0].start] + body + record[items[-1].end :]


def _field(record: str, field: str) -> Span | None:
    parts = _children(record, 0)
    values = {
        json.loads(record[key.start : key.end]): value
        for key, value in zip(parts[::2], parts[1::2], strict=True)
    }
    return values.get(field)


def _children(text: str, start: int) -> list[Span]:
    """The items of the valid array at `start`, or the keys and values of the object, in turn."""
    spans = []
    position = start + 1
    while (gap := _PUNCTUATION.match(text, position)) and text[gap.end()] not in "]}":
        _, position = _DECODER.raw_decode(text, gap.end())
        spans.append(Span(gap.end(), position))
    return spans
