"""What a settled item changes in the corpus."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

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


def edited_labels(labels: Iterable[Label], edits: Collection[Edit[Label]]) -> tuple[Label, ...]:
    """The labels that no edit changes, followed by the new and the corrected ones."""
    changed = {edit.before for edit in edits}
    return (
        *(label for label in labels if label not in changed),
        *(edit.after for edit in edits if edit.after is not None),
    )
