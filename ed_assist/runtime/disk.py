"""Writing files so that a crash, or damage later on, is never taken for content."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

SEAL_BYTES = 4
PARTIAL = ".partial"


def partial_of(path: Path) -> Path:
    """Hidden, and unlike any other writer's, also on a drive that machines share."""
    return path.with_name(f".{uuid4().hex}{PARTIAL}")


def flush(path: Path) -> None:
    """Without this, a power cut after a rename can leave the new name on an empty file."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """A file to write that takes the place of `path` only when it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_of(path)
    try:
        yield partial
        if durable:
            flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sweep(folder: Path) -> None:
    """Removes what killed writers have left."""
    for partial in folder.glob(f"*{PARTIAL}"):
        partial.unlink(missing_ok=True)


def write_sealed(path: Path, data: bytes | memoryview, key: str = "") -> None:
    """For a cache. The data comes first, and then a checksum of it and of `key`."""
    with replacing(path, durable=False) as partial, partial.open("wb") as file:
        file.write(data)
        file.write(_seal(data, key))


def read_sealed(path: Path, key: str = "") -> memoryview | None:
    """None when it is missing, damaged, or was written with another key."""
    try:
        stored = memoryview(path.read_bytes())
    except OSError:
        return None
    data = stored[:-SEAL_BYTES]
    return data if data and stored[-SEAL_BYTES:] == _seal(data, key) else None


def _seal(data: bytes | memoryview, key: str) -> bytes:
    return zlib.crc32(data, zlib.crc32(key.encode())).to_bytes(SEAL_BYTES)
