"""Verdicts, which are people's answers to items, and the outcomes that they add up to."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Generic
from uuid import uuid4

from ed_assist.core.item import E, Item, L


class Decision(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"  # not the label shown; a word may still be a trigger of another type
    NOT_EVENT = "not_event"  # rejects a word for all types
    UNSURE = "unsure"
    UNDO = "undo"


class Purpose(StrEnum):
    REVIEW = "review"
    ADJUDICATION = "adjudication"
    OVERRULING = "overruling"  # an adjudication of an item that was settled
    LATE = "late"  # given in a round, but received after a ruling on its word
    READING = "reading"
    AUDIT = "audit"
    CHECK = "check"  # a test of the reviewer, which never changes the corpus


class State(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    NOT_EVENT = "not_event"
    UNSETTLED = "unsettled"


@dataclass(frozen=True)
class Verdict(Generic[L, E]):
    """One person's answer to one item."""

    reviewer: str
    sentence_id: int
    #: The label that was suggested or, if there was no suggestion, the one that the reviewer added.
    shown: L
    decision: Decision
    #: The label that was accepted, which may differ from the one shown.
    accepted: L | None = None
    evidence: E | None = None
    reason: str = ""
    comment: str = ""
    purpose: Purpose = Purpose.REVIEW
    #: The `uid` of the verdict that an undo reverses.
    undoes: str | None = None
    #: Made by the sender, so that a verdict sent twice is stored once.
    uid: str = field(default_factory=lambda: uuid4().hex)
    round_id: int | None = None
    #: Shared by the verdicts that one key press gave on the lines of a concordance.
    group_uid: str | None = None

    @property
    def item(self) -> Item:
        return Item.of(self.sentence_id, self.shown)

    @property
    def word(self) -> tuple[int, int]:
        """The sentence's id and the first token of the label shown."""
        return self.sentence_id, self.shown.start

    @property
    def is_ruling(self) -> bool:
        return self.purpose in (Purpose.ADJUDICATION, Purpose.OVERRULING)

    @property
    def affects_corpus(self) -> bool:
        return self.purpose is not Purpose.CHECK


@dataclass(frozen=True)
class Outcome(Generic[L, E]):
    """Where one item stands after all its verdicts, with the latest verdict that counts."""

    state: State
    verdict: Verdict[L, E]

    @property
    def accepted(self) -> L | None:
        return self.verdict.accepted if self.state is State.ACCEPTED else None


AnyVerdict = Verdict[Any, Any]
AnyOutcome = Outcome[Any, Any]
