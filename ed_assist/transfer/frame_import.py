"""Reads data in memory, such as a frame, as a Parquet file in the `table` format."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]

from ed_assist.core.corpus import Split
from ed_assist.errors import FormatError
from ed_assist.formats import table as table_format
from ed_assist.formats.support.archives import check_size
from ed_assist.formats.support.loading import CorpusFile, parse_choice, read_source, some_of
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.splits import split_in_cell, splits_in
from ed_assist.formats.table import frames, tag_rows
from ed_assist.transfer.converting import file_stem

#: The columns that are added to data without labels, for the triggers that review accepts.
ADDED_TO_TOKENS = {"tags": "tags"}
ADDED_TO_TEXT = {"trigger": "trigger", "type": "event_type", "start": "trigger_start"}
_MAY_HOLD_LABELS = re.compile(r"(?i)event|trigger|label|annotation|span|tags?$")
_WHAT_IS_TAKEN = "Give a pandas frame, a datasets.Dataset or a list of dictionaries."


def read_data(data: Any, name: str | None, split: Split | None, format: str | None) -> CorpusFile:
    """Reads a frame, a `datasets.Dataset` or a list of records. `format` gives table options."""
    choice = parse_choice(format or "table")
    if choice.name != "table":
        raise FormatError(
            f"Data in memory is read as a table, not as {choice.name}. Save it as a file, and use "
            "import_files."
        )
    rows = _rows_of(data)
    own_split = split_in_cell(getattr(data, "split", None)) if isinstance(rows, pa.Table) else None
    stem = file_stem(str(name or split or own_split or "data").removesuffix(".parquet"))
    source = Source(f"{stem}.parquet", b"", options=choice.options)
    header = _header(source.name, rows)
    columns, added = _columns(source, header)
    try:
        if isinstance(rows, pd.DataFrame):
            table, shape, warnings = frames.to_arrow(source.name, rows, columns.values())
        else:
            table, shape, warnings = rows, frames.Shape(), []
        check_size(source.name, table.nbytes)
        table, shape.labelled = _with_room_for_labels(table, columns)
        source = Source(source.name, frames.to_parquet(table, shape))
    except (pa.ArrowException, UnicodeError) as error:
        raise FormatError(f"{source.name} cannot be stored ({error}). Mend that value.") from error
    if not ("split" in columns or splits_in(stem)):
        split = split or own_split
    file = read_source(source, split, format or "table")
    if added and (suspect := next(filter(_MAY_HOLD_LABELS.search, header), None)):
        doubt = (
            f'{source.name} would be read as unlabelled, but "{suspect}" may hold labels. Name its '
            "columns with a format like table:tags=A or table:text=A,trigger=B,type=C, or drop it."
        )
        if choice.checks:
            return replace(file, doubts=(doubt, *file.doubts))
        warnings.append(doubt)
    return replace(file, warnings=(*warnings, *file.warnings))


def _rows_of(data: Any) -> pd.DataFrame | pa.Table:
    """The data as a frame or, if it is in Arrow's form already, as that."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, str | bytes | PathLike):
        raise FormatError(f"{_WHAT_IS_TAKEN} For a file, use import_files.")
    if isinstance(data, Mapping):
        raise FormatError(
            f"{_WHAT_IS_TAKEN} Import the splits of a DatasetDict one at a time, and make a frame "
            "of a dictionary of columns."
        )
    if hasattr(data, "features") and hasattr(data, "num_rows"):  # `datasets` may not be installed
        return data.with_format("arrow")[:]
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        return pa.table(data)
    if not isinstance(data, Iterable):
        raise FormatError(f"A value of the type {type(data).__name__} is no data. {_WHAT_IS_TAKEN}")
    records = list(data)
    for at, record in enumerate(records):
        if not isinstance(record, Mapping):
            kind = type(record).__name__
            raise FormatError(f"Record {at} is of the type {kind}. {_WHAT_IS_TAKEN}")
    return pd.DataFrame(list(map(dict, records)))


def _header(name: str, rows: pd.DataFrame | pa.Table) -> list[str]:
    """The names of the columns, and of a frame's index, which may hold the documents' ids."""
    if not len(rows):
        raise FormatError(f"{name} has no rows. Import data with sentences in it.")
    is_frame = isinstance(rows, pd.DataFrame)
    names = list(map(str, rows.columns if is_frame else rows.column_names))
    if repeated := next((x for x in names if names.count(x) > 1), None):
        raise FormatError(f'{name} has two columns called "{repeated}". Rename one.')
    index = rows.index.names if is_frame else []
    return [*names, *(x for x in index if isinstance(x, str) and x not in names)]


def _columns(source: Source, header: Sequence[str]) -> tuple[dict[str, str], bool]:
    """The column for each role, and whether those for the labels have to be added."""
    for added in ({}, ADDED_TO_TOKENS, ADDED_TO_TEXT):
        if columns := table_format.columns_in(source, [*header, *added.values()]):
            return columns, bool(added)
    raise FormatError(
        f"{source.name} has the columns {some_of(header)}. It needs tokens and tags, or text, "
        "trigger and type, or only tokens or text if it has no labels. Rename its columns, or "
        'name them, as in format="table:tokens=Words,tags=Labels".'
    )


def _with_room_for_labels(table: pa.Table, columns: Mapping[str, str]) -> tuple[pa.Table, bool]:
    """The table with columns that can take new triggers, and whether it came with labels."""

    def is_empty(role: str) -> bool:
        name = columns.get(role)
        return name not in table.column_names or table[name].null_count == len(table)

    if table_format.has_tags(columns):
        is_labelled = not is_empty("tags")
        tokens = [] if is_labelled else table[columns["tokens"]].to_pylist()
        new = {} if is_labelled else {"tags": pa.array(tag_rows.untagged(tokens))}
    else:
        is_labelled = columns["type"] in table.column_names
        text, number = pa.string(), pa.int64()
        kinds = {"trigger": text, "type": text, "start": number, "end": number}
        new = {x: pa.nulls(len(table), y) for x, y in kinds.items() if x in columns and is_empty(x)}
    for role, cells in new.items():
        if (name := columns[role]) in table.column_names:
            table = table.set_column(table.column_names.index(name), name, cells)
        else:
            table = table.append_column(name, cells)
    return table, is_labelled
