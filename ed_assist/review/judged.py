"""The labels that review has added, corrected or put in question, as a card's text shows them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection

from ed_assist.core.corpus import Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.verdict import AnyVerdict, State
from ed_assist.review import history, labels


@dataclass(frozen=True)
class JudgedLabel:
    sentence_id: int
    is_original: bool
    #: What a verdict on it names: the original label, or the trigger that was suggested or added.
    shown: Trigger
    #: The label as it stands, or None if it is removed.
    trigger: Trigger | None
    #: The verdicts that leave it unsettled. A settled label has none.
    sides: Sequence[AnyVerdict] = ()


def in_sentences(
    connection: Connection, ids: Collection[int], reviewer: str, *, blind: bool = False
) -> list[JudgedLabel]:
    """The labels of these sentences that verdicts have changed, or left unsettled.

    A `blind` reviewer sees no unsettled verdict but their own.
    """
    outcomes = labels.outcomes(connection, ids, [State.ACCEPTED, State.UNSETTLED])
    judged = [_as_accepted(outcome.verdict) for outcome in outcomes if outcome.accepted]
    for case in history.cases(connection, [x for x in outcomes if x.state is State.UNSETTLED]):
        if label := _in_question(case, reviewer, blind=blind):
            judged.append(label)
    # Several cards can lead to one trigger. A verdict on its own card bears on all the others.
    judged.sort(key=lambda x: (bool(x.sides), x.shown != x.trigger))
    once: dict[object, JudgedLabel] = {}
    for x in judged:
        once.setdefault((x.sentence_id, x.is_original, x.shown if x.is_original else x.trigger), x)
    return list(once.values())


def _as_accepted(verdict: AnyVerdict) -> JudgedLabel:
    if isinstance(accepted := verdict.accepted, Correction):
        return JudgedLabel(verdict.sentence_id, True, accepted.before, accepted.after)
    return JudgedLabel(verdict.sentence_id, False, verdict.shown, accepted)


def _in_question(case: history.Case[Any, Any], reviewer: str, *, blind: bool) -> JudgedLabel | None:
    """The label of an unsettled item. None for a suggested trigger that nobody has accepted."""
    latest = case.outcome.verdict
    sides = [replace(x, evidence=None) for x in case.sides if not blind or x.reviewer == reviewer]
    if not sides:
        return None
    if isinstance(shown := latest.shown, Correction):
        return JudgedLabel(latest.sentence_id, True, shown.before, shown.before, sides)
    # An acceptance may have been replaced, by its author's own question.
    newest_first = [x.verdict for x in reversed(case.log) if x.verdict.accepted]
    if own := [x for x in newest_first if x.reviewer == reviewer]:
        return replace(_as_accepted(own[0]), sides=sides)
    return (
        replace(_as_accepted(newest_first[0]), sides=sides) if newest_first and not blind else None
    )
