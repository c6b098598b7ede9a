"""A table with a trigger a row: the text, the trigger's words, and its type."""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, filterfalse
from typing import Any

from ed_assist.core.corpus import Split
from ed_assist.errors import FormatError
from ed_assist.formats.support.base import Reading, letters, means_no_event
from ed_assist.formats.support.passages import Located, Mark, Passage, Ruler, locate, read_passages
from ed_assist.formats.support.revision import Revision
from ed_assist.formats.support.segmenting import BLANKS, Span
from ed_assist.formats.support.sheets import Sheet, integer_names
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.splits import split_in_cell
from ed_assist.runtime.output import FORMULA_STARTS

_BETWEEN = "\n\n"


@dataclass
class Text:
    """One text of a document, and the rows that have it."""

    words: str
    #: Where it starts among the joined texts of its document.
    start: int
    rows: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Table:
    """A sheet whose columns have been given their roles."""

    source: Source
    sheet: Sheet
    columns: Mapping[str, str]

    @cached_property
    def type_names(self) -> Sequence[str]:
        """The event types that the integers in the column of types stand for."""
        names = integer_names(self.source, self.sheet, self.columns["type"])
        return [] if self.source.legacy else names

    @cached_property
    def split_cells(self) -> Sequence[Any]:
        return list(self.sheet.filled_down(self.columns.get("split")))

    def cell(self, row: int, role: str) -> str:
        value = self.sheet.rows[row].cells.get(self.columns[role]) if role in self.columns else None
        if isinstance(value, list | dict):
            raise FormatError(
                f"{self.sheet.rows[row].place}: {self.columns[role]} holds several values. "
                "Give each trigger a row of its own."
            )
        text = "" if value is None else str(value)
        if role == "text":
            return text
        if role in ("start", "end") and means_no_event(text) and not self.source.legacy:
            return ""
        guarded = self.sheet.runs_formulas and text[:1] == "'" and text[1:2] in FORMULA_STARTS
        return text[guarded:].strip()

    def type(self, row: int) -> str:
        name = self.cell(row, "type")
        number = _whole_number(name)
        if number is not None and number < len(self.type_names):
            return self.type_names[number]
        return "" if self.type_names and name == "-1" else name  # Hugging Face's "no label"

    def type_cell(self, name: str) -> str | int | None:
        """How the table writes an event type. None if it has only integers, and none for this."""
        if name in self.type_names:
            return self.type_names.index(name)
        if self.type_names or self.columns["type"] in self.sheet.integer_columns:
            return _whole_number(name)
        return self.guard(name)

    def is_free(self, row: int) -> bool:
        """Whether a row has a text but no trigger, so that a new trigger can fill it."""
        trigger, name = self.cell(row, "trigger"), self.type(row)
        if self.source.legacy:
            return not trigger and name.lower() in ("", "o", "none")
        return means_no_event(trigger) and means_no_event(name)

    def guard(self, text: str) -> str:
        """A cell's text, after an apostrophe if a spreadsheet would run it as a formula."""
        return f"'{text}" if self.sheet.runs_formulas and text.startswith(FORMULA_STARTS) else text

    def documents(self) -> list[tuple[str, list[Text]]]:
        """Each document's name and texts. Without an id, each text is a document."""
        groups: defaultdict[tuple[str, str, Split | None], dict[str, Text]] = defaultdict(dict)
        above = "", ""
        for row in range(len(self.sheet.rows)):
            name, words = self.cell(row, "doc"), self.cell(row, "text")
            # A spreadsheet often gives a text once, or in merged cells, for all of its triggers.
            if not self.source.legacy and name in ("", above[0]) and words in ("", above[1]):
                name, words = above
            above = name, words
            texts = groups[name, "" if name else words, split_in_cell(self.split_cells[row])]
            last = next(reversed(texts.values()), None)
            start = last.start + len(last.words) + len(_BETWEEN) if last else 0
            texts.setdefault(words, Text(words, start)).rows.append(row)
        return [
            (name or f"document {number}", list(texts.values()))
            for number, ((name, *_), texts) in enumerate(groups.items(), 1)
        ]

    def pattern(self, trigger: str) -> str:
        """A pattern that matches a trigger with any spaces, and accents composed or apart."""
        if self.source.legacy or trigger.isascii():
            return r"\s+".join(map(re.escape, trigger.split()))
        words = unicodedata.normalize("NFC", trigger).split()
        either_form = r"\s+".join("".join(map(_in_either_form, word)) for word in words)
        return f"(?:{re.escape(trigger)}|{either_form})"

    def occurrences(self, trigger: str, text: str) -> list[Span]:
        """Where a trigger is in a text: as whole words and in its own case, if possible."""
        words = self.pattern(trigger)
        letter = r"\w" if self.source.legacy else r"[\w\u0300-\u036f]"
        whole = rf"(?<!{letter}){words}(?!{letter})"
        candidates = (
            [x.span() for x in re.finditer(y, text)] for y in (whole, f"(?i){whole}", words)
        )
        return next(filter(None, candidates), [])


