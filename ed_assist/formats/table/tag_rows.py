"""A table with a tag for each token, where a row is a sentence or a word."""

import ast
import re
import warnings
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, MutableSequence, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, groupby, islice, pairwise
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ed_assist.core.corpus import Sentence, Split
from ed_assist.errors import FormatError
from ed_assist.formats.support.base import MAX_SENTENCE_TOKENS, Reading, too_long
from ed_assist.formats.support.revision import Revision
from ed_assist.formats.support.sheets import Row, Sheet, integer_names
from ed_assist.formats.support.source import Source, spliced
from ed_assist.formats.support.splits import split_in_cell
from ed_assist.formats.support.tags import Scheme
from ed_assist.formats.table.frames import shape_of
from ed_assist.runtime.spool import SpooledList

# A list in a cell, as Python, JSON or NumPy prints it.
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?[0-9]+""")
_LIST = re.compile(rf"\s*\[(?:[\s,]*+(?>{_ITEM.pattern}))*+[\s,]*\]\s*")
_WORD = re.compile(r"[^ \t\r\n]+")
SENTENCE_ENDS = frozenset(".!?。！？")
#: A truth value for each row.
Flags = NDArray[np.bool_]


class Tagged(Struct):
    """A tagged sentence, which fills one row or starts at one."""

    row: int
    tokens: list[str]
    tags: list[str]
    #: What its integers stand for, if it has integers for tags.
    names: Sequence[str] | None = None
    a_word_a_row: bool = False
    #: False for a row of a frame whose tags are missing. Its `tags` are then empty.
    has_tags: bool = True
    #: The positions of its document in the file, and of itself in that.
    document: int = 0
    position: int = 0

    def row_of(self, token: int) -> int:
        return self.row + token if self.a_word_a_row else self.row


def _items(row: Row, column: str) -> list[str]:
    """The tokens or tags in a cell: a list, a printed list, or words between spaces."""
    cell = row.cells.get(column)
    if isinstance(cell, list) and all(isinstance(item, str | int) for item in cell):
        return [str(item) for item in cell]
    if isinstance(cell, list | dict):
        raise FormatError(f"{row.place}: {column} is not a list of words. Mend it.")
    text = "" if cell is None else str(cell)
    if not _LIST.fullmatch(text):
        return _WORD.findall(text)
    try:
        with warnings.catch_warnings(action="ignore"):
            items = [str(ast.literal_eval(item)) for item in _ITEM.findall(text)]
        # JSON escapes an emoji as two halves.
        return [item.encode("utf-16", "surrogatepass").decode("utf-16") for item in items]
    except (SyntaxError, ValueError) as error:
        raise FormatError(
            f"{row.place}: {column} is not a valid list ({error}). Mend it."
        ) from error


def _has_a_word_a_row(source: Source, sheet: Sheet, columns: Mapping[str, str]) -> bool:
    if source.legacy or len(sheet.rows) < 2:
        return False
    single = 0
    for row in sheet.rows:
        tags = row.cells.get(columns["tags"])
        if isinstance(tags, list | dict) or _LIST.fullmatch(str(tags)):
            return False
        words = _WORD.findall(_text_of(row, columns["tokens"]))
        if len(words) > 1 and len(words) == len(_WORD.findall(str(tags))):
            return False
        single += len(words) <= 1
    return 2 * single > len(sheet.rows)


def _sentences(
    source: Source, sheet: Sheet, columns: Mapping[str, str], reading: Reading
) -> Iterator[tuple[Row, Tagged]]:
    """Yields each sentence with its first row."""
    if not _has_a_word_a_row(source, sheet, columns):
        is_frame = shape_of(source) is not None
        for at, row in enumerate(sheet.rows):
            tokens, tags = _items(row, columns["tokens"]), _items(row, columns["tags"])
            has_tags = not (is_frame and tokens and row.cells[columns["tags"]] is None)
            if has_tags and len(tokens) != len(tags):
                raise FormatError(
                    f"{row.place}: there are {len(tokens)} tokens but {len(tags)} tags. "
                    "Give each token one tag."
                )
            yield row, Tagged(at, tokens, tags, has_tags=has_tags)
        return
    cells, gaps = _by_role(sheet.rows, columns)
    words, word_tags = iter(cells["tokens"]), iter(cells["tags"])
    for start, stop in pairwise(_sentence_edges(source, cells, gaps, columns, reading)):
        tokens, tags = list(islice(words, stop - start)), list(islice(word_tags, stop - start))
        yield sheet.rows[start], Tagged(start, tokens, tags, a_word_a_row=True)


def _tagged(
    source: Source, sheet: Sheet, columns: Mapping[str, str], reading: Reading
) -> tuple[Sequence[Tagged], Scheme]:
    """The sentences in the file's order, and the scheme of their tags.

    The reading gains their documents, as yet empty.
    """
    names = integer_names(source, sheet, columns["tags"])
    by_number = {str(number): name for number, name in enumerate(names)}
    sentences, counts, stem = SpooledList[Tagged](), Counter[str](), source.path.stem
    positions, sizes, owner = defaultdict[Split | None, dict[str, int]](dict), list[int](), ""
    splits, next_row = sheet.filled_down(columns.get("split")), 0
    for row, sentence in _sentences(source, sheet, columns, reading):
        if len(sentence.tokens) > MAX_SENTENCE_TOKENS:
            raise too_long(row.place)
        if all(tag in by_number for tag in sentence.tags):
            sentence.tags, sentence.names = [by_number[tag] for tag in sentence.tags], names
        given = row.cells.get(columns["doc"]) if "doc" in columns else None
        if given not in (None, ""):
            owner = str(given)
        elif not sentence.a_word_a_row:
            owner = ""
        split = split_in_cell(next(islice(splits, sentence.row - next_row, None)))
        name, next_row = owner or (f"{stem}-{split}" if split else stem), sentence.row + 1
        if name not in positions[split]:
            positions[split][name] = reading.documents.start(name)
            reading.splits |= {len(sizes): split} if split else {}
            sizes.append(0)
        sentence.document = positions[split][name]
        sentence.position = sizes[sentence.document]
        sizes[sentence.document] += 1
        counts.update(sentence.tags)
        sentences.append(sentence)
    scheme = Scheme.of(counts, legacy=source.legacy)
    if (odd := scheme.odd_tag(counts)) is not None:
        faulty = next(sentence for sentence in sentences if odd in sentence.tags)
        raise FormatError(
            f'{sheet.rows[faulty.row_of(faulty.tags.index(odd))].place}: "{odd}" is not a tag like '
            "O or B-Attack. Mend it, or name integer tags in their order, with a format like "
            "table:names=O,B-Attack,I-Attack."
        )
    return sentences, scheme


def read(source: Source, sheet: Sheet, columns: Mapping[str, str]) -> Reading:
    reading = Reading()
    tagged, scheme = _tagged(source, sheet, columns, reading)
    for document, run in groupby(tagged, attrgetter("document")):
        sentences = (
            Sentence(tuple(x.tokens), tuple(scheme.triggers_in(x.tags)), annotated=x.has_tags)
            for x in run
        )
        reading.documents.extend(document, sentences)
    return reading


def rows_by_document(
    source: Source, sheet: Sheet, columns: Mapping[str, str]
) -> Sequence[Sequence[int]]:
    rows = defaultdict[int, MutableSequence[int]](partial(array, "I"))
    for x in _tagged(source, sheet, columns, Reading())[0]:
        rows[x.document].extend(range(x.row, x.row_of(len(x.tokens) - 1) + 1))
    return list(rows.values())


def sentence_rows(source: Source, sheet: Sheet, columns: Mapping[str, str]) -> list[list[int]]:
    rows = defaultdict(list)
    for sentence in _tagged(source, sheet, columns, Reading())[0]:
        rows[sentence.document].append(sentence.row)
    return list(rows.values())


def untagged(cells: Sequence[Any]) -> list[Any]:
    """A column with the tag O for each token in these cells, in their own notation."""
    tokens: list[list[str]] = [[] for _ in cells]
    for at, cell in enumerate(cells):
        with suppress(FormatError):  # the reader will name the row
            tokens[at] = _items(Row("", {"tokens": cell}), "tokens")
    example = next(filter(None, cells), "")
    has_lists = isinstance(example, list) or _LIST.fullmatch(str(example))
    if not has_lists and 2 * sum(len(x) <= 1 for x in tokens) > len(tokens) > 1:  # a word a row
        return ["O"] * len(tokens)
    return [_cell_like(example, ["O"] * len(x)) for x in tokens]


def _cell_like(example: Any, tags: Sequence[str | int]) -> Any:
    """A cell with these tags: a list, a printed list, or words between spaces."""
    if isinstance(example, list):
        return list(tags)
    return str(list(tags)) if _LIST.fullmatch(str(example)) else " ".join(map(str, tags))


def revise(revision: Revision, sheet: Sheet, columns: Mapping[str, str]) -> Source:
    source, column = revision.source, columns["tags"]
    sentences, scheme = _tagged(source, sheet, columns, Reading())
    if names := next((sentence.names for sentence in sentences if sentence.names), None):
        scheme = replace(Scheme.of(names, legacy=source.legacy), outside=scheme.outside)
    changes: dict[int, dict[str, Any]] = {}
    for sentence in sentences:
        if not (edits := revision.by_sentence.get((sentence.document, sentence.position))):
            continue
        cell = sheet.rows[sentence.row].cells.get(column)
        if not sentence.has_tags:
            outside = scheme.outside[0]
            sentence.tags = [outside] * len(sentence.tokens)
            example = next(filter(None, (row.cells[column] for row in sheet.rows)), None)
            tag = names.index(outside) if names and outside in names else outside
            cell = _cell_like(example, [tag] * len(sentence.tokens))
        is_list = isinstance(cell, list) or _LIST.fullmatch(str(cell))
        holds_spaces = is_list or sentence.names or sentence.a_word_a_row
        spell = str if holds_spaces else partial(revision.spell, forbidden=r"\s")
        tags = scheme.revise(revision, sentence.tags, edits, spell, sentence.names)
        changed = {
            at: sentence.names.index(tag) if sentence.names else tag
            for at, tag in enumerate(tags)
            if tag != sentence.tags[at]
        }
        if sentence.a_word_a_row:
            changes |= {sentence.row_of(at): {column: tag} for at, tag in changed.items()}
        elif changed:
            changes[sentence.row] = {column: _with_tags(cell, changed)}
    return sheet.edited(changes, []) if changes else source


def _with_tags(cell: Any, changed: Mapping[int, str | int]) -> Any:
    """A cell of tags with some of them changed, in the cell's own notation."""
    if isinstance(cell, list):
        return [type(old)(changed.get(at, old)) for at, old in enumerate(cell)]
    text = str(cell)
    items = list((_ITEM if _LIST.fullmatch(text) else _WORD).finditer(text))

    def spelled(tag: str | int, old: str) -> str:
        quote = old[0] if old[0] in "'\"" else ""
        escaped = str(tag).replace("\\", "\\\\").replace(quote, "\\" + quote) if quote else tag
        return f"{quote}{escaped}{quote}"

    return spliced(
        text, [(*items[at].span(), spelled(x, items[at][0])) for at, x in changed.items()]
    )


