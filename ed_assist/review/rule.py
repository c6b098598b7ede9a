"""The one rule that turns verdicts into labels.

A person's latest verdict stands. What everyone who judged agrees on is settled. A disagreement
or an "unsure" is unsettled until an adjudication replaces the verdicts before it. So is what
fewer people judged than its round asks for.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ed_assist.core.verdict import Decision, Outcome, Purpose, State, Verdict


def settle(log: Sequence[Verdict], quorums: Mapping[int, int] | None = None) -> list[Outcome]:
    """The outcome of each judged suggestion, from one sentence's verdicts in their order.

    `quorums` has each closed round's reviewers for a card. An open round's verdicts wait.
    """
    quorums = quorums or {}
    log = counted(log, quorums)
    current = standing(log)
    needed = {each.subject: quorums[each.round_id] for each in not_undone(log) if each.round_id}
    by_subject = defaultdict(list)
    for verdict in current:
        by_subject[verdict.subject].append(verdict)
    outcomes = []
    for subject, verdicts in by_subject.items():
        decisions = {verdict.decision for verdict in verdicts}
        disputed = any(_contradict(own, other) for own in verdicts for other in current)
        too_few = _too_few(verdicts, current, needed.get(subject, 1))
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


def counted(log: Iterable[Verdict], closed_rounds: Mapping[int, int]) -> list[Verdict]:
    return [
        each
        for each in log
        if each.bears_on_labels and (each.round_id is None or each.round_id in closed_rounds)
    ]


def not_undone(log: Sequence[Verdict]) -> list[Verdict]:
    undone = {verdict.undoes for verdict in log}
    return [each for each in log if each.decision is not Decision.UNDO and each.uid not in undone]


def _too_few(own: Sequence[Verdict], current: Sequence[Verdict], needed: int) -> bool:
    accepted = {each.accepted for each in own if each.accepted}
    backing = [*own, *(each for each in current if each.accepted in accepted)]
    adjudicated = any(each.purpose is Purpose.ADJUDICATION for each in backing)
    return not adjudicated and len({each.reviewer for each in backing}) < needed


def standing(log: Sequence[Verdict]) -> list[Verdict]:
    """The verdicts of one sentence that were neither undone nor replaced."""
    current: list[Verdict] = []
    for verdict in not_undone(log):
        remains = (_what_remains(earlier, verdict) for earlier in current)
        current = [*filter(None, remains), verdict]
    return current


def _what_remains(earlier: Verdict, later: Verdict) -> Verdict | None:
    if earlier.reviewer != later.reviewer and later.purpose is not Purpose.ADJUDICATION:
        return earlier
    if earlier.subject == later.subject:
        return None
    if not _contradict(earlier, later):
        return earlier
    # Its "no" to the type that was shown may outlive the part that was overruled.
    retyped = earlier.accepted is not None and earlier.accepted.type != earlier.shown.type
    rejection = replace(earlier, decision=Decision.REJECT, accepted=None)
    said_no = retyped or earlier.decision is Decision.NOT_EVENT
    return rejection if said_no and not _contradict(rejection, later) else None


def _contradict(one: Verdict, other: Verdict) -> bool:
    return _opposes(one, other) or _opposes(other, one)


def _opposes(verdict: Verdict, other: Verdict) -> bool:
    """Whether `verdict` speaks against the trigger that `other` accepted."""
    trigger = other.accepted
    if trigger is None or verdict.accepted == trigger:
        return False
    if verdict.decision is Decision.NOT_EVENT:
        return verdict.shown.start in (other.shown.start, trigger.start)
    if verdict.subject in (other.subject, (trigger.start, trigger.type)):
        return True
    rival = verdict.accepted
    return rival is not None and rival.type == trigger.type and rival.overlaps(trigger)
