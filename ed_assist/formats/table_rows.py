"""A table with a trigger a row: the text, the trigger's words, and its type."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ed_assist.errors import FormatError
from ed_assist.formats.base import Reading, Revision, Source
from ed_assist.formats.offsets import Mark, Ruler
from ed_assist.formats.passages import Passage, locate, read_passages
from ed_assist.formats.sheets import FORMULA_STARTS, Sheet

_BETWEEN = "\n\n"


@dataclass
class Text:
    words: str
    #: Where it starts among the joined texts of its document.
    start: int
    rows: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    columns: Mapping[str, str]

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
        guarded = self.sheet.runs_formulas and text[:1] == "'" and text[1:2] in FORMULA_STARTS
        return text[guarded:].strip()

    def guard(self, text: str) -> str:
        return f"'{text}" if self.sheet.runs_formulas and text.startswith(FORMULA_STARTS) else text

    def documents(self) -> list[tuple[str, list[Text]]]:
        """Rows with the same text share it. Without an id, each text is a document."""
        groups: defaultdict[tuple[str, str], dict[str, Text]] = defaultdict(dict)
        for row in range(len(self.sheet.rows)):
            name, words = self.cell(row, "doc"), self.cell(row, "text")
            texts = groups[name, "" if name else words]
            last = next(reversed(texts.values()), None)
            start = last.start + len(last.words) + len(_BETWEEN) if last else 0
            texts.setdefault(words, Text(words, start)).rows.append(row)
        return [
            (name or f"document {number}", list(texts.values()))
            for number, ((name, _), texts) in enumerate(groups.items(), 1)
        ]


def _occurrences(trigger: str, text: str) -> list[tuple[int, int]]:
    """As a whole word if possible, and in its own case if possible."""
    words = r"\s+".join(map(re.escape, trigger.split()))
    whole = rf"(?<!\w){words}(?!\w)"
    found = ([x.span() for x in re.finditer(each, text)] for each in (whole, f"(?i){whole}", words))
    return next(filter(None, found), [])


def _mark(table: Table, text: Text, row: int) -> Mark | str:
    """The row's trigger, or what is wrong with it."""
    trigger, start, end = (table.cell(row, role) for role in ("trigger", "start", "end"))
    if not trigger:
        return "there is an event type but no trigger. Give its words, or empty the type."
    if start:
        # pandas writes 7.0 in a column with gaps.
        if not all(re.fullmatch(r"[0-9]{1,12}([.,]0+)?", each) for each in (start, end or start)):
            return f'trigger "{trigger}" has an offset that is not a whole number. Mend it.'
        first, stop = (int(re.split("[.,]", each)[0]) for each in (start, end or start))
        spans = [(first, stop if end else first + len(trigger))]
    else:
        spans = _occurrences(trigger, text.words)
    if len(spans) > 1:
        return (
            f'trigger "{trigger}" occurs {len(spans)} times in its text. '
            'Say which in a column "start", in characters from 0.'
        )
    if not spans or spans[0][1] > len(text.words):
        return f'trigger "{trigger}" is not in its text, or not at its offsets. Mend the row.'
    span = text.start + spans[0][0], text.start + spans[0][1]
    return Mark(table.sheet.rows[row].place, table.cell(row, "type"), [span], trigger)


def _joined(texts: list[Text]) -> str:
    return _BETWEEN.join(text.words for text in texts)


def read(source: Source, sheet: Sheet, columns: Mapping[str, str]) -> Reading:
    table, reading, passages = Table(sheet, columns), Reading(), []
    for name, texts in table.documents():
        marks = []
        for text, row in ((each, row) for each in texts for row in each.rows):
            if _is_free(table, row):
                continue
            found = _mark(table, text, row)
            if isinstance(found, Mark):
                marks.append(found)
            else:
                reading.bad_triggers.append(f"{sheet.rows[row].place}: {found}")
        place = sheet.rows[texts[0].rows[0]].place
        passages.append(Passage(place, name, Ruler(_joined(texts)), marks))
    return read_passages(passages, reading)


def _is_free(table: Table, row: int) -> bool:
    return not table.cell(row, "trigger") and table.cell(row, "type").lower() in ("", "o", "none")


def revise(revision: Revision, sheet: Sheet, columns: Mapping[str, str]) -> Source:
    """A trigger fills its text's empty row, or else gets a new row at the end."""
    table = Table(sheet, columns)
    documents, changes, added = table.documents(), {}, []
    for document in revision.by_document:
        texts = documents[document][1]
        for each in locate(revision, document, _joined(texts)):
            text = next(text for text in reversed(texts) if text.start <= each.start)
            start, end = each.start - text.start, each.end - text.start
            words = text.words[start:end]
            if "start" not in columns and _occurrences(words, text.words) != [(start, end)]:
                problem = 'a word that occurs twice in its text needs a column "start"'
                revision.left_out[each.addition] = problem
                continue
            values = {
                "trigger": table.guard(words),
                "type": table.guard(each.type),
                "start": start,
                "end": end,
            }
            cells: dict[str, Any] = {columns[k]: v for k, v in values.items() if k in columns}
            free = [row for row in text.rows if _is_free(table, row) and row not in changes]
            if free:
                changes[free[0]] = cells
            else:
                copied = [columns[role] for role in ("text", "doc") if role in columns]
                added.append({x: sheet.rows[text.rows[0]].cells.get(x) for x in copied} | cells)
    return sheet.edited(changes, added) if changes or added else revision.source
