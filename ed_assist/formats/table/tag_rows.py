"""A table with a tag for each token, where a row is a sentence or a word."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

from ed_assist.core.corpus import Document, Sentence, Split
from ed_assist.errors import FormatError
from ed_assist.formats.support.base import MAX_SENTENCE_TOKENS, Reading, too_long
from ed_assist.formats.support.revision import Revision
from ed_assist.formats.support.sheets import Row, Sheet, integer_names
from ed_assist.formats.support.source import Source, spliced
from ed_assist.formats.support.splits import split_in_cell
from ed_assist.formats.support.tags import Scheme
from ed_assist.formats.table.frames import shape_of

# A list in a cell, as Python, JSON or NumPy prints it.
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?[0-9]+""")
_LIST = re.compile(rf"\s*\[(?:[\s,]*+(?>{_ITEM.pattern}))*+[\s,]*\]\s*")
_WORD = re.compile(r"[^ \t\r\n]+")
SENTENCE_ENDS = frozenset(".!?。！？")


@dataclass(frozen=True)
class Tagged:
    """A tagged sentence, which fills one row or starts at one."""

    row: int
    tokens: list[str]
    tags: list[str]
    #: What its integers stand for, if it has integers for tags.
    names: Sequence[str] | None = None
    a_word_a_row: bool = False
    #: False for a row of a frame whose tags are missing. Its `tags` are then empty.
    has_tags: bool = True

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
) -> Iterator[Tagged]:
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
            yield Tagged(at, tokens, tags, has_tags=has_tags)
        return
    for span in _sentence_spans(source, sheet.rows, columns, reading):
        tokens, tags = (
            [_text_of(sheet.rows[at], columns[role]) for at in span] for role in ("tokens", "tags")
        )
        yield Tagged(span.start, tokens, tags, a_word_a_row=True)


def _documents(
    source: Source, sheet: Sheet, columns: Mapping[str, str], reading: Reading
) -> tuple[dict[tuple[str, Split | None], list[Tagged]], Scheme]:
    """Each document's sentences by its name and split, and the scheme of their tags."""
    names = integer_names(source, sheet, columns["tags"])
    by_number = {str(number): name for number, name in enumerate(names)}
    documents, owner = defaultdict(list), ""
    splits = sheet.filled_down(columns.get("split"))
    for sentence in _sentences(source, sheet, columns, reading):
        row = sheet.rows[sentence.row]
        if len(sentence.tokens) > MAX_SENTENCE_TOKENS:
            raise too_long(row.place)
        if all(tag in by_number for tag in sentence.tags):
            sentence = replace(
                sentence, tags=[by_number[tag] for tag in sentence.tags], names=names
            )
        name = row.cells.get(columns["doc"]) if "doc" in columns else None
        if name not in (None, ""):
            owner = str(name)
        elif not sentence.a_word_a_row:
            owner = ""
        split = split_in_cell(splits[sentence.row])
        unnamed = f"{source.path.stem}-{split}" if split else source.path.stem
        documents[owner or unnamed, split].append(sentence)
    sentences = [sentence for members in documents.values() for sentence in members]
    scheme = Scheme.of(
        (tag for sentence in sentences for tag in sentence.tags), legacy=source.legacy
    )
    if (odd := scheme.odd_tag(dict.fromkeys(x for s in sentences for x in s.tags))) is not None:
        faulty = next(sentence for sentence in sentences if odd in sentence.tags)
        raise FormatError(
            f'{sheet.rows[faulty.row_of(faulty.tags.index(odd))].place}: "{odd}" is not a tag like '
            "O or B-Attack. Mend it, or name integer tags in their order, with a format like "
            "table:names=O,B-Attack,I-Attack."
        )
    return documents, scheme


def read(source: Source, sheet: Sheet, columns: Mapping[str, str]) -> Reading:
    reading = Reading()
    documents, scheme = _documents(source, sheet, columns, reading)
    for (name, split), tagged in documents.items():
        if split:
            reading.splits[len(reading.documents)] = split
        sentences = (
            Sentence(tuple(x.tokens), tuple(scheme.triggers_in(x.tags)), annotated=x.has_tags)
            for x in tagged
        )
        reading.documents.append(Document(name, tuple(sentences)))
    return reading


