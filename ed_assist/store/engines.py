"""SQLite and PostgreSQL made to behave alike: connecting, migrating, and copying between them.

In both, writers take turns, and a reader sees the data of one instant.
"""

import json
import sqlite3
from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from sqlalchemy import (
    ARRAY,
    JSON,
    URL,
    ColumnElement,
    Connection,
    Engine,
    Integer,
    MetaData,
    NullPool,
    Table,
    any_,
    cast,
    create_engine,
    event,
    func,
    insert,
    inspect,
    literal,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError

from ed_assist.errors import ProjectError
from ed_assist.runtime.paths import APP_FOLDER, DATABASE_FILE, URL_FILE
from ed_assist.store.tables import metadata

T = TypeVar("T", int, str)
#: Earlier versions take only 999 parameters in a query.
OLDEST_SQLITE = (3, 32)
BUSY_SECONDS = 30
CONNECT_SECONDS = 10
WRITERS_LOCK = 0xEDA55157
_to_json = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))


def is_project(folder: Path) -> bool:
    return (folder / DATABASE_FILE).is_file() or (folder / URL_FILE).is_file()


def of_project(folder: Path) -> Engine:
    """The engine for a project's folder: PostgreSQL if it has a URL file, and otherwise SQLite."""
    try:
        url = (folder / URL_FILE).read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return sqlite(folder / DATABASE_FILE)
    except (OSError, UnicodeError) as error:
        raise ProjectError(
            f"{folder / URL_FILE} cannot be read: {error}. It must hold the database's URL."
        ) from error
    try:
        return postgresql(url.strip())
    except ProjectError as error:
        raise ProjectError(f"{folder / URL_FILE}: {error}") from error


def is_sqlite(database: Engine | Connection) -> bool:
    return database.dialect.name == "sqlite"


def among(
    connection: Connection, column: ColumnElement[T], ids: Iterable[T]
) -> ColumnElement[bool]:
    """`column IN ids`. PostgreSQL gets one parameter, since its driver is slow to bind hundreds."""
    if is_sqlite(connection):
        return column.in_(list(ids))
    if isinstance(column.type, Integer):  # as text, which is quicker still
        return column == any_(cast(literal(f"{{{','.join(map(str, ids))}}}"), ARRAY(column.type)))
    return column == any_(literal(list(ids), ARRAY(column.type)))


def name_of(engine: Engine) -> str:
    """The database's name for messages, without any password."""
    if is_sqlite(engine):
        return str(engine.url.database)
    return f'The PostgreSQL database "{engine.url.database}"'


@lru_cache(maxsize=32)  # an engine keeps its compiled queries, and each page opens its project
def sqlite(path: Path) -> Engine:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise ProjectError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and ed-assist needs 3.32 or newer. "
            "Use a Python that brings its own, such as one from conda-forge or uv."
        )
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        poolclass=NullPool,  # an idle project holds no file open, so it can be moved
        connect_args={"timeout": BUSY_SECONDS},
        json_serializer=_to_json,
    )
    event.listen(engine, "connect", _configure_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None  # we issue BEGIN ourselves
    connection.execute("PRAGMA foreign_keys = ON")
    # SQLite's `lower` knows only ASCII, so a search for "émile" would miss "Émile".
    connection.create_function("lower", 1, lambda x: x and x.lower(), deterministic=True)
    # At a lower level, a power cut just after a commit can restore the journal and undo it.
    connection.execute("PRAGMA synchronous = EXTRA")


def _is_autocommit(connection: Connection) -> bool:
    return connection.get_execution_options().get("isolation_level") == "AUTOCOMMIT"


def _begin_sqlite(connection: Connection) -> None:
    if _is_autocommit(connection):
        return
    # A writer that began as a reader would fail at once instead of waiting for the lock.
    options = connection.get_execution_options()
    if options["write"]:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    elif options.get("snapshot", True):
        connection.exec_driver_sql("BEGIN")


@lru_cache(maxsize=8)
def postgresql(address: str) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres") or not url.database:
        raise ProjectError(
            "That is not a PostgreSQL database's URL. Write it as in postgresql://user@host/name."
        )
    try:
        engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_size=10,
            pool_pre_ping=True,  # the server may have been restarted
            # A query's plan must follow a scan's new rows, which a prepared one does not.
            connect_args={"connect_timeout": CONNECT_SECONDS, "prepare_threshold": None},
            client_encoding="utf8",
            json_deserializer=msgspec.json.decode,  # it refuses NaN, which only SQLite can hold
            json_serializer=_to_json,
        )
    except ImportError as error:
        raise ProjectError(
            "PostgreSQL needs an extra. In ed-assist's source: pip install '.[postgresql]'"
        ) from error
    event.listen(engine, "begin", _begin_postgresql)
    return engine


def _begin_postgresql(connection: Connection) -> None:
    if _is_autocommit(connection):
        return
    isolation = (
        # Committed reads, since a snapshot would date from before the wait for the lock.
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
        f"SET LOCAL lock_timeout = '{BUSY_SECONDS}s'; SELECT pg_advisory_xact_lock({WRITERS_LOCK})"
        if connection.get_execution_options()["write"]
        else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
    )
    # The default is for spinning disks, and would read whole tables for one batch of cards.
    connection.exec_driver_sql(f"{isolation}; SET LOCAL random_page_cost = 1.1")


ROWS_PER_COPY = 5000
#: PostgreSQL is not told that a table is smaller than this. It would go on reading all of it to
#: check each foreign key, while a team's verdicts made it large.
MIN_ROWS_TO_ANALYZE = 2000
#: Copied row by row, since one row can be hundreds of megabytes.
BULKY_TABLES = ("source_contents", "releases", "systems")


def revision_of(connection: Connection) -> str | None:
    """The stored format's number, such as "0007", or None if the database holds no project."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Runs the migrations up to `revision`."""
    # Imported here because nearly every start needs no migration.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(APP_FOLDER / "db").replace("%", "%%"))
    command.upgrade(config, revision)


def copy_database(source: Connection, empty: Connection) -> None:
    """Copies a database in its own format, whose tables and columns may differ from today's."""
    upgrade(empty, revision_of(source) or "head")
    (stored := MetaData()).reflect(empty, only=lambda name, _: name != "alembic_version")
    for table in stored.sorted_tables:
        _use_todays_types(table)
        size, copied = 1 if table.name in BULKY_TABLES else ROWS_PER_COPY, 0
        with source.execute(select(table).execution_options(yield_per=size)) as rows:
            for part in rows.mappings().partitions():
                empty.execute(insert(table), [dict(row) for row in part])
                copied += len(part)
        if not is_sqlite(empty) and copied >= MIN_ROWS_TO_ANALYZE:
            empty.exec_driver_sql(f"ANALYZE {table.name}")
        if not is_sqlite(empty) and "id" in table.c:
            counter = func.pg_get_serial_sequence(table.name, "id")
            empty.execute(select(func.setval(counter, func.max(table.c.id))))


def _use_todays_types(table: Table) -> None:
    """Gives a reflected table's columns types that suit both databases, and not just their own."""
    today = metadata.tables.get(table.name)
    for column in table.columns:
        if today is not None and column.name in today.c:
            column.type = today.c[column.name].type
        elif isinstance(column.type, JSON):
            column.type = JSON(none_as_null=True)
