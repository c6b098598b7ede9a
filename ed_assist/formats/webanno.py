"""WebAnno TSV 3, INCEpTION's usual export: a token a line, and a column for each feature."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from ed_assist.core.corpus import Document
from ed_assist.errors import FormatError
from ed_assist.formats.support.base import Format, Reading
from ed_assist.formats.support.inception import event_layer, exported_document, short_name
from ed_assist.formats.support.passages import (
    Counting,
    Located,
    Mark,
    Passage,
    Ruler,
    locate,
    read_passages,
)
from ed_assist.formats.support.revision import Revision, one_by_one
from ed_assist.formats.support.segmenting import SOLID, Span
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
_RESERVED = re.compile(r"[\\\[\]|_;*]|->")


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
    #: Where the line of another span layer would go in the file, and that layer's first column.
    next_layer: tuple[int, int] = (0, FIRST_COLUMN)
    text: str = ""
    tokens: list[Unit] = field(default_factory=list)
    subtokens: list[Unit] = field(default_factory=list)
    sentences: dict[str, Span] = field(default_factory=dict)

    def units(self) -> list[Unit]:
        return [*self.tokens, *self.subtokens]


def recognises(source: Source) -> bool:
    return source.head.startswith(SIGNATURE)


def _unescaped(value: str) -> str:
    return re.sub(r"\\(.)", lambda x: {"t": "\t", "n": "\n", "r": "\r"}.get(x[1], x[1]), value)


def _parse(source: Source) -> Tsv:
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
            word = cells[2] if _utf16_length(cells[2]) <= end - begin else _unescaped(cells[2])
            tsv.tokens.append(Unit(place, match.span(1), cells, length, length + len(word)))
            first = tsv.sentences.get(unit[1], (length,))[0]
            tsv.sentences[unit[1]] = first, length + len(word)
            words.append(word)
            length, token_offset = length + len(word) + 1, begin
    tsv.text = " ".join(words)
    return tsv


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _values(cell: str) -> Iterator[tuple[str, int | None]]:
    """The value and the id of each annotation that is stacked in a cell."""
    for stacked in _STACKED_VALUE.findall(cell.strip()):
        found = _ID.search(stacked)
        value = stacked[: found.start()] if found else stacked
        if value != NO_ANNOTATION:
            name = "" if value == NO_VALUE else _unescaped(value)
            yield name, int(found[1] or found[2]) if found else None


def infer(sources: Sequence[Source]) -> list[dict[str, str]]:
    features: defaultdict[str, set[str]] = defaultdict(set)
    for tsv in map(_parse, sources):
        for layer in tsv.span_layers.values():
            features[layer.name].update(layer.features())
    return [event_layer(sources[0], features, "webanno")] * len(sources)


def _marks(tsv: Tsv, layer: Layer, feature: str) -> list[Mark]:
    """An annotation over several lines has the same id on each of them."""
    has_feature = feature in layer.columns
    column = layer.first_column + (layer.columns.index(feature) if has_feature else 0)
    lines: defaultdict[object, list[tuple[Unit, str]]] = defaultdict(list)
    for unit in tsv.units():
        for at, (value, number) in enumerate(_values(unit.cells[column])):
            lines[(unit.line, at) if number is None else number].append((unit, value))
    marks = []
    for found in lines.values():
        first, value = min(found, key=lambda each: each[0].start)
        start, end = first.start, max(unit.end for unit, _ in found)
        name = (value if has_feature else "") if feature else short_name(layer.name)
        marks.append(Mark(first.place, name, [(start, end)], tsv.text[start:end]))
    return marks


def read(source: Source) -> Reading:
    tsv = _parse(source)
    layer = tsv.span_layers.get(source.options["layer"])
    passage = Passage(
        source.name,
        exported_document(source) or source.path.stem,
        Ruler(tsv.text),
        _marks(tsv, layer, source.options["feature"]) if layer else [],
        tokens=[(each.start, each.end) for each in tsv.tokens],
        sentences=list(tsv.sentences.values()),
    )
    return read_passages([passage])


def _units_of(tsv: Tsv, trigger: Located) -> list[Unit] | None:
    """The lines that make up a trigger. None if it has part of a token that has no line."""
    first = bisect_right(tsv.tokens, trigger.start, key=lambda token: token.end)
    stop = bisect_left(tsv.tokens, trigger.end, key=lambda token: token.start)
    units = []
    for token in tsv.tokens[first:stop]:
        span = max(token.start, trigger.start), min(token.end, trigger.end)
        unit = next((x for x in (token, *tsv.subtokens) if (x.start, x.end) == span), None)
        if unit is None:
            return None
        units.append(unit)
    return units


def _new_cell(column: str, feature: str, value: str, suffix: str) -> str:
    """What a new annotation has in one of its layer's columns. Its slots are empty."""
    if column.startswith("ROLE_"):
        return NO_ANNOTATION + suffix
    if "." in column:
        return NO_VALUE
    return (value if feature and column == feature else NO_VALUE) + suffix


