"""The one rule that turns verdicts into outcomes, for every kind of item.

A person's latest verdict stands. An item is settled when everyone who judged it agrees. After a
disagreement or an "unsure" it is unsettled, until an adjudication replaces the verdicts before it.
It is also unsettled if fewer people judged it than its round asks for. A round's verdict that
arrives after the adjudication has no effect, unless the adjudication is undone. A round's verdict
on a label answers any earlier open question on it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ed_assist.core.item import E, L
from ed_assist.core.kinds import CORRECTIONS, kind_of
from ed_assist.core.verdict import AnyVerdict, Decision, Outcome, Purpose, State, Verdict

#: For each closed round's id, how many people were to judge each card.
Quorums = Mapping[int, int]


def settle(log: Sequence[Verdict[L, E]], quorums: Quorums | None = None) -> list[Outcome[L, E]]:
    """The outcome of each judged item, from one sentence's verdicts in their order."""
    quorums = quorums or {}
    log = counted(log, quorums)
    current = standing(log)
    needed = {x.item: quorums[x.round_id] for x in not_undone(log) if x.round_id}
    by_item = defaultdict(list)
    for verdict in current:
        by_item[verdict.item].append(verdict)
    outcomes = []
    for item, verdicts in by_item.items():
        decisions = {verdict.decision for verdict in verdicts}
        disputed = any(_conflict(verdict, other) for verdict in verdicts for other in current)
        too_few = _lacks_quorum(verdicts, current, needed.get(item, 1))
        if disputed or too_few or Decision.UNSURE in decisions:
            state = State.UNSETTLED
        elif Decision.ACCEPT in decisions:
            state = State.ACCEPTED
        elif Decision.NOT_EVENT in decisions:
            state = State.NOT_EVENT
        else:
            state = State.REJECTED
        outcomes.append(Outcome(state, verdicts[-1]))
    return outcomes


def counted(log: Iterable[Verdict[L, E]], quorums: Quorums) -> list[Verdict[L, E]]:
    """The verdicts that can change the corpus. Those of a round count once it is closed."""
    return [x for x in log if x.affects_corpus and (x.round_id is None or x.round_id in quorums)]


def not_undone(log: Sequence[Verdict[L, E]]) -> list[Verdict[L, E]]:
    """The log without its undos and the verdicts that they reverse."""
    undone = {verdict.undoes for verdict in log}
    return [x for x in log if x.decision is not Decision.UNDO and x.uid not in undone]


def standing(log: Sequence[Verdict[L, E]]) -> list[Verdict[L, E]]:
    """The verdicts of one sentence that were neither undone nor replaced."""
    current: list[Verdict[L, E]] = []
    for verdict in not_undone(log):
        if verdict.purpose is Purpose.LATE and is_ruled_on(current, verdict):
            continue
        remaining = (_after(verdict, earlier) for earlier in current)
        current = [*filter(None, remaining), verdict]
    return current


def is_open_question(verdict: AnyVerdict) -> bool:
    """Whether the verdict doubts an original label, which a round can then decide."""
    is_unsure = verdict.decision is Decision.UNSURE and verdict.round_id is None
    return is_unsure and kind_of(verdict) is CORRECTIONS and not verdict.is_ruling


def is_ruled_on(log: Iterable[AnyVerdict], verdict: AnyVerdict) -> bool:
    """Whether the log has a ruling on the verdict's case, or one that the verdict contradicts."""
    rulings = (x for x in log if x.is_ruling and x.shown.kind == verdict.shown.kind)
    case = kind_of(verdict).case
    return any(case(x) == case(verdict) or _conflict(x, verdict) for x in rulings)


def overturned_rulings(
    log: Sequence[AnyVerdict], new: AnyVerdict, quorums: Quorums
) -> list[AnyVerdict]:
    """The rulings in force whose items a new verdict would unsettle, or settle otherwise."""
    if not any(verdict.is_ruling for verdict in log):
        return []
    before, after = (
        {x.verdict.item: x.accepted for x in settle(y, quorums) if x.state is not State.UNSETTLED}
        for y in (log, [*log, new])
    )
    changed = {item for item, _ in before.items() - after.items()}
    return [x for x in standing(counted(log, quorums)) if x.is_ruling and x.item in changed]


def _after(later: Verdict[L, E], earlier: Verdict[L, E]) -> Verdict[L, E] | None:
    """What is left of an earlier verdict. Only its author or an adjudicator can replace it."""
    if later.round_id and is_open_question(earlier) and earlier.item == later.item:
        return None
    if earlier.reviewer != later.reviewer and not later.is_ruling:
        return earlier
    if earlier.item == later.item:
        return None
    if not _conflict(earlier, later):
        return earlier
    remainder = kind_of(earlier).remainder(earlier)
    return remainder if remainder and not _conflict(remainder, later) else None


def _conflict(one: AnyVerdict, other: AnyVerdict) -> bool:
    return one.shown.kind == other.shown.kind and kind_of(one).conflict(one, other)


def _lacks_quorum(on_item: Sequence[AnyVerdict], current: Sequence[AnyVerdict], size: int) -> bool:
    """Whether too few people judged the item. Accepting its label from another card counts."""
    accepted = {verdict.accepted for verdict in on_item if verdict.accepted}
    backing = [*on_item, *(verdict for verdict in current if verdict.accepted in accepted)]
    adjudicated = any(verdict.is_ruling for verdict in backing)
    return not adjudicated and len({verdict.reviewer for verdict in backing}) < size