def _in_either_form(character: str) -> str:
    apart = unicodedata.normalize("NFD", character)
    return re.escape(character) if apart == character else f"(?:{character}|{re.escape(apart)})"


def _whole_number(text: str) -> int | None:
    """A cell as a whole number, or None. pandas writes 7 as 7.0 in a column with gaps."""
    match = re.fullmatch(r"([0-9]{1,12})([.,]0+)?", text)
    return int(match[1]) if match else None


def _mark(table: Table, text: Text, row: int) -> Mark | str:
    """The row's trigger, or what is wrong with it."""
    trigger, start, end = (table.cell(row, role) for role in ("trigger", "start", "end"))
    if "trigger" not in table.columns:
        first, stop = _whole_number(start), _whole_number(end)
        if first is None or stop is None or not first < stop <= len(text.words):
            return f'the offsets "{start}" and "{end}" are no span of the text. Mend the row.'
        span = text.start + first, text.start + stop
        return Mark(table.sheet.rows[row].place, table.type(row), [span], origin=row)
    if not trigger:
        return "there is an event type but no trigger. Give its words, or empty the type."
    if start:
        first, stop = _whole_number(start), _whole_number(end or start)
        if first is None or stop is None:
            return f'trigger "{trigger}" has an offset that is not a whole number. Mend it.'
        if not end:
            match = re.compile(table.pattern(trigger)).match(text.words, first)
            stop = match.end() if match and not table.source.legacy else first + len(trigger)
        spans = [(first, stop)]
        fits_as_it_is = letters(text.words[first:stop]) == letters(trigger)
        if not fits_as_it_is and text.words.lstrip()[first:stop] == trigger:
            return (
                f'the text of trigger "{trigger}" starts with a space that its offsets do not '
                "count. Remove the space after the delimiter."
            )
    else:
        spans = table.occurrences(trigger, text.words)
    if len(spans) > 1:
        return (
            f'trigger "{trigger}" occurs {len(spans)} times in its text. '
            'Say which in a column "start", in characters from 0.'
        )
    if not spans or spans[0][1] > len(text.words):
        return f'trigger "{trigger}" is not in its text, or not at its offsets. Mend the row.'
    span = text.start + spans[0][0], text.start + spans[0][1]
    return Mark(table.sheet.rows[row].place, table.type(row), [span], trigger, origin=row)


def _joined(texts: list[Text]) -> str:
    return _BETWEEN.join(text.words for text in texts)


def _marks(table: Table, texts: list[Text], problems: list[str]) -> Iterator[Mark]:
    """The triggers of a document's rows. What is wrong with any other row goes to `problems`."""
    for text in texts:
        for row in filterfalse(table.is_free, text.rows):
            mark = _mark(table, text, row)
            if isinstance(mark, Mark):
                yield mark
            else:
                problems.append(f"{table.sheet.rows[row].place}: {mark}")


