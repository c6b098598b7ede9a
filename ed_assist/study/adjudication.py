"""Adjudication: an adjudicator's cards, and what keeps a ruling in force.

A case is an unsettled word, with all the types proposed for it. What a ruling means is decided
here as it arrives, and not by the rule, so that stored verdicts keep their outcomes.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from ed_assist.core.kinds import kind_of
from ed_assist.core.verdict import AnyVerdict, Decision, Purpose, State, Verdict
from ed_assist.errors import ProjectError
from ed_assist.review import cards, history
from ed_assist.review.cards import Card, Offer
from ed_assist.review.ledger import Ledger
from ed_assist.review.rule import not_undone, overturned_rulings, settle
from ed_assist.store import study, verdicts
from ed_assist.store.review_queue import Word

SENTENCES_PER_BATCH = 10
#: Stands in place of a token, to reserve a sentence's cases. Reviewers' holds do not block those.
CASES = -2


def next_batch(
    connection: Connection,
    adjudicator: str,
    skipped: Collection[Word],
    showing: Word | None,
    undoable: Collection[Word] = (),
) -> tuple[list[Card], int]:
    """An adjudicator's next cards, which are reserved, and how many cases there are in all."""
    unsettled = {x.verdict.word: x for x in verdicts.outcomes(connection, state=State.UNSETTLED)}
    words = [word for word in sorted(unsettled) if word not in skipped]
    waiting = [sentence_id for sentence_id, _ in words]
    ids = study.reserve_next(
        connection, adjudicator, CASES, waiting, SENTENCES_PER_BATCH, showing, undoable
    )
    blank, batch = cards.blank_cards(connection, ids), []
    for case in history.cases(connection, [unsettled[x] for x in words if x[0] in ids]):
        latest = case.outcome.verdict
        sides = sorted((replace(x, evidence=None) for x in case.sides), key=lambda x: x.reviewer)
        offers = (Offer(latest.shown, None),)
        batch.append(replace(blank[latest.sentence_id], offers=offers, sides=sides))
    return batch, len(unsettled)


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
