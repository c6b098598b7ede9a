"""What a settled item changes in the corpus."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

from ed_assist.core.corpus import Trigger

Label = TypeVar("Label")


@dataclass(frozen=True, slots=True)
class Edit(Generic[Label]):
    """A change to one label, such as a trigger or a link.

    An addition has no `before`, a removal has no `after`, and a correction has both.
    """

    before: Label | None
    after: Label | None

    @property
    def label(self) -> Label:
        """The label that the edit is known by: the new one, or else the one that is removed."""
        label = self.before if self.after is None else self.after
        assert label is not None, "an edit changes something"
        return label


class ChangeKind(StrEnum):
    """What an edit does to a trigger."""

    ADDED = "added"
    RETYPED = "retyped"  # whether or not its edges have moved too
    MOVED = "moved"
    REMOVED = "removed"

    @classmethod
    def of(cls, edit: Edit[Trigger]) -> "ChangeKind":
        if edit.before and edit.after:
            return cls.MOVED if edit.before.type == edit.after.type else cls.RETYPED
        return cls.ADDED if edit.after else cls.REMOVED


def count_changes(kinds: Iterable[str]) -> dict[str, int]:
    """How many changes there are of each kind, even if none."""
    counts = Counter(kinds)
    return {kind.value: counts[kind] for kind in ChangeKind}


def summary_of(counts: Mapping[str, int]) -> str:
    """The counts of changes in words, such as "triggers added: 0, removed: 2"."""
    shown = (f"{kind}: {n:,}" for kind, n in counts.items() if n or kind == ChangeKind.ADDED)
    return f"triggers {', '.join(shown)}"


def edited_labels(labels: Iterable[Label], edits: Collection[Edit[Label]]) -> tuple[Label, ...]:
    """The labels that no edit changes, followed by the new and the corrected ones."""
    changed = {edit.before for edit in edits}
    return (
        *(label for label in labels if label not in changed),
        *(edit.after for edit in edits if edit.after is not None),
    )
