"""Items, which are the questions that review asks, and a model's suggestions for them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, Protocol, Self

from typing_extensions import TypeVar

from ed_assist.core.corpus import Trigger
from ed_assist.core.evidence import Evidence


class Label(Protocol):
    """What an item proposes: a trigger, a link between events, or a correction of a trigger."""

    #: The name of the kind of item that asks about such a label. See `core/kinds`.
    kind: ClassVar[str]

    @property
    def start(self) -> int:
        """The first token that the label is anchored to, in its sentence."""

    @property
    def key(self) -> tuple[int | str, ...]:
        """Identifies this label's item among the items of its kind in the sentence."""

    def renamed(self, names: Mapping[str, str]) -> Self:
        """The same label, with the names that `names` gives its event types, if it has any."""


#: A kind's label and its evidence. They default to `Trigger` and `Evidence`.
L = TypeVar("L", bound=Label, default=Trigger)
E = TypeVar("E", default=Evidence)


class Item(NamedTuple):
    """One question about the corpus, such as whether a word is a trigger of Attack."""

    kind: str
    sentence_id: int
    key: tuple[int | str, ...]

    @classmethod
    def of(cls, sentence_id: int, label: Label) -> "Item":
        return cls(label.kind, sentence_id, label.key)


@dataclass(frozen=True)
class Suggestion(Generic[L, E]):
    """An item with the label that a model proposes. Its id stays the same across scans."""

    id: int
    sentence_id: int
    label: L
    evidence: E | None  # None when the latest scan does not suggest it

    @property
    def item(self) -> Item:
        return Item.of(self.sentence_id, self.label)
