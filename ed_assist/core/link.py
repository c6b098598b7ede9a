"""The plain values of temporal links between a document's events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import ClassVar

from ed_assist.core.corpus import Sentence

#: Where an event is: its sentence's position in the document, and its first token. An event that
#: review has moved keeps the place that it came with, and so keeps its links and their verdicts.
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
    """A temporal relation between two events, of which `first` comes first in the text."""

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

    def words(self, sentence_id: int) -> list[tuple[int, int]]:
        """Each event's sentence id and first token, given the id of the first one's sentence."""
        return [(sentence_id + position - self.first[0], start) for position, start in self.pair]

    @classmethod
    def between(cls, one: Place, other: Place, relation: Relation) -> "Link":
        """The link between two events in either order. The relation is inverted if they swap."""
        return cls(one, other, relation) if one < other else cls(other, one, relation.inverse)

    @property
    def pair(self) -> Pair:
        return self.first, self.second

    def renamed(self, names: Mapping[str, str]) -> "Link":
        return self  # it names no event type


@dataclass(frozen=True)
class LinkSuggestion:
    """A link that a scan proposes, because a model predicts it or other links imply it."""

    link: Link
    #: The model's chance for this relation. None without a model.
    confidence: float | None = None
    #: Whether it follows from the links that the document has.
    implied: bool = False


@dataclass(frozen=True)
class Event:
    """A trigger that can be linked, with its span and type as they are now."""

    start: int
    end: int
    type: str
    #: The attributes that the file gives, such as tense.
    traits: Mapping[str, str] = field(default_factory=dict)
    is_new: bool = False  # accepted in review


@dataclass(frozen=True, eq=False)
class LinkedDocument:
    """A document's sentences and events, and the links between those events."""

    name: str
    sentences: Sequence[Sentence]
    events: Mapping[Place, Event]
    links: Sequence[Link]
    #: Whether each pair has been judged. Its vague pairs are then among `links`.
    is_full: bool = False
    #: The pairs to consider, for a benchmark that asks about only some.
    asked: Sequence[Pair] | None = None

    @cached_property
    def pairs(self) -> list[Pair]:
        """The pairs of events in the same or neighbouring sentences, in the text's order."""
        if self.asked is not None:
            return sorted(self.asked)
        places, pairs = sorted(self.events), []
        for index, first in enumerate(places):
            for later in range(index + 1, len(places)):
                if places[later][0] > first[0] + 1:
                    break
                pairs.append((first, places[later]))
        return pairs

    @cached_property
    def given(self) -> dict[Pair, Relation]:
        """The relation of each pair that has a link."""
        return {link.pair: link.relation for link in self.links}

    @cached_property
    def open_pairs(self) -> list[Pair]:
        """The pairs that still need a link. In a full document, only those with a new event do."""
        return [
            pair
            for pair in self.pairs
            if pair not in self.given
            and (not self.is_full or any(self.events[place].is_new for place in pair))
        ]

    def text(self, place: Place) -> str:
        event = self.events[place]
        return self.sentences[place[0]].text(event.start, event.end)

    def describe(self, link: Link) -> str:
        """A link in words, such as: "arrived" before "spoke"."""
        return f'"{self.text(link.first)}" {link.relation} "{self.text(link.second)}"'
