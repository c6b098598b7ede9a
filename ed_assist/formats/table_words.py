"""Finds where the sentences start in a table that has a word a row."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from ed_assist.formats.base import Reading, Source
from ed_assist.formats.sheets import Row

SENTENCE_ENDS = frozenset(".!?。！？")


def text_of(row: Row, column: str) -> str:
    cell = row.cells.get(column)
    return "" if cell is None else str(cell).strip()


def sentence_spans(
    source: Source, rows: Sequence[Row], columns: Mapping[str, str], reading: Reading
) -> list[range]:
    """The rows of each sentence: by a column of ids, by empty rows, or else by punctuation."""

    def column(role: str) -> list[str]:
        return [text_of(row, columns[role]) for row in rows] if role in columns else []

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
    edges = sorted({0, *starts, *_changes(column("doc")), len(rows)})
    return [range(*each) for each in pairwise(edges)]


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
    numbers = [int(each[:18]) for each in ids if each.isdecimal()]
    if len(numbers) < len(ids):
        return set()
    return {at for at, (before, own) in enumerate(pairwise(numbers), 1) if own < before}


def _changes(values: Sequence[str]) -> set[int]:
    """The rows whose value differs from the last one given. An empty cell continues it."""
    filled = [(at, value) for at, value in enumerate(values) if value]
    return {at for (_, before), (at, value) in pairwise(filled) if value != before}
