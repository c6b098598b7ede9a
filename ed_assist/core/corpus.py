"""A corpus as plain values: documents, sentences and triggers.

Offsets count tokens from the start of their sentence, and ends are exclusive.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar


class Split(StrEnum):
    TRAIN = "train"
    DEV = "dev"
    TEST = "test"


@dataclass(frozen=True, slots=True, order=True)
class Trigger:
    """The tokens of a sentence that express an event, and that event's type."""

    start: int
    end: int
    type: str
    kind: ClassVar[str] = "trigger"

    @property
    def key(self) -> tuple[int, str]:
        """The first token and the type. A suggestion keeps its id when only its end changes."""
        return self.start, self.type

    def overlaps(self, other: "Trigger") -> bool:
        return self.start < other.end and other.start < self.end

    def is_same_event(self, other: "Trigger") -> bool:
        return self.type == other.type and self.overlaps(other)

    def shifted(self, tokens: int) -> "Trigger":
        """The same trigger, moved along by this many tokens."""
        return Trigger(self.start + tokens, self.end + tokens, self.type)

    def renamed(self, names: Mapping[str, str]) -> "Trigger":
        """The same trigger, with the name that `names` gives its type, if any."""
        return Trigger(self.start, self.end, names.get(self.type, self.type))


@dataclass(frozen=True, slots=True)
class Rejection:
    """A span known not to be a trigger of `type`, or of any type when that is None."""

    start: int
    end: int
    type: str | None


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence's tokens, and what is known about its triggers."""

    tokens: tuple[str, ...]
    triggers: tuple[Trigger, ...] = ()
    rejections: tuple[Rejection, ...] = ()
    #: Tokens that reviewers are unsure or disagree about: nothing is learned from them.
    unsettled: tuple[int, ...] = ()
    #: False when nobody has labelled the sentence, so that having no trigger says nothing.
    annotated: bool = True
    #: The triggers, among `triggers`, that review added or corrected.
    accepted: tuple[Trigger, ...] = ()

    def text(self, start: int = 0, end: int | None = None) -> str:
        return " ".join(self.tokens[start:end])


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    sentences: Sequence[Sentence]
    split: Split = Split.TRAIN


def sentences_of(documents: Iterable[Document]) -> list[Sentence]:
    return [sentence for document in documents for sentence in document.sentences]


def splits_of(documents: Iterable[Document]) -> list[Split]:
    """The split of each sentence of `sentences_of(documents)`."""
    return [document.split for document in documents for _ in document.sentences]
