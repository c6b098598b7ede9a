"""The detectors that a project keeps: one for each scan."""

import re
import shutil
from pathlib import Path

from ed_assist.errors import ProjectError, ScanError
from ed_assist.models.triggers.config import read_detector_config
from ed_assist.runtime.disk import replacing
from ed_assist.runtime.output import require_free
from ed_assist.store import scans
from ed_assist.store.database import Database
from ed_assist.store.snapshots import MODELS


def path_of(database: Database, scan_id: int) -> Path:
    return database.folder / MODELS / f"detector-{scan_id}.safetensors"


def latest(database: Database, *, check_weights: bool = True) -> Path:
    """The file of the last scan's detector. A missing or damaged one is refused."""
    with database.read() as connection:
        last = scans.latest(connection)
    if last is None or not last.summary["detector"]:
        raise ProjectError(
            "The project has no detector. A scan makes one, from the labels of the train split."
        )
    try:
        read_detector_config(path_of(database, last.id), check_weights=check_weights)
    except ScanError as error:
        raise ProjectError(
            "The last scan's detector is missing, damaged or of an earlier kind. Scan again."
        ) from error
    return path_of(database, last.id)


def save(database: Database, target: Path, *, overwrite: bool) -> None:
    """Copies the last scan's detector to a file of the user's."""
    source = latest(database)
    require_free(target, "detector.safetensors", overwrite=overwrite)
    try:
        with replacing(target) as partial:
            shutil.copyfile(source, partial)
    except OSError as error:
        raise ProjectError(
            f"{target} cannot be written: {error.strerror}. Choose another path."
        ) from error


def keep(database: Database, content: bytes, name: str) -> Path:
    """Stores an uploaded detector where a worker can read it, and returns its path."""
    safe_name = re.sub(r"[^\w-]+", "-", Path(name).stem)[:60]
    path = database.cache / "uploaded" / f"{safe_name}.safetensors"
    with replacing(path) as partial:
        partial.write_bytes(content)
    return path
