"""A project's folder as one zip: the database at one instant, and the detectors."""

import shutil
import sqlite3
import zipfile
import zlib
from contextlib import closing
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from sqlalchemy.exc import DBAPIError

from ed_assist.errors import ProjectError
from ed_assist.runtime.disk import replacing
from ed_assist.store import engines, schema
from ed_assist.store.engines import BUSY_SECONDS, DATABASE_FILE

MODELS = "models"
DAMAGE_ADVICE = "The file is damaged, and was left as it is. Restore a backup into a new folder."


def write(folder: Path, target: Path) -> None:
    """Writes a backup. A damaged database is refused, so that it never replaces a good backup.

    Others may go on writing. On SQLite their verdicts wait while its pages are copied.
    """
    try:
        with (
            replacing(target) as partial,
            TemporaryDirectory(prefix=".", dir=target.parent) as scratch,
        ):
            _copy_database(folder, copy := Path(scratch) / DATABASE_FILE)
            with zipfile.ZipFile(
                partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                archive.write(copy, DATABASE_FILE)
                for model in sorted((folder / MODELS).glob("*.safetensors")):
                    archive.write(model, f"{MODELS}/{model.name}", zipfile.ZIP_STORED)
    except (OSError, sqlite3.Error, DBAPIError) as error:
        cause = getattr(error, "strerror", None) or getattr(error, "orig", error)
        raise ProjectError(
            f"The backup {target} could not be written: {cause}. "
            "Check that its folder is writable and that the disk has room."
        ) from error


def _copy_database(folder: Path, copy: Path) -> None:
    """Always as SQLite, so that a backup can be restored anywhere."""
    engine = engines.of_project(folder)
    if engines.is_sqlite(engine):
        _copy_sqlite(folder / DATABASE_FILE, copy)
        return
    with (
        engine.execution_options(write=False).begin() as source,
        engines.sqlite(copy).execution_options(write=True).begin() as target,
    ):
        schema.copy(source, target)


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
            raise  # the disk's fault, or a lock's
        except sqlite3.DatabaseError:
            is_whole = has_tables = False
    if not (is_whole and has_tables):
        raise ProjectError(f"No backup of {original} was written. {DAMAGE_ADVICE}")


def unpack(backup: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(backup) as archive:
            members = [x for x in archive.infolist() if _is_ours(PurePosixPath(x.filename))]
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


def _is_ours(name: PurePosixPath) -> bool:
    return str(name) == DATABASE_FILE or (str(name.parent), name.suffix) == (MODELS, ".safetensors")
