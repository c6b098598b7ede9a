"""Rows under a header, in CSV, JSON, XLSX or Parquet: reading them, and changing some."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, chain, compress, islice, pairwise, repeat
from typing import Any

from msgspec import Struct

from ed_assist.errors import FormatError
from ed_assist.formats.support.archives import check_size
from ed_assist.formats.support.json_files import (
    JsonEditor,
    Record,
    first_fields,
    is_json,
    keep_records,
    records,
)
from ed_assist.formats.support.source import Source
from ed_assist.runtime.spool import SpooledList

MAX_TITLE_ROWS = 20

Cells = Mapping[str, Any]
IsHeader = Callable[[Sequence[str]], bool]


class Row(Struct, frozen=True):
    place: str
    cells: Cells
    #: Whether an empty row comes before it.
    after_gap: bool = False
    #: Its character offsets in a file of text.
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class Sheet:
    """The rows under a header, in any of the four kinds of file, and a way to edit them."""

    columns: Sequence[str]
    #: Those of CSV and JSON are spooled. To read them out of order, use `in_memory`.
    rows: Sequence[Row]
    #: Takes new values for some rows, by position, and rows to add at the end.
    edited: Callable[[Mapping[int, Cells], Sequence[Cells]], Source]
    #: Returns the file with only the rows that are flagged.
    keep: Callable[[Sequence[int]], Source]
    #: The names of a column's integers, where the file has them.
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: Whether a spreadsheet would take a cell that starts with `=` for a formula.
    runs_formulas: bool = False
    #: The columns that can hold nothing but integers.
    integer_columns: Collection[str] = ()
    #: For CSV, how the cells are written, and how many lines come before the header.
    dialect: "Dialect | None" = None
    title_lines: int = 0

    def in_memory(self, source: Source) -> "Sheet":
        """The sheet with all its rows at hand. Refuses a file that is too large for that."""
        check_size(source.name, source.size)
        return replace(self, rows=list(self.rows))

    def keep_groups(self, groups: Sequence[Sequence[int]], wanted: Sequence[bool]) -> Source:
        """The file with only the wanted groups of rows, such as documents."""
        flags = bytearray(len(self.rows))
        for row in chain.from_iterable(compress(groups, wanted)):
            flags[row] = True
        return self.keep(flags)

    def filled_down(self, column: str | None) -> Iterator[Any]:
        """A column's values. An empty cell has the one above, as merged cells do."""
        if not column:
            return repeat(None, len(self.rows))
        cells = (row.cells.get(column) for row in self.rows)
        return accumulate(cells, lambda above, cell: above if cell in (None, "") else cell)


def has_header(source: Source, is_header: IsHeader) -> bool:
    if is_json(source):
        return is_header(sorted(first_fields(source)))
    if is_binary(source):
        return open_sheet(source, is_header) is not None
    return _csv_header([source.head], is_header) is not None


def open_sheet(source: Source, is_header: IsHeader) -> Sheet | None:
    """The rows under the first header that `is_header` accepts, or None if there is none."""
    if is_binary(source):
        return (_xlsx if source.first_bytes(2) == b"PK" else _parquet)(source, is_header)
    return (_json if is_json(source) else _csv)(source, is_header)


def integer_names(source: Source, sheet: Sheet, column: str) -> Sequence[str]:
    """What a column's integers stand for, from the option `names` or else from the file."""
    given = source.options.get("names")
    return [x.strip() for x in given.split(",")] if given else sheet.names.get(column, [])


def is_binary(source: Source) -> bool:
    return source.first_bytes(5).startswith((b"PK\x03\x04", b"PAR1\x15"))


