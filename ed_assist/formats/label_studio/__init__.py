"""Label Studio: spans over the text of each task, in any of its exports."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ed_assist.core.corpus import Document
from ed_assist.errors import FormatError
from ed_assist.formats.label_studio import texts
from ed_assist.formats.label_studio.tasks import (
    SPAN_TYPES,
    Export,
    SpanResult,
    Task,
    is_flat,
    is_full,
    open_export,
)
from ed_assist.formats.label_studio.texts import Region, Text
from ed_assist.formats.label_studio.writer import Controls, TaskWriter
from ed_assist.formats.support.base import Format, Reading
from ed_assist.formats.support.json_files import Record, json_array, records_apart
from ed_assist.formats.support.passages import (
    Counting,
    Mark,
    Passage,
    Ruler,
    best_counting,
    locate,
    plain_text,
    read_passages,
)
from ed_assist.formats.support.revision import Revision
from ed_assist.formats.support.source import Source

COUNTINGS = (
    Counting.CHARACTERS,
    Counting.UTF16,
    Counting.WITHOUT_CR,
    Counting.UTF16 | Counting.WITHOUT_CR,
)
#: How many of a control's spans are looked at to find the text that it labels.
SAMPLED_SPANS = 20
_ADDRESS = re.compile(r"((https?|s3|gs|azure-blob)://|/data/|/tasks/\d+/)\S+|/data/upload/.*")
_DESCRIPTION = "a span of text"


@dataclass(frozen=True)
class LabelledTask:
    """A task's labelled text, with the spans on it."""

    task: Task
    text: Text
    spans: Sequence[SpanResult]
    marks: Sequence[Mark]
    #: How many spans are on the task's other texts, such as its title.
    elsewhere: int


def recognises(source: Source) -> bool:
    return is_full(source) or is_flat(source)


def _spans(source: Source, task: Task) -> Iterator[SpanResult]:
    """The results of a task that label a span of text."""
    labelled = {x.id for x in task.results if x.type == "labels"} - {None}
    for position, result in enumerate(task.results):
        if result.type not in (["labels"] if source.legacy else SPAN_TYPES):
            continue
        record = Record(task.place, 0, 0, result.value)
        value = record.as_a(dict[str, Any], _DESCRIPTION)
        # A taxonomy may also describe the whole task, or a span that has a label already.
        if result.type == "taxonomy" and ("start" not in value or result.id in labelled):
            continue
        given = replace(record, value=value.get(result.type))
        entries = given.as_a(list[str | list[str]], f"a list of {result.type}") or [""]
        labels = {x if isinstance(x, str) else "".join(x[-1:]): x for x in entries}
        yield SpanResult(result, position, record.as_a(Region, _DESCRIPTION), labels)


def _text(value: Any, *, is_html: bool) -> Text | None:
    """A field of a task's data as a text that can be labelled, or None if it is something else."""
    if isinstance(value, str):
        return texts.hypertext(value) if is_html else texts.Plain(value)
    is_dialogue = isinstance(value, list) and all(
        isinstance(x, dict) and isinstance(x.get("text"), str) for x in value
    )
    return texts.paragraphs([x["text"] for x in value]) if is_dialogue and value else None


def _marks(source: Source, task: Task, text: Text, span: SpanResult) -> list[Mark]:
    """A mark for each of a span's labels. Its origin is its result's position and the label."""
    quoted = " ".join(span.region.text) if isinstance(span.region.text, list) else span.region.text
    # Label Studio quotes a line end as a backslash and a letter.
    if quoted and "\\" in quoted and not source.legacy and not re.search(r"\\[nr]", text.text):
        quoted = re.sub(r"\\[nr]", " ", quoted)
    offsets = [text.span_of(span.region)]
    return [Mark(task.place, name, offsets, quoted, (span.position, name)) for name in span.labels]


def _is_html(span: SpanResult) -> bool:
    is_path = isinstance(span.region.start, str) and span.region.start.startswith("/")
    return is_path or span.result.type == "hypertextlabels"


def _fields(source: Source, tasks: Sequence[tuple[Task, Sequence[SpanResult]]]) -> dict[str, str]:
    """For each target of spans, the field of the tasks' data in which their quotes are found."""
    hits: defaultdict[str, Counter[str]] = defaultdict(Counter)
    by_target = defaultdict(list)
    for task, spans in tasks:
        for span in spans:
            by_target[span.target].append((task, span))
    for task, span in (
        sampled for labelled in by_target.values() for sampled in labelled[:SAMPLED_SPANS]
    ):
        for name, value in task.data.items():
            if text := _text(value, is_html=_is_html(span)):
                mark = _marks(source, task, text, span)[0]
                rulers = (Ruler(text.text, counting) for counting in COUNTINGS)
                hits[span.target][name] += any(ruler.confirms(mark) for ruler in rulers)
    return {
        target: max(counts, key=lambda name: (counts[name], name == target, name == "text"))
        for target, counts in hits.items()
    }


