"""The large tables as columns, so that a page can count a million rows in milliseconds.

Each is kept with its version: in memory, and in the cache for the next process.
Callers must not change what they are given.
"""

import io
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import CompoundSelect, Connection, Select, Text, cast, func, select

from ed_assist.runtime.disk import read_cache_file, write_cache_file
from ed_assist.store import tables as t

#: What makes two triggers the same.
SPAN = ["sentence_id", "start", "end", "type_id"]
_reading = threading.RLock()


def kept(
    connection: Connection, name: str, version: object, read: Callable[[], pd.DataFrame]
) -> pd.DataFrame:
    """The table of this name. It is `read` only when none of this `version` has been kept."""
    folder, key = connection.get_execution_options()["cache"] / "columns", repr(version)
    memory = _memory(folder)
    with _reading:
        known, table = memory.get(name, (None, None))
        if table is None or known != key:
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


def table_of(rows: Iterable[Sequence[Any]], names: Sequence[str], **kinds: Any) -> pd.DataFrame:
    """Columns are whole numbers, unless `kinds` says otherwise."""
    table = pd.DataFrame(map(tuple, rows), columns=list(names))
    return table.astype(dict.fromkeys(names, "int64") | kinds)


def fetch(connection: Connection, query: Select[*tuple[Any, ...]], **kinds: Any) -> pd.DataFrame:
    return table_of(connection.execute(query), query.selected_columns.keys(), **kinds)


def numbers(connection: Connection, query: Select[Any] | CompoundSelect[Any]) -> NDArray[np.int64]:
    """One column, sent as one text: a row for each number would take far longer."""
    joined = func.aggregate_strings(cast(query.subquery().c[0], Text), " ")
    return np.fromstring(connection.scalar(select(joined)) or "", dtype=np.int64, sep=" ")


def word_keys(table: pd.DataFrame) -> NDArray[np.int64]:
    """One number for each row's sentence and first token. A sentence's next token is one more."""
    keys: NDArray[np.int64] = (table["sentence_id"].to_numpy() << 32) + table["start"].to_numpy()
    return keys


def documents(connection: Connection) -> pd.DataFrame:
    """`id`, `source_id` and `split`, without those of withdrawn files."""
    query = select(*t.documents.c["id", "source_id", "split"]).join(t.sources).where(t.PRESENT)
    version = _last_import(connection), connection.scalar(select(t.project.c.arrangement))
    return kept(connection, "documents", version, lambda: fetch(connection, query, split=str))


def documents_in(connection: Connection, splits: Iterable[str]) -> pd.Series:
    present = documents(connection)
    return present["id"][present["split"].isin([str(each) for each in splits])]


def sentences(connection: Connection) -> pd.DataFrame:
    """`id`, ascending, with `document_id`, `annotated` and `length`. Withdrawn ones too."""
    length = func.json_array_length(t.sentences.c.tokens).label("length")
    query = select(*t.sentences.c["id", "document_id", "annotated"], length).order_by("id")
    version = _last_import(connection)
    return kept(connection, "sentences", version, lambda: fetch(connection, query, annotated=bool))


def triggers(connection: Connection) -> pd.DataFrame:
    """The original ones: `id`, ascending, with `SPAN` and `document_id`. Withdrawn ones too."""
    query = select(t.triggers, t.sentences.c.document_id).join(t.sentences).order_by("id")
    return kept(connection, "triggers", _last_import(connection), lambda: fetch(connection, query))


def present_triggers(connection: Connection) -> pd.DataFrame:
    every = triggers(connection)
    if not connection.scalar(select(func.count()).where(t.sources.c.withdrawn)):
        return every
    return every[every["document_id"].isin(documents(connection)["id"])]


def _last_import(connection: Connection) -> tuple[Any, ...]:
    last = select(*t.sources.c["id", "imported_at"]).order_by(t.sources.c.id.desc()).limit(1)
    return tuple(connection.execute(last).first() or ())
