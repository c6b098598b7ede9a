"""The plain values of review: what a person decided, and what that comes to."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple
from uuid import uuid4

from ed_assist.core.corpus import Rejection, Trigger
from ed_assist.core.link import LinkSuggestion, Relation


class Decision(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"  # not this type; the word may still be another
    NOT_EVENT = "not_event"  # closes the word for all types
    UNSURE = "unsure"
    FLAG = "flag"  # an original label is wrong; it is reported, and stays
    UNDO = "undo"


class Purpose(StrEnum):
    REVIEW = "review"
    ADJUDICATION = "adjudication"
    READING = "reading"
    AUDIT = "audit"
    CHECK = "check"  # of the reviewer; it never changes the corpus


class State(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    NOT_EVENT = "not_event"
    UNSETTLED = "unsettled"


class Signals(NamedTuple):
    """What a scan knows about a word. It is stored by position, so a change needs a migration."""

    margin: float = 0.0  # the model's score over the no-event slot, for all types together
    log_chance: float = 0.0  # the logarithm of the chance of a label that this score implies
    spelling: float = 0.0  # the log-odds of a label from the word's stem and ending
    label_rate: float = 0.0  # the logarithm of the share of its other uses that are labelled
    length: float = 0.0  # the logarithm of its letters; short words are mostly function words
    unannotated: float = 0.0  # 1 if nobody has labelled or read its sentence
    labelled: float = 0.0  # 1 if it is inside a label of another type
    uses: float = 0.0  # the logarithm of the number of its uses
    bare_sentence: float = 0.0  # 1 if its sentence has no label
    beside_label: float = 0.0  # 1 if the word before or after it is labelled
    capitalized: float = 0.0


@dataclass(frozen=True)
class Evidence:
    """What the finder said of a suggestion when it was shown."""

    scan_id: int
    confidence: float
    votes: int
    score: float  # the scan's own chance that it is a missed trigger
    why: str = ""
    new_word: bool = False  # the corpus as it came never labels this word
    #: The score as the verdicts before it had corrected it.
    accept_probability: float | None = None
    #: None for a scan from before format 0007.
    signals: Signals | None = None


@dataclass(frozen=True)
class OnLink:
    """Makes a verdict one on a link. Its `shown` trigger is then the link's first event."""

    shown: LinkSuggestion
    accepted: Relation | None = None


@dataclass(frozen=True)
class Verdict:
    reviewer: str
    sentence_id: int
    #: The suggestion as shown. For a trigger that was not flagged, the trigger itself.
    shown: Trigger
    decision: Decision
    #: What was accepted, which may differ from `shown` in type or span.
    accepted: Trigger | None = None
    evidence: Evidence | None = None
    reason: str = ""
    comment: str = ""
    purpose: Purpose = Purpose.REVIEW
    #: The `uid` of the verdict that an undo reverses.
    undoes: str | None = None
    #: Made by the sender, so that a verdict sent twice is stored once.
    uid: str = field(default_factory=lambda: uuid4().hex)
    round_id: int | None = None
    on_link: OnLink | None = None

    @property
    def subject(self) -> tuple[int, str]:
        """Which of the sentence's suggestions this is about."""
        return self.shown.start, self.shown.type

    @property
    def bears_on_labels(self) -> bool:
        aside = self.purpose is Purpose.CHECK or self.decision is Decision.FLAG
        return not (aside or self.on_link)

    def is_about_the_same(self, other: "Verdict") -> bool:
        spans_meet = (self.accepted or self.shown).overlaps(other.accepted or other.shown)
        same_word = self.shown.start == other.shown.start
        return self.sentence_id == other.sentence_id and (same_word or spans_meet)


@dataclass(frozen=True)
class Outcome:
    """Where one suggestion stands, with the latest verdict that counts toward it."""

    state: State
    verdict: Verdict

    @property
    def accepted(self) -> Trigger | None:
        return self.verdict.accepted if self.state is State.ACCEPTED else None

    @property
    def rejection(self) -> Rejection | None:
        """What is now known to be wrong. Choosing another type rejects the one shown."""
        shown, accepted = self.verdict.shown, self.accepted
        if self.state is State.NOT_EVENT:
            return Rejection(shown.start, shown.end, None)
        replaced = accepted and not (accepted.type == shown.type and accepted.overlaps(shown))
        if self.state is State.REJECTED or replaced:
            return Rejection(shown.start, shown.end, shown.type)
        return None

    @property
    def closed_tokens(self) -> range:
        """The tokens that need no further card, whatever its type."""
        start = self.verdict.shown.start
        if self.state is State.REJECTED:
            return range(0)
        if self.accepted and self.accepted.overlaps(self.verdict.shown):
            return range(min(start, self.accepted.start), max(start + 1, self.accepted.end))
        return range(start, start + 1)
