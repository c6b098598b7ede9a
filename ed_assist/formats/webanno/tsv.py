"""Parses WebAnno TSV 3 into its layers, and the lines of its tokens."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

from ed_assist.errors import FormatError
from ed_assist.formats.support.passages import Counting, Ruler
from ed_assist.formats.support.segmenting import Span
from ed_assist.formats.support.source import Source

SIGNATURE = "#FORMAT=WebAnno TSV 3"
#: A cell without an annotation, and an annotation's feature without a value.
NO_ANNOTATION, NO_VALUE = "_", "*"
#: A line starts with the token's number, its offsets and its text.
FIRST_COLUMN = 3
_LINE = re.compile(r"\ufeff?([^\r\n]*)(?:\r\n?|\n|\Z)")
_UNIT = re.compile(r"([0-9]+)-[0-9]+(\.[0-9]+)?\t([0-9]{1,12})-([0-9]{1,12})\t")
_STACKED_VALUE = re.compile(r"(?:\\.|[^|\\]|\\$)+")
_ID = re.compile(r"(?<!\\)\[([0-9]{1,12})\]$|(?<=\\\\)\[([0-9]{1,12})\]$")


@dataclass(frozen=True)
class Layer:
    name: str
    #: What each of its columns holds, as the header names it. Empty for a layer with no features.
    columns: Sequence[str]
    first_column: int

    def features(self) -> list[str]:
        """The columns of plain values. A slot's two columns are named after other layers."""
        return [name for name in self.columns if name and "." not in name]


@dataclass(frozen=True)
class Unit:
    """The line of a token, or of a part of one."""

    place: str
    #: Where the line is in the file.
    line: Span
    cells: list[str]
    #: Where its words are in the parsed file's `text`.
    start: int
    end: int


@dataclass
class Tsv:
    """A parsed file. Its `text` is the tokens with spaces between them."""

    span_layers: dict[str, Layer] = field(default_factory=dict)
    relation_layers: list[Layer] = field(default_factory=list)
    #: Where the line of another span layer would go in the file, and that layer's first column.
    next_layer: tuple[int, int] = (0, FIRST_COLUMN)
    text: str = ""
    tokens: list[Unit] = field(default_factory=list)
    subtokens: list[Unit] = field(default_factory=list)
    sentences: dict[str, Span] = field(default_factory=dict)

    def units(self) -> list[Unit]:
        return [*self.tokens, *self.subtokens]

    def units_of(self, start: int, end: int) -> list[Unit]:
        """The lines that make up a span of `text`. Empty if part of a token has no line."""
        first = bisect_right(self.tokens, start, key=lambda token: token.end)
        stop = bisect_left(self.tokens, end, key=lambda token: token.start)
        units = []
        for token in self.tokens[first:stop]:
            span = max(token.start, start), min(token.end, end)
            unit = next((x for x in (token, *self.subtokens) if (x.start, x.end) == span), None)
            if unit is None:
                return []
            units.append(unit)
        return units


def recognises(source: Source) -> bool:
    return source.head.startswith(SIGNATURE)


def unescaped(value: str) -> str:
    return re.sub(r"\\(.)", lambda x: {"t": "\t", "n": "\n", "r": "\r"}.get(x[1], x[1]), value)


def parse(source: Source) -> Tsv:
    if not recognises(source):
        raise FormatError(
            f'{source.name}, line 1: the file does not start with "{SIGNATURE}". '
            "Export it again as WebAnno TSV 3."
        )
    tsv, width, words = Tsv(), FIRST_COLUMN, list[str]()
    length = token_offset = 0
    for number, match in enumerate(_LINE.finditer(source.text), 1):
        line, place = match[1], f"{source.name}, line {number}"
        if line.startswith((SIGNATURE, "#T_SP=", "#T_CH=", "#T_RL=")) and not words:
            name, *features = filter(None, line.strip().split("|"))
            if line.startswith("#T_SP="):
                name = name.removeprefix("#T_SP=")
                tsv.span_layers[name] = Layer(name, features or [""], width)
            elif line.startswith("#T_RL=") and features:
                tsv.relation_layers.append(Layer(name, features, width))
            width += 0 if line.startswith(SIGNATURE) else max(1, len(features))
            if line.startswith((SIGNATURE, "#T_SP=")):
                tsv.next_layer = match.end(1), width
        elif line.startswith(SIGNATURE):
            raise FormatError(f"{place}: a second document starts here. Give each its own file.")
        elif line.strip() and not line.startswith("#"):
            cells, unit = line.split("\t"), _UNIT.match(line)
            if not unit or len(cells) < width or (unit[2] and not words):
                raise FormatError(
                    f"{place}: a token's line should have {width} columns between tabs, starting "
                    'like "1-2", "4-8" and the word. Mend it, or export the file again.'
                )
            begin, end = int(unit[3]), int(unit[4])
            if unit[2]:
                ruler, start = Ruler(words[-1], Counting.UTF16), tsv.tokens[-1].start
                edges = (
                    min(ruler.position(x - token_offset), len(words[-1])) for x in (begin, end)
                )
                tsv.subtokens.append(Unit(place, match.span(1), cells, *(start + x for x in edges)))
                continue
            # Only some versions escape a token, which then is longer than its offsets say.
            word = cells[2] if utf16_length(cells[2]) <= end - begin else unescaped(cells[2])
            tsv.tokens.append(Unit(place, match.span(1), cells, length, length + len(word)))
            first = tsv.sentences.get(unit[1], (length,))[0]
            tsv.sentences[unit[1]] = first, length + len(word)
            words.append(word)
            length, token_offset = length + len(word) + 1, begin
    tsv.text = " ".join(words)
    return tsv


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def stacked_values(cell: str) -> list[str]:
    """A cell's value for each of the annotations that are stacked on its line."""
    return _STACKED_VALUE.findall(cell.strip())


def without_id(value: str) -> tuple[str, int | None]:
    """A value such as `Attack[3]` as its text and its annotation's id, if it has one."""
    match = _ID.search(value)
    return (value[: match.start()], int(match[1] or match[2])) if match else (value, None)