def _json(source: Source, is_header: IsHeader) -> Sheet | None:
    rows, names = SpooledList[Row](), dict[str, Any]()
    for x in records(source):
        cells = x.as_a(dict[str, Any], "a row of a table")
        rows.append(Row(x.place, cells, start=x.start, end=x.end))
        names |= cells
    columns = list(names)

    def record(at: int) -> Record:
        row = rows[at]
        return Record(row.place, row.start, row.end, row.cells)

    def edited(changes: Mapping[int, Cells], added: Sequence[Cells]) -> Source:
        editor = JsonEditor(source)
        for at in sorted(changes):
            row = record(at)
            for name, value in changes[at].items():
                old = row.value.get(name)
                if isinstance(old, list):
                    for place in (n for n, item in enumerate(old) if item != value[n]):
                        editor.put(row, [name, place], value[place])
                    editor.append(row, [name], *value[len(old) :])
                else:
                    editor.put(row, [name], value)
        editor.add_records(record(-1), [dict.fromkeys(columns) | dict(row) for row in added])
        return editor.result()

    keep = partial(keep_records, source)
    return Sheet(columns, rows, edited, keep) if is_header(columns) else None


def _lines(texts: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(text, newline="") for text in texts)


def _csv_header(texts: Iterable[str], is_header: IsHeader) -> tuple[int, str, list[str]] | None:
    """The header's line number, its delimiter and its names, or None if there is none."""
    start = "".join(islice(chain.from_iterable(texts), 2**16))
    filled = ((at, line) for at, line in enumerate(_lines([start])) if line.strip())
    for at, line in islice(filled, MAX_TITLE_ROWS + 1):
        for delimiter in ",;\t|":
            [names] = csv.reader(
                [line.lstrip("\ufeff")], delimiter=delimiter, skipinitialspace=True
            )
            if is_header(names):
                return at, delimiter, names
    return None


@dataclass(frozen=True)
class Dialect:
    """How a CSV file writes its cells."""

    delimiter: str
    #: Whether a space follows each delimiter.
    padded: bool = False
    #: Whether quotation marks enclose cells. Many TSV files have them only as part of the text.
    quoting: bool = True

    @classmethod
    def of(cls, delimiter: str, header: str, body: Callable[[], Iterable[str]]) -> "Dialect":
        """The dialect of a file. Each call of `body` gives the lines under its header."""
        padded = 2 * header.count(f"{delimiter} ") > header.count(delimiter)
        quoted = cls(delimiter, padded)
        if delimiter not in "\t|":
            return quoted
        reader = quoted.reader(body())
        try:
            merges_lines = sum(1 for _ in reader) < reader.line_num
        except csv.Error:
            return cls(delimiter, padded, quoting=False)
        if not merges_lines:
            return quoted
        # A quotation that opens in one row and closes in a later one would swallow those rows.
        widths = {line.count(delimiter) for line in body() if line.strip()}
        return cls(delimiter, padded, quoting=widths != {header.count(delimiter)})

    def reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            skipinitialspace=self.padded,
            quoting=csv.QUOTE_MINIMAL if self.quoting else csv.QUOTE_NONE,
            strict=True,
        )

    def cell(self, value: Any, like: str = "") -> str:
        """A value as the text of a cell, with the padding and the quotation marks of `like`."""
        text = "" if value is None else str(value)
        padding = like[: len(like) - len(like.lstrip(" "))] if self.padded else ""
        if not self.quoting:
            return padding + re.sub(f"[\r\n{re.escape(self.delimiter)}]", " ", text)
        needs_quotes = re.search(f'["\r\n{re.escape(self.delimiter)}]', text)
        if needs_quotes or like.startswith(f'{padding}"'):
            text = '"' + text.replace('"', '""') + '"'
        return padding + text

    def cells_as_written(self, line: str) -> list[str]:
        """A row's cells with their padding and quotation marks."""
        if not self.quoting:
            return line.split(self.delimiter)
        apart, padding = re.escape(self.delimiter), " *" if self.padded else ""
        one_cell = f'(?:^|(?<={apart}))({padding}"(?:[^"]|"")*+"|[^{apart}]*)(?:{apart}|\\Z)'
        return re.findall(one_cell, line)[: len(next(self.reader([line])))]