def read(source: Source, sheet: Sheet, columns: Mapping[str, str]) -> Reading:
    table, reading, passages = Table(source, sheet, columns), Reading(), list[Passage]()
    for name, texts in table.documents():
        marks = list(_marks(table, texts, reading.bad_triggers))
        first_row = texts[0].rows[0]
        if split := split_in_cell(table.split_cells[first_row]):
            reading.splits[len(passages)] = split
        passages.append(Passage(sheet.rows[first_row].place, name, Ruler(_joined(texts)), marks))
    return read_passages(passages, reading)


def rows_by_document(source: Source, sheet: Sheet, columns: Mapping[str, str]) -> list[list[int]]:
    documents = Table(source, sheet, columns).documents()
    return [[row for text in texts for row in text.rows] for _, texts in documents]


def sentence_rows(source: Source, sheet: Sheet, columns: Mapping[str, str]) -> list[list[int]]:
    """The first row of each sentence's text, found by counting the characters of the tokens."""
    rows, documents = [], read(source, sheet, columns).documents
    for (_, texts), document in zip(
        Table(source, sheet, columns).documents(), documents, strict=True
    ):
        ends = list(accumulate(len(BLANKS.sub("", text.words)) for text in texts))
        starts = [0, *accumulate(len("".join(x.tokens)) for x in document.sentences)][:-1]
        rows.append([texts[bisect_right(ends, start)].rows[0] for start in starts])
    return rows


def _row_to_fill(table: Table, text: Text, span: Span, taken: Container[int]) -> int | None:
    """The row that calls these words no event, or else the text's empty row."""
    rows = [row for row in text.rows if row not in taken]
    for row in rows if not table.source.legacy else []:
        mark = _mark(table, text, row) if means_no_event(table.type(row)) else None
        if isinstance(mark, Mark) and mark.spans == [span]:
            return row
    return next(filter(table.is_free, rows), None)


def revise(revision: Revision, sheet: Sheet, columns: Mapping[str, str]) -> Source:
    """Edits the triggers' rows. A new trigger fills its text's empty row, or is a new last row.

    A removal empties its row's trigger, since the row may be the one that gives the text.
    """
    table = Table(revision.source, sheet, columns)
    documents, added = table.documents(), []
    changes: dict[int, dict[str, Any]] = {}
    for document in revision.by_document:
        texts = documents[document][1]
        for located in locate(revision, document, Ruler(_joined(texts)), _marks(table, texts, [])):
            text = next(text for text in reversed(texts) if text.start <= located.start)
            values = _new_values(table, text, located)
            if isinstance(values, str):
                revision.left_out[located.edit] = values
                continue
            cells = {columns[role]: value for role, value in values.items() if role in columns}
            if located.edit.before:
                changes |= dict.fromkeys(located.origins, cells)
            elif (
                row := _row_to_fill(table, text, (located.start, located.end), changes)
            ) is not None:
                changes[row] = cells
            else:
                if "split" in columns:
                    cells[columns["split"]] = table.split_cells[text.rows[0]]
                copied = [columns[role] for role in ("text", "doc") if role in columns]
                if "trigger" not in columns:  # doccano's other columns describe the text
                    copied = [*sheet.columns]
                added.append({x: sheet.rows[text.rows[0]].cells.get(x) for x in copied} | cells)
    return sheet.edited(changes, added) if changes or added else revision.source


def _new_values(table: Table, text: Text, located: Located) -> dict[str, Any] | str:
    """The value that an edit gives to each role, or why the table cannot hold it."""
    edit, values = located.edit, dict[str, Any]()
    if not edit.after:
        return dict.fromkeys(["trigger", "type", "start", "end"])
    if edit.moves or not edit.before:
        start, end = located.start - text.start, located.end - text.start
        words = text.words[start:end]
        if "start" not in table.columns and table.occurrences(words, text.words) != [(start, end)]:
            return 'a word that occurs twice in its text needs a column "start"'
        values |= {"trigger": table.guard(words), "start": start, "end": end}
    if edit.retypes or not edit.before:
        values["type"] = table.type_cell(located.type)
        if values["type"] is None:
            return "the integer types have no number for it"
    return values
