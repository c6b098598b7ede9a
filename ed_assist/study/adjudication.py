"""The unsettled cards, each with what everyone said."""

from collections.abc import Collection
from dataclasses import replace
from itertools import islice

from sqlalchemy import Connection

from ed_assist.core.verdict import State
from ed_assist.review import cards, history
from ed_assist.review.cards import Card, Offer
from ed_assist.store import verdicts
from ed_assist.store.holds import Word


def deal(connection: Connection, skipped: Collection[Word]) -> tuple[list[Card], int]:
    """The next unsettled cards, in the order of the corpus, and how many there are in all."""
    unsettled = {x.verdict.word: x for x in verdicts.outcomes(connection, state=State.UNSETTLED)}
    words = islice((word for word in sorted(unsettled) if word not in skipped), cards.DEALT)
    cases = history.cases(connection, [unsettled[word] for word in words])
    bare = cards.in_context(connection, {case.outcome.verdict.sentence_id for case in cases})
    dealt = []
    for case in cases:
        latest = case.outcome.verdict
        sides = sorted((replace(x, evidence=None) for x in case.sides), key=lambda x: x.reviewer)
        offers = (Offer(latest.shown, None),)
        dealt.append(replace(bare[latest.sentence_id], offers=offers, sides=sides))
    return dealt, len(unsettled)