def _text_of(row: Row, column: str) -> str:
    cell = row.cells.get(column)
    return "" if cell is None else str(cell).strip()


def _by_role(
    rows: Iterable[Row], columns: Mapping[str, str]
) -> tuple[Mapping[str, Sequence[str]], Flags]:
    """The cells of each role's column, and whether an empty row comes before each row."""
    cells, gaps = {role: SpooledList[str]() for role in columns}, bytearray()
    for row in rows:
        gaps.append(row.after_gap)
        for role, column in columns.items():
            cells[role].append(_text_of(row, column))
    gaps[0] = False
    return cells, np.frombuffer(gaps, bool)


def _sentence_edges(
    source: Source,
    cells: Mapping[str, Sequence[str]],
    gaps: Flags,
    columns: Mapping[str, str],
    reading: Reading,
) -> Iterable[int]:
    """The first row of each sentence, and the end: by ids, by empty rows, or by punctuation."""
    words, ids = cells["tokens"], cells.get("sentence", ())
    if _lists_only_some_words(words, cells.get("text", ())):
        reading.doubts.append(
            f'{source.name}: the column "{columns["tokens"]}" has only some of the words of '
            f'"{columns["text"]}". If it holds the triggers, name the format '
            f"table:trigger={columns['tokens']}."
        )
    starts = _starts_by_id(ids) if ids else np.zeros_like(gaps)
    # Python's csv module on Windows can leave an empty line after every row.
    if not starts.any() and not gaps[1:].all():
        starts = gaps
    if not starts.any() and not (ids and all(x == y for x, y in pairwise(ids))):
        starts = _flags(word in SENTENCE_ENDS for word, _ in pairwise(words))
        if starts.any() or len(words) > 100:
            reading.warnings.append(
                f"{source.name} has a word a row, and nothing that numbers its sentences, so they "
                "end at full stops. To use a column of ids, name it: table:sentence=COLUMN."
            )
    for role in cells.keys() & {"doc", "split"}:
        starts = starts | _changes(cells[role])
    return chain([0], map(int, np.flatnonzero(starts)), [len(words)])


def _lists_only_some_words(words: Sequence[str], texts: Sequence[str]) -> bool:
    """Whether each word stands beside its sentence, but many of a sentence's words have no row."""
    if 2 * sum(word in text for word, text in zip(words, texts, strict=False)) <= len(words):
        return False
    lengths = {hash(text): len("".join(text.split())) for text, _ in groupby(texts)}
    return 3 * sum(map(len, words)) < 2 * sum(lengths.values())


def _starts_by_id(ids: Sequence[str]) -> Flags:
    """Where a sentence's id changes, or where the words' own numbers start again."""
    changes = _changes(ids)
    if not changes[1:].all():
        return changes
    if not all(map(str.isdecimal, ids)):
        return np.zeros_like(changes)
    return _flags(number < before for before, number in pairwise(int(x[:18]) for x in ids))


def _changes(values: Iterable[str]) -> Flags:
    """The rows whose value differs from the last one given. An empty cell continues it."""
    filled: Iterator[str] = accumulate(values, lambda above, value: value or above)
    return _flags(before not in ("", value) for before, value in pairwise(filled))


def _flags(after_the_first: Iterable[bool]) -> Flags:
    return np.fromiter(chain([False], after_the_first), bool)
