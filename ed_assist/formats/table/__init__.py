"""Tables. Their columns tell whether a row is a tagged sentence or word, or one trigger."""

import re
from collections.abc import Mapping, Sequence

from ed_assist.core.corpus import Document
from ed_assist.errors import FormatError
from ed_assist.formats import conll
from ed_assist.formats.support.base import JSON_SUFFIXES, Format, Reading
from ed_assist.formats.support.json_files import is_json, json_lines
from ed_assist.formats.support.revision import Revision, one_by_one
from ed_assist.formats.support.sheets import Sheet, has_header, open_sheet
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.splits import split_in_cell
from ed_assist.formats.table import tag_rows, trigger_rows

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


def _columns(source: Source, header: Sequence[str]) -> dict[str, str]:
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
        columns = _columns(source, header)
        if not columns or columns == DOCCANO_COLUMNS or _named(source, header, USUAL_NAMES):
            return bool(columns)
        # CoNLL columns may have a heading too, and comments and documents besides.
        has_sentence_ids = _plain(columns.get("sentence", "id")) != "id"
        has_conll_heading = columns.get("tags", "").lower() in conll.HEADINGS
        return has_sentence_ids or not (has_conll_heading and conll.recognises(source))

    return has_header(source, is_header)


def open_table(source: Source) -> tuple[Sheet, dict[str, str]]:
    """The file's rows, and the column for each role."""
    sheet = open_sheet(source, lambda header: bool(_columns(source, header)))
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
    columns = _columns(source, sheet.columns)
    if "split" in columns and "split" not in source.options:
        cells = filter(split_in_cell, sheet.filled_down(columns["split"]))
        if source.legacy or 2 * len(list(cells)) < len(sheet.rows):  # it may hold folds or topics
            del columns["split"]
    for name in (name for role, name in columns.items() if role != "sentence"):
        if sheet.columns.count(name) > 1:
            raise FormatError(f'{source.name} has two columns called "{name}". Rename one.')
    return sheet, columns


def read(source: Source) -> Reading:
    sheet, columns = open_table(source)
    layout = tag_rows.read if columns.keys() >= {"tokens", "tags"} else trigger_rows.read
    reading = layout(source, sheet, columns)
    cells = sheet.filled_down(columns["split"]) if "split" in columns else []
    if odd := [at for at, cell in enumerate(cells) if not split_in_cell(cell)]:
        reading.warnings.append(
            f'{sheet.rows[odd[0]].place}: "{cells[odd[0]] or ""}" is not train, dev or test. Rows '
            f"like it ({len(odd):,}) get the split in the file's name, or else train."
        )
    return reading


def _revise(revision: Revision) -> Source:
    sheet, columns = open_table(revision.source)
    layout = tag_rows.revise if columns.keys() >= {"tokens", "tags"} else trigger_rows.revise
    return layout(revision, sheet, columns)


def keep(source: Source, wanted: Sequence[bool]) -> Source:
    sheet, columns = open_table(source)
    layout = tag_rows if columns.keys() >= {"tokens", "tags"} else trigger_rows
    documents = layout.rows_by_document(source, sheet, columns)
    if len(documents) != len(wanted):  # a workbook that we have edited lacks its formulas' results
        raise FormatError(
            f"{source.name} cannot be cut into its splits, since formulas give its texts, ids or "
            "splits. Export all splits together, or paste those columns as values and import again."
        )
    return sheet.keep_groups(documents, wanted)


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
    keep=keep,
    apart=lambda source: {},
    any_spans=True,
    options=(*USUAL_NAMES, "names", "sheet"),
)
