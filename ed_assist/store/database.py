"""Opens a project's database, brings it up to date, and hands out short transactions."""

import json
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError, IntegrityError

from ed_assist.errors import ProjectError
from ed_assist.paths import APP_FOLDER
from ed_assist.store import snapshots
from ed_assist.store.tables import REVISION, now

Item = TypeVar("Item")


def in_parts(items: Iterable[Item], size: int = 5000) -> Iterator[list[Item]]:
    """Databases cap a query's parameters, and many rows at once take memory."""
    rest = iter(items)
    while part := list(islice(rest, size)):
        yield part


class StoreError(ProjectError):
    """The database could not be reached. The same request may succeed later."""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = _engine(path)

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction(write=False)

    def write(self) -> AbstractContextManager[Connection]:
        return self._transaction(write=True)

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Connection]:
        try:
            connection = self._engine.connect().execution_options(write=write)
            with connection, connection.begin():
                yield connection
        except IntegrityError:
            raise  # our fault, not the disk's
        except DatabaseError as error:
            raise StoreError(
                f"{self.path} could not be {'written' if write else 'read'}: {error.orig}. "
                "Check that it is a project's database, that its folder is writable and that the "
                "disk has room, then try again."
            ) from error

    def damage(self) -> list[str]:
        """What the database itself finds wrong, in a few lines."""
        try:
            with self.read() as connection:
                if _revision(connection) is None:
                    return ["it is not a project's"]
                found = connection.exec_driver_sql("PRAGMA integrity_check(5)").scalars().all()
                orphans = connection.exec_driver_sql("PRAGMA foreign_key_check").fetchmany(5)
        except StoreError as error:
            return [str(getattr(error.__cause__, "orig", error))]
        lost = [
            f"a row of {own} refers to one of {other} that is gone" for own, _, other, _ in orphans
        ]
        return [*(each for each in found if each != "ok"), *dict.fromkeys(lost)]

    def migrate(self) -> None:
        with self.read() as connection:
            stored = _revision(connection)
        if stored == REVISION:
            return
        if stored is not None and stored > REVISION:
            raise ProjectError(
                f"{self.path.parent} was saved by a newer ed-assist (format {stored}; this one "
                f"reads up to {REVISION}). Upgrade ed-assist to open it."
            )
        # Imported here because nearly every start needs no migration.
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(APP_FOLDER / "db").replace("%", "%%"))
        with self.write() as connection:
            # Asked again: another process may have upgraded it while we waited for the lock.
            if (stored := _revision(connection)) not in (None, REVISION):
                name = f"format-{stored}-{now():%Y%m%d-%H%M%S}.zip"
                snapshots.write(self.path, self.path.parent / "backups" / name)
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


@lru_cache(maxsize=32)  # an engine keeps its compiled queries, and each page opens its project
def _engine(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        poolclass=NullPool,  # an idle project holds no file open, so it can be moved
        connect_args={"timeout": snapshots.BUSY_SECONDS},
        json_serializer=partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
    )
    event.listen(engine, "connect", _configure)
    event.listen(engine, "begin", _begin)
    return engine


def _configure(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # we issue BEGIN ourselves
    connection.execute("PRAGMA foreign_keys = ON")


def _begin(connection: Connection) -> None:
    # A writer that began as a reader would fail at once instead of waiting for the lock.
    immediate = connection.get_execution_options()["write"]
    connection.exec_driver_sql("BEGIN IMMEDIATE" if immediate else "BEGIN")
