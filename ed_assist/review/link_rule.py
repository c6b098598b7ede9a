"""What the verdicts on links come to, by the rule that settles triggers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from ed_assist.core.corpus import Trigger
from ed_assist.core.link import Link, LinkSuggestion, Pair, Relation
from ed_assist.core.verdict import Decision, State, Verdict
from ed_assist.review.rule import not_undone, settle, standing
from ed_assist.store import verdicts
from ed_assist.store.verdicts import Logged


@dataclass(frozen=True)
class Case:
    """A pair of events that someone has judged."""

    shown: LinkSuggestion
    #: None while people are unsure or disagree. A rejection makes it vague.
    settled: Link | None
    #: The verdicts that stand, and all that were not undone.
    sides: Sequence[Verdict]
    history: Sequence[Logged]

    @property
    def accepted(self) -> Link | None:
        return self.settled if self.settled and self.settled.relation != Relation.VAGUE else None


def answer_of(verdict: Verdict) -> Relation | None:
    """None for unsure."""
    if verdict.decision is Decision.REJECT:
        return Relation.VAGUE
    return verdict.on_link.accepted if verdict.on_link else None


def cases(log: Iterable[Logged]) -> defaultdict[int, dict[Pair, Case]]:
    """By document."""
    groups: dict[tuple[int, Pair], list[Logged]] = defaultdict(list)
    shown = {}
    for each in log:
        if on := each.verdict.on_link:
            groups[key := (each.document_id, on.shown.link.pair)].append(each)
            shown[key] = on.shown
    found = defaultdict[int, dict[Pair, Case]](dict)
    for (document, pair), own in groups.items():
        live = {each.uid: each for each in not_undone([x.verdict for x in own])}
        asked = list(map(_as_a_choice_of_type, live.values()))
        for outcome in settle(asked):
            relation = answer_of(live[outcome.verdict.uid])
            settled = Link(*pair, relation) if relation else None
            found[document][pair] = Case(
                shown[document, pair],
                None if outcome.state is State.UNSETTLED else settled,
                [live[each.uid] for each in standing(asked)],
                [each for each in own if each.verdict.uid in live],
            )
    return found


def stored(connection: Connection) -> defaultdict[int, dict[Pair, Case]]:
    return cases(verdicts.link_log(connection))


def _as_a_choice_of_type(verdict: Verdict) -> Verdict:
    """The pair as one word, whose type is its relation."""
    answer = answer_of(verdict)
    return replace(
        verdict,
        shown=Trigger(0, 1, ""),
        decision=Decision.ACCEPT if answer else Decision.UNSURE,
        accepted=Trigger(0, 1, answer) if answer else None,
        on_link=None,
    )
