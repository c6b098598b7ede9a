"""The edits that a writer makes in one file, and its account of what the format could not take.

A writer reads its file again, to learn where each label stands. `Revision.match` pairs those
labels with the edits, and the writer changes them in place.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from ed_assist.core.corpus import Document, Trigger
from ed_assist.core.edit import Edit
from ed_assist.core.link import Link
from ed_assist.formats.support.source import Source

#: Where a label stands in its file, in the format's own terms, such as its position in an array.
Origin = TypeVar("Origin")
Value = TypeVar("Value")
Key = TypeVar("Key")

NOT_IN_FILE = "the label to change is not in the file"
#: How a new trigger is marked, if the lead asks for that: by a field, or else by a note.
MARK_FIELD, MARK_NOTE = {"added_by": "ed-assist"}, "added by ed-assist"


def tidy_type(name: str) -> str:
    """An event type as a project knows it, which may differ from how its file spells it."""
    return unicodedata.normalize("NFC", name.strip())


@dataclass(frozen=True, slots=True)
class TriggerEdit(Edit[Trigger]):
    """An edit, with the positions of its document and sentence in what the reader returned."""

    document: int
    sentence: int

    @property
    def retypes(self) -> bool:
        return bool(self.before and self.after and self.before.type != self.after.type)

    @property
    def moves(self) -> bool:
        old, new = self.before, self.after
        return bool(old and new and (old.start, old.end) != (new.start, new.end))

    def type_after(self, written: str) -> str | None:
        """The type to write for a label that the file spells `written`, or None if removed."""
        if self.after is None:
            return None
        return self.after.type if self.retypes else written

    def changed(
        self, *, type: Mapping[Key, object], span: Mapping[Key, object]
    ) -> dict[Key, object]:
        """Of the fields that give a label's type and its span, those that this edit changes."""
        return {**(type if self.retypes else {}), **(span if self.moves else {})}


class Label(NamedTuple, Generic[Origin]):
    """A trigger as a reader found it, before any check."""

    sentence: int
    trigger: Trigger
    origin: Origin
    #: The trigger's words, if the file quotes them.
    quoted: str | None = None


class Dropped(NamedTuple):
    """Something that hung on a trigger, such as an argument, and that went with it."""

    noun: str
    name: str
    #: The edits that it went with. A relation between two removed triggers has both.
    causes: frozenset[TriggerEdit]

    def __str__(self) -> str:
        return " ".join(f"{self.noun} {self.name}".split())


def named(kind: object, *ends: object) -> str:
    """Names an argument or a relation: `Cause "shot" → "died"`. Skips what is not text."""
    quoted = " → ".join(f'"{end}"' for end in ends if isinstance(end, str) and end)
    return f"{kind if isinstance(kind, str) else ''} {quoted}"


