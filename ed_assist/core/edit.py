"""What a settled item changes in the corpus."""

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
