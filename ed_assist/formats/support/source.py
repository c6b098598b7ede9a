"""A corpus file's bytes, and changing parts of its text."""

import codecs
import io
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath
from typing import AnyStr

from ed_assist.errors import FormatError
from ed_assist.runtime.spool import Content, Spool, parts_of, spooled

#: Stored among the options of every new import. See `Source.legacy`.
READER_VERSION = {"reader": "2"}

#: The start and the end of a part of a text, and what replaces it.
Splice = tuple[int, int, str]
#: The same, where the replacement may be a function of the part that it replaces.
Rewrite = tuple[int, int, AnyStr | Callable[[AnyStr], AnyStr]]


class EncodingError(FormatError):
    """A file is not text in the encoding that it is being read with."""


@dataclass(frozen=True)
class Source:
    """A corpus file, byte for byte, with all else that it takes to read it.

    `data` and `text` bring the whole file into memory. A format that streams uses `texts`.
    """

    name: str
    content: Content = field(repr=False)
    #: The other files of its document, such as brat's `.ann`.
    companions: tuple["Source", ...] = ()
    #: Files that serve its whole folder, such as `TypeSystem.xml`.
    shared: tuple["Source", ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if "encoding" in self.options:
            inherited = {"encoding": self.encoding}
            companions = tuple(replace(x, options=inherited) for x in self.companions)
            object.__setattr__(self, "companions", companions)

    @property
    def encoding(self) -> str:
        return self.options.get("encoding", "utf-8")

    @property
    def legacy(self) -> bool:
        """Whether the file was imported before imports recorded the version of their reader.

        Projects and patches refer to positions in a file as it was first read. So a reader that
        has since learned to read a file differently must still read a legacy one in the old way.
        """
        return READER_VERSION.keys().isdisjoint(self.options)

    def with_options(self, options: Mapping[str, str]) -> "Source":
        return replace(self, options={**self.options, **options})

    @cached_property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def parts(self) -> Iterable[bytes]:
        return parts_of(self.content)

    @property
    def size(self) -> int:
        return self.content.size if isinstance(self.content, Spool) else len(self.content)

    @property
    def data(self) -> bytes:
        return b"".join(self.parts)

    def first_bytes(self, count: int) -> bytes:
        start, parts = b"", iter(self.parts)
        while len(start) < count and (part := next(parts, b"")):
            start += part[: count - len(start)]
        return start

    @property
    def head(self) -> str:
        """Enough of the file's start to recognise its format, even if it is not text."""
        return self.first_bytes(2**16).decode(self.encoding, "replace").lstrip("\ufeff \t\r\n")

    @cached_property
    def text(self) -> str:
        """The decoded file. It keeps a byte-order mark and line ends, and so loses no byte."""
        return self._decoded(self.data, 1)

    def texts(self) -> Iterator[str]:
        """The same as `text`, in parts of whole lines. Only UTF-8 from a spool has several."""
        if isinstance(self.content, bytes) or "encoding" in self.options:
            yield self.text
            return
        line, unfinished = 1, bytearray()
        for part in self.content:
            lines, line_end, rest = part.rpartition(b"\n")
            if line_end:
                yield self._decoded(unfinished + lines + line_end, line)
                line += part.count(b"\n")
                unfinished.clear()
            unfinished += rest
        yield self._decoded(unfinished, line)

    def require_text(self) -> None:
        """Refuses a file that is not text in its encoding."""
        deque(self.texts(), maxlen=0)

    def _decoded(self, data: bytes | bytearray, first_line: int) -> str:
        try:
            return data.decode(self.encoding)
        except UnicodeDecodeError as error:
            line = first_line + data[: error.start].decode(self.encoding, "replace").count("\n")
            raise EncodingError(
                f"{self.name}, line {line}: this is not {self.encoding.upper()} text. Name the "
                "file's encoding, such as cp1252 or utf-16, or save it again as UTF-8."
            ) from error

    @cached_property
    def newline(self) -> str:
        """The file's first line end."""
        ends = (re.search(r"\r\n?|\n", text) for text in self.texts())
        return next((end[0] for end in ends if end), "\n")

    def companion(self, suffix: str) -> "Source | None":
        return next((x for x in self.companions if x.name.lower().endswith(suffix)), None)

    def with_companion(self, new: "Source") -> "Source":
        others = (x for x in self.companions if x.name != new.name)
        return replace(self, companions=(*others, new))

    def edited(self, splices: Iterable[Rewrite[str]]) -> "Source":
        """The file with these parts of its text replaced."""
        return self.with_text(_pieces(self.texts(), splices))

    def without(self, spans: Iterable[tuple[int, int]]) -> "Source":
        """The file without these parts of its text, which are in order."""
        cuts: list[Splice] = []
        for start, end in spans:  # neighbours become one cut, or there could be millions
            cuts.append((cuts.pop()[0] if cuts and cuts[-1][1] == start else start, end, ""))
        return self.edited(cuts)

    def with_text(self, pieces: Iterable[str], errors: str = "strict") -> "Source":
        """The file with another text, given in pieces since joining them can take gigabytes."""
        encoded = codecs.iterencode(pieces, self.encoding, errors)
        try:
            if isinstance(self.content, Spool):
                return replace(self, content=spooled(encoded))
            (data := io.BytesIO()).writelines(encoded)
        except UnicodeEncodeError as error:
            raise FormatError(
                f'{self.name} cannot take "{error.object[error.start : error.end]}", which '
                f"{self.encoding} lacks. Export it in another format, which is written as UTF-8."
            ) from error
        return replace(self, content=data.getvalue())

    def with_lines(self, lines: Iterable[str]) -> "Source":
        """The file with more lines at its end, which have the file's own line ends."""
        last = ""
        for text in self.texts():
            last = text.lstrip("\ufeff")[-1:] or last
        gap = self.newline if last not in ("", "\n", "\r") else ""
        added = gap + "".join(line + self.newline for line in lines)
        return self.with_text(chain(self.texts(), [added]))


def spliced(text: AnyStr, splices: Iterable[tuple[int, int, AnyStr]]) -> AnyStr:
    """The text with each (start, end, replacement) made, unless it lies in a replaced part."""
    return text[:0].join(_pieces(iter([text]), splices))


def _pieces(parts: Iterator[AnyStr], splices: Iterable[Rewrite[AnyStr]]) -> Iterator[AnyStr]:
    """The pieces of a spliced text, which comes in one part or more."""
    part, part_start, position = next(parts), 0, 0

    def until(end: int) -> Iterator[AnyStr]:
        nonlocal part, part_start, position
        while end > part_start + len(part) and (following := next(parts, None)) is not None:
            yield part[position - part_start :]
            position = part_start = part_start + len(part)
            part = following
        yield part[position - part_start : end - part_start]
        position = end

    for start, end, replacement in sorted(splices, key=lambda splice: splice[:2]):
        if start >= position:
            yield from until(start)
            if callable(replacement):
                yield replacement(part[:0].join(until(end)))
            else:
                deque(until(end), maxlen=0)
                yield replacement
    yield from until(sys.maxsize)