@dataclass(frozen=True)
class Revision:
    """A file and the edits to make in it. Its writer fills in the fields from `left_out` on."""

    source: Source
    edits: Sequence[TriggerEdit]
    #: The edited documents by position, with the tokens that were fixed at import.
    documents: Mapping[int, Document] = field(default_factory=dict)
    #: For a format whose file is one document. A moved event is known by its old place.
    links: Sequence[Edit[Link]] = ()
    #: Whether to mark the new triggers, in a format that has a place for that.
    marked: bool = False
    #: The edits that were not made, each with the reason.
    left_out: dict[TriggerEdit, str] = field(default_factory=dict)
    links_left_out: list[Edit[Link]] = field(default_factory=list)
    links_made: list[Edit[Link]] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    #: The event types that the format cannot spell, each with what was written instead.
    respelled: dict[str, str] = field(default_factory=dict)
    #: The id that each new trigger has in the file, in a format that has ids.
    new_ids: dict[TriggerEdit, str | int] = field(default_factory=dict)

    @property
    def mark(self) -> dict[str, str]:
        """The fields that mark a new trigger in JSON. There are none unless it is to be marked."""
        return MARK_FIELD if self.marked else {}

    @cached_property
    def by_document(self) -> dict[int, list[TriggerEdit]]:
        groups = defaultdict(list)
        for edit in self.edits:
            groups[edit.document].append(edit)
        return dict(groups)

    @cached_property
    def by_sentence(self) -> dict[tuple[int, int], list[TriggerEdit]]:
        groups = defaultdict(list)
        for edit in self.edits:
            groups[edit.document, edit.sentence].append(edit)
        return dict(groups)

    def edited_documents(
        self, parsed: Iterable[Value]
    ) -> Iterator[tuple[Value, list[TriggerEdit]]]:
        """Yields those of a file's parsed documents that have edits, each with its edits."""
        for at, document in enumerate(parsed):
            if at in self.by_document:
                yield document, self.by_document[at]

    def match(
        self, edits: Iterable[TriggerEdit], labels: Iterable[Label[Origin]]
    ) -> dict[Origin, TriggerEdit]:
        """The edit to make at each origin. A label that a file repeats is edited everywhere."""

        def key(sentence: int, trigger: Trigger) -> tuple[int, Trigger]:
            return sentence, replace(trigger, type=tidy_type(trigger.type))

        wanted = {key(edit.sentence, edit.before): edit for edit in edits if edit.before}
        matched = {
            label.origin: edit
            for label in (labels if wanted else ())
            if (edit := wanted.get(key(label.sentence, label.trigger)))
        }
        present = set(matched.values())
        self.left_out.update((edit, NOT_IN_FILE) for edit in wanted.values() if edit not in present)
        return matched

    def retry_until_all_fit(
        self, edits: Iterable[TriggerEdit], attempt: Callable[[list[TriggerEdit]], Value]
    ) -> Value:
        """The result of the first attempt that leaves out none of the edits that it was given.

        In a format without overlaps, a label whose move is left out can block another edit.
        """
        pending = list(edits)
        while True:
            result = attempt(pending)
            if self.left_out.keys().isdisjoint(pending):
                return result
            pending = [edit for edit in pending if edit not in self.left_out]

    def drop(self, noun: str, name: str, *causes: TriggerEdit | None) -> None:
        """Records that something, such as an argument, was removed because of these edits."""
        self.dropped.append(Dropped(noun, name, frozenset(filter(None, causes))))

    def drop_coreference(self, others: Iterable[str | None], *causes: TriggerEdit | None) -> None:
        """Records that a mention has left the event whose other mentions have these words."""
        words = ", ".join(f'"{text}"' for text in dict.fromkeys(others) if text)
        self.drop("coreference link", words and f"to {words}", *causes)

    def went_with(self) -> dict[TriggerEdit, list[str]]:
        """For each edit that took something along, a line on each such thing."""
        lines = defaultdict(list)
        for dropped in self.dropped:
            for edit in dropped.causes:
                lines[edit].append(str(dropped))
        return dict(lines)

    def spell(self, name: str, forbidden: str) -> str:
        """An event type's name, with `_` for each match of the pattern `forbidden`."""
        spelled = re.sub(forbidden, "_", name)
        if spelled != name:
            self.respelled[name] = spelled
        return spelled


def additions(edits: Iterable[TriggerEdit]) -> Iterator[tuple[TriggerEdit, Trigger]]:
    """The edits that add a trigger, each with that trigger."""
    return ((edit, edit.after) for edit in edits if edit.after and not edit.before)


def shared_value(original: Value, wanted: Iterable[Value | None]) -> Value | None:
    """What becomes of a value that several labels share, such as the type of an event's mentions.

    `wanted` has each label's value after its edit, or None if it is removed. The original stays
    while any label keeps it. Labels that want another value than the result must be split off.
    """
    remaining = [value for value in wanted if value is not None]
    return original if original in remaining else next(iter(remaining), None)


def one_by_one(
    revise: Callable[[Revision], Source],
) -> Callable[[Sequence[Revision]], list[Source]]:
    """Makes a format's writer from one that takes a single file, and skips unedited files."""
    return lambda revisions: [revise(x) if x.edits or x.links else x.source for x in revisions]