def _revise(revision: Revision) -> Source:
    source, tsv = revision.source, _parse(revision.source)
    name, feature = source.options["layer"], source.options["feature"]
    # INCEpTION leaves a layer out of a file that has no annotation on it.
    layer = tsv.span_layers.get(name) or Layer(name, [feature], tsv.next_layer[1])
    is_new_layer = name not in tsv.span_layers
    cells = {unit.line: list(unit.cells) for unit in tsv.units()}
    for own in cells.values() if is_new_layer else []:
        own.insert(layer.first_column, NO_ANNOTATION)
    taken = re.findall(r"\[([0-9]{1,12})\]", source.text)
    ids, changed = count(max(map(int, taken), default=0) + 1), False
    for each in locate(revision, 0, tsv.text):
        if not (feature in layer.columns if feature else each.type == short_name(name)):
            revision.left_out[each.addition] = f"the layer {name} has no feature for a type"
        elif not (units := _units_of(tsv, each)):
            revision.left_out[each.addition] = "a span is made of the file's own tokens"
        else:
            value = _RESERVED.sub(r"\\\g<0>", revision.spell(each.type, r"[\t\r\n]"))
            _annotate([cells[unit.line] for unit in units], layer, feature, value, ids)
            changed = True
    edits = [(*line, "\t".join(own)) for line, own in cells.items()]
    if is_new_layer:
        end = tsv.next_layer[0]
        edits.append((end, end, f"{source.newline}#T_SP={name}|{feature}"))
    return source.edited(edits) if changed else source


def _annotate(
    lines: Sequence[list[str]], layer: Layer, feature: str, value: str, ids: Iterator[int]
) -> None:
    """Adds an annotation to the cells of its lines, after any that are there."""
    own = range(layer.first_column, layer.first_column + len(layer.columns))
    stacked = [any(cells[at].strip() != NO_ANNOTATION for at in own) for cells in lines]
    suffix = f"[{next(ids)}]" if len(lines) > 1 or any(stacked) else ""
    for cells, is_stacked in zip(lines, stacked, strict=True):
        for at, column in zip(own, layer.columns, strict=True):
            new = _new_cell(column, feature, value, suffix)
            cells[at] = f"{cells[at]}|{new}" if is_stacked else new


def blank(name: str, documents: Sequence[Document]) -> Source:
    layer, feature = "webanno.custom.Event", "label"
    lines, offset = [f"{SIGNATURE}.3", f"#T_SP={layer}|{feature}", ""], 0
    sentences = filter(None, (SOLID.findall(each.text()) for each in documents[0].sentences))
    for number, words in enumerate(sentences, 1):
        lines += ["", "#Text=" + " ".join(words).replace("\\", "\\\\")]
        for position, word in enumerate(words, 1):
            end = offset + _utf16_length(word)
            lines.append(f"{number}-{position}\t{offset}-{end}\t{word}\t{NO_ANNOTATION}\t")
            offset = end + 1
    data = "".join(line + "\n" for line in lines).encode()
    return Source(name, data, options={"layer": layer, "feature": feature})


FORMAT = Format(
    "webanno",
    (".tsv",),
    recognises,
    read,
    one_by_one(_revise),
    blank,
    per_document=True,
    any_spans=True,
    options=("layer", "feature"),
    infer=infer,
)
