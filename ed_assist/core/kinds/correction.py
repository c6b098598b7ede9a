"""The item "Is this label right?", which is asked of the triggers that the corpus came with.

An acceptance makes a correction, which may differ from the one shown. A rejection keeps the label.
"""

from collections.abc import Collection

from ed_assist.core.corpus import Rejection, Sentence
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import LabelEvidence
from ed_assist.core.kinds.kind import Kind
from ed_assist.core.kinds.trigger import check_is_new, check_span
from ed_assist.core.verdict import Decision, Outcome, Purpose, Verdict
from ed_assist.errors import ProjectError

LabelVerdict = Verdict[Correction, LabelEvidence]
LabelOutcome = Outcome[Correction, LabelEvidence]


class Corrections(Kind[Correction, LabelEvidence]):
    label_type = Correction
    evidence_type = LabelEvidence

    def check(
        self, verdict: LabelVerdict, sentence: Sentence, position: int, types: Collection[str]
    ) -> None:
        label, accepted = verdict.shown.before, verdict.accepted
        may_be_made_up = verdict.purpose is Purpose.CHECK or verdict.decision is Decision.UNDO
        is_there = label in sentence.triggers or may_be_made_up
        if not is_there or (accepted and accepted.before != label):
            raise ProjectError("The corpus has no such label in that sentence. Reload the page.")
        if verdict.shown.after:
            check_span(verdict.shown.after, sentence, types)
        if accepted and accepted.after:
            check_span(accepted.after, sentence, types)
            if accepted.after == label:
                raise ProjectError("That changes nothing. Choose another span or type, or keep it.")
            check_is_new(accepted.after, sentence, accepted.others(sentence.triggers))

    def answer(self, verdict: LabelVerdict) -> Decision:
        """Whether the label is wrong, whichever correction was chosen."""
        return verdict.decision

    def conflict(self, one: LabelVerdict, other: LabelVerdict) -> bool:
        """Besides two answers to one item, two labels that would become one event conflict."""
        if one.item == other.item or not (one.accepted and other.accepted):
            return super().conflict(one, other)
        new, other_new = one.accepted.after, other.accepted.after
        were_apart = not one.shown.before.is_same_event(other.shown.before)
        return bool(new and other_new and were_apart and new.is_same_event(other_new))

    def are_related(self, one: LabelVerdict, other: LabelVerdict) -> bool:
        in_one_sentence = one.sentence_id == other.sentence_id
        return one.item == other.item or (in_one_sentence and self.conflict(one, other))

    def closed_tokens(self, outcome: LabelOutcome) -> range:
        new = outcome.accepted and outcome.accepted.after
        return range(new.start, new.end) if new else range(0)

    def rejection(self, outcome: LabelOutcome) -> Rejection | None:
        """What the correction rules out: the old type on the old first word, or all types there."""
        if not (correction := outcome.accepted):
            return None
        old, new = correction.before, correction.after
        if new and new.key == old.key:
            return None
        return Rejection(old.start, old.end, old.type if new else None)


CORRECTIONS = Corrections()
