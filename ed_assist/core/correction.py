"""A change to a trigger that the corpus came with: another type, other edges, or its removal."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar

from ed_assist.core.corpus import Trigger


@dataclass(frozen=True, slots=True)
class Correction:
    before: Trigger
    after: Trigger | None  # None removes the label
    kind: ClassVar[str] = "label"

    @property
    def start(self) -> int:
        return self.before.start

    @property
    def key(self) -> tuple[int, int, str]:
        """The original label. A suggestion keeps its id when only its proposal changes."""
        return self.before.start, self.before.end, self.before.type

    def others(self, labels: Iterable[Trigger]) -> list[Trigger]:
        """The labels that the corrected one must stay clear of: those that it was clear of."""
        return [label for label in labels if not label.is_same_event(self.before)]

    def renamed(self, names: Mapping[str, str]) -> "Correction":
        """The same correction, with the names that `names` gives its types, if any."""
        return Correction(self.before.renamed(names), self.after and self.after.renamed(names))
