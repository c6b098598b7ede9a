"""A pandas frame as a Parquet file, and back again with the same index, columns and cells."""

import io
import json
import sys
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]
from pyarrow import parquet

from ed_assist.errors import FormatError
from ed_assist.formats.support.source import Source

_METADATA_KEY = b"ed_assist"
_ARROW_ERRORS = (pa.ArrowException, TypeError, ValueError, OverflowError)


@dataclass
class Shape:
    """What Parquet does not keep of a frame. It is stored in the file's metadata."""

    #: For each column of Python objects: "list", "tuple", or the dtype of its NumPy arrays.
    containers: dict[str, str] = field(default_factory=dict)
    #: The columns whose cells Arrow cannot hold, and which are stored as JSON.
    as_json: list[str] = field(default_factory=list)
    #: The columns that were named by a number.
    numbered: list[str] = field(default_factory=list)
    #: False if the frame came without labels, and was given empty ones.
    labelled: bool = True


def shape_of(source: Source) -> Shape | None:
    """The shape of the frame that a file was made from, or None for any other file."""
    if not _is_parquet(source):
        return None
    metadata = parquet.read_schema(pa.BufferReader(source.data)).metadata or {}
    try:
        return Shape(**json.loads(metadata.get(_METADATA_KEY, "")))
    except (TypeError, ValueError):
        return None


def _is_parquet(source: Source) -> bool:
    return source.first_bytes(4) == b"PAR1"


def to_parquet(table: pa.Table, shape: Shape) -> bytes:
    metadata = {**(table.schema.metadata or {}), _METADATA_KEY: json.dumps(asdict(shape))}
    saved = io.BytesIO()
    parquet.write_table(table.replace_schema_metadata(metadata), saved)
    return saved.getvalue()


def to_arrow(
    name: str, frame: pd.DataFrame, corpus_columns: Collection[str]
) -> tuple[pa.Table, Shape, list[str]]:
    """The frame as an Arrow table, its shape, and warnings about what will not come back as it is.

    The `corpus_columns` are those that the table's reader needs, and so are never stored as JSON.
    """
    shape = Shape(numbered=[str(x) for x in frame.columns if isinstance(x, int)])
    frame, warnings = frame.set_axis(list(map(str, frame.columns)), axis="columns"), []
    frame.attrs = {}
    for column, values in frame.items():
        if values.dtype != object and _fits_parquet(
            values.head(1).reset_index(drop=True).to_frame()
        ):
            continue
        column = str(column)
        cells: list[Any] = [None if _is_missing(x) else _plain(x) for x in values]
        shape.containers[column] = _container(values)
        if not _survives_arrow(cells):
            if column in corpus_columns:
                cells = list(_as_text(name, column, frame.index, cells))
            else:
                shape.as_json.append(column)
                cells, is_exact = _as_json(cells)
                if not is_exact:
                    warnings.append(f'{name}: the objects in "{column}" are kept only as text.')
        frame[column] = pd.Series(cells, index=frame.index, dtype=object).array
    if not _fits_parquet(frame[[]]):
        frame.index = frame.index.map(str)
        warnings.append(f"{name}: the labels of the index are kept only as text.")
    if not frame.index.is_unique:
        warnings.append(f"{name}: the index repeats labels, so rows are known by their position.")
    has_own_index = frame.index.name is not None or not frame.index.equals(
        pd.RangeIndex(len(frame))
    )
    return pa.Table.from_pandas(frame, preserve_index=has_own_index), shape, warnings


def _plain(cell: Any) -> Any:
    """A cell with lists in place of its tuples and arrays."""
    if hasattr(cell, "tolist") and not isinstance(cell, np.datetime64):
        is_flat = isinstance(cell, np.ndarray) and cell.dtype != object
        return cell.tolist() if is_flat else _plain(cell.tolist())
    if isinstance(cell, list | tuple):
        return [item if isinstance(item, str) else _plain(item) for item in cell]
    if isinstance(cell, Mapping):
        return {key: _plain(value) for key, value in cell.items()}
    return cell