def _labelled_field(source: Source, task: Task, usual: str | None) -> str:
    """The name of the field in a task's data whose text is read."""
    names = [name for name, value in task.data.items() if isinstance(value, str)]
    if not source.legacy:
        names = [name for name, value in task.data.items() if _text(value, is_html=False)]
    name = source.options.get("text") or (names[0] if len(names) == 1 else usual or "text")
    if name not in names:
        raise FormatError(
            f'{task.place}: the task\'s data has no text called "{name}", only: '
            f"{', '.join(names) or 'none'}. Name it with the format label-studio:text=NAME."
        )
    return name


def _open(source: Source) -> tuple[Export, list[LabelledTask], Counting]:
    """The export, its tasks with their spans, and how its offsets count."""
    export = open_export(source)
    tasks = [(task, list(_spans(source, task))) for task in export.tasks]
    fields = {} if source.legacy else _fields(source, tasks)
    uses = Counter(fields[x.target] for _, spans in tasks for x in spans if x.target in fields)
    usual = max(uses, key=lambda name: (name == "text", uses[name]), default=None)
    labelled = []
    for task, spans in tasks:
        name = _labelled_field(source, task, usual)
        others = task.data.keys() - {name}
        labelled.append((task, name, [x for x in spans if fields.get(x.target) not in others]))
    is_html = any(_is_html(span) for *_, spans in labelled for span in spans)
    opened = []
    for (task, name, on_text), (_, spans) in zip(labelled, tasks, strict=True):
        text = _text(task.data[name], is_html=is_html)
        assert text, "the field was chosen among those with a text"
        marks = [mark for span in on_text for mark in _marks(source, task, text, span)]
        opened.append(LabelledTask(task, text, on_text, marks, len(spans) - len(on_text)))
    plain = [(x.text.text, x.marks) for x in opened if isinstance(x.text, texts.Plain)]
    return export, opened, best_counting(plain, COUNTINGS[:2] if source.legacy else COUNTINGS)


def _refuse_addresses(tasks: Sequence[LabelledTask]) -> None:
    addresses = [task for task in tasks if _ADDRESS.fullmatch(task.text.text.strip())]
    if 2 * len(addresses) > len(tasks):
        raise FormatError(
            f"{addresses[0].task.place}: the task holds the address of a file, not its text: "
            f'"{addresses[0].text.text[:80]}". Put each file\'s text in place of its address.'
        )


def read(source: Source) -> Reading:
    _, tasks, counting = _open(source)
    if not source.legacy:
        _refuse_addresses(tasks)
    reading = read_passages(
        Passage(
            x.task.place, x.task.name, Ruler(x.text.text, counting), x.marks, x.task.annotations > 0
        )
        for x in tasks
    )
    if several := sum(task.task.annotations > 1 for task in tasks):
        reading.warnings.append(
            f"{source.name}: tasks with several annotations: {several}. Of each, only the ground "
            "truth, or else the last one, is read and revised."
        )
    if elsewhere := [task for task in tasks if task.elsewhere]:
        reading.warnings.append(
            f"{elsewhere[0].task.place}: spans on another of the task's texts, such as its title, "
            f"are not read. The file has {sum(task.elsewhere for task in elsewhere):,}, which stay "
            "in it. To read that text instead, name it with the format label-studio:text=NAME."
        )
    results = (result for task in tasks for result in task.task.results)
    if other := next(
        (x for x in results if isinstance(x.value, dict) and "start" in x.value), None
    ):
        reading.unread_labels = f'in results of the type "{other.type}"'
    return reading


def revise(revisions: Sequence[Revision]) -> list[Source]:
    files = [_open(revision.source) for revision in revisions]
    revised = []
    for revision, (export, tasks, counting) in zip(revisions, files, strict=True):
        # The file's spans, or else those of the other files, show each label's control.
        spans = [span for task in tasks for span in task.spans]
        if revision.source.legacy or (not spans and is_full(revision.source)):
            others = (span for _, opened, _ in files for task in opened for span in task.spans)
            spans = [x for x in others if x.result.type == "labels" and x.result.to_name]
        controls, edits = Controls(spans, export.columns), {}
        for document in revision.by_document:
            task = tasks[document]
            writer = TaskWriter(revision, task.task, task.text, counting, controls)
            located = locate(revision, document, Ruler(task.text.text, counting), task.marks)
            edits[document] = writer.write(task.spans, located)
        revised.append(export.edited(edits))
    return revised


def blank(name: str, documents: Sequence[Document]) -> Source:
    tasks = (
        {
            "data": {"text": plain_text(document), "doc_id": document.id},
            "annotations": [{"result": []}],
        }
        for document in documents
    )
    return Source(name, json_array(tasks))


FORMAT = Format(
    "label-studio",
    (".json",),
    recognises,
    read,
    revise,
    blank,
    keep=lambda source, wanted: open_export(source).keep(wanted),
    # Flat rows hold no relations.
    apart=lambda source: records_apart(source) if is_full(source) else {},
    any_spans=True,
    options=("text",),
    label_fields=("annotations", "completions"),
)
