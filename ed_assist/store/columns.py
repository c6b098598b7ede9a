"""The large tables as data frames, so that a page can count a million rows in milliseconds.

Each is cached with its version: in memory, and on disk for the next process. Callers must not
change the frames that they get.
"""

import io
import sys
import threading
from array import array
from collections.abc import Callable, Iterable, MutableSequence, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import CompoundSelect, Connection, Select, Table, Text, cast, func, select

from ed_assist.runtime.disk import read_cache_file, write_cache_file
from ed_assist.store import tables as t
from ed_assist.store import type_changes

#: The columns that identify a trigger.
SPAN = ["sentence_id", "start", "end", "type_id"]
#: A placeholder for the time of import, while a file is being stored.
STAGED = datetime(1970, 1, 1)
IS_IMPORTED = t.sources.c.imported_at > STAGED
ROWS_PER_READ = 10_000
_cache_lock = threading.RLock()


def cached(
    connection: Connection, name: str, version: object, read: Callable[[], pd.DataFrame]
) -> pd.DataFrame:
    """The cached table of this name. Calls `read` only if the cache lacks this `version`."""
    folder, key = connection.get_execution_options()["cache"] / "columns", repr(version)
    memory = _memory(folder)
    with _cache_lock:
        cached_key, table = memory.get(name, (None, None))
        if table is None or cached_key != key:
            if data := read_cache_file(folder / name, key):
                table = pd.read_feather(io.BytesIO(data))
            else:
                (table := read()).to_feather(packed := io.BytesIO())
                with suppress(OSError):  # a full or read-only disk costs only time
                    write_cache_file(folder / name, packed.getbuffer(), key)
            memory[name] = key, table
    return table


@lru_cache(maxsize=4)
def _memory(_folder: Path) -> dict[str, tuple[str, pd.DataFrame]]:
    return {}


def table_of(rows: Iterable[Sequence[Any]], names: Sequence[str], **dtypes: Any) -> pd.DataFrame:
    """A data frame of these rows. Columns are integers, unless `dtypes` says otherwise."""
    table = pd.DataFrame(map(tuple, rows), columns=list(names))
    return table.astype(dict.fromkeys(names, "int64") | dtypes)


def fetch(connection: Connection, query: Select[*tuple[Any, ...]], **dtypes: Any) -> pd.DataFrame:
    """A query's result as a data frame, with column types as in `table_of`."""
    return table_of(connection.execute(query), query.selected_columns.keys(), **dtypes)


def _fetch_in_parts(
    connection: Connection, query: Select[*tuple[Any, ...]], **dtypes: Any
) -> pd.DataFrame:
    """The same as `fetch`, without ever holding all the rows, which take many times the room."""
    names = query.selected_columns.keys()
    values: list[MutableSequence[Any]] = [[] if x in dtypes else array("q") for x in names]
    for rows in connection.execute(query.execution_options(yield_per=ROWS_PER_READ)).partitions():
        for column, more in zip(values, zip(*rows, strict=True), strict=True):
            column.extend(map(sys.intern, more) if isinstance(more[0], str) else more)
    series = {
        name: pd.Series(x, dtype=dtypes[name]) if name in dtypes else np.asarray(x, np.int64)
        for name, x in zip(names, values, strict=True)
    }
    return pd.DataFrame(series, copy=False)


def numbers(connection: Connection, query: Select[Any] | CompoundSelect[Any]) -> NDArray[np.int64]:
    """A query's one column of integers. It is fetched as one text, far faster than rows."""
    joined = func.aggregate_strings(cast(query.subquery().c[0], Text), " ")
    return np.fromstring(connection.scalar(select(joined)) or "", dtype=np.int64, sep=" ")


def word_keys(table: pd.DataFrame) -> NDArray[np.int64]:
    """An integer for each row's sentence and first token. Neighbouring tokens differ by one."""
    keys: NDArray[np.int64] = (table["sentence_id"].to_numpy() << 32) + table["start"].to_numpy()
    return keys


def keys_of(words: Iterable[tuple[int, int]]) -> NDArray[np.int64]:
    """The `word_keys` of these (sentence id, first token)."""
    return np.fromiter(((sentence_id << 32) + start for sentence_id, start in words), np.int64)


def documents(connection: Connection) -> pd.DataFrame:
    """The documents that are not withdrawn: `id`, `source_id` and `split`."""
    query = select(*t.documents.c["id", "source_id", "split"]).join(t.sources).where(t.PRESENT)
    version = imports(connection), connection.scalar(select(t.project.c.arrangement))
    read = partial(_fetch_in_parts, connection, query, split=str)
    return cached(connection, "documents", version, read)


def documents_in(connection: Connection, splits: Iterable[str]) -> pd.Series:
    """The ids of the documents in these splits."""
    present = documents(connection)
    return present["id"][present["split"].isin([str(split) for split in splits])]


def sentences(connection: Connection) -> pd.DataFrame:
    """All sentences, withdrawn ones too: `id` (ascending), `document_id`, `annotated`, `length`."""
    length = func.json_array_length(t.sentences.c.tokens).label("length")
    query = select(*t.sentences.c["id", "document_id", "annotated"], length).order_by("id")
    read = partial(_fetch_in_parts, connection, query, annotated=bool)
    return cached(connection, "sentences", imports(connection), read)


def triggers(connection: Connection) -> pd.DataFrame:
    """All original triggers, withdrawn ones too: `id` (ascending), `SPAN` and `document_id`."""
    query = spans(t.triggers).add_columns(t.triggers.c.id, t.sentences.c.document_id)
    query = query.join(t.sentences).order_by(t.triggers.c.id)
    read = partial(_fetch_in_parts, connection, query)
    return cached(connection, "triggers", labels_version(connection), read)


def type_names(connection: Connection, type_ids: NDArray[np.int64]) -> pd.Categorical:
    """The current name for each of the ids that `SPAN` has."""
    types = t.event_types.c
    query = select(types.id, types.current_name).where(types.counts_as == types.id)
    names = dict(connection.execute(query).all())
    return pd.Categorical(type_ids, list(names)).rename_categories(names)


def spans(table: Table) -> Select[*tuple[Any, ...]]:
    """Selects a table's `SPAN`, with each type as it counts now, and without removed types."""
    query = select(*table.c[*SPAN[:-1]], t.event_types.c.counts_as.label("type_id"))
    return query.join_from(table, t.event_types).where(t.TYPE_IN_USE)


def present_triggers(connection: Connection) -> pd.DataFrame:
    """The rows of `triggers` that are not in withdrawn files."""
    all_triggers = triggers(connection)
    if not any_withdrawn(connection):
        return all_triggers
    return all_triggers[all_triggers["document_id"].isin(documents(connection)["id"])]


def any_withdrawn(connection: Connection) -> bool:
    return bool(connection.scalar(select(func.count()).where(t.sources.c.withdrawn)))


def imports(connection: Connection) -> tuple[Any, ...]:
    """A value that changes whenever an import is complete."""
    complete = select(func.count(), func.max(t.sources.c.imported_at)).where(IS_IMPORTED)
    return tuple(connection.execute(complete).one())


def labels_version(connection: Connection) -> tuple[Any, ...]:
    """A value that changes when labels or suggestions get another sentence or another type."""
    return imports(connection), type_changes.listed(connection)
