"""The plain values of temporal links between a document's events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import ClassVar

from ed_assist.core.corpus import Sentence

#: Of an event: its sentence's position in the document, and its first token.
Place = tuple[int, int]
Pair = tuple[Place, Place]


class Relation(StrEnum):
    BEFORE = "before"
    AFTER = "after"
    INCLUDES = "includes"
    IS_INCLUDED = "is included"
    SIMULTANEOUS = "simultaneous"
    VAGUE = "vague"  # none of the others is known to hold

    @property
    def inverse(self) -> "Relation":
        return _INVERSES.get(self, self)


_INVERSES = {
    Relation.BEFORE: Relation.AFTER,
    Relation.AFTER: Relation.BEFORE,
    Relation.INCLUDES: Relation.IS_INCLUDED,
    Relation.IS_INCLUDED: Relation.INCLUDES,
}


@dataclass(frozen=True, order=True)
class Link:
    """`first` comes first in the text."""

    first: Place
    second: Place
    relation: Relation
    kind: ClassVar[str] = "link"

    @property
    def start(self) -> int:
        return self.first[1]

    @property
    def key(self) -> tuple[int, ...]:
        """The two events. A suggestion keeps its id when only its relation changes."""
        return *self.first, *self.second

    @classmethod
    def between(cls, one: Place, other: Place, relation: Relation) -> "Link":
        return cls(one, other, relation) if one < other else cls(other, one, relation.inverse)

    @property
    def pair(self) -> Pair:
        return self.first, self.second


@dataclass(frozen=True)
class LinkSuggestion:
    link: Link
    #: The model's chance for this relation. None without a model.
    confidence: float | None = None
    #: Whether it follows from the links that the document has.
    implied: bool = False


@dataclass(frozen=True)
class Event:
    end: int
    type: str
    #: Such as its tense, where the file says.
    traits: Mapping[str, str] = field(default_factory=dict)
    is_new: bool = False  # accepted in review


@dataclass(frozen=True, eq=False)
class LinkedDocument:
    name: str
    sentences: Sequence[Sentence]
    events: Mapping[Place, Event]
    links: Sequence[Link]
    #: Whether each pair has been judged. Its vague pairs are then among `links`.
    is_full: bool = False
    #: For a benchmark that asks about only some of the pairs.
    asked: Sequence[Pair] | None = None

    @cached_property
    def pairs(self) -> list[Pair]:
        """Those in one sentence or in two neighbouring ones, in the order of the text."""
        if self.asked is not None:
            return sorted(self.asked)
        places, found = sorted(self.events), []
        for at, first in enumerate(places):
            for later in range(at + 1, len(places)):
                if places[later][0] > first[0] + 1:
                    break
                found.append((first, places[later]))
        return found

    @cached_property
    def given(self) -> dict[Pair, Relation]:
        return {each.pair: each.relation for each in self.links}

    @cached_property
    def open_pairs(self) -> list[Pair]:
        """In a full document, only an event from review can lack a link."""
        return [
            pair
            for pair in self.pairs
            if pair not in self.given
            and (not self.is_full or any(self.events[place].is_new for place in pair))
        ]

    def text(self, place: Place) -> str:
        return self.sentences[place[0]].text(place[1], self.events[place].end)

    def describe(self, link: Link) -> str:
        return f'"{self.text(link.first)}" {link.relation} "{self.text(link.second)}"'
