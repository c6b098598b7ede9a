"""Writes files so that a half-written or damaged one is never taken for a whole one."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

Bytes = bytes | memoryview
CHECKSUM_BYTES = 4
BYTES_PER_READ = 2**18
PARTIAL = ".partial"


def partial_of(path: Path) -> Path:
    """A hidden temporary name beside the path, which is unique even on a shared drive."""
    return path.with_name(f".{uuid4().hex}{PARTIAL}")


def flush(path: Path) -> None:
    """Forces a file onto the disk, or a power cut after its rename could leave it empty."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yields a temporary path to write to, which replaces `path` if the block ends normally."""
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
    """Removes the temporary files that killed processes have left in the folder."""
    for partial in folder.glob(f"*{PARTIAL}"):
        partial.unlink(missing_ok=True)


def write_cache_file(path: Path, data: Bytes | list[Bytes], key: str = "") -> None:
    """Writes the data, which may come in parts, and then a checksum of the data and the key."""
    parts = data if isinstance(data, list) else [data]
    with replacing(path, durable=False) as partial, partial.open("wb") as file:
        file.writelines([*parts, _checksum(parts, key)])


def read_cache_file(path: Path, key: str = "") -> memoryview | None:
    """A cache file's data, or None if the file is missing, damaged, or has another key."""
    try:
        stored = memoryview(path.read_bytes())
    except OSError:
        return None
    data = stored[:-CHECKSUM_BYTES]
    return data if data and stored[-CHECKSUM_BYTES:] == _checksum([data], key) else None


def is_intact(path: Path) -> bool:
    """Whether a cache file without a key is whole. It is read in parts, and so may be large."""
    try:
        with path.open("rb") as file:
            size, checksum = path.stat().st_size - CHECKSUM_BYTES, 0
            for first in range(0, size, BYTES_PER_READ):
                checksum = zlib.crc32(file.read(min(BYTES_PER_READ, size - first)), checksum)
            return size > 0 and file.read() == checksum.to_bytes(CHECKSUM_BYTES)
    except OSError:
        return False


def _checksum(parts: list[Bytes], key: str) -> bytes:
    checksum = zlib.crc32(key.encode())
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return checksum.to_bytes(CHECKSUM_BYTES)
