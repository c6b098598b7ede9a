"""Adjudication: an adjudicator's cards, and what keeps a ruling in force.

A case is an unsettled label or link, or a word with all the types proposed for it. What a ruling
means is decided here as it arrives, and not by the rule, so that stored verdicts keep their
outcomes.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from ed_assist.core.kinds import KINDS, Kind, kind_of
from ed_assist.core.verdict import AnyVerdict, Decision, Purpose, State, Verdict
from ed_assist.errors import ProjectError
from ed_assist.review import history
from ed_assist.review.labels import current_outcomes
from ed_assist.review.ledger import Ledger
from ed_assist.review.link_cards import Key
from ed_assist.review.questions import Question, view_of
from ed_assist.review.rule import not_undone, overturned_rulings, settle
from ed_assist.store import study
from ed_assist.store.database import Database
from ed_assist.store.verdicts import StoredOutcome

SENTENCES_PER_BATCH = 10
#: Each stands in place of a token, to reserve a sentence's cases of one kind, and nothing else.
CASE_TOKENS = {name: -10 - number for number, name in enumerate(KINDS)}


def waiting(connection: Connection, kind: Kind[Any, Any]) -> list[StoredOutcome[Any, Any]]:
    """An outcome for each unsettled case that no open round has taken, in the order of the text."""
    taken = study.items_in_open_rounds(connection, kind)
    unsettled = current_outcomes(connection, kind, State.UNSETTLED)
    by_case = {kind.case(x.verdict): x for x in unsettled if x.verdict.item not in taken}
    return sorted(by_case.values(), key=lambda x: x.verdict.item)


def next_batch(
    database: Database,
    adjudicator: str,
    kind: Kind[Any, Any],
    skipped: Collection[Key],
    showing: Key | None,
    undoable: Collection[Key] = (),
) -> tuple[Sequence[Any], int]:
    """An adjudicator's next cards of one kind, which are reserved, and how many cases there are."""
    view, token = view_of(database, kind.name), CASE_TOKENS[kind.name]
    on_screen = view.sentence_id(showing) if showing else None
    retained = list(filter(None, map(view.sentence_id, undoable)))
    with database.write() as connection:
        unsettled = waiting(connection, kind)
        offered = [x for x in unsettled if view.key(_question(x.verdict)) not in skipped]
        ids = [x.verdict.sentence_id for x in offered]
        ids = study.reserve_next(
            connection, adjudicator, token, ids, SENTENCES_PER_BATCH, on_screen, retained
        )
        cases = history.cases(connection, [x for x in offered if x.verdict.sentence_id in ids])
    questions = [_question(case.outcome.verdict, case.sides) for case in cases]
    return view.cards(questions, showing), len(unsettled)


def _question(latest: AnyVerdict, sides: Sequence[AnyVerdict] = ()) -> Question:
    by_name = sorted((replace(x, evidence=None) for x in sides), key=lambda x: x.reviewer)
    return Question(latest.sentence_id, latest.shown, by_name)


def record(ledger: Ledger, verdict: AnyVerdict, *, may_settle: bool) -> None:
    """Records a verdict from outside a round, unless it would overturn a ruling by accident."""
    log = ledger.logs[verdict.sentence_id]
    if may_settle:
        verdict = replace(verdict, purpose=_purpose(ledger, verdict))
    elif verdict.is_ruling:
        raise ProjectError("Your role does not allow that. Ask the lead.")
    for ruling in overturned_rulings(log, verdict, ledger.closed_rounds):
        changes_own = verdict.is_ruling and ruling.reviewer == verdict.reviewer
        if not changes_own and verdict.purpose is not Purpose.OVERRULING:
            advice = "Ask them, or overrule it on Adjudicate." if may_settle else "Ask them."
            raise ProjectError(f"{ruling.reviewer} has ruled otherwise on that card. {advice}")
    ledger.record(verdict)
    if verdict.is_ruling and verdict.decision is not Decision.UNSURE:
        # A ruling chooses among all the sides of its case, also those on another type or span.
        losing = [
            Verdict(verdict.reviewer, x.sentence_id, x.shown, Decision.REJECT)
            for x in _unsettled_with(ledger, verdict)
            if x.item != verdict.item
        ]
        ledger.record_along(verdict, losing)


def _purpose(ledger: Ledger, verdict: AnyVerdict) -> Purpose:
    """The purpose of an adjudicator's verdict, which the page that sent it may not know.

    An undo, or a list of past verdicts, can bring a card up on a page that is for something else.
    """
    log = ledger.logs[verdict.sentence_id]
    earlier = [
        x
        for x in log
        if (x.reviewer, x.item) == (verdict.reviewer, verdict.item)
        and x.decision is not Decision.UNDO
    ]
    if not earlier or not verdict.affects_corpus:
        return verdict.purpose
    if earlier[-1].is_ruling:
        is_plain = verdict.purpose in (Purpose.REVIEW, Purpose.READING)
        return Purpose.ADJUDICATION if is_plain else verdict.purpose
    is_redone = verdict.purpose is Purpose.ADJUDICATION and earlier[-1] not in not_undone(log)
    return Purpose.REVIEW if is_redone and not _unsettled_with(ledger, verdict) else verdict.purpose


def _unsettled_with(ledger: Ledger, verdict: AnyVerdict) -> Sequence[AnyVerdict]:
    """The latest verdict on each unsettled item that is in one case with this verdict."""
    log = [x for x in ledger.logs[verdict.sentence_id] if x.shown.kind == verdict.shown.kind]
    return [
        x.verdict
        for x in settle(log, ledger.closed_rounds)
        if x.state is State.UNSETTLED and kind_of(verdict).are_related(x.verdict, verdict)
    ]
