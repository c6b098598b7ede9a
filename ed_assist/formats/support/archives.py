"""Unpacks archives and compressed files, within limits. No member's name becomes a path."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Container
from pathlib import PurePosixPath, PureWindowsPath

from ed_assist.errors import FormatError
from ed_assist.formats.support.source import Source
from ed_assist.runtime.spool import Spool, parts_in, spooled

MAX_FILE_MEGABYTES = 500
MAX_UNPACKED_MEGABYTES = 2000
MAX_MEMBERS = 200_000
MAX_NESTING = 3
#: The function that opens a compressed file, for each ending.
_OPENERS: dict[str, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".tbz2": bz2.open,
    ".xz": lzma.open,
    ".txz": lzma.open,
}
SUFFIXES = (".zip", ".tar", *_OPENERS)
_ARCHIVE_ENDING = re.compile(r"(?i)\.(zip|tar|tar\.(gz|bz2|xz)|t(gz|bz2|xz))$")
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,  # a password, or a method that Python lacks
)


def is_archive(name: str) -> bool:
    """Whether a name is that of an archive of files, and not of one compressed file."""
    return bool(_ARCHIVE_ENDING.search(name))


def folder_of(archive: Source) -> PurePosixPath:
    """The folder that an archive's files come out in: its name without the ending."""
    return PurePosixPath(_ARCHIVE_ENDING.sub("", archive.name))


def uncompressed_name(name: str) -> str:
    return re.sub(r"(?i)\.(gz|bz2|xz)$", "", name)


def check_size(name: object, size: int) -> None:
    if size > MAX_FILE_MEGABYTES * 2**20:
        raise FormatError(
            f"{name} is over the limit of {MAX_FILE_MEGABYTES} MB. Split it into several files."
        )


class Unpacker:
    """Unpacks the archives of one import, which share the limits on size and members."""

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
            if not is_archive(source.name):
                inner = [self._decompress(source)]
            else:
                inner = self._unzip(source) if source.suffix == ".zip" else self._untar(source)
        except _DAMAGE as error:
            raise FormatError(
                f"{source.name} cannot be unpacked ({error}). Get it again, or unpack it yourself."
            ) from error
        return [file for member in inner for file in self.files(member, depth + 1)]

    def _decompress(self, source: Source) -> Source:
        content = _uncompressed(source)
        self._count(source, content.size, 1)
        return Source(uncompressed_name(source.name), content)

    def _unzip(self, source: Source) -> list[Source]:
        with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
            members: dict[str, zipfile.ZipInfo] = {}
            for member in archive.infolist():
                if member.filename.endswith(("/", "\\")):
                    continue
                if name := self._admit(source, member.filename, member.file_size, members):
                    members[name] = member
            files = []
            for name, member in sorted(members.items()):
                with archive.open(member) as file:
                    # zipfile gives no more than was declared, even if the declaration is false.
                    files.append(Source(str(folder_of(source) / name), spooled(parts_in(file))))
            return files

    def _untar(self, source: Source) -> list[Source]:
        data = source.data if source.suffix == ".tar" else b"".join(_uncompressed(source))
        contents: dict[str, bytes] = {}
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:", errors="replace") as archive:
            for member in archive:
                if member.isdir():
                    continue
                if name := self._admit(source, member.name, member.size, contents):
                    if not member.isfile() or not (file := archive.extractfile(member)):
                        raise FormatError(
                            f"{name} in {source.name} is a link, not a file. "
                            "Unpack the archive yourself, and import the folder."
                        )
                    contents[name] = file.read()
            # tarfile takes a damaged header for the archive's end, and would drop what follows.
            if data[archive.offset :].strip(b"\0"):
                raise tarfile.ReadError("a header is damaged")
        return [Source(str(folder_of(source) / x), contents[x]) for x in sorted(contents)]

    def _admit(self, archive: Source, path: str, size: int, taken: Container[str]) -> str | None:
        """A member's name if it is wanted, once it has been checked against the limits."""
        name = str(PurePosixPath(path.replace("\\", "/")))
        _check_name(archive, name)
        if name in taken:
            raise FormatError(f"{archive.name} holds {name} twice. Pack it again.")
        if not self._wanted(name):
            return None
        check_size(f"{name} in {archive.name}", size)
        self._count(archive, size, 1)
        return name

    def _count(self, archive: Source, size: int, members: int) -> None:
        self._size += size
        self._members += members
        if self._size > MAX_UNPACKED_MEGABYTES * 2**20 or self._members > MAX_MEMBERS:
            raise FormatError(
                f"{archive.name} takes this import over the limit of {MAX_UNPACKED_MEGABYTES:,} MB "
                f"or {MAX_MEMBERS:,} files unpacked. Import it in parts."
            )


def _uncompressed(source: Source) -> Spool:
    content, name = Spool(), f"{source.name}, once unpacked,"
    with _OPENERS[source.suffix](io.BytesIO(source.data)) as file:
        for part in parts_in(file):
            check_size(name, file.tell())  # the size is not declared
            content.append(part)
    return content


def _check_name(archive: Source, name: str) -> None:
    path = PureWindowsPath(name)  # whose rules are the strictest
    if path.anchor or not path.parts or not all(part.strip(". ") for part in path.parts):
        raise FormatError(
            f'{archive.name} holds "{name}", which leads out of its folder. '
            "Pack it again with relative names."
        )
