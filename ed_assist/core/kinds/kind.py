"""What review needs to know about a kind of item. The log and the rule serve every kind."""

from collections.abc import Collection, Hashable
from typing import Generic

from ed_assist.core.corpus import Sentence
from ed_assist.core.item import E, L
from ed_assist.core.verdict import Decision, Outcome, Verdict


class Kind(Generic[L, E]):
    """A kind of item. By default, its items are independent of each other."""

    label_type: type[L]
    evidence_type: type[E]
    decisions: Collection[Decision] = (Decision.ACCEPT, Decision.REJECT, Decision.UNSURE)

    @property
    def name(self) -> str:
        return self.label_type.kind

    def check(
        self, verdict: Verdict[L, E], sentence: Sentence, position: int, types: Collection[str]
    ) -> None:
        """Raises a `ProjectError` if the verdict's labels cannot be in this sentence.

        The sentence has the settled corrections of other items. `position` is its place in its
        document, and `types` are the event types.
        """
        raise NotImplementedError

    def narrowed(
        self, verdict: Verdict[L, E], sentence: Sentence, others: Collection[Verdict[L, E]]
    ) -> Verdict[L, E]:
        """The verdict, limited so that it rejects no label that its card did not ask about."""
        return verdict

    def answer(self, verdict: Verdict[L, E]) -> Hashable:
        """The answer that agreement between people is measured on."""
        raise NotImplementedError

    def case(self, verdict: Verdict[L, E]) -> Hashable:
        """What one ruling settles, and what is counted as one case."""
        return verdict.item

    def are_related(self, one: Verdict[L, E], other: Verdict[L, E]) -> bool:
        """Whether an adjudicator should see two verdicts side by side."""
        return one.item == other.item

    def conflict(self, one: Verdict[L, E], other: Verdict[L, E]) -> bool:
        """Whether two verdicts in one sentence cannot both hold."""
        return one.item == other.item and one.accepted != other.accepted

    def remainder(self, overruled: Verdict[L, E]) -> Verdict[L, E] | None:
        """The part of a verdict that still holds after a verdict on another item overrules it."""
        return None

    def closed_tokens(self, outcome: Outcome[L, E]) -> range:
        """The tokens whose suggested triggers leave the queue because of this outcome."""
        return range(0)
