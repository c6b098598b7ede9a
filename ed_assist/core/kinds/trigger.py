"""The item "Is this word a trigger of this type?".

Its verdicts can bear on other items, since a reviewer may accept another span or type than the one
shown, or reject a word for all types.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

from ed_assist.core.corpus import Rejection, Sentence, Trigger
from ed_assist.core.evidence import Evidence
from ed_assist.core.kinds.kind import Kind
from ed_assist.core.verdict import Decision, Outcome, Purpose, State, Verdict
from ed_assist.errors import ProjectError


class Triggers(Kind[Trigger, Evidence]):
    label_type = Trigger
    evidence_type = Evidence
    decisions = (*Kind.decisions, Decision.NOT_EVENT)

    def check(
        self, verdict: Verdict, sentence: Sentence, position: int, types: Collection[str]
    ) -> None:
        accepted = verdict.accepted
        for trigger in filter(None, [verdict.shown, accepted]):
            check_span(trigger, sentence, types)
        if accepted and verdict.purpose is not Purpose.CHECK:  # a check hides a real label
            check_is_new(accepted, sentence, sentence.triggers)

    def narrowed(
        self, verdict: Verdict, sentence: Sentence, others: Collection[Verdict]
    ) -> Verdict:
        """On a word that has another label, "not an event" rejects only the type shown."""
        if verdict.decision is not Decision.NOT_EVENT:
            return verdict
        rejection = replace(verdict, decision=Decision.REJECT)
        has_label = any(map(verdict.shown.overlaps, sentence.triggers)) or any(
            self.are_related(rejection, other) and not self.conflict(rejection, other)
            for other in others
            if other.accepted
        )
        return rejection if has_label else verdict

    def answer(self, verdict: Verdict) -> Decision:
        """Yes, no or unsure, to the type that was shown."""
        if verdict.decision is Decision.UNSURE:
            return Decision.UNSURE
        is_yes = verdict.accepted and verdict.accepted.is_same_event(verdict.shown)
        return Decision.ACCEPT if is_yes else Decision.REJECT

    def case(self, verdict: Verdict) -> tuple[int, int]:
        """The word, with all the types proposed for it."""
        return verdict.word

    def are_related(self, one: Verdict, other: Verdict) -> bool:
        spans_overlap = (one.accepted or one.shown).overlaps(other.accepted or other.shown)
        return one.word == other.word or (one.sentence_id == other.sentence_id and spans_overlap)

    def conflict(self, one: Verdict, other: Verdict) -> bool:
        return _opposes(one, other) or _opposes(other, one)

    def remainder(self, overruled: Verdict) -> Verdict | None:
        """An overruled retype, or "not an event", still rejects the type that was shown."""
        retyped = overruled.accepted and overruled.accepted.type != overruled.shown.type
        if retyped or overruled.decision is Decision.NOT_EVENT:
            return replace(overruled, decision=Decision.REJECT, accepted=None)
        return None

    def closed_tokens(self, outcome: Outcome) -> range:
        shown, accepted = outcome.verdict.shown, outcome.accepted
        if outcome.state is State.REJECTED:
            return range(0)
        if accepted and accepted.overlaps(shown):
            return range(min(shown.start, accepted.start), max(shown.start + 1, accepted.end))
        return range(shown.start, shown.start + 1)

    def rejection(self, outcome: Outcome) -> Rejection | None:
        """The span and type that the outcome rules out. A retype rules out the type shown."""
        shown, accepted = outcome.verdict.shown, outcome.accepted
        if outcome.state is State.NOT_EVENT:
            return Rejection(shown.start, shown.end, None)
        if outcome.state is State.REJECTED or (accepted and not accepted.is_same_event(shown)):
            return Rejection(shown.start, shown.end, shown.type)
        return None


def check_span(trigger: Trigger, sentence: Sentence, types: Collection[str]) -> None:
    """Refuses a trigger that lies outside its sentence, or has an unknown type."""
    if not 0 <= trigger.start < trigger.end <= len(sentence.tokens):
        raise ProjectError("That span is outside its sentence. Choose words within it.")
    if trigger.type not in types:
        raise ProjectError(f'There is no event type "{trigger.type}". Add it first.')


def check_is_new(trigger: Trigger, sentence: Sentence, labels: Iterable[Trigger]) -> None:
    """Refuses a trigger that overlaps one of these labels, and has its type."""
    for label in filter(trigger.is_same_event, labels):
        raise ProjectError(
            f'"{sentence.text(label.start, label.end)}" is already labelled {label.type}. '
            "Correct that label, or choose another span or type."
        )


def _opposes(verdict: Verdict, acceptance: Verdict) -> bool:
    """Whether a verdict speaks against the trigger that another one accepted."""
    trigger = acceptance.accepted
    if trigger is None or verdict.accepted == trigger:
        return False
    if verdict.decision is Decision.NOT_EVENT:
        return verdict.shown.start in (acceptance.shown.start, trigger.start)
    if verdict.shown.key in (acceptance.shown.key, trigger.key):
        return True
    return verdict.accepted is not None and verdict.accepted.is_same_event(trigger)


TRIGGERS = Triggers()
