"""A project's database: short transactions, creation, upgrades, moves and backups."""

import shutil
import sqlite3
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import TypeVar

from filelock import FileLock
from sqlalchemy import Connection, Engine, inspect
from sqlalchemy import exc as failures
from sqlalchemy.exc import DBAPIError

from ed_assist.errors import ProjectError
from ed_assist.runtime.disk import partial_of, replacing
from ed_assist.runtime.paths import CACHE_FOLDER, DATABASE_FILE, URL_FILE
from ed_assist.store import engines
from ed_assist.store.engines import BUSY_SECONDS
from ed_assist.store.tables import REVISION, now

T = TypeVar("T")
NEXT_WRITER_FILE = "next-writer.lock"
#: Where this empty file exists, the app does not retrain by itself.
MANUAL_RETRAINING_FILE = "manual-retraining"


def in_parts(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """The items in lists of at most `size`, since databases cap a query's parameters."""
    rest = iter(items)
    while part := list(islice(rest, size)):
        yield part


class StoreError(ProjectError):
    """The database could not be reached. The same request may succeed later."""


def _explain_failure(engine: Engine, error: BaseException, *, write: bool) -> ProjectError:
    """The error to show for a database's failure, with advice that fits its cause."""
    cause = str(error).partition("\n")[0]
    problem = f"{engines.name_of(engine)} could not be {'written' if write else 'read'}: {cause}."
    match getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", None):
        case "SQLITE_BUSY" | "55P03":
            return StoreError(
                f"{problem} Another task is writing to it. Try again when that is done."
            )
        case str(code) if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return StoreError(f"{problem} {DAMAGE_ADVICE}")
        case "42501":
            return StoreError(f"{problem} Make this user its owner, as with createdb --owner.")
        case "54000":
            return ProjectError(f"{problem} Shorten the longest document id or event type.")
    check = (
        "it is a project's database, that its folder is writable"
        if engines.is_sqlite(engine)
        else "its server is running, that the URL and password are right"
    )
    return StoreError(f"{problem} Check that {check} and that the disk has room, then try again.")


@dataclass(frozen=True)
class Database:
    """A project's database. Each transaction looks it up, so a running server follows a move."""

    folder: Path

    @property
    def path(self) -> Path:
        """The SQLite file, which does not exist once the project has moved to PostgreSQL."""
        return self.folder / DATABASE_FILE

    @property
    def cache(self) -> Path:
        return self.folder / CACHE_FOLDER

    def read(self, *, snapshot: bool = True) -> AbstractContextManager[Connection]:
        """A connection whose queries all see the same state.

        On SQLite that holds up every writer until the block ends. A block that computes between
        its queries, and can bear a verdict's arriving meanwhile, should ask for no `snapshot`.
        """
        return self._transaction(engines.of_project(self.folder), write=False, snapshot=snapshot)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        engine = engines.of_project(self.folder)
        with ExitStack() as stack:
            with self._next_in_line():
                connection = stack.enter_context(self._transaction(engine, write=True))
            if engines.of_project(self.folder).url != engine.url:
                raise StoreError("The project has just moved to another database. Try again.")
            yield connection

    def autocommit(self) -> AbstractContextManager[Connection]:
        """A connection that commits each statement at once, and so holds no lock between them."""
        return self._transaction(engines.of_project(self.folder), write=True, autocommit=True)

    @contextmanager
    def _next_in_line(self) -> Iterator[None]:
        """Held while a writer waits, so that a job's next batch cannot get ahead of a verdict.

        PostgreSQL queues its writers itself. SQLite does not.
        """
        with ExitStack() as stack:
            if self.path.is_file():
                lock = FileLock(self.folder / NEXT_WRITER_FILE, engines.BUSY_SECONDS)
                # Without the lock the order may be unfair, but SQLite still decides who writes,
                # and explains a failure better.
                with suppress(OSError):
                    stack.enter_context(lock.acquire(poll_interval=0.002))
            yield

    @contextmanager
    def _transaction(
        self, engine: Engine, *, write: bool, snapshot: bool = True, autocommit: bool = False
    ) -> Iterator[Connection]:
        try:
            connection = engine.connect()
            connection.execution_options(write=write, snapshot=snapshot, cache=self.cache)
            if autocommit:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            with connection, connection.begin():
                yield connection
        except failures.IntegrityError:
            raise  # a bug of ours, which advice about the disk would hide
        except (failures.DBAPIError, failures.TimeoutError) as error:
            raise _explain_failure(engine, getattr(error, "orig", error), write=write) from error
        except UnicodeEncodeError as error:
            shown = error.object[:200].encode(errors="backslashreplace").decode()
            raise ProjectError(
                f'"{shown}" has a byte that is not UTF-8, so nothing was stored. Rename it.'
            ) from error

    def damage(self) -> list[str]:
        """The faults that SQLite's own checks find, in a few lines. PostgreSQL is not checked."""
        try:
            with self.read() as connection:
                if engines.revision_of(connection) is None:
                    return ["it is not a project's"]
                if not engines.is_sqlite(connection):
                    return []
                faults = connection.exec_driver_sql("PRAGMA integrity_check(5)").scalars().all()
                orphans = connection.exec_driver_sql("PRAGMA foreign_key_check").fetchmany(5)
        except StoreError as error:
            return [str(getattr(error.__cause__, "orig", error))]
        dangling = [
            f"a row of {table} refers to one of {parent} that is gone"
            for table, _, parent, _ in orphans
        ]
        return [*(fault for fault in faults if fault != "ok"), *dict.fromkeys(dangling)]

    def create(self) -> None:
        """Creates a new project's database. The file gets its name only once it is complete."""
        partial = partial_of(self.path)
        try:
            with self._transaction(engines.sqlite(partial), write=True) as connection:
                engines.upgrade(connection)
            if not self.path.exists():  # another process may have created it meanwhile
                partial.replace(self.path)
        finally:
            partial.unlink(missing_ok=True)

    def migrate(self) -> None:
        """Upgrades the database to the current format, after a backup. Refuses an empty one."""
        with self.read() as connection:
            stored = engines.revision_of(connection)
            if stored is None and engines.is_sqlite(connection):
                raise StoreError(f"{self.path} holds no project. {DAMAGE_ADVICE}")
            if stored is None:
                raise ProjectError(
                    f"{engines.name_of(connection.engine)} holds no project. Correct "
                    f"{self.folder / URL_FILE}, or restore a backup."
                )
        if stored == REVISION:
            return
        if stored > REVISION:
            raise ProjectError(
                f"{self.folder} was saved by a newer ed-assist (format {stored}; this one "
                f"reads up to {REVISION}). Upgrade ed-assist to open it."
            )
        with self.write() as connection:
            # Asked again: another process may have upgraded it while we waited for the lock.
            if (stored := engines.revision_of(connection)) != REVISION:
                self._keep_backup(f"format-{stored}")
            engines.upgrade(connection)

    def move_to(self, url: str) -> Path:
        """Moves the project into an empty PostgreSQL database. Returns the backup made first."""
        engine = engines.postgresql(url.strip())
        if engine.url == engines.of_project(self.folder).url:
            raise ProjectError(f"The project is in {engine.url.database} already.")
        with self.write():  # nobody else writes until the folder names the new database
            with self.read() as source, self._transaction(engine, write=True) as target:
                _require_empty_utf8(target)
                backup = self._keep_backup("before-move")
                engines.copy_database(source, target)
            with replacing(self.folder / URL_FILE) as partial:
                partial.touch(0o600)  # it may hold a password
                partial.write_text(f"{url.strip()}\n", encoding="utf-8")
        self.path.unlink(missing_ok=True)
        return backup

    def _keep_backup(self, occasion: str) -> Path:
        target = self.folder / "backups" / f"{occasion}-{now():%Y%m%d-%H%M%S}.zip"
        write_backup(self.folder, target)
        return target


def _require_empty_utf8(target: Connection) -> None:
    name = engines.name_of(target.engine)
    if inspect(target).get_table_names():
        raise ProjectError(
            f"{name} is not empty, so nothing was moved. Create a new one for the project."
        )
    encoding = target.exec_driver_sql("SHOW server_encoding").scalar_one()
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise ProjectError(
            f"{name} is in {encoding}, which cannot hold all text, so nothing was moved. "
            "Create one with: createdb --encoding UTF8 --template template0"
        )


MODELS_FOLDER = "models"
DAMAGE_ADVICE = "The file is damaged, and was left as it is. Restore a backup into a new folder."


def write_backup(folder: Path, target: Path) -> None:
    """Writes the database, the detectors and the retraining's switch as one zip file.

    A damaged database is refused, so that it never replaces a good backup. Others may go on
    writing; on SQLite their verdicts wait while the pages are copied.
    """
    try:
        with (
            replacing(target) as partial,
            TemporaryDirectory(prefix=".", dir=target.parent) as scratch,
        ):
            _copy_as_sqlite(folder, copy := Path(scratch) / DATABASE_FILE)
            with zipfile.ZipFile(
                partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                archive.write(copy, DATABASE_FILE)
                for model in sorted((folder / MODELS_FOLDER).glob("*.safetensors")):
                    archive.write(model, f"{MODELS_FOLDER}/{model.name}", zipfile.ZIP_STORED)
                if (folder / MANUAL_RETRAINING_FILE).exists():
                    archive.writestr(MANUAL_RETRAINING_FILE, "")
    except (OSError, sqlite3.Error, DBAPIError) as error:
        cause = getattr(error, "strerror", None) or getattr(error, "orig", error)
        raise ProjectError(
            f"The backup {target} could not be written: {cause}. "
            "Check that its folder is writable and that the disk has room."
        ) from error


def _copy_as_sqlite(folder: Path, copy: Path) -> None:
    """Copies the project's database to an SQLite file, which can be restored anywhere."""
    engine = engines.of_project(folder)
    if engines.is_sqlite(engine):
        _copy_sqlite(folder / DATABASE_FILE, copy)
        return
    with (
        engine.execution_options(write=False).begin() as source,
        engines.sqlite(copy).execution_options(write=True).begin() as target,
    ):
        engines.copy_database(source, target)


def _copy_sqlite(original: Path, copy: Path) -> None:
    with (
        closing(sqlite3.connect(original, BUSY_SECONDS)) as source,
        closing(sqlite3.connect(copy)) as snapshot,
    ):
        try:
            source.backup(snapshot)
            # Checking the copy holds up nobody's verdicts.
            is_whole = snapshot.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
            has_tables = snapshot.execute("SELECT 1 FROM sqlite_master").fetchone() is not None
        except sqlite3.OperationalError:
            raise  # a full disk or a lock, and no sign of damage
        except sqlite3.DatabaseError:
            is_whole = has_tables = False
    if not (is_whole and has_tables):
        raise ProjectError(f"No backup of {original} was written. {DAMAGE_ADVICE}")


def unpack_backup(backup: Path, folder: Path) -> None:
    """Extracts into `folder` what `write_backup` writes, and nothing else that a backup holds."""
    try:
        with zipfile.ZipFile(backup) as archive:
            members = [
                member
                for member in archive.infolist()
                if _belongs_in_backup(PurePosixPath(member.filename))
            ]
            if DATABASE_FILE not in archive.namelist():
                raise zipfile.BadZipFile(f"it holds no {DATABASE_FILE}")
            if (size := sum(member.file_size for member in members)) > shutil.disk_usage(
                folder
            ).free:
                raise ProjectError(
                    f"{backup.name} unpacks to {size / 1e9:,.1f} GB, more than the disk has free."
                )
            archive.extractall(folder, members)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ProjectError(
            f"{backup.name} is not a whole backup: {error}. Choose one from ed-assist backup."
        ) from error


def _belongs_in_backup(name: PurePosixPath) -> bool:
    is_model = (str(name.parent), name.suffix) == (MODELS_FOLDER, ".safetensors")
    return is_model or str(name) in (DATABASE_FILE, MANUAL_RETRAINING_FILE)