def _is_missing(cell: Any) -> bool:
    return bool(pd.api.types.is_scalar(cell) and pd.isna(cell))


def _container(values: pd.Series) -> str:
    first = next((x for x in values if isinstance(x, list | tuple | np.ndarray)), None)
    if isinstance(first, np.ndarray):
        return first.dtype.name if first.dtype.kind in "biuf" else "object"
    return "tuple" if isinstance(first, tuple) else "list"


def _fits_parquet(frame: pd.DataFrame) -> bool:
    """Whether pandas can write these dtypes and read them again. Those of `pd.cut` fail."""
    try:
        pd.read_parquet(io.BytesIO(frame.to_parquet(index=True)))
    except _ARROW_ERRORS:
        return False
    return True


def _survives_arrow(cells: list[Any]) -> bool:
    """Whether cells come back from Parquet as they are. Arrow would fill a dictionary's gaps."""
    try:
        array = pa.array(cells, from_pandas=True)
    except _ARROW_ERRORS:
        return False
    return "struct<>" not in str(array.type) and bool(array.to_pylist() == cells)


def _as_text(name: str, column: str, index: pd.Index, cells: Sequence[Any]) -> Iterator[Any]:
    """Cells that mix text and numbers, with text alone."""
    has_lists = any(isinstance(cell, list) for cell in cells)
    for label, cell in zip(index, cells, strict=True):
        if cell is None:
            yield None
        elif not has_lists:
            yield str(cell)
        elif isinstance(cell, list) and all(isinstance(item, str | int) for item in cell):
            yield list(map(str, cell))
        else:
            raise FormatError(f"{name}, row {label}: {column} is not a list of words. Mend it.")


def _as_json(cells: Sequence[Any]) -> tuple[list[str], bool]:
    """Each cell as JSON, and whether JSON could hold them all."""
    texts, is_exact = [], True
    for cell in cells:
        try:
            texts.append(json.dumps(cell))
        except (TypeError, ValueError):
            texts.append(json.dumps(str(cell)))
            is_exact = False
    return texts, is_exact


def to_frame(source: Source) -> pd.DataFrame | None:
    """A Parquet file as the frame that it was made from. None for any other kind of file."""
    if not _is_parquet(source):
        return None
    table, shape = parquet.read_table(pa.BufferReader(source.data)), shape_of(source) or Shape()
    frame = _to_pandas(table)
    for column in frame.columns.intersection(table.column_names):
        if column in shape.containers or pa.types.is_nested(table[column].type):
            cells = table[column].to_pylist()
            if column in shape.as_json:
                cells = [cell and json.loads(cell) for cell in cells]
            cells = [_contained(cell, shape.containers.get(column, "list")) for cell in cells]
            frame[column] = pd.Series(cells, index=frame.index, dtype=object).array
    return frame.rename(columns={name: int(name) for name in shape.numbered})


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    try:
        frame: pd.DataFrame = table.to_pandas()
    except _ARROW_ERRORS:  # pandas notes some dtypes in a file that it cannot read back
        frame = table.replace_schema_metadata().to_pandas()
    return frame


def _contained(cell: Any, container: str) -> Any:
    if not isinstance(cell, list) or container == "list":
        return cell
    if container == "tuple":
        return tuple(cell)
    try:
        array = np.array(cell, dtype=container)
    except (TypeError, ValueError, OverflowError):  # the column's arrays were of several kinds
        return cell
    return array if container == "object" or array.tolist() == cell else np.array(cell)


def row_labels(source: Source) -> Sequence[Hashable]:
    """What the row at each position is known by: its label in the index, or else that position."""
    if _is_parquet(source):
        file = pa.BufferReader(source.data)
        index = _to_pandas(parquet.read_pandas(file, columns=[])).index
        if index.is_unique and len(index) == parquet.read_metadata(file).num_rows:
            return list(index)
    return range(sys.maxsize)