def _csv(source: Source, is_header: IsHeader) -> Sheet | None:
    if not (header := _csv_header(source.texts(), is_header)):
        source.require_text()
        return None
    top, delimiter, columns = header
    above = list(islice(_lines(source.texts()), top + 1))
    end = sum(map(len, above))  # of the lines that the reader has taken

    def body() -> Iterator[str]:
        return islice(_lines(source.texts()), top + 1, None)

    def measured_body() -> Iterator[str]:
        nonlocal end
        for line in body():
            end += len(line)
            yield line

    csv.field_size_limit(max(csv.field_size_limit(), min(source.size, 2**31 - 1)))
    dialect = Dialect(delimiter) if source.legacy else Dialect.of(delimiter, above[-1], body)
    reader = dialect.reader(measured_body())
    rows, first, start, after_gap = SpooledList[Row](), top + 1, end, False
    try:
        for cells in reader:
            if "".join(cells[len(columns) :]).strip():
                raise csv.Error(f"{len(cells)} cells under {len(columns)} columns")
            if "".join(cells).strip() and cells != columns:
                named = dict(zip(columns, cells, strict=False))
                rows.append(Row(f"{source.name}, line {first + 1}", named, after_gap, start, end))
                after_gap = False
            else:
                after_gap = bool(rows)
            first, start = top + 1 + reader.line_num, end
    except csv.Error as error:
        raise FormatError(
            f"{source.name}, line {first + 1}: the row is not valid CSV ({error}). Put quotation "
            "marks around a cell that holds a delimiter, and double those within it."
        ) from error

    def rewritten(cells: Cells, text: str) -> str:
        line = text.rstrip("\r\n")
        texts = dialect.cells_as_written(line)
        texts += [""] * (len(columns) - len(texts))
        for name, value in cells.items():
            place = columns.index(name)
            texts[place] = dialect.cell(value, like=texts[place])
        return delimiter.join(texts) + text[len(line) :]

    def edited(changes: Mapping[int, Cells], added: Sequence[Cells]) -> Source:
        changed = ((rows[at], changes[at]) for at in sorted(changes))
        edits = [(row.start, row.end, partial(rewritten, cells)) for row, cells in changed]
        gap = f"{delimiter} " if dialect.padded else delimiter
        new = [gap.join(dialect.cell(cells.get(name)) for name in columns) for cells in added]
        return source.edited(edits).with_lines(new) if new else source.edited(edits)

    def keep(wanted: Sequence[int]) -> Source:
        # A row takes along the empty lines after it, which may end a sentence.
        spans = pairwise(chain((row.start for row in rows), [end]))
        return source.without(span for at, span in enumerate(spans) if not wanted[at])

    return Sheet(columns, rows, edited, keep, runs_formulas=True, dialect=dialect, title_lines=top)


@contextmanager
def _as_refusal(source: Source, kind: str) -> Iterator[None]:
    """Turns the many errors that openpyxl and pyarrow raise on a damaged file into a refusal."""
    try:
        yield
    except FormatError:
        raise
    except Exception as error:
        raise FormatError(
            f"{source.name} cannot be read as {kind} ({error}). Save it again, or as CSV."
        ) from error


def _xlsx(source: Source, is_header: IsHeader) -> Sheet | None:
    import openpyxl  # type: ignore[import-untyped]

    fitting = {}
    with _as_refusal(source, "a workbook"):
        with zipfile.ZipFile(io.BytesIO(source.data)) as parts:
            check_size(f"{source.name}, once unpacked,", sum(x.file_size for x in parts.infolist()))
        for page in openpyxl.load_workbook(io.BytesIO(source.data), True, data_only=True):
            page.reset_dimensions()  # some programs declare them wrongly
            filled = [(n, row) for n, row in enumerate(page.values, 1) if any(row)]
            for at, (_, row) in enumerate(filled[: MAX_TITLE_ROWS + 1]):
                names = ["" if x is None else str(x) for x in row]
                if is_header(names) and source.options.get("sheet", page.title) == page.title:
                    fitting[page.title] = (
                        names,
                        [x for x in filled[at:] if x[1] != row],
                        filled[-1][0],
                    )
                    break
    if len(fitting) > 1:
        raise FormatError(
            f"{source.name} has several sheets with a corpus: {', '.join(fitting)}. Save each as "
            "a file of its own, or name one with the format table:sheet=NAME."
        )
    if not fitting:
        return None
    [(title, (columns, body, last))] = fitting.items()

    def after(change: Callable[[Any], None]) -> Source:
        with _as_refusal(source, "a workbook"):
            book, saved = openpyxl.load_workbook(io.BytesIO(source.data)), io.BytesIO()
            change(book[title])
            book.save(saved)
        return replace(source, content=saved.getvalue())

    def edited(changes: Mapping[int, Cells], added: Sequence[Cells]) -> Source:
        def fill(page: Any) -> None:
            numbered = [(body[at][0], cells) for at, cells in changes.items()]
            for number, cells in [*numbered, *enumerate(added, last + 1)]:
                for name, value in cells.items():
                    cell = page.cell(number, columns.index(name) + 1)
                    cell.value = value
                    if isinstance(value, str):
                        cell.data_type = "s"  # never a formula

        return after(fill)

    def keep(wanted: Sequence[int]) -> Source:
        spans = pairwise([*(number for number, _ in body), last + 1])
        gone = {n for at, span in enumerate(spans) if not wanted[at] for n in range(*span)}
        return after(partial(_delete_rows, gone=gone, last=last))

    numbers = {number for number, _ in body}
    rows = [
        Row(f"{source.name}, row {n}", dict(zip(columns, x, strict=False)), n - 1 not in numbers)
        for n, x in body
    ]
    return Sheet(columns, rows, edited, keep)


