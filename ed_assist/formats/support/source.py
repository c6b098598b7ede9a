"""A corpus file's bytes, and changing parts of its text."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import AnyStr

from ed_assist.errors import FormatError

#: Stored among the options of every new import. See `Source.legacy`.
READER_VERSION = {"reader": "2"}

#: The start and the end of a part of a text, and what replaces it.
Splice = tuple[int, int, str]


class EncodingError(FormatError):
    """A file is not text in the encoding that it is being read with."""


@dataclass(frozen=True)
class Source:
    """A corpus file, byte for byte, with all else that it takes to read it."""

    name: str
    data: bytes = field(repr=False)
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

    @cached_property
    def head(self) -> str:
        """Enough of the file's start to recognise its format, even if it is not text."""
        return self.data[: 2**16].decode(self.encoding, "replace").lstrip("\ufeff \t\r\n")

    @cached_property
    def text(self) -> str:
        """The decoded file. It keeps a byte-order mark and line ends, and so loses no byte."""
        try:
            return self.data.decode(self.encoding)
        except UnicodeDecodeError as error:
            line = self.data[: error.start].decode(self.encoding, "replace").count("\n") + 1
            raise EncodingError(
                f"{self.name}, line {line}: this is not {self.encoding.upper()} text. Name the "
                "file's encoding, such as cp1252 or utf-16, or save it again as UTF-8."
            ) from error

    @cached_property
    def newline(self) -> str:
        """The file's first line end."""
        match = re.search(r"\r\n?|\n", self.text)
        return match[0] if match else "\n"

    def companion(self, suffix: str) -> "Source | None":
        return next((x for x in self.companions if x.name.lower().endswith(suffix)), None)

    def with_companion(self, new: "Source") -> "Source":
        others = (x for x in self.companions if x.name != new.name)
        return replace(self, companions=(*others, new))

    def edited(self, splices: Iterable[Splice]) -> "Source":
        """The file with these parts of its text replaced."""
        return self.with_text(_pieces(self.text, splices))

    def with_text(self, pieces: Iterable[str], errors: str = "strict") -> "Source":
        """The file with another text, given in pieces since joining them can take gigabytes."""
        data = io.BytesIO()
        try:
            data.writelines(codecs.iterencode(pieces, self.encoding, errors))
        except UnicodeEncodeError as error:
            raise FormatError(
                f'{self.name} cannot take "{error.object[error.start : error.end]}", which '
                f"{self.encoding} lacks. Export it in another format, which is written as UTF-8."
            ) from error
        return replace(self, data=data.getvalue())

    def with_lines(self, lines: Iterable[str]) -> "Source":
        """The file with more lines at its end, which have the file's own line ends."""
        text = self.text.lstrip("\ufeff")
        gap = self.newline if text and not text.endswith(("\n", "\r")) else ""
        added = gap + "".join(line + self.newline for line in lines)
        return self.with_text([self.text, added])


def spliced(text: AnyStr, splices: Iterable[tuple[int, int, AnyStr]]) -> AnyStr:
    """The text with each (start, end, replacement) made, unless it lies in a replaced part."""
    return text[:0].join(_pieces(text, splices))


def _pieces(text: AnyStr, splices: Iterable[tuple[int, int, AnyStr]]) -> Iterator[AnyStr]:
    position = 0
    for start, end, replacement in sorted(splices, key=lambda splice: splice[:2]):
        if start >= position:
            yield from (text[position:start], replacement)
            position = end
    yield text[position:]
