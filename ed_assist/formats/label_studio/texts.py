"""The three kinds of text that Label Studio labels, and how a span is addressed in each."""

import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from html.parser import HTMLParser
from typing import Any, Protocol

from msgspec import Struct, field

from ed_assist.formats.support.passages import Counting, Ruler
from ed_assist.formats.support.segmenting import Span

NOWHERE = (-1, -1)


class Offsets(Struct):
    start: int
    end: int


class Region(Struct):
    """A span's value. In HTML and in paragraphs, `start` and `end` name nodes of the text."""

    start: int | str
    end: int | str
    start_offset: int = field(name="startOffset", default=0)
    end_offset: int = field(name="endOffset", default=0)
    global_offsets: Offsets | None = field(name="globalOffsets", default=None)
    text: str | list[str] | None = None


class Text(Protocol):
    """A task's text. Spans are in the offsets of a `Ruler` over it."""

    @property
    def text(self) -> str: ...

    def span_of(self, region: Region) -> Span: ...

    def region_of(self, start: int, end: int, counting: Counting) -> dict[str, Any]:
        """The fields that address the text between these two positions."""


@dataclass(frozen=True)
class Plain:
    text: str

    def span_of(self, region: Region) -> Span:
        try:
            return int(region.start), int(region.end)
        except ValueError:
            return NOWHERE

    def region_of(self, start: int, end: int, counting: Counting) -> dict[str, Any]:
        ruler = Ruler(self.text, counting)
        return {"start": ruler.offset(start), "end": ruler.offset(end)}


@dataclass(frozen=True)
class Node:
    address: str
    #: Where it starts in our text, and in the text as the browser counts it.
    start: int
    global_start: int


class Nodes:
    """A text made of nodes, in which a span is two addresses with an offset into each."""

    def __init__(self, text: str, nodes: list[Node], *, is_html: bool) -> None:
        self.text, self._nodes, self._is_html = text, nodes, is_html
        self._starts = {node.address: node.start for node in nodes}

    def span_of(self, region: Region) -> Span:
        starts = [self._start_of(str(address)) for address in (region.start, region.end)]
        if starts[0] is not None and starts[1] is not None:
            return starts[0] + region.start_offset, starts[1] + region.end_offset
        # A browser may mend the HTML, and so number its elements differently.
        if (offsets := region.global_offsets) and self._nodes:
            return self._position(offsets.start), self._position(offsets.end - 1) + 1
        return NOWHERE

    def region_of(self, start: int, end: int, counting: Counting) -> dict[str, Any]:
        first, last = (
            self._nodes[bisect_right(self._nodes, at, key=lambda node: node.start) - 1]
            for at in (start, end - 1)
        )
        start, end = start - first.start, end - last.start
        region = {
            "start": first.address,
            "end": last.address,
            "startOffset": start,
            "endOffset": end,
        }
        whole = {"start": first.global_start + start, "end": last.global_start + end}
        return {**region, "globalOffsets": whole} if self._is_html else region

    def _start_of(self, address: str) -> int | None:
        """Where a node starts. Older versions address an element, and not the text in it."""
        return self._starts.get(address, self._starts.get(f"{address}/text()[1]"))

    def _position(self, offset: int) -> int:
        """The position in `text` of an offset as the browser counts it."""
        node = self._nodes[
            max(0, bisect_right(self._nodes, offset, key=lambda x: x.global_start) - 1)
        ]
        return node.start + offset - node.global_start


def paragraphs(texts: list[str]) -> Nodes:
    """A dialogue as one text, with a line and a node for each paragraph."""
    nodes, start = [], 0
    for number, text in enumerate(texts):
        nodes.append(Node(str(number), start, start))
        start += len(text) + 1
    return Nodes("\n".join(texts), nodes, is_html=False)


def hypertext(html: str) -> Nodes:
    """The visible text of HTML, with a node for each run of text."""
    parser = _HtmlText()
    # A browser reads every line end as one character. Python's parser fails on a stray "<![".
    parser.feed(html.replace("\r\n", "\n").replace("<![", "<!-["))
    parser.close()
    return Nodes("".join(parser.pieces), parser.nodes, is_html=True)


class _HtmlText(HTMLParser):
    """Gathers the text nodes with their XPaths. A block of text starts a new line."""

    INLINE = re.compile(r"[abiqsu]|abbr|cite|code|del|em|font|ins|mark|small|span|strong|su[bp]")
    EMPTY = re.compile(r"area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")
    #: Paths start inside the body.
    OUTSIDE = frozenset(["html", "head", "body"])
    HIDDEN = frozenset(["script", "style", "title"])

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.nodes: list[Node] = []
        self._length = self._global_length = 0
        #: The open elements: each one's tag, its path, and the count of its children by tag.
        self._open = [("", "", Counter[str]())]
        self._in_text = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in ("p", "li", "td", "tr") and self._open[-1][0] == tag:
            self._open.pop()  # their end tags are optional
        self._edge(tag)
        if tag not in self.OUTSIDE:
            path = self._child(tag)
            if not self.EMPTY.fullmatch(tag):
                self._open.append((tag, path, Counter()))
        self._global_length += tag == "br"

    def handle_endtag(self, tag: str) -> None:
        self._edge(tag)
        if any(name == tag for name, _, _ in self._open):
            while self._open.pop()[0] != tag:
                pass

    def handle_data(self, data: str) -> None:
        if self._open[-1][0] not in self.HIDDEN:
            if not self._in_text:
                self.nodes.append(Node(self._child("text()"), self._length, self._global_length))
            self._in_text = True
            self.pieces.append(data)
            self._length += len(data)
        self._global_length += len(data)

    def _child(self, name: str) -> str:
        _, path, children = self._open[-1]
        children[name] += 1
        return f"{path}/{name}[{children[name]}]"

    def _edge(self, tag: str) -> None:
        self._in_text = False
        if not self.INLINE.fullmatch(tag):
            self.pieces.append("\n")
            self._length += 1