def _delete_rows(page: Any, gone: Container[int], last: int) -> None:
    """Deletes rows of a worksheet in one pass, and moves the others up to row `last` together.

    openpyxl's own deletion takes a pass for each row, and leaves merged cells, links, heights and
    the references of formulas behind.
    """
    staying = [number for number in range(1, last + 1) if number not in gone]
    places = {old: new for new, old in enumerate(staying, 1)}
    merged = [cells.bounds for cells in page.merged_cells]
    for cells in list(page.merged_cells):
        page.unmerge_cells(cells.coord)
    width = page.max_column
    for old, new in places.items():
        page.row_dimensions[new].height = page.row_dimensions[old].height
        corners = (page.cell(old, column).coordinate for column in (1, width))
        page.move_range(":".join(corners), rows=new - old, translate=True)
        for cell in (page.cell(new, column + 1) for column in range(width)):
            if cell.hyperlink:
                cell.hyperlink.ref = cell.coordinate
    page.delete_rows(len(staying) + 1, last - len(staying))
    for left, top, right, bottom in merged:
        if top in places:
            bottom = max(places[n] for n in range(top, bottom + 1) if n in places)
            page.merge_cells(None, places[top], left, bottom, right)


def _parquet(source: Source, is_header: IsHeader) -> Sheet | None:
    import pyarrow as pa  # type: ignore[import-untyped]
    from pyarrow import parquet

    with _as_refusal(source, "Parquet"):
        file = parquet.ParquetFile(pa.BufferReader(source.data))
        if not is_header(file.schema_arrow.names):
            return None
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        size = sum(max(x.total_uncompressed_size, x.num_values) for x in chunks)
        check_size(f"{source.name}, once unpacked,", size)
        table = file.read()
        rows = [Row(f"{source.name}, row {n}", x) for n, x in enumerate(table.to_pylist(), 1)]
        described = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
        names = {
            column: [str(name) for name in x.get("feature", x).get("names", [])]
            for column, x in described.get("info", {}).get("features", {}).items()
            if isinstance(x, dict)
        }
    integers = {x.name for x in table.schema if pa.types.is_integer(x.type)}
    strings = {x.name for x in table.schema if x.type in (pa.string(), pa.large_string())}

    def typed(cells: Cells) -> dict[str, Any]:
        return {k: str(v) if k in strings and v is not None else v for k, v in cells.items()}

    def edited(changes: Mapping[int, Cells], added: Sequence[Cells]) -> Source:
        cells = [{**row.cells, **typed(changes.get(at, {}))} for at, row in enumerate(rows)]
        return holding([*cells, *map(typed, added)])

    def keep(wanted: Sequence[int]) -> Source:
        return holding([row.cells for row in compress(rows, wanted)])

    def holding(cells: Sequence[Cells]) -> Source:
        saved = io.BytesIO()
        with _as_refusal(source, "Parquet"):
            parquet.write_table(pa.Table.from_pylist(cells, table.schema), saved)
        return replace(source, content=saved.getvalue())

    return Sheet(table.column_names, rows, edited, keep, names, integer_columns=integers)
