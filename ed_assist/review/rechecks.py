"""Rechecks: a few of the lines that were judged in groups come back later as single cards.

How often the two verdicts agree shows whether the groups were read with care. The later verdict is
an ordinary one, so it replaces the earlier.
"""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection

from ed_assist.core.kinds import TRIGGERS
from ed_assist.core.verdict import Decision, Verdict
from ed_assist.review.rule import not_undone
from ed_assist.store import verdicts

#: One line in this many comes back: among a reviewer's first lines, and from then on.
ONE_IN, LATER_ONE_IN = 25, 100
FIRST_LINES = 500
#: It comes back after its reviewer has judged this many more, so that it is out of mind.
LINES_BETWEEN = 40


class RecheckAgreement(NamedTuple):
    rechecked: int
    agreed: int


def due(connection: Connection, reviewer: str, *, at_end: bool = False) -> list[Verdict]:
    """The reviewer's verdicts that are to be rechecked now. `at_end`, none is held back."""
    given = verdicts.given_in_groups(connection, reviewer).get(reviewer, [])
    old_enough = given if at_end else given[:-LINES_BETWEEN]
    return [first for first, second in _rechecks(connection, old_enough) if second is None]


def agreement(connection: Connection) -> RecheckAgreement:
    """How many lines have been rechecked, and how many of them got the same answer again."""
    by_reviewer = verdicts.given_in_groups(connection).values()
    pairs = (pair for given in by_reviewer for pair in _rechecks(connection, given))
    agreed = [_agree(first, second) for first, second in pairs if second]
    return RecheckAgreement(len(agreed), sum(agreed))


def _rechecks(
    connection: Connection, given: list[tuple[str, int]]
) -> Iterator[tuple[Verdict, Verdict | None]]:
    """Each of a reviewer's verdicts that is drawn, and their next one on that word, if any.

    A uid is random, so its hash draws a fair sample that need not be stored.
    """
    drawn = {
        uid: sentence_id
        for at, (uid, sentence_id) in enumerate(given)
        if zlib.crc32(uid.encode()) % (ONE_IN if at < FIRST_LINES else LATER_ONE_IN) == 0
    }
    logs = verdicts.logs(connection, drawn.values())
    for uid, sentence_id in drawn.items():
        log = not_undone([x.verdict for x in logs[sentence_id]])
        at = next(at for at, verdict in enumerate(log) if verdict.uid == uid)
        on_word = [
            x for x in log[at + 1 :] if x.word == log[at].word and x.shown.kind == TRIGGERS.name
        ]
        own = next((x for x in on_word if x.reviewer == log[at].reviewer), None)
        if own or not any(x.is_ruling for x in on_word):  # a ruling leaves nothing to decide
            yield log[at], own


def _agree(first: Verdict, second: Verdict) -> bool:
    if first.accepted and second.accepted:
        return first.accepted.is_same_event(second.accepted)
    return not first.accepted and second.decision in (Decision.REJECT, Decision.NOT_EVENT)
