"""Opens a project's database, brings it up to date, and hands out short transactions."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection, Engine, inspect
from sqlalchemy import exc as failures

from ed_assist.disk import replacing
from ed_assist.errors import ProjectError
from ed_assist.store import engines, schema, snapshots
from ed_assist.store.tables import REVISION, now

Item = TypeVar("Item")


def in_parts(items: Iterable[Item], size: int = 5000) -> Iterator[list[Item]]:
    """Databases cap a query's parameters, and many rows at once take memory."""
    rest = iter(items)
    while part := list(islice(rest, size)):
        yield part


class StoreError(ProjectError):
    """The database could not be reached. The same request may succeed later."""


@dataclass(frozen=True)
class Database:
    """It is looked up for each transaction, so that a running server follows a move."""

    folder: Path

    @property
    def path(self) -> Path:
        """Of its file, while it is SQLite."""
        return self.folder / engines.DATABASE_FILE

    @property
    def cache(self) -> Path:
        return self.folder / "cache"

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction(engines.of_project(self.folder), write=False)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._transaction(engines.of_project(self.folder), write=True) as connection:
            if engines.of_project(self.folder).url != connection.engine.url:
                raise StoreError("The project has just moved to another database. Try again.")
            yield connection

    @contextmanager
    def _transaction(self, engine: Engine, *, write: bool) -> Iterator[Connection]:
        try:
            connection = engine.connect().execution_options(write=write, cache=self.cache)
            with connection, connection.begin():
                yield connection
        except failures.IntegrityError:
            raise  # our fault, not the disk's
        except (failures.DBAPIError, failures.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            check = (
                "it is a project's database, that its folder is writable"
                if engines.is_sqlite(engine)
                else "its server is running, that the URL and password are right"
            )
            raise StoreError(
                f"{engines.name_of(engine)} could not be {'written' if write else 'read'}: "
                f"{cause}. Check that {check} and that the disk has room, then try again."
            ) from error

    def damage(self) -> list[str]:
        """What the database itself finds wrong, in a few lines. PostgreSQL guards its own."""
        try:
            with self.read() as connection:
                if schema.revision_of(connection) is None:
                    return ["it is not a project's"]
                if not engines.is_sqlite(connection):
                    return []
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
            stored = schema.revision_of(connection)
            if stored is None and not engines.is_sqlite(connection):
                raise ProjectError(
                    f"{engines.name_of(connection.engine)} holds no project. Correct "
                    f"{self.folder / engines.URL_FILE}, or restore a backup."
                )
        if stored == REVISION:
            return
        if stored is not None and stored > REVISION:
            raise ProjectError(
                f"{self.folder} was saved by a newer ed-assist (format {stored}; this one "
                f"reads up to {REVISION}). Upgrade ed-assist to open it."
            )
        with self.write() as connection:
            # Asked again: another process may have upgraded it while we waited for the lock.
            if (stored := schema.revision_of(connection)) not in (None, REVISION):
                self._keep_backup(f"format-{stored}")
            schema.upgrade(connection)

    def move_to(self, url: str) -> Path:
        """Into an empty PostgreSQL database. Gives the backup that is made first."""
        engine = engines.postgresql(url.strip())
        if engine.url == engines.of_project(self.folder).url:
            raise ProjectError(f"The project is in {engine.url.database} already.")
        with self.write():  # nobody else writes until the folder names the new database
            with self._transaction(engine, write=True) as target, self.read() as source:
                if inspect(target).get_table_names():
                    raise ProjectError(
                        f"{engines.name_of(engine)} is not empty, so nothing was moved. "
                        "Create a new one for the project."
                    )
                backup = self._keep_backup("before-move")
                schema.copy(source, target)
                target.exec_driver_sql("ANALYZE")
            with replacing(self.folder / engines.URL_FILE) as partial:
                partial.touch(0o600)  # it may hold a password
                partial.write_text(f"{url.strip()}\n", encoding="utf-8")
        self.path.unlink(missing_ok=True)
        return backup

    def _keep_backup(self, occasion: str) -> Path:
        target = self.folder / "backups" / f"{occasion}-{now():%Y%m%d-%H%M%S}.zip"
        snapshots.write(self.folder, target)
        return target
