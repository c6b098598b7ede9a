"""Unpacks `.zip` and `.gz` in memory, within limits. Nothing is written to disk."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath, PureWindowsPath

from ed_assist.errors import FormatError
from ed_assist.formats.base import Source

MAX_FILE_MEGABYTES = 500
MAX_UNPACKED_MEGABYTES = 2000
MAX_MEMBERS = 200_000
MAX_NESTING = 3
SUFFIXES = (".zip", ".gz")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,  # a password, or a method that Python lacks
)


def check_size(name: object, size: int) -> None:
    if size > MAX_FILE_MEGABYTES * 2**20:
        raise FormatError(
            f"{name} is over the limit of {MAX_FILE_MEGABYTES} MB. Split it into several files."
        )


class Unpacker:
    """One for each import, whose archives share the limits."""

    def __init__(self, wanted: Callable[[str], bool]) -> None:
        self._wanted = wanted
        self._size = self._members = 0

    def files(self, source: Source, depth: int = 0) -> list[Source]:
        """The wanted files in an archive, or else the file itself."""
        if source.suffix not in SUFFIXES:
            return [source]
        if depth >= MAX_NESTING:
            raise FormatError(
                f"{source.name} is an archive within {MAX_NESTING} others. Unpack them first."
            )
        try:
            inner = self._unzip(source) if source.suffix == ".zip" else [self._gunzip(source)]
        except _DAMAGE as error:
            raise FormatError(
                f"{source.name} cannot be unpacked ({error}). Get it again, or unpack it yourself."
            ) from error
        return [file for each in inner for file in self.files(each, depth + 1)]

    def _gunzip(self, source: Source) -> Source:
        name, size = source.name[: -len(".gz")], 0
        # Its size is not declared. Measuring first keeps a bomb out of memory.
        with gzip.open(io.BytesIO(source.data)) as file:
            while block := file.read(2**20):
                size += len(block)
                check_size(f"{source.name}, once unpacked,", size)
        self._count(source, size, 1)
        return Source(name, gzip.decompress(source.data))

    def _unzip(self, source: Source) -> list[Source]:
        """Its files come out in a folder of its name."""
        with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
            members: dict[str, zipfile.ZipInfo] = {}
            for member in archive.infolist():
                name = str(PurePosixPath(member.filename.replace("\\", "/")))
                if member.is_dir():
                    continue
                _check_name(source, name)
                if name in members:
                    raise FormatError(f"{source.name} holds {name} twice. Pack it again.")
                if self._wanted(name):
                    check_size(f"{name} in {source.name}", member.file_size)
                    members[name] = member
            self._count(source, sum(each.file_size for each in members.values()), len(members))
            folder = source.path.with_suffix("")
            files = []
            for name, member in sorted(members.items()):
                with archive.open(member) as file:
                    # No more than was declared, even if the declaration is false.
                    files.append(Source(str(folder / name), file.read(member.file_size + 1)))
            return files

    def _count(self, archive: Source, size: int, members: int) -> None:
        self._size += size
        self._members += members
        if self._size > MAX_UNPACKED_MEGABYTES * 2**20 or self._members > MAX_MEMBERS:
            raise FormatError(
                f"{archive.name} takes this import over the limit of {MAX_UNPACKED_MEGABYTES:,} MB "
                f"or {MAX_MEMBERS:,} files unpacked. Import it in parts."
            )


def _check_name(archive: Source, name: str) -> None:
    path = PureWindowsPath(name)  # whose rules are the strictest
    if path.anchor or not path.parts or not all(part.strip(". ") for part in path.parts):
        raise FormatError(
            f'{archive.name} holds "{name}", which leads out of its folder. '
            "Pack it again with relative names."
        )
