"""Reads a table of event types, with their guidelines and seed words."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ed_assist.errors import FormatError, ProjectError
from ed_assist.formats.support.loading import some_of
from ed_assist.formats.support.sheets import Row, open_sheet
from ed_assist.formats.support.source import READER_VERSION, Source

#: What a column may be called, the surest name first. Case, spaces and a final "s" do not count.
COLUMN_NAMES = {
    "type": ("event type", "type", "type name", "event", "label", "name"),
    "guideline": ("guideline", "annotation guideline", "definition", "description"),
    "words": ("seed word", "seed", "word", "keyword", "trigger word", "trigger"),
}
MAX_TYPES = 1000
MAX_SEED_WORDS = 200
MAX_SEED_LENGTH = 80
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class TypeRow:
    place: str
    name: str
    guideline: str
    words: list[str]


@dataclass(frozen=True)
class Table:
    rows: list[TypeRow]
    notes: list[str]  # what the user should know about how it was read


def seed_words(given: str | Iterable[str]) -> list[str]:
    """The distinct words and phrases of a list, or of a text with commas between them."""
    entries = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if odd := [entry for entry in entries if not isinstance(entry, str)]:
        raise ProjectError(
            f'A seed word cannot be {odd[0]!r}. Give text, as in ["arrest", "jail"].'
        )
    parts = re.split(r"[,;|\t\r\n\uff0c\u3001]", unicodedata.normalize("NFC", ",".join(entries)))
    tidy = (" ".join(part.split()).strip("\"'\u201c\u201d\u2018\u2019[] ") for part in parts)
    words = list(dict.fromkeys(filter(None, tidy)))
    if len(words) > MAX_SEED_WORDS or any(len(word) > MAX_SEED_LENGTH for word in words):
        raise ProjectError(
            f"Give a type up to {MAX_SEED_WORDS} seed words or phrases, each of up to "
            f"{MAX_SEED_LENGTH} characters, with commas between them."
        )
    return words


def read_table(source: Source) -> Table:
    """The rows of a CSV, TSV, Excel or JSON file."""
    if source.data.startswith(_OLD_EXCEL):
        raise FormatError(f"{source.name} is in Excel's old format. Save it as .xlsx or as CSV.")
    sheet = open_sheet(source.with_options(READER_VERSION), lambda header: bool(_columns(header)))
    if sheet is None:
        raise FormatError(
            f"{source.name} has no header with the columns type and guideline. Put these names in "
            "its first row. A third column may be called seed words."
        )
    columns = _columns(sheet.columns)
    if len(sheet.rows) > MAX_TYPES:
        raise FormatError(
            f"{source.name} has {len(sheet.rows):,} rows, and the limit is {MAX_TYPES:,} types. "
            "Give each type one row."
        )
    rows = [x for row in sheet.rows if (x := _type_row(row, columns))]
    if not rows:
        raise FormatError(f"{source.name} has no rows under its header. Give each type one row.")
    unread = [name for name in sheet.columns if name.strip() and name not in columns.values()]
    return Table(rows, [f"Columns that were not read: {some_of(unread)}."] if unread else [])


def _columns(header: Sequence[str]) -> dict[str, str]:
    """The column for each role. Empty unless there is one for the type, and another."""
    present = {_plain(name): name for name in reversed(header)}
    columns = {
        role: present[_plain(name)]
        for role, names in COLUMN_NAMES.items()
        for name in reversed(names)
        if _plain(name) in present
    }
    return columns if "type" in columns and len(columns) > 1 else {}


def _plain(name: str) -> str:
    """A column's name without case, punctuation, a remark in brackets or a plural ending."""
    return re.sub(r"\(.*\)|[\W_]", "", name.casefold()).removesuffix("s")


def _type_row(row: Row, columns: Mapping[str, str]) -> TypeRow | None:
    """The row's values, or None if it has none."""
    name, guideline, words = (
        _text(row.cells.get(columns[role]) if role in columns else None) for role in COLUMN_NAMES
    )
    if not (name or guideline or words):
        return None
    if not name:
        raise FormatError(f"{row.place}: the type's name is missing. Give each row one.")
    try:
        return TypeRow(row.place, " ".join(name.split()), guideline, seed_words(words))
    except ProjectError as error:
        raise FormatError(f"{row.place}: {error}") from error


def _text(cell: object) -> str:
    text = (
        ", ".join(map(str, cell)) if isinstance(cell, list) else "" if cell is None else str(cell)
    )
    # A workbook writes the carriage return of a line break as _x000D_.
    text = re.sub(r"(_x000D_|\r)\n?", "\n", text).replace("\0", "")
    return unicodedata.normalize("NFC", text).strip()