def rows_by_document(source: Source, sheet: Sheet, columns: Mapping[str, str]) -> list[list[int]]:
    documents, _ = _documents(source, sheet, columns, Reading())
    return [
        [x.row_of(at) for x in sentences for at in range(len(x.tokens) or 1)]
        for sentences in documents.values()
    ]


def sentence_rows(source: Source, sheet: Sheet, columns: Mapping[str, str]) -> list[list[int]]:
    documents, _ = _documents(source, sheet, columns, Reading())
    return [[sentence.row for sentence in sentences] for sentences in documents.values()]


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
    named, scheme = _documents(source, sheet, columns, Reading())
    documents = list(named.values())
    if names := next((x.names for members in documents for x in members if x.names), None):
        scheme = replace(Scheme.of(names, legacy=source.legacy), outside=scheme.outside)
    changes: dict[int, dict[str, Any]] = {}
    for (document, position), edits in revision.by_sentence.items():
        sentence = documents[document][position]
        cell = sheet.rows[sentence.row].cells.get(column)
        if not sentence.has_tags:
            outside = scheme.outside[0]
            sentence = replace(sentence, tags=[outside] * len(sentence.tokens))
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


def _sentence_spans(
    source: Source, rows: Sequence[Row], columns: Mapping[str, str], reading: Reading
) -> list[range]:
    """The rows of each sentence: by a column of ids, by empty rows, or else by punctuation."""

    def column(role: str) -> list[str]:
        return [_text_of(row, columns[role]) for row in rows] if role in columns else []

    if _lists_only_some_words(column("tokens"), column("text")):
        reading.doubts.append(
            f'{source.name}: the column "{columns["tokens"]}" has only some of the words of '
            f'"{columns["text"]}". If it holds the triggers, name the format '
            f"table:trigger={columns['tokens']}."
        )
    gaps = {at for at, row in enumerate(rows) if at and row.after_gap}
    # Python's csv module on Windows can leave an empty line after every row.
    starts = _starts_by_id(column("sentence")) or (gaps if len(gaps) < len(rows) - 1 else set())
    if not starts and len(set(column("sentence"))) != 1:
        starts = {at for at, word in enumerate(column("tokens")[:-1], 1) if word in SENTENCE_ENDS}
        if starts or len(rows) > 100:
            reading.warnings.append(
                f"{source.name} has a word a row, and nothing that numbers its sentences, so they "
                "end at full stops. To use a column of ids, name it: table:sentence=COLUMN."
            )
    edges = sorted({0, *starts, *_changes(column("doc")), *_changes(column("split")), len(rows)})
    return [range(*pair) for pair in pairwise(edges)]


def _lists_only_some_words(words: Sequence[str], texts: Sequence[str]) -> bool:
    """Whether each word stands beside its sentence, but many of a sentence's words have no row."""
    quoted = sum(word in text for word, text in zip(words, texts, strict=False))
    in_texts = sum(len("".join(text.split())) for text in set(texts))
    return 2 * quoted > len(words) and 3 * sum(map(len, words)) < 2 * in_texts


def _starts_by_id(ids: Sequence[str]) -> set[int]:
    """Where a sentence's id changes, or where the words' own numbers start again."""
    changes = _changes(ids)
    if len(changes) < len(ids) - 1:
        return changes
    numbers = [int(x[:18]) for x in ids if x.isdecimal()]
    if len(numbers) < len(ids):
        return set()
    return {at for at, (before, number) in enumerate(pairwise(numbers), 1) if number < before}


def _changes(values: Sequence[str]) -> set[int]:
    """The rows whose value differs from the last one given. An empty cell continues it."""
    filled = [(at, value) for at, value in enumerate(values) if value]
    return {at for (_, before), (at, value) in pairwise(filled) if value != before}
