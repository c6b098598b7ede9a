"""Prodigy: a task a line, with `text`, `tokens`, `spans` and the annotator's `answer`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from ed_assist.core.corpus import Document
from ed_assist.formats.support import segmenting
from ed_assist.formats.support.base import JSON_MARK, JSON_SUFFIXES, Format, Reading
from ed_assist.formats.support.json_files import (
    JsonEditor,
    Record,
    first_fields,
    json_lines,
    shaped,
)
from ed_assist.formats.support.passages import (
    Mark,
    Passage,
    Ruler,
    locate,
    plain_text,
    read_passages,
)
from ed_assist.formats.support.revision import Revision, TriggerEdit, named, one_by_one
from ed_assist.formats.support.source import Source

Answer = Literal["accept", "reject", "ignore"]


class Token(Struct):
    text: str
    start: int
    end: int


class Span(Struct):
    start: int
    end: int
    label: str
    text: str | None = None
    token_start: int | None = None
    token_end: int | None = None  # inclusive
    answer: Answer = "accept"


class Task(Struct):
    text: str
    tokens: list[Token] | None = None
    spans: list[Span] | None = None
    answer: Answer | None = None
    id: str | int | None = None

    def token_spans(self) -> list[tuple[int, int]]:
        """The tokens' offsets. Empty if any does not fit the text, which they would miscut."""
        tokens = self.tokens or []
        fit = all(self.text[token.start : token.end] == token.text for token in tokens)
        return [(token.start, token.end) for token in tokens if fit]


def recognises(source: Source) -> bool:
    fields = first_fields(source)
    return "text" in fields and not fields.isdisjoint(["spans", "answer", "_task_hash"])


def _tasks(source: Source) -> Iterator[tuple[Record, Task]]:
    return shaped(source, Task, "a prodigy task")


def _quoted(span: Span, tokens: list[Token]) -> str | None:
    """A span's words, from its own `text` or else from its tokens."""
    if span.text is not None or not tokens or span.token_start is None or span.token_end is None:
        return span.text
    return " ".join(token.text for token in tokens[span.token_start : span.token_end + 1])


def _passage(number: int, record: Record, task: Task) -> Passage:
    """A task as raw text. Each mark's origin is its position in `spans`."""
    accepted, tokens = task.answer == "accept", task.tokens or []
    marks = [
        Mark(record.place, span.label, [(span.start, span.end)], _quoted(span, tokens), at)
        for at, span in enumerate(task.spans or [])
        if accepted and span.answer == "accept"
    ]
    name = f"document {number}" if task.id is None else str(task.id)
    return Passage(record.place, name, Ruler(task.text), marks, accepted, tokens=task.token_spans())


def read(source: Source) -> Reading:
    reading = Reading()

    def passages() -> Iterator[Passage]:
        for number, (record, task) in enumerate(_tasks(source), 1):
            if task.spans and task.answer is None:
                reading.unread_labels = 'in the spans of tasks that lack "answer": "accept"'
            yield _passage(number, record, task)

    return read_passages(passages(), reading)


def _revise(revision: Revision) -> Source:
    editor = JsonEditor(revision.source)
    for (record, task), edits in revision.edited_documents(_tasks(revision.source)):
        document = edits[0].document
        firsts = {start: at for at, (start, _) in enumerate(task.token_spans())}
        lasts = {end: at for at, (_, end) in enumerate(task.token_spans())}
        passage = _passage(document + 1, record, task)
        # The new fields of each corrected span, or None for a removed one.
        corrections: dict[int, dict[str, object] | None] = {}
        causes: dict[int, TriggerEdit] = {}
        for located in locate(revision, document, passage.ruler, passage.marks):
            edit, start, end = located.edit, located.start, located.end
            span: dict[str, object] = {"start": start, "end": end}
            if task.answer != "accept":
                revision.left_out[edit] = "only a task that was accepted has labels"
                continue
            if task.tokens and (edit.moves or not edit.before):
                if start not in firsts or end not in lasts:
                    revision.left_out[edit] = "a span is made of the task's own tokens"
                    continue
                span |= {"token_start": firsts[start], "token_end": lasts[end]}
            label = {"label": located.type}
            if not edit.before:
                editor.append(record, ["spans"], span | label | revision.mark)
            fields = edit.changed(type=label, span=span | {"text": task.text[start:end]})
            corrections |= dict.fromkeys(located.origins, fields if edit.after else None)
            causes |= dict.fromkeys(located.origins, edit)
        _correct(revision, editor, record, corrections, causes)
    return editor.result()


def _correct(
    revision: Revision,
    editor: JsonEditor,
    record: Record,
    corrections: Mapping[int, Mapping[str, object] | None],
    causes: Mapping[int, TriggerEdit],
) -> None:
    """Changes or removes a task's spans, and the copies of them in its relations."""

    def key(*route: str | int) -> str:
        return repr([record.at([*route, name]) for name in ("start", "end", "label")])

    def words(*route: str | int) -> str | None:
        start, end = (record.at([*route, name]) for name in ("start", "end"))
        is_span = isinstance(start, int) and isinstance(end, int)
        return record.value["text"][start:end] if is_span else None

    for at, fields in corrections.items():
        if fields is None:
            editor.remove(record, ["spans", at])
        else:
            editor.update(record, ["spans", at], fields)
    by_key = {key("spans", at): fields for at, fields in corrections.items()}
    removals = {key("spans", at): edit for at, edit in causes.items() if not edit.after}
    for at in range(len(record.items_at(["relations"]))):
        ends = {x: by_key.get(key("relations", at, f"{x}_span"), {}) for x in ("head", "child")}
        if None in ends.values():
            editor.remove(record, ["relations", at])
            spans = [("relations", at, f"{end}_span") for end in ends]
            name = named(record.at(["relations", at, "label"]), *(words(*x) for x in spans))
            revision.drop("relation", name, *(removals.get(key(*x)) for x in spans))
        for end, fields in ends.items():
            if fields:
                last_token = {end: fields["token_end"]} if "token_end" in fields else {}
                editor.update(record, ["relations", at], {f"{end}_span": fields, **last_token})


def blank(name: str, documents: Sequence[Document]) -> Source:
    return Source(name, json_lines(map(_blank_task, documents)))


def _blank_task(document: Document) -> dict[str, Any]:
    text = plain_text(document)
    tokens = [
        {"text": text[start:end], "start": start, "end": end, "id": at}
        for at, (start, end) in enumerate(segmenting.tokens(text, []))
    ]
    return {"id": document.id, "text": text, "tokens": tokens, "spans": [], "answer": "accept"}


FORMAT = Format(
    "prodigy",
    JSON_SUFFIXES,
    recognises,
    read,
    one_by_one(_revise),
    blank,
    streams=True,
    any_spans=True,
    mark=JSON_MARK,
    label_fields=("spans",),
)
