"""Backs a project up, restores it, moves it to PostgreSQL, and checks that it is whole."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from ed_assist.errors import ProjectError
from ed_assist.jobs import detectors, queue
from ed_assist.review import ledger
from ed_assist.runtime.output import require_free
from ed_assist.runtime.paths import URL_FILE
from ed_assist.store import files, identity, jobs, people, scans, study
from ed_assist.store.database import Database, unpack_backup, write_backup
from ed_assist.store.jobs import JobState


def back_up(database: Database, target: Path, *, overwrite: bool = False) -> None:
    if target.resolve() in (database.path, database.folder / URL_FILE):
        raise ProjectError(f"{target} is the project's own database. Name another file.")
    require_free(target, "backup.zip", overwrite=overwrite)
    write_backup(database.folder, target)


def as_bytes(database: Database) -> bytes:
    with TemporaryDirectory() as scratch:
        back_up(database, target := Path(scratch) / "backup.zip")
        return target.read_bytes()


def restore(backup: Path, folder: Path) -> None:
    """Restores a backup into a new folder, which appears only when whole. All sign in again."""
    if folder.exists():
        raise ProjectError(
            f"{folder} already exists. Restore into a new folder, so that nothing is lost."
        )
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".restoring-", dir=folder.parent) as scratch:
            (unpacked := Path(scratch).resolve() / "project").mkdir()
            unpack_backup(backup, unpacked)
            database = Database(unpacked)
            if damage := database.damage():
                raise ProjectError(
                    f"The database in {backup.name} is damaged: {damage[0]}. Use another backup."
                )
            database.migrate()
            with database.write() as connection:
                identity.renew(connection)
                people.end_all_tokens(connection)
                if (job := jobs.latest(connection)) and job.active:
                    jobs.change(
                        connection, job.id, state=JobState.INTERRUPTED, message=queue.INTERRUPTED
                    )
            unpacked.rename(folder)
    except OSError as error:
        raise ProjectError(
            f"{backup} could not be restored to {folder}: {error.strerror}. Check both paths."
        ) from error


def move(database: Database, url: str) -> Path:
    """Moves a project's database to PostgreSQL, and returns the backup that was made first."""
    try:
        return database.move_to(url)
    except OSError as error:
        raise ProjectError(
            f"{database.folder} cannot be written to: {error.strerror}. The project is where it "
            "was. Mend that, and move it to a new, empty database."
        ) from error


def problems(database: Database) -> list[str]:
    """A message for each fault in a project, with what to do about it."""
    if damage := database.damage():
        return [f"The database is damaged: {fault}. Restore a backup." for fault in damage]
    messages = [
        f"{name} differs from what was stored. Restore a backup." for name in _changed(database)
    ]
    with database.read() as connection:
        stale, scan = ledger.stale_sentences(connection), scans.latest(connection)
    if stale:
        messages.append(
            f"Sentences whose labels do not follow from the log: {len(stale):,}. Use --repair."
        )
    if scan and scan.summary["detector"]:
        try:
            detectors.latest(database)
        except ProjectError as error:
            messages.append(str(error))
    return messages


def repair(database: Database) -> None:
    """Settles again, from the log of verdicts, the sentences whose labels do not follow from it."""
    with database.write() as connection:
        ledger.resettle(connection, ledger.stale_sentences(connection))


def _changed(database: Database) -> Iterator[str]:
    """The names of the imported files and releases that no longer have their checksums."""
    with database.read() as connection:
        stored, released = files.listed(connection), study.releases(connection)
    for file in stored:
        try:
            with database.read() as connection:
                whole = files.checksum(file.format, files.source(connection, file)) == file.checksum
        except (zlib.error, msgspec.DecodeError):
            whole = False
        if not whole:
            yield f"The imported file {file.name}"
    for release in released:
        with database.read() as connection:
            _, data = study.patch_and_archive(connection, release.name)
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                checksums = {
                    x: hashlib.sha256(archive.read(x)).hexdigest() for x in release.checksums
                }
        except (zipfile.BadZipFile, zlib.error, KeyError):
            checksums = {}
        if checksums != release.checksums:
            yield f"The release {release.name}"
