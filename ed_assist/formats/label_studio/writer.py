"""Turns the edits of a Label Studio task into changes to its results."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ed_assist.formats.label_studio.tasks import SPAN_TYPES, Result, ResultEdits, SpanResult, Task
from ed_assist.formats.label_studio.texts import Text
from ed_assist.formats.support.passages import Counting, Located
from ed_assist.formats.support.revision import Revision, TriggerEdit, named, shared_value
from ed_assist.formats.support.segmenting import Span

#: Stands for the span that a region has in the file.
_UNMOVED = (-1, -1)


class Controls:
    """Which control of the labelling screen each label belongs to, as a file's spans show."""

    def __init__(self, spans: Sequence[SpanResult], columns: Collection[str] | None) -> None:
        self.examples = {label: span for span in spans for label in span.labels}
        self.first = spans[0] if spans else None
        #: In CSV, the columns. Only a control that has one can gain a span.
        self.columns = columns

    def entry(self, label: str, kind: str) -> Any:
        """How a result of this kind writes a label. A taxonomy writes its whole path."""
        example = self.examples.get(label)
        if example and example.result.type == kind:
            return example.labels[label]
        return [label] if kind == "taxonomy" else label


@dataclass(frozen=True)
class TaskWriter:
    """Gathers the changes to one task. Results with the same id describe one region."""

    revision: Revision
    task: Task
    text: Text
    counting: Counting
    controls: Controls
    edits: ResultEdits = field(default_factory=ResultEdits)

    def write(self, spans: Sequence[SpanResult], edits: Sequence[Located]) -> ResultEdits:
        by_origin = {origin: located for located in edits for origin in located.origins}
        regions = defaultdict(list)
        for span in spans:
            regions[(span.position,) if span.result.id is None else span.result.id].append(span)
        for region in regions.values():
            if any((x.position, label) in by_origin for x in region for label in x.labels):
                self._correct(region, by_origin)
        for located in edits:
            if not located.edit.before:
                self._add(located)
        return self.edits

    def _correct(
        self, region: Sequence[SpanResult], edits: Mapping[tuple[int, str], Located]
    ) -> None:
        """Edits a region's labels. One that moves away from the others gets its own region."""
        wanted = {
            (span.position, label): _wanted_span(edits.get((span.position, label)))
            for span in region
            for label in span.labels
        }
        place = shared_value(_UNMOVED, wanted.values())
        moved = self._region_of(*place) if place and place != _UNMOVED else {}
        for span in region:
            kind, entries, new_type = span.result.type, [], None
            for label, entry in span.labels.items():
                located = edits.get((span.position, label))
                if place and wanted[span.position, label] == place:
                    new_type = located.type if located and located.edit.retypes else None
                    entries.append(self.controls.entry(new_type, kind) if new_type else entry)
                elif located and located.edit.after:
                    self._add(located)
            if not entries:
                self.edits.removed.add(span.position)
                continue
            self.edits.values[span.position] = moved | {kind: entries}
            if len(entries) == 1 and new_type:
                self._change_control(span, new_type)
        if region[0].result.id is not None:
            self._follow(region, moved, [] if place else [edits[x].edit for x in wanted])

    def _change_control(self, span: SpanResult, label: str) -> None:
        """Hands a result over to the control that has its new label, if that is of its kind."""
        old, new = span.result, self.controls.examples.get(label, span).result
        if (new.type, new.to_name) == (old.type, old.to_name) and new.from_name != old.from_name:
            self.edits.controls[span.position] = new.from_name

    def _follow(
        self, region: Sequence[SpanResult], moved: dict[str, Any], removals: Sequence[TriggerEdit]
    ) -> None:
        """Moves or removes a region's other results, such as choices, and removes its relations."""
        region_id, labels = region[0].result.id, {span.position for span in region}
        for at, result in enumerate(self.task.results):
            is_attribute = result.id == region_id and at not in labels
            if removals and (is_attribute or region_id in (result.from_id, result.to_id)):
                if at not in self.edits.removed:
                    noun = "attribute" if is_attribute else "relation"
                    self.revision.drop(noun, self._name_of(result), *removals)
                self.edits.removed.add(at)
            elif is_attribute and moved:
                # A text area keeps what the annotator wrote in `text`.
                is_quote = result.type != "textarea"
                self.edits.values[at] = {k: v for k, v in moved.items() if k != "text" or is_quote}

    def _name_of(self, result: Result) -> str:
        """An attribute's values, or a relation's kinds and the words of its two regions."""
        valued = [x for x in self.task.results if isinstance(x.value, dict) and x.id is not None]
        words = {str(x.id): x.value.get("text") for x in valued if x.type in SPAN_TYPES}
        values = result.value.get(result.type) if result in valued else result.labels
        kind = ", ".join(map(str, values)) if isinstance(values, list) else None
        return named(kind, words.get(str(result.from_id)), words.get(str(result.to_id)))

    def _add(self, located: Located) -> None:
        controls, value = self.controls, self._region_of(located.start, located.end)
        example = controls.examples.get(located.type, controls.first)
        usual = Result("paragraphlabels" if "startOffset" in value else "labels")
        control = example.result if example else usual
        if controls.columns is not None and control.from_name not in controls.columns:
            self.revision.left_out[located.edit] = "a CSV file needs a column of spans"
            return
        value[control.type] = [controls.entry(located.type, control.type)]
        # Ten characters like Label Studio's own ids, and the same at every export.
        result_id = hashlib.sha256(repr((self.task.name, value)).encode()).hexdigest()[:10]
        self.edits.added.append(
            Result(control.type, control.from_name, control.to_name, value, result_id)
        )

    def _region_of(self, start: int, end: int) -> dict[str, Any]:
        return self.text.region_of(start, end, self.counting) | {"text": self.text.text[start:end]}


def _wanted_span(located: Located | None) -> Span | None:
    """The span that a label has after its edit, if any. None for a removed label."""
    if located and not located.edit.after:
        return None
    return (located.start, located.end) if located and located.edit.moves else _UNMOVED
