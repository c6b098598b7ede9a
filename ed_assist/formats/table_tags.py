"""A table with a sentence a row: its tokens, and a tag for each."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ed_assist.corpus import Document, Sentence
from ed_assist.errors import FormatError
from ed_assist.formats.base import MAX_SENTENCE_TOKENS, Reading, Revision, Source, spliced, too_long
from ed_assist.formats.sheets import Row, Sheet
from ed_assist.formats.tags import Scheme, odd_tag, triggers_in

# A list in a cell, as Python, JSON or NumPy prints it.
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?[0-9]+""")
_LIST = re.compile(rf"\s*\[(?:[\s,]*+(?>{_ITEM.pattern}))*+[\s,]*\]\s*")
_WORD = re.compile(r"[^ \t\r\n]+")


@dataclass(frozen=True)
class Tagged:
    row: int
    tokens: list[str]
    tags: list[str]
    #: What its integers stand for, if it has integers for tags.
    names: Sequence[str] | None


def _items(row: Row, column: str) -> list[str]:
    cell = row.cells.get(column)
    if isinstance(cell, list) and all(isinstance(each, str | int) for each in cell):
        return [str(each) for each in cell]
    if isinstance(cell, list | dict):
        raise FormatError(f"{row.place}: {column} is not a list of words. Mend it.")
    text = "" if cell is None else str(cell)
    if not _LIST.fullmatch(text):
        return _WORD.findall(text)
    try:
        with warnings.catch_warnings(action="ignore"):
            items = [str(ast.literal_eval(each)) for each in _ITEM.findall(text)]
        # JSON escapes an emoji as two halves.
        return [each.encode("utf-16", "surrogatepass").decode("utf-16") for each in items]
    except (SyntaxError, ValueError) as error:
        raise FormatError(
            f"{row.place}: {column} is not a valid list ({error}). Mend it."
        ) from error


def _documents(source: Source, sheet: Sheet, columns: Mapping[str, str]) -> dict[str, list[Tagged]]:
    given = source.options.get("names")
    names = [x.strip() for x in given.split(",")] if given else sheet.names.get(columns["tags"], [])
    by_number = {str(number): name for number, name in enumerate(names)}
    documents = defaultdict(list)
    for at, row in enumerate(sheet.rows):
        tokens, tags = _items(row, columns["tokens"]), _items(row, columns["tags"])
        if len(tokens) != len(tags):
            raise FormatError(
                f"{row.place}: there are {len(tokens)} tokens but {len(tags)} tags. "
                "Give each token one tag."
            )
        if len(tokens) > MAX_SENTENCE_TOKENS:
            raise too_long(row.place)
        numeric = all(tag in by_number for tag in tags)
        tags = [by_number[tag] for tag in tags] if numeric else tags
        name = row.cells.get(columns["doc"]) if "doc" in columns else None
        owner = source.path.stem if name in (None, "") else str(name)
        documents[owner].append(Tagged(at, tokens, tags, names if numeric else None))
    rows = [row for each in documents.values() for row in each]
    if (odd := odd_tag(tag for row in rows for tag in row.tags)) is not None:
        place = sheet.rows[next(row.row for row in rows if odd in row.tags)].place
        raise FormatError(
            f'{place}: "{odd}" is not a tag like O or B-Attack. Mend it, or name integer tags in '
            "their order, with a format like table:names=O,B-Attack,I-Attack."
        )
    return documents


def read(source: Source, sheet: Sheet, columns: Mapping[str, str]) -> Reading:
    return Reading(
        [
            Document(
                name, tuple(Sentence(tuple(x.tokens), tuple(triggers_in(x.tags))) for x in rows)
            )
            for name, rows in _documents(source, sheet, columns).items()
        ]
    )


def revise(revision: Revision, sheet: Sheet, columns: Mapping[str, str]) -> Source:
    documents = list(_documents(revision.source, sheet, columns).values())
    scheme = Scheme.of(tag for rows in documents for row in rows for tag in row.names or row.tags)
    changes = {}
    for (document, sentence), additions in revision.by_sentence.items():
        row = documents[document][sentence]
        cell, tags = sheet.rows[row.row].cells[columns["tags"]], row.tags
        is_list = isinstance(cell, list) or _LIST.fullmatch(str(cell))
        for each in additions:
            name = (
                each.trigger.type
                if is_list or row.names
                else revision.spell(each.trigger.type, r"\s")
            )
            new = list(tags)
            problem = scheme.add(new, replace(each.trigger, type=name))
            if row.names and not set(new) <= set(row.names):
                problem = "the integer tags have no number for it"
            if problem:
                revision.left_out[each] = problem
            else:
                tags = new
        changed = {
            at: row.names.index(tag) if row.names else tag
            for at, tag in enumerate(tags)
            if tag != row.tags[at]
        }
        if changed:
            changes[row.row] = {columns["tags"]: _with_tags(cell, changed)}
    return sheet.edited(changes, []) if changes else revision.source


def _with_tags(cell: Any, changed: Mapping[int, str | int]) -> Any:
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
