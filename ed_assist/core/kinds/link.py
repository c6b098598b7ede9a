"""The item "How are these two events related in time?". It belongs to the first one's sentence."""

from collections.abc import Collection

from ed_assist.core.corpus import Sentence
from ed_assist.core.evidence import LinkEvidence
from ed_assist.core.kinds.kind import Kind
from ed_assist.core.link import Link, Relation
from ed_assist.core.verdict import Decision, Outcome, State, Verdict
from ed_assist.errors import ProjectError

LinkVerdict = Verdict[Link, LinkEvidence]


class Links(Kind[Link, LinkEvidence]):
    label_type = Link
    evidence_type = LinkEvidence

    def check(
        self, verdict: LinkVerdict, sentence: Sentence, position: int, types: Collection[str]
    ) -> None:
        shown, accepted = verdict.shown, verdict.accepted
        is_here = shown.first[0] == position and 0 <= shown.start < len(sentence.tokens)
        if not is_here or shown.first >= shown.second:
            raise ProjectError("That link does not start in that sentence. Reload the page.")
        if accepted and (accepted.pair != shown.pair or accepted.relation is Relation.VAGUE):
            raise ProjectError("An accepted link joins the events shown, in a definite relation.")

    def answer(self, verdict: LinkVerdict) -> Relation | Decision:
        """The relation that was accepted, or else a rejection or unsure."""
        return verdict.accepted.relation if verdict.accepted else verdict.decision

    def settled(self, outcome: Outcome[Link, LinkEvidence]) -> Link | None:
        """The pair's link, which is vague if it was rejected, or None while it is unsettled."""
        if outcome.state is State.UNSETTLED:
            return None
        return outcome.accepted or Link(*outcome.verdict.shown.pair, Relation.VAGUE)


LINKS = Links()
