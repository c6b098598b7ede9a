"""A project's folder as one zip: the database at one instant, and the detectors."""

import shutil
import sqlite3
import zipfile
import zlib
from contextlib import closing
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from ed_assist.errors import ProjectError
from ed_assist.paths import replacing

DATABASE_FILE = "project.sqlite"
MODELS = "models"
BUSY_SECONDS = 30


def write(database: Path, target: Path) -> None:
    """Safe while others write: their verdicts wait only while the database's pages are copied."""
    try:
        with replacing(target) as partial, TemporaryDirectory(dir=target.parent) as scratch:
            copy = Path(scratch) / DATABASE_FILE
            with (
                closing(sqlite3.connect(database, BUSY_SECONDS)) as source,
                closing(sqlite3.connect(copy)) as snapshot,
            ):
                source.backup(snapshot)
            with zipfile.ZipFile(
                partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                archive.write(copy, DATABASE_FILE)
                for model in sorted((database.parent / MODELS).glob("*.safetensors")):
                    archive.write(model, f"{MODELS}/{model.name}", zipfile.ZIP_STORED)
    except (OSError, sqlite3.Error) as error:
        raise ProjectError(
            f"The backup {target} could not be written: {getattr(error, 'strerror', error)}. "
            "Check that its folder is writable and that the disk has room."
        ) from error


def unpack(backup: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(backup) as archive:
            own = [x for x in archive.infolist() if _is_ours(PurePosixPath(x.filename))]
            if DATABASE_FILE not in archive.namelist():
                raise zipfile.BadZipFile(f"it holds no {DATABASE_FILE}")
            if (size := sum(each.file_size for each in own)) > shutil.disk_usage(folder).free:
                raise ProjectError(
                    f"{backup.name} unpacks to {size / 1e9:,.1f} GB, more than the disk has free."
                )
            archive.extractall(folder, own)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ProjectError(
            f"{backup.name} is not a whole backup: {error}. Choose one from ed-assist backup."
        ) from error


def _is_ours(name: PurePosixPath) -> bool:
    return str(name) == DATABASE_FILE or (str(name.parent), name.suffix) == (MODELS, ".safetensors")
