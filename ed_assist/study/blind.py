"""A round as a reviewer meets it: no scores, no votes, nobody else's verdicts."""

from collections.abc import Collection
from dataclasses import replace
from itertools import islice

from sqlalchemy import Connection

from ed_assist.core.corpus import Trigger
from ed_assist.core.verdict import Decision, Purpose, Verdict
from ed_assist.errors import ProjectError
from ed_assist.review import cards
from ed_assist.review.cards import Card, Offer, Passage
from ed_assist.review.ledger import Ledger
from ed_assist.review.rule import not_undone
from ed_assist.store import rounds, verdicts
from ed_assist.store.holds import Word
from ed_assist.store.rounds import Origin, Round, RoundCard


def cards_of(
    connection: Connection, round_id: int, reviewer: str
) -> tuple[dict[int, RoundCard], dict[int, Verdict]]:
    """By card id: those that wait, in this reviewer's order, and the answers to the others."""
    log = not_undone([each.verdict for each in verdicts.in_round(connection, round_id, reviewer)])
    said = {each.item: each for each in log}
    every, waiting, answers = rounds.cards(connection, round_id), {}, {}
    for each in rounds.assignments(connection, round_id, reviewer):
        if card := every.get(each.card_id):
            if answer := said.get(card.item):
                answers[each.card_id] = answer
            elif not each.handed_on:
                waiting[each.card_id] = card
    return waiting, answers


def present_round(connection: Connection, reviewer: str) -> Round | None:
    """The first open one in which they have cards waiting, or else the last."""
    own = rounds.open_for(connection, reviewer)
    busy = (each for each in own if cards_of(connection, each.id, reviewer)[0])
    return next(busy, own[-1]) if own else None


def deal(
    connection: Connection, round_id: int, reviewer: str, skipped: Collection[Word]
) -> tuple[list[Card], int, int]:
    """The next cards, how many wait, and how many are done."""
    waiting, answers = cards_of(connection, round_id, reviewer)
    if round_id in rounds.quorums(connection):
        waiting = {}
    dealt = list(islice((x for x in waiting.values() if x.word not in skipped), cards.DEALT))
    every = rounds.cards(connection, round_id).values()
    hidden = {(each.sentence_id, each.trigger) for each in every if each.origin is Origin.LABEL}

    def disguised(passage: Passage) -> Passage:
        shown = tuple(x for x in passage.labels if (passage.sentence_id, x) not in hidden)
        return replace(passage, labels=shown, accepted=())

    bare = cards.in_context(connection, {each.sentence_id for each in dealt})
    shown = [
        replace(
            card := bare[each.sentence_id],
            passages=tuple(map(disguised, card.passages)),
            offers=(Offer(each.trigger, None),),
        )
        for each in dealt
    ]
    return shown, len(waiting), len(answers)


def record(ledger: Ledger, verdict: Verdict, round_id: int) -> None:
    """One that was still on its way when the round closed, or its card was handed on, is kept."""
    if ledger.has(verdict.uid):
        return
    connection = ledger.connection
    own = {each.card_id for each in rounds.assignments(connection, round_id, verdict.reviewer)}
    if not own or verdict.decision is Decision.FLAG or not isinstance(verdict.shown, Trigger):
        raise ProjectError("That is not a card of yours in this round. Reload the page.")
    here = rounds.cards(connection, round_id, verdict.sentence_id)
    on_card = [card_id for card_id, x in here.items() if x.item == verdict.item]
    if not own.intersection(on_card) and verdict.accepted != verdict.shown:
        raise ProjectError("That is not a card of yours in this round. Reload the page.")
    if round_id in ledger.closed_rounds and own.intersection(on_card):
        said = {
            (x.round_id, x.reviewer, x.item) for x in not_undone(ledger.logs[verdict.sentence_id])
        }
        if (round_id, verdict.reviewer, verdict.item) in said:
            raise ProjectError("That round is closed. Change the verdict on the Verdicts page.")
    # Someone may also add, unasked, a label that is hidden for a check.
    is_check = any(here[each].origin.is_check for each in on_card) or (
        not on_card and any(_is_hidden_label(card, verdict) for card in here.values())
    )
    purpose = Purpose.CHECK if is_check else Purpose.REVIEW
    ledger.record(replace(verdict, purpose=purpose, round_id=round_id, evidence=None))


def _is_hidden_label(card: RoundCard, verdict: Verdict) -> bool:
    return card.origin is Origin.LABEL and card.trigger.overlaps(verdict.shown)
