"""Writes many rows at once, several times faster than SQLAlchemy, which prepares each by itself."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import json
from sqlalchemy import JSON, Column, Connection, Table

from ed_assist.store.engines import is_sqlite
from ed_assist.store.tables import Text

#: The values of some rows, by column name. A JSON column takes anything that msgspec can encode.
Columns = Mapping[str, Sequence[Any]]


def insert(connection: Connection, table: Table, columns: Columns) -> None:
    names = ", ".join(f'"{name}"' for name in columns)
    marks = ", ".join([_mark(connection)] * len(columns))
    _execute(connection, f"INSERT INTO {table.name} ({names}) VALUES ({marks})", table, columns)


def update(connection: Connection, table: Table, ids: Sequence[int], columns: Columns) -> None:
    changes = ", ".join(f'"{name}" = {_mark(connection)}' for name in columns)
    statement = f"UPDATE {table.name} SET {changes} WHERE id = {_mark(connection)}"
    _execute(connection, statement, table, {**columns, "id": ids})


def _mark(connection: Connection) -> str:
    return "?" if is_sqlite(connection) else "%s"


def _execute(connection: Connection, statement: str, table: Table, columns: Columns) -> None:
    stored = (_as_stored(connection, table.c[name], values) for name, values in columns.items())
    if rows := list(zip(*stored, strict=True)):
        connection.exec_driver_sql(statement, rows)


def _as_stored(connection: Connection, column: Column[Any], values: Iterable[Any]) -> Iterable[Any]:
    if isinstance(column.type, JSON):
        return [None if x is None else json.encode(x).decode() for x in values]
    if isinstance(text := column.type, Text):
        return [text.process_bind_param(x, connection.dialect) for x in values]
    return values
