"""The tasks in Label Studio's exports: the full JSON, and the flat rows of JSON-MIN and CSV."""

import dataclasses
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from msgspec import Struct, field

from ed_assist.errors import FormatError
from ed_assist.formats.label_studio.texts import Region
from ed_assist.formats.support.json_files import (
    JsonEditor,
    Record,
    Route,
    first_record,
    is_json,
    keep_records,
    records,
    shaped,
)
from ed_assist.formats.support.sheets import Row, Sheet, open_sheet
from ed_assist.formats.support.source import Source

#: The types of result that label a span. Each is also the field of the value that has the labels.
SPAN_TYPES = ("labels", "hypertextlabels", "paragraphlabels", "taxonomy")
#: What a flat row has beside the task's data and its labels.
BOOKKEEPING = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")
_LABELS_IN_CSV = re.compile(rf'""({"|".join(SPAN_TYPES)})"": *\[')


class Result(Struct):
    type: str = "labels"
    from_name: str = "label"
    to_name: str = "text"
    #: Its shape depends on `type`: there are choices and relations too.
    value: Any = None
    id: str | int | None = None
    #: The ids of a relation's two regions.
    from_id: Any = None
    to_id: Any = None
    #: A relation's kinds.
    labels: Any = None


class Annotation(Struct):
    result: list[Result] = field(default_factory=list)
    was_cancelled: bool = False
    ground_truth: bool = False


class FullTask(Struct):
    data: dict[str, Any]
    id: str | int | None = None
    annotations: list[Annotation] | None = None
    completions: list[Annotation] | None = None


@dataclass(frozen=True)
class SpanResult:
    """A result that labels a span."""

    result: Result
    #: Its position among the results of its task.
    position: int
    region: Region
    #: For each label, how the result writes it: a taxonomy's is its whole path.
    labels: Mapping[str, Any]

    @property
    def target(self) -> str:
        """The name of the text that it labels. Flat rows give only the name of the control."""
        return self.result.to_name or self.result.from_name


@dataclass(frozen=True)
class Task:
    """A task, with the results of the one annotation that counts."""

    place: str
    name: str
    data: Mapping[str, Any]
    results: Sequence[Result]
    #: How many annotations it has that were not cancelled.
    annotations: int


@dataclass(frozen=True)
class ResultEdits:
    """What changes among the results of one task, which are known by their positions."""

    added: list[Result] = dataclasses.field(default_factory=list)
    #: New fields for the `value` of a result.
    values: dict[int, dict[str, Any]] = dataclasses.field(default_factory=dict)
    #: A result's new `from_name`, where its new label belongs to another control.
    controls: dict[int, str] = dataclasses.field(default_factory=dict)
    removed: set[int] = dataclasses.field(default_factory=set)


@dataclass(frozen=True)
class Export:
    """An export in any of its shapes: its tasks, and a way to edit them."""

    tasks: Sequence[Task]
    #: Takes the edits of some tasks, by position, and returns the revised file.
    edited: Callable[[Mapping[int, ResultEdits]], Source]
    #: Returns the file with only the tasks that are flagged.
    keep: Callable[[Sequence[bool]], Source]
    #: In CSV, the columns. Only the controls that have one can gain a result.
    columns: Collection[str] | None = None


def is_full(source: Source) -> bool:
    """Whether a file is the full JSON export, with `data` and `annotations` in each task."""
    record = first_record(source)
    has_work = not record.keys().isdisjoint(["annotations", "completions", "predictions"])
    return has_work and "data" in record and not isinstance(record["data"], str)


def is_flat(source: Source) -> bool:
    """Whether a file is a JSON-MIN or CSV export, with a row for each annotation."""
    if is_json(source):
        if {"annotation_id", "lead_time"} <= first_record(source).keys():
            return True
        first = (record.value for record in islice(records(source), 20))
        return any(_span_type(x) for row in first if isinstance(row, dict) for x in row.values())
    header = source.head.partition("\n")[0]
    has_spans = '""start""' in source.head and _LABELS_IN_CSV.search(source.head)
    return bool(has_spans) or ("annotation_id" in header and "lead_time" in header)


def _span_type(cell: Any) -> str | None:
    """The type of the spans in a flat row's cell, or None if it holds something else."""
    first = cell[0] if isinstance(cell, list) and cell else None
    is_span = isinstance(first, dict) and "start" in first
    return next((name for name in SPAN_TYPES if first and is_span and name in first), None)


def open_export(source: Source) -> Export:
    is_json_of_another_shape = is_json(source) and not is_flat(source)
    return _full(source) if is_full(source) or is_json_of_another_shape else _flat(source)


def _full(source: Source) -> Export:
    """Opens the full JSON. Of a task's annotations, the ground truth counts, or else the last."""
    tasks, places = [], []
    for number, (record, task) in enumerate(shaped(source, FullTask, "a label-studio task"), 1):
        old = task.annotations is None and task.completions is not None
        annotations = (task.completions if old else task.annotations) or []
        done = [at for at, x in enumerate(annotations) if not x.was_cancelled]
        chosen = max(done, key=lambda at: (annotations[at].ground_truth, at), default=None)
        results = [] if chosen is None else annotations[chosen].result
        name = str(task.data.get("doc_id", f"document {number}" if task.id is None else task.id))
        tasks.append(Task(record.place, name, task.data, results, len(done)))
        places.append((record, "completions" if old else "annotations", chosen))

    def edited(edits_by_task: Mapping[int, ResultEdits]) -> Source:
        editor = JsonEditor(source)
        for task, edits in edits_by_task.items():
            record, name, chosen = places[task]
            order = ("id", "from_name", "to_name", "type", "value")
            added = [{key: getattr(result, key) for key in order} for result in edits.added]
            if chosen is None:
                editor.append(record, [name], *([{"result": added}] if added else []))
                continue
            route: Route = [name, chosen, "result"]
            editor.update(record, route, {at: {"value": x} for at, x in edits.values.items()})
            editor.update(record, route, {at: {"from_name": x} for at, x in edits.controls.items()})
            for at in edits.removed:
                editor.remove(record, [*route, at])
            editor.append(record, route, *added)
        return editor.result()

    return Export(tasks, edited, partial(keep_records, source))


