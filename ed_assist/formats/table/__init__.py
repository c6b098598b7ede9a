"""Tables. Their columns tell whether a row is a tagged sentence or word, or one trigger."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

from msgspec import structs

from ed_assist.core.corpus import Document
from ed_assist.errors import FormatError
from ed_assist.formats import conll
from ed_assist.formats.support.base import JSON_SUFFIXES, Format, Reading
from ed_assist.formats.support.documents import Documents
from ed_assist.formats.support.json_files import is_json, json_lines
from ed_assist.formats.support.revision import Revision, one_by_one
from ed_assist.formats.support.sheets import Sheet, has_header, open_sheet
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.splits import split_in_cell
from ed_assist.formats.table import frames, tag_rows, trigger_rows

#: What a column may be called, the surest name first.
USUAL_NAMES = {
    "tokens": ("tokens", "words"),
    "tags": ("trigger_tags", "event_tags", "tags", "labels", "ner_tags"),
    "text": ("text", "sentence"),
    "trigger": ("trigger", "trigger_word", "trigger_text"),
    "type": ("event_type", "type", "label"),
    "start": ("trigger_start", "start"),
    "end": ("trigger_end", "end"),
    "doc": ("doc_id", "document_id", "doc", "document"),
    "split": ("split", "data_split", "partition", "subset", "set"),
    # Where a row is a word: its sentence's id, or its own number in the sentence.
    "sentence": (
        *(f"{x}_{y}" for x in ("sentence", "sent") for y in ("id", "idx", "index", "number", "no")),
        *("sentence", "sent", "sid", "token_id", "word_id", "id"),
    ),
}
#: More names, which count only where the usual ones make up no layout.
OTHER_NAMES = {
    "tokens": ("token", "word", "form"),
    "tags": ("trigger_tag", "event_tag", "tag", "label", "bio", "ner_tag", "ner"),
    "trigger": ("event_trigger", "anchor"),
    "type": ("trigger_type", "event"),
}
LAYOUTS = (("tokens", "tags"), ("text", "trigger", "type"))
#: doccano's CSV export has a span a row, by its offsets alone.
DOCCANO_COLUMNS = {"text": "text", "type": "label", "start": "start_offset", "end": "end_offset"}
_SPANS_IN_A_CELL = re.compile(r"""\[\[\d+, ?\d+, ?["']""")


def _plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def columns_in(source: Source, header: Sequence[str]) -> dict[str, str]:
    """The column for each role. Empty unless the columns make up one of the `LAYOUTS`."""
    columns = _named(source, header, USUAL_NAMES)
    # Several annotation tools write JSON with `text`, `tokens` and a `label` that holds spans.
    if columns or (is_json(source) and "text" in header and "tokens" in header):
        return columns
    names = {role: (*usual, *OTHER_NAMES.get(role, ())) for role, usual in USUAL_NAMES.items()}
    columns = _named(source, header, names)
    if not columns and set(header) >= set(DOCCANO_COLUMNS.values()):
        return dict(DOCCANO_COLUMNS)
    return _without_tags(columns) if columns.keys() >= set(LAYOUTS[1]) else columns


def has_tags(columns: Mapping[str, str]) -> bool:
    """Whether a row is a tagged sentence or word, rather than one trigger."""
    return columns.keys() >= set(LAYOUTS[0])


def _without_tags(columns: Mapping[str, str]) -> dict[str, str]:
    return {role: name for role, name in columns.items() if role != "tags"}


def _named(
    source: Source, header: Sequence[str], known: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """The column for each role by these names or the options. Empty unless they make a layout."""
    present = {_plain(name): name for name in header}
    columns = {}
    for role, usual in known.items():
        names = [source.options[role]] if role in source.options else usual
        if matches := [present[_plain(name)] for name in names if _plain(name) in present]:
            columns[role] = matches[0]
        elif role in source.options:
            return {}
    fitting = [layout for layout in LAYOUTS if columns.keys() >= set(layout)]
    if len(fitting) > 1 and "trigger" in source.options:
        return _without_tags(columns)
    return columns if fitting else {}


def recognises(source: Source) -> bool:
    def is_header(header: Sequence[str]) -> bool:
        columns = columns_in(source, header)
        if not columns or columns == DOCCANO_COLUMNS or _named(source, header, USUAL_NAMES):
            return bool(columns)
        # CoNLL columns may have a heading too, and comments and documents besides.
        has_sentence_ids = _plain(columns.get("sentence", "id")) != "id"
        has_conll_heading = columns.get("tags", "").lower() in conll.HEADINGS
        return has_sentence_ids or not (has_conll_heading and conll.recognises(source))

    return has_header(source, is_header)


def open_table(source: Source) -> tuple[Sheet, dict[str, str]]:
    """The file's rows, and the column for each role."""
    sheet = open_sheet(source, lambda header: bool(columns_in(source, header)))
    if sheet is None and _SPANS_IN_A_CELL.search(source.head):
        raise FormatError(
            f"{source.name} has lists of spans in its cells, which a table cannot have. Import "
            "doccano's JSONL export itself, or give each span a row of its own."
        )
    if sheet is None:
        named = ", ".join(
            f"{role}={name}" for role, name in source.options.items() if role in USUAL_NAMES
        )
        raise FormatError(
            f"{source.name} has no header with the columns tokens and tags, or text, trigger and "
            f"type{f' ({named})' * bool(named)}. Rename its columns, or name them with a format "
            "like table:text=Sentence,trigger=Word,type=Kind or table:tokens=Word,tags=Label."
        )
    columns = columns_in(source, sheet.columns)
    if not has_tags(columns):  # the rows of one text may stand anywhere
        sheet = sheet.in_memory(source)
    if "split" in columns and "split" not in source.options:
        named_splits = sum(bool(split_in_cell(x)) for x in sheet.filled_down(columns["split"]))
        if source.legacy or 2 * named_splits < len(sheet.rows):  # it may hold folds or topics
            del columns["split"]
    for name in (name for role, name in columns.items() if role != "sentence"):
        if sheet.columns.count(name) > 1:
            raise FormatError(f'{source.name} has two columns called "{name}". Rename one.')
    if frames.shape_of(source):  # messages name a frame's rows as its index does
        labelled = zip(sheet.rows, frames.row_labels(source), strict=False)
        rows = [structs.replace(x, place=f"{source.name}, row {label}") for x, label in labelled]
        sheet = replace(sheet, rows=rows)
    return sheet, columns


def read(source: Source) -> Reading:
    sheet, columns = open_table(source)
    layout = tag_rows.read if has_tags(columns) else trigger_rows.read
    reading = layout(source, sheet, columns)
    cells = sheet.filled_down(columns["split"]) if "split" in columns else ()
    odd = ((at, cell) for at, cell in enumerate(cells) if not split_in_cell(cell))
    if first := next(odd, None):
        (at, cell), count = first, 1 + sum(1 for _ in odd)
        reading.warnings.append(
            f'{sheet.rows[at].place}: "{cell or ""}" is not train, dev or test. Rows '
            f"like it ({count:,}) get the split in the file's name, or else train."
        )
    if (shape := frames.shape_of(source)) and not shape.labelled:
        reading.documents = Documents(
            replace(x, sentences=tuple(replace(y, annotated=False) for y in x.sentences))
            for x in reading.documents
        )
    return reading


def sentence_rows(source: Source) -> list[list[int]]:
    """For each document, the position of the row where each of its sentences starts."""
    sheet, columns = open_table(source)
    layout = tag_rows.sentence_rows if has_tags(columns) else trigger_rows.sentence_rows
    return layout(source, sheet, columns)


def _revise(revision: Revision) -> Source:
    sheet, columns = open_table(revision.source)
    layout = tag_rows.revise if has_tags(columns) else trigger_rows.revise
    return layout(revision, sheet, columns)


def keep(source: Source, wanted: Sequence[bool]) -> Source:
    sheet, documents = _documents(source, len(wanted))
    return sheet.keep_groups(documents, wanted)


def rows_of_documents(source: Source, wanted: Sequence[bool]) -> list[int]:
    """The positions of the rows of the documents whose flag is true."""
    _, documents = _documents(source, len(wanted))
    return sorted({row for rows in compress(documents, wanted) for row in rows})


def _documents(source: Source, count: int) -> tuple[Sheet, Sequence[Sequence[int]]]:
    """The sheet, and the rows of each of its documents, of which there must be `count`."""
    sheet, columns = open_table(source)
    layout = tag_rows if has_tags(columns) else trigger_rows
    documents = layout.rows_by_document(source, sheet, columns)
    if len(documents) != count:  # a workbook that we have edited lacks its formulas' results
        raise FormatError(
            f"{source.name} cannot be cut into its splits, since formulas give its texts, ids or "
            "splits. Export all splits together, or paste those columns as values and import again."
        )
    return sheet, documents


def blank(name: str, documents: Sequence[Document]) -> Source:
    rows = (
        {"doc_id": document.id, "tokens": sentence.tokens, "tags": ["O"] * len(sentence.tokens)}
        for document in documents
        for sentence in document.sentences
    )
    return Source(name, json_lines(rows))


FORMAT = Format(
    "table",
    (*JSON_SUFFIXES, ".csv", ".tsv", ".xlsx", ".parquet"),
    recognises,
    read,
    one_by_one(_revise),
    blank,
    streams=True,
    keep=keep,
    apart=lambda source: {},
    any_spans=True,
    options=(*USUAL_NAMES, "names", "sheet"),
)
