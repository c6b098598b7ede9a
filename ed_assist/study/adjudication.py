"""The unsettled cards, each with what everyone said."""

from collections.abc import Collection
from dataclasses import replace
from itertools import islice

from sqlalchemy import Connection

from ed_assist.core.verdict import Purpose, State, Verdict
from ed_assist.review import cards
from ed_assist.review.cards import Card, Offer
from ed_assist.review.ledger import Ledger
from ed_assist.review.rule import counted, settle, standing
from ed_assist.store import rounds, verdicts
from ed_assist.store.holds import Word


def deal(connection: Connection, skipped: Collection[Word]) -> tuple[list[Card], int]:
    """In the order of the corpus, and how many there are."""
    unsettled = (each.verdict for each in verdicts.outcomes(connection, state=State.UNSETTLED))
    by_word = {(each.sentence_id, each.shown.start): each for each in unsettled}
    words = (word for word in sorted(by_word) if word not in skipped)
    dealt = [by_word[word] for word in islice(words, cards.DEALT)]
    bare = cards.in_context(connection, {each.sentence_id for each in dealt})
    closed, logs = rounds.quorums(connection), verdicts.logs(connection, bare)

    def card(own: Verdict) -> Card:
        log = logs[own.sentence_id]
        sides = [x for x in standing(counted(log, closed)) if x.is_about_the_same(own)]
        sides = sorted((replace(x, evidence=None) for x in sides), key=lambda x: x.reviewer)
        return replace(bare[own.sentence_id], offers=(Offer(own.shown, None),), sides=sides)

    return list(map(card, dealt)), len(by_word)


def would_reopen(ledger: Ledger, verdict: Verdict) -> bool:
    log, closed = ledger.logs[verdict.sentence_id], ledger.closed_rounds
    ruled = {
        each.verdict.subject
        for each in settle(log, closed)
        if each.state is not State.UNSETTLED
        and any(
            x.purpose is Purpose.ADJUDICATION and x.subject == each.verdict.subject for x in log
        )
    }
    after = settle([*log, verdict], closed) if all(x.uid != verdict.uid for x in log) else []
    return any(each.state is State.UNSETTLED and each.verdict.subject in ruled for each in after)
