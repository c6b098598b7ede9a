"""Keeps bytes and lists in a temporary file, so that a corpus need not fit in memory."""

import hashlib
import io
import operator
import pickle
import threading
import weakref
from abc import abstractmethod
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO, ClassVar, TypeVar, overload

from ed_assist.errors import ProjectError

T = TypeVar("T")
#: The size of the parts in which a file is read, stored and written.
PART_BYTES = 2**20
#: The most items of a list, such as rows or sentences, that are spooled as one block.
BLOCK_ITEMS = 1000
#: A temporary file stays in memory up to the first size, and takes no new spool past the second.
IN_MEMORY_BYTES, SHARED_BYTES = 2**24, 2**26


class _TemporaryFile:
    """A file without a name, which goes when its last spool does, or the process.

    Spools share one, since a corpus can have more files than a process may hold open.
    """

    _latest: ClassVar["weakref.ref[_TemporaryFile] | None"] = None

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        self._lock, self._size = threading.Lock(), 0
        self._fault: str | None = None
        weakref.finalize(self, self._file.close)

    @classmethod
    def shared(cls) -> "_TemporaryFile":
        file = cls._latest() if cls._latest else None
        if file is None or file._fault or file._size > SHARED_BYTES:
            cls._latest = weakref.ref(file := cls())
        return file

    def append(self, data: bytes) -> int:
        """Adds the data, and returns where it starts."""
        with self._lock:
            self._require_whole()
            start = self._size
            try:
                self._file.seek(start)
                self._size += self._file.write(data)
                self._file.flush()
            except OSError as error:
                self._fault = error.strerror or str(error)
                self._require_whole()
            return start

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._require_whole()
            self._file.seek(start)
            return self._file.read(size)

    def _require_whole(self) -> None:
        """Refuses all use after a failed write, which may have lost what other spools held."""
        if self._fault:
            raise ProjectError(
                f"A temporary file in {gettempdir()} could not be written: {self._fault}. Make "
                "room there, or name another folder in the environment variable TMPDIR."
            )


class Spool:
    """A growing list of byte strings, of which only the one being read is in memory."""

    def __init__(self, items: Iterable[bytes] = ()) -> None:
        self._file = _TemporaryFile.shared()
        self._starts, self._sizes = array("q"), array("q")
        for item in items:
            self.append(item)

    def append(self, item: bytes) -> None:
        self._starts.append(self._file.append(item))
        self._sizes.append(len(item))

    @property
    def size(self) -> int:
        """The number of bytes."""
        return sum(self._sizes)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, at: int) -> bytes:
        return self._file.read(self._starts[at], self._sizes[at])

    def __iter__(self) -> Iterator[bytes]:
        return map(self.__getitem__, range(len(self)))

    def __reduce__(self) -> tuple[type, tuple[list[bytes]]]:
        """Another process gets a spool of its own."""
        return Spool, (list(self),)


class LazySequence(Sequence[T]):
    """Stands for a tuple whose items are made when they are asked for."""

    @abstractmethod
    def _item(self, at: int) -> T:
        """The item at a position that exists, counted from the start."""

    @overload
    def __getitem__(self, at: int) -> T: ...
    @overload
    def __getitem__(self, at: slice) -> tuple[T, ...]: ...
    def __getitem__(self, at: int | slice) -> T | tuple[T, ...]:
        positions = range(len(self))[at]
        if isinstance(positions, range):
            return tuple(map(self._item, positions))
        return self._item(positions)

    def __iter__(self) -> Iterator[T]:
        return map(self._item, range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    def __hash__(self) -> int:
        return hash(tuple(self))


class SpooledList(LazySequence[T]):
    """A growing list that is kept in blocks. Read it in order, since a jump loads a block."""

    def __init__(self, items: Iterable[T] = (), block_items: int | None = None) -> None:
        self._blocks, self._size, self._last_block = Spool(), block_items or BLOCK_ITEMS, list[T]()
        self._loaded: tuple[int, list[T]] = -1, []
        for item in items:
            self.append(item)

    def append(self, item: T) -> None:
        self._last_block.append(item)
        if len(self._last_block) == self._size:
            self._blocks.append(pickle.dumps(self._last_block))
            self._last_block = []

    def __len__(self) -> int:
        return len(self._blocks) * self._size + len(self._last_block)

    def __iter__(self) -> Iterator[T]:
        return chain(chain.from_iterable(map(pickle.loads, self._blocks)), self._last_block)

    def _item(self, at: int) -> T:
        number, place = divmod(at, self._size)
        if number == len(self._blocks):
            return self._last_block[place]
        if (loaded := self._loaded)[0] != number:
            loaded = self._loaded = number, pickle.loads(self._blocks[number])
        return loaded[1][place]


#: A file's bytes: at hand, or in parts.
Content = bytes | Spool


def parts_of(content: Content) -> Iterable[bytes]:
    return [content] if isinstance(content, bytes) else content


def spooled(pieces: Iterable[bytes]) -> Spool:
    """A file's bytes, given in pieces of any size, as a spool of even parts."""
    return Spool(even_parts(pieces))


def even_parts(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes in parts of `PART_BYTES`. The last is shorter, and may be empty."""
    part = bytearray()
    for piece in map(io.BytesIO, pieces):
        while more := piece.read(PART_BYTES - len(part)):
            part += more
            if len(part) == PART_BYTES:
                yield bytes(part)
                part.clear()
    yield bytes(part)


def checksum_of(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def parts_in(file: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    """The rest of a file that is open for reading bytes."""
    while part := file.read(PART_BYTES):
        yield part
