"""XML with the byte offsets of its parts, so that a file can be changed in place."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from xml.parsers import expat
from xml.sax.saxutils import escape

from ed_assist.errors import FormatError
from ed_assist.formats.support.source import Source, Splice, spliced

MAX_DEPTH = 100
_TAG = re.compile(rb"""<(?:[^>"']+|"[^"]*"|'[^']*')*+>""")
_ATTRIBUTE = re.compile(rb"""\s+([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_QUOTED = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
#: Characters that XML has no way to write.
FORBIDDEN = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


@dataclass(eq=False)
class Element:
    """An element, with its positions in the file's bytes."""

    tag: str
    attributes: dict[str, str]
    place: str
    start: int
    #: Where its content starts and ends. Both are the tag's end when it is like `<a/>`.
    inner_start: int
    inner_end: int = 0
    end: int = 0
    parent: "Element | None" = None
    children: list["Element"] = field(default_factory=list)
    #: Its text and its descendants', as positions in the tree's `text`.
    text_start: int = 0
    text_end: int = 0

    def all(self, tag: str | None = None) -> Iterator["Element"]:
        """The descendants with this tag, or all of them, in the order of the file."""
        for child in self.children:
            if tag in (None, child.tag):
                yield child
            yield from child.all(tag)

    def number(self, attribute: str) -> int:
        value = self.attributes.get(attribute, "").strip()
        if not re.fullmatch("-?[0-9]{1,18}", value):
            raise FormatError(
                f'{self.place}: {attribute} of <{self.tag}> is "{value}". Make it a whole number.'
            )
        return int(value)


@dataclass(frozen=True)
class Piece:
    """A run of text as it stands in the file, or else one character reference or line end."""

    position: int  # in the tree's text
    start: int  # in the bytes
    text: str
    #: None inside a CDATA section, where no element can go.
    parent: Element | None


class Tree:
    """A parsed XML file. Entities are refused, and no DTD is fetched."""

    def __init__(self, source: Source) -> None:
        self.source = source
        #: In UTF-8, whatever the file is in. Positions count these bytes.
        self.data = source.text.encode()
        self.pieces: list[Piece] = []
        self._open = [Element("", {}, source.name, 0, 0)]
        self._length, self._in_cdata = 0, False
        # Blank lines before the declaration are not XML, but they do no harm.
        lead = source.text[: len(source.text) - len(source.text.lstrip("\ufeff \t\r\n"))]
        self._skipped, self._skipped_lines = len(lead.encode()), lead.count("\n")
        parser = self._parser = expat.ParserCreate("utf-8")
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = self._toggle_cdata
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._refuse_entity
        try:
            parser.Parse(self.data[self._skipped :], True)
        except expat.ExpatError as error:
            raise FormatError(
                f"{self._place()}: this is not valid XML ({expat.ErrorString(error.code)}). "
                "Mend the file, or export it again from its tool."
            ) from error
        self.root = self._open[0].children[0]
        self.text = "".join(piece.text for piece in self.pieces)

    def text_of(self, element: Element) -> str:
        return self.text[element.text_start : element.text_end]

    def edited(self, splices: Iterable[Splice]) -> Source:
        """The file with these bytes replaced. An ASCII file stays ASCII, whatever it declares."""
        encoding = "ascii" if self.data.isascii() else "utf-8"
        encoded = ((a, b, text.encode(encoding, "xmlcharrefreplace")) for a, b, text in splices)
        return self.source.with_text([spliced(self.data, encoded).decode()], "xmlcharrefreplace")

    def lines_into(self, parent: Element, lines: Iterable[str]) -> Splice:
        """The splice that puts lines last in an element."""
        data, newline = self.data, self.source.newline
        added = "".join(newline + line for line in lines)
        if data.endswith(b"/>", 0, parent.inner_start):
            return parent.inner_start - 2, parent.inner_start, f">{added}{newline}</{parent.tag}>"
        end = parent.inner_start + len(data[parent.inner_start : parent.inner_end].rstrip())
        return end, end, added

    def set_attributes(self, element: Element, values: Mapping[str, object]) -> Iterator[Splice]:
        """The splices that change or add an element's attributes. None removes one."""
        written = _ATTRIBUTE.finditer(self.data, element.start, element.inner_start)
        matches = {match[1].decode(): match for match in written}
        end = element.start + len(self.data[element.start : element.inner_start].rstrip(b"/> "))
        for name, value in values.items():
            match = matches.get(name)
            if match and value is None:
                yield *match.span(), ""
            elif match and str(value) != element.attributes[name]:
                yield *match.span(2), _quoted(value)
            elif not match and value is not None:
                yield end, end, f" {name}={_quoted(value)}"

    def removal(self, element: Element) -> Splice:
        """The splice that removes an element, with its line if nothing else is on it."""
        start = self.data.rfind(b"\n", 0, element.start)
        ends_line = self.data.startswith((b"\r", b"\n"), element.end)
        if start < 0 or not ends_line or self.data[start : element.start].strip():
            return element.start, element.end, ""
        return start - self.data.endswith(b"\r", 0, start), element.end, ""

    def markup(self, start: int, end: int, splices: Iterable[Splice] = ()) -> str:
        """The file between two positions, with those of the splices that lie there."""
        inside = (
            (a - start, b - start, x.encode()) for a, b, x in splices if start <= a <= b <= end
        )
        return spliced(self.data[start:end], inside).decode()

    def _place(self) -> str:
        return f"{self.source.name}, line {self._parser.CurrentLineNumber + self._skipped_lines}"

    def _at(self) -> int:
        return self._parser.CurrentByteIndex + self._skipped

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            raise FormatError(
                f"{self._place()}: elements are nested over {MAX_DEPTH} deep. Check the file."
            )
        opening = _TAG.match(self.data, self._at())
        assert opening, "the parser has just read it"
        element = Element(tag, attributes, self._place(), *opening.span(), text_start=self._length)
        element.parent = self._open[-1]
        element.parent.children.append(element)
        self._open.append(element)

    def _end(self, tag: str) -> None:
        element = self._open.pop()
        element.inner_end, element.text_end = max(self._at(), element.inner_start), self._length
        is_empty = self.data.endswith(b"/>", 0, element.inner_start)
        element.end = element.inner_start if is_empty else self.data.index(b">", self._at()) + 1

    def _characters(self, text: str) -> None:
        parent = None if self._in_cdata else self._open[-1]
        self.pieces.append(Piece(self._length, self._at(), text, parent))
        self._length += len(text)

    def _toggle_cdata(self) -> None:
        self._in_cdata = not self._in_cdata

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise FormatError(
            f'{self._place()}: the XML entity "{name}" is not expanded, for safety. '
            "Write its text in its place."
        )


def has_root(source: Source, tag: str) -> bool:
    return source.head.startswith("<") and bool(re.search(rf"<{tag}[\s>]", source.head))


def _quoted(value: object) -> str:
    return f'"{escape(str(value), _QUOTED)}"'


def tag(name: str, attributes: Mapping[str, object], *, empty: bool = False) -> str:
    """An opening tag or, if `empty`, a whole element such as `<a/>`."""
    pairs = "".join(f" {key}={_quoted(value)}" for key, value in attributes.items())
    return f"<{name}{pairs}{'/' * empty}>"
