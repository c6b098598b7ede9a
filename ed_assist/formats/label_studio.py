"""Label Studio's JSON export: an array of tasks, each with `data` and `annotations`."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from msgspec import Struct, field

from ed_assist.corpus import Document
from ed_assist.errors import FormatError
from ed_assist.formats.base import Format, Reading, Revision, Source
from ed_assist.formats.json_edits import JsonEditor
from ed_assist.formats.json_records import Record, first_fields, json_array, shaped
from ed_assist.formats.offsets import Counting, Mark, Ruler, best_counting
from ed_assist.formats.passages import Passage, locate, plain_text, read_passages


class Value(Struct):
    start: int
    end: int
    labels: list[str]
    text: str | None = None


class Result(Struct):
    type: str = "labels"
    from_name: str = "label"
    to_name: str = "text"
    #: Its shape depends on `type`: there are choices and relations too.
    value: Any = None


class Annotation(Struct):
    result: list[Result] = field(default_factory=list)
    was_cancelled: bool = False
    ground_truth: bool = False


class Task(Struct):
    data: dict[str, Any]
    id: str | int | None = None
    annotations: list[Annotation] | None = None
    completions: list[Annotation] | None = None


@dataclass(frozen=True)
class Labelled:
    """A task, and the one of its annotations that counts."""

    record: Record
    name: str
    text: str
    field: str
    chosen: int | None
    rivals: int
    results: list[Result]
    marks: list[Mark]


def recognises(source: Source) -> bool:
    fields = first_fields(source)
    return "data" in fields and not fields.isdisjoint(["annotations", "completions", "predictions"])


def _text(source: Source, record: Record, task: Task) -> str:
    texts = {name: value for name, value in task.data.items() if isinstance(value, str)}
    name = source.options.get("text", next(iter(texts)) if len(texts) == 1 else "text")
    if name not in texts:
        raise FormatError(
            f'{record.place}: the task\'s data has no text called "{name}", only: '
            f"{', '.join(texts) or 'none'}. Name it with the format label-studio:text=NAME."
        )
    return texts[name]


def _tasks(source: Source) -> tuple[list[Labelled], Counting]:
    tasks = []
    for number, (record, task) in enumerate(shaped(source, Task, "a label-studio task"), 1):
        old = task.annotations is None and task.completions is not None
        annotations = (task.completions if old else task.annotations) or []
        done = [at for at, each in enumerate(annotations) if not each.was_cancelled]
        chosen = max(done, key=lambda at: (annotations[at].ground_truth, at), default=None)
        results = [] if chosen is None else annotations[chosen].result
        results = [each for each in results if each.type == "labels"]
        values = [replace(record, value=x.value).as_a(Value, "a span of text") for x in results]
        marks = [
            Mark(record.place, label, [(value.start, value.end)], value.text)
            for value in values
            for label in value.labels or [""]
        ]
        name = str(task.data.get("doc_id", f"document {number}" if task.id is None else task.id))
        text, field = _text(source, record, task), "completions" if old else "annotations"
        tasks.append(Labelled(record, name, text, field, chosen, len(done) - 1, results, marks))
    texts = [(task.text, task.marks) for task in tasks]
    return tasks, best_counting(texts, [Counting.CHARACTERS, Counting.UTF16])


def read(source: Source) -> Reading:
    tasks, counting = _tasks(source)
    reading = read_passages(
        Passage(x.record.place, x.name, Ruler(x.text, counting), x.marks, x.chosen is not None)
        for x in tasks
    )
    if several := sum(task.rivals > 0 for task in tasks):
        reading.warnings.append(
            f"{source.name}: tasks with several annotations: {several}. Of each, only the ground "
            "truth, or else the last one, is read and revised."
        )
    return reading


def revise(revisions: Sequence[Revision]) -> list[Source]:
    files = [_tasks(each.source) for each in revisions]
    results = [result for tasks, _ in files for task in tasks for result in task.results]
    # A label belongs to one control of the labelling screen.
    controls = {label: result for result in results for label in result.value["labels"]}
    revised = []
    for revision, (tasks, counting) in zip(revisions, files, strict=True):
        editor = JsonEditor(revision.source)
        for document in revision.by_document:
            task = tasks[document]
            ruler, items = Ruler(task.text, counting), []
            for each in locate(revision, document, task.text):
                control = controls.get(each.type) or next(iter(results), Result())
                value = {
                    "start": ruler.offset(each.start),
                    "end": ruler.offset(each.end),
                    "text": task.text[each.start : each.end],
                    "labels": [each.type],
                }
                items.append(_result(task, value, control))
            if task.chosen is not None:
                editor.append(task.record, [task.field, task.chosen, "result"], items)
            elif items:
                editor.append(task.record, [task.field], [{"result": items}])
        revised.append(editor.result())
    return revised


def _result(task: Labelled, value: dict[str, Any], control: Result) -> dict[str, Any]:
    """Its id has ten characters like Label Studio's own, and is the same at every export."""
    return {
        "id": hashlib.sha256(repr((task.name, value)).encode()).hexdigest()[:10],
        "from_name": control.from_name,
        "to_name": control.to_name,
        "type": "labels",
        "value": value,
    }


def blank(name: str, documents: Sequence[Document]) -> Source:
    tasks = (
        {"data": {"text": plain_text(each), "doc_id": each.id}, "annotations": [{"result": []}]}
        for each in documents
    )
    return Source(name, json_array(tasks))


FORMAT = Format(
    "label-studio", (".json",), recognises, read, revise, blank, any_spans=True, options=("text",)
)