def _flat(source: Source) -> Export:
    """Opens JSON-MIN or CSV. A task has a row for each annotation, of which the last counts."""
    spooled = open_sheet(source, lambda header: "id" in header)
    spooled = spooled or open_sheet(source, lambda header: len(header) > 1)
    if spooled is None:
        raise FormatError(f"{source.name} has no header. Export it from Label Studio again.")
    sheet, rows_of = spooled.in_memory(source), defaultdict(list)
    for at, row in enumerate(sheet.rows):
        task_id = row.cells.get("id")
        rows_of[f"document {at + 1}" if task_id in (None, "") else str(task_id)].append(at)
    tasks = [
        _flat_task(name, [sheet.rows[x] for x in rows], sheet) for name, rows in rows_of.items()
    ]
    last_rows = [rows[-1] for rows in rows_of.values()]

    def edited(edits_by_task: Mapping[int, ResultEdits]) -> Source:
        editor = JsonEditor(source) if is_json(source) else None
        json_rows = list(records(source)) if editor else []
        changes: defaultdict[int, dict[str, str]] = defaultdict(dict)
        for task, edits in edits_by_task.items():
            row = last_rows[task]
            for column, cell_edits in _by_column(tasks[task].results, edits).items():
                cell = sheet.rows[row].cells.get(column)
                if editor is None:
                    changes[row][column] = _edited_cell(str(cell or ""), cell_edits)
                elif isinstance(cell, str):
                    editor.put(json_rows[row], [column], _edited_cell(cell, cell_edits))
                else:
                    _correct_spans(editor, json_rows[row], column, cell_edits)
                    editor.append(json_rows[row], [column], *(x.value for x in cell_edits.added))
        if editor:
            return editor.result()
        return sheet.edited(changes, []) if changes else source

    keep = partial(sheet.keep_groups, list(rows_of.values()))
    return Export(tasks, edited, keep, None if is_json(source) else sheet.columns)


def _flat_task(name: str, rows: Sequence[Row], sheet: Sheet) -> Task:
    row, data, results = rows[-1], {}, []
    for column, cell in row.cells.items():
        value = _decoded(row, column, cell)
        if kind := _span_type(value):
            results += [Result(kind, column, "", span) for span in value]
        elif column not in BOOKKEEPING:
            data[column] = value
    # The row of a task that nobody has annotated has no annotation's id, where others have one.
    is_done = (
        bool(results or row.cells.get("annotation_id")) or "annotation_id" not in sheet.columns
    )
    return Task(row.place, str(data.get("doc_id") or name), data, results, len(rows) * is_done)


def _decoded(row: Row, column: str, cell: Any) -> Any:
    """A cell's value. In CSV, a list of spans or of paragraphs is JSON in a cell."""
    if cell == "[]":  # what is left once its last span has been removed
        return []
    if not isinstance(cell, str) or not re.match(r"""\s*\[\s*\{\s*["']""", cell):
        return cell
    items = records(Source(f"{row.place}, column {column}", cell.encode()))
    return [item.value for item in items]


def _by_column(results: Sequence[Result], edits: ResultEdits) -> dict[str, ResultEdits]:
    """A flat task's edits for each control's column, with positions that count within a cell."""
    columns: defaultdict[str, ResultEdits] = defaultdict(ResultEdits)
    counts = Counter[str]()
    for at, result in enumerate(results):
        column, position = result.from_name, counts[result.from_name]
        counts[column] += 1
        if at in edits.removed or at in edits.controls:
            columns[column].removed.add(position)
        elif at in edits.values:
            columns[column].values[position] = edits.values[at]
        if at in edits.controls:
            moved = Result(value=result.value | edits.values.get(at, {}))
            columns[edits.controls[at]].added.append(moved)
    for result in edits.added:
        columns[result.from_name].added.append(result)
    return columns


def _correct_spans(editor: JsonEditor, record: Record, column: str, edits: ResultEdits) -> None:
    editor.update(record, [column], edits.values)
    for at in edits.removed:
        editor.remove(record, [column, at])


def _edited_cell(cell: str, edits: ResultEdits) -> str:
    """The text of a cell that holds its spans as JSON, after the edits."""
    if edits.values or edits.removed:
        opening = '{"spans": '  # the editor takes records, not a bare array
        wrapped = Source("a cell of spans", f"{opening}{cell}}}".encode())
        editor = JsonEditor(wrapped)
        _correct_spans(editor, next(records(wrapped)), "spans", edits)
        cell = editor.result().text[len(opening) : -1]
    for result in edits.added:
        before = cell.strip().removesuffix("]") or "["
        comma = "" if before.strip() == "[" else ", "
        cell = f"{before}{comma}{json.dumps(result.value, ensure_ascii=False)}]"
    return cell
