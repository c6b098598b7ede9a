"""Blind rounds: opening one, its reviewers' cards and verdicts, reassigning, and closing.

A round holds one kind of item. A reviewer sees no scores, no votes and nobody else's verdicts.
About a tenth of the cards are disguised checks, whose right answer is known.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.kinds import CORRECTIONS, LINKS, TRIGGERS
from ed_assist.core.verdict import AnyVerdict, Purpose
from ed_assist.errors import ProjectError
from ed_assist.review import labels, ledger, remaining
from ed_assist.review.ledger import Ledger
from ed_assist.review.link_cards import Key
from ed_assist.review.questions import Blindness, Question, view_of
from ed_assist.review.rule import is_ruled_on, not_undone
from ed_assist.store import people, study, verdicts
from ed_assist.store.database import Database
from ed_assist.store.study import Assignment, Origin, Round, RoundCard
from ed_assist.study import candidates, checks
from ed_assist.study.candidates import Candidates

#: A longer gap between two verdicts is a break.
BREAK_SECONDS = 300


class RoundKind(NamedTuple):
    """Where the cards come from, in a round of one kind of item."""

    candidates: Callable[[Database, Collection[Split], Collection[str]], Candidates]
    checks: Callable[
        [Database, Collection[Split], Candidates, Sequence[RoundCard], int], list[RoundCard]
    ]


ROUND_KINDS = {
    TRIGGERS.name: RoundKind(candidates.of_triggers, checks.on_triggers),
    CORRECTIONS.name: RoundKind(candidates.of_labels, checks.on_labels),
    LINKS.name: RoundKind(candidates.of_links, checks.on_links),
}


@dataclass(frozen=True)
class Plan:
    """What a lead chooses when opening a round."""

    name: str
    people: Sequence[str]
    reviewers: int  # for each card
    splits: Collection[Split]
    challenge: int = 0  # at most this many cards of each set that the kind has; see `Origin`
    control: int = 0
    types: Collection[str] = ()
    kind: str = TRIGGERS.name
    questioned: int = 0
    suggested: int = 0


@dataclass(frozen=True)
class ReviewerProgress:
    """How far one reviewer has come in a round, and how they did on the checks."""

    person: str
    cards: int
    done: int
    seconds_a_card: float | None
    checks: int  # the checks done
    checks_passed: int


def candidates_for(
    database: Database,
    splits: Collection[Split],
    types: Collection[str] = (),
    kind: str = TRIGGERS.name,
) -> Candidates:
    """What a new round of this kind could take."""
    if kind not in ROUND_KINDS:
        raise ProjectError(f'There is no kind "{kind}". Choose from: {", ".join(ROUND_KINDS)}.')
    if kind != LINKS.name:  # links have a scan of their own
        with database.read() as connection:
            remaining.require_whole_scan(connection, "A round")
    return ROUND_KINDS[kind].candidates(database, splits, types)


def open_round(database: Database, plan: Plan) -> int:
    """Chooses a round's candidates and checks, and shares them out. Returns the round's id."""
    name = labels.clean_name(plan.name, "the round")
    with database.read() as connection:
        team, earlier = _team(connection, plan.people), study.rounds(connection)
    if not 1 <= plan.reviewers <= len(team):
        raise ProjectError(
            f"Each card is to have {plan.reviewers} reviewers, but the round has "
            f"{len(team)}. Choose more people, or fewer reviewers."
        )
    if any(round_.name.casefold() == name.casefold() for round_ in earlier):
        raise ProjectError(f'There is already a round "{name}". Choose another name.')
    pool = candidates_for(database, plan.splits, plan.types, plan.kind)
    chosen = [card for origin in pool.sizes for card in pool.of(origin, getattr(plan, origin))]
    if not chosen:
        raise ProjectError("The round would have no cards. Choose more, or scan first.")
    count = checks.count_for(len(chosen) * plan.reviewers / len(team))
    chosen += ROUND_KINDS[plan.kind].checks(database, plan.splits, pool, chosen, count)
    with database.write() as connection:
        if len(study.rounds(connection)) != len(earlier):  # it may have taken the same cards
            raise ProjectError("Someone has just opened another round. Try again.")
        round_id = study.add_round(
            connection, name, plan.reviewers, pool.voters, pool.sizes, chosen
        )
        loads, assignments = Counter[str](), []
        for card_id, card in study.round_cards(connection, round_id).items():
            names = team if card.origin.is_check else _least_loaded(team, loads, plan.reviewers)
            assignments += [Assignment(card_id, reviewer, random.random()) for reviewer in names]
        study.assign(connection, assignments)
    return round_id


def _team(connection: Connection, names: Iterable[str]) -> list[str]:
    """The cleaned names without repeats. In a project with accounts, each must have one."""
    known = (people.known_name(connection, labels.clean_name(x, "each person")) for x in names)
    team = list({name.casefold(): name for name in known}.values())
    if people.any_account(connection):
        for name in sorted(set(team) - {person.name for person in people.listed(connection)}):
            raise ProjectError(f"{name} has no account. Invite them on the People page first.")
    return team


def _least_loaded(team: Sequence[str], loads: Counter[str], count: int) -> list[str]:
    """Picks the people with the fewest cards, and adds to their loads. Ties are random."""
    chosen = sorted(team, key=lambda name: (loads[name], random.random()))[:count]
    loads.update(chosen)
    return chosen


def reassign(database: Database, round_id: int, absent: str, to: Sequence[str]) -> tuple[int, int]:
    """Gives an absent reviewer's undecided cards to others.

    Returns how many cards moved, and how many stay because everyone in `to` has had them.
    """
    with database.write() as connection:
        _require_open(connection, round_id)
        team = [name for name in _team(connection, to) if name != absent]
        reviewers_of = defaultdict(set)
        for assignment in study.assignments(connection, round_id):
            reviewers_of[assignment.card_id].add(assignment.reviewer)
        waiting, _ = assigned_cards(connection, round_id, absent)
        loads, assignments, moved = Counter[str](), [], []
        for card_id in (x for x, card in waiting.items() if not card.origin.is_check):
            eligible = [name for name in team if name not in reviewers_of[card_id]]
            for reviewer in _least_loaded(eligible, loads, 1):
                assignments.append(Assignment(card_id, reviewer, random.random()))
                moved.append(card_id)
        all_cards = study.round_cards(connection, round_id)
        check_ids = [card_id for card_id, card in all_cards.items() if card.origin.is_check]
        for reviewer, load in loads.items():
            unseen = [x for x in check_ids if reviewer not in reviewers_of[x]][
                : checks.count_for(load)
            ]
            assignments += [Assignment(card_id, reviewer, random.random()) for card_id in unseen]
        staying = len(waiting.keys() - {*moved, *check_ids})
        study.assign(connection, assignments)
        dropped_checks = [] if staying else [card_id for card_id in check_ids if card_id in waiting]
        study.mark_reassigned(connection, absent, moved + dropped_checks)
    return len(moved), staying


def close(database: Database, round_id: int) -> None:
    """Closes a round, so that its verdicts count. A card that too few judged is unsettled."""
    with database.write() as connection:
        _require_open(connection, round_id)
        study.close_round(connection, round_id)
        ledger.resettle(
            connection, (x.verdict.sentence_id for x in verdicts.in_round(connection, round_id))
        )


def _require_open(connection: Connection, round_id: int) -> None:
    if round_id in study.quorums(connection):
        raise ProjectError("That round is closed. Open another.")


def progress(connection: Connection, round_: Round) -> list[ReviewerProgress]:
    """The progress of each of a round's reviewers, in order of name."""
    rows, card_of = [], study.round_cards(connection, round_.id)
    for name in sorted({x.reviewer for x in study.assignments(connection, round_.id)}):
        waiting, answers = assigned_cards(connection, round_.id, name)
        passed = [
            checks.is_passed(card_of[card_id], verdict)
            for card_id, verdict in answers.items()
            if card_of[card_id].origin.is_check
        ]
        times = [logged.at for logged in verdicts.in_round(connection, round_.id, name)]
        gaps = [(later - earlier).total_seconds() for earlier, later in pairwise(times)]
        working = [gap for gap in gaps if gap < BREAK_SECONDS]
        seconds = sum(working) / len(working) if working else None
        total, done = len(answers) + len(waiting), len(answers)
        rows.append(ReviewerProgress(name, total, done, seconds, len(passed), sum(passed)))
    return rows


def assigned_cards(
    connection: Connection, round_id: int, reviewer: str
) -> tuple[dict[int, RoundCard], dict[int, AnyVerdict]]:
    """A reviewer's waiting cards in their order, and their verdicts on the rest, by card id."""
    log = not_undone(
        [logged.verdict for logged in verdicts.in_round(connection, round_id, reviewer)]
    )
    verdict_on = {verdict.item: verdict for verdict in log}
    all_cards, waiting, answers = study.round_cards(connection, round_id), {}, {}
    for assignment in study.assignments(connection, round_id, reviewer):
        if card := all_cards.get(assignment.card_id):
            if answer := verdict_on.get(card.item):
                answers[assignment.card_id] = answer
            elif not assignment.handed_on:
                waiting[assignment.card_id] = card
    return waiting, answers


def current_round(connection: Connection, reviewer: str) -> Round | None:
    """The reviewer's first open round with cards waiting, or else their last open round."""
    open_rounds = study.open_rounds_of(connection, reviewer)
    unfinished = (
        round_ for round_ in open_rounds if assigned_cards(connection, round_.id, reviewer)[0]
    )
    return next(unfinished, open_rounds[-1]) if open_rounds else None


def next_batch(
    database: Database,
    round_id: int,
    reviewer: str,
    skipped: Collection[Key] = (),
    showing: Key | None = None,
) -> tuple[Sequence[Any], int, int]:
    """A reviewer's next cards in a round, in its kind's view, and the numbers waiting and done."""
    with database.read() as connection:
        [round_] = (x for x in study.rounds(connection) if x.id == round_id)
        waiting, answers = assigned_cards(connection, round_id, reviewer)
        all_cards = study.round_cards(connection, round_id).values()
    view = view_of(database, round_.kind)
    asked = [] if round_.closed_at else [Question(x.sentence_id, x.label) for x in waiting.values()]
    blind = Blindness(
        [Question(x.sentence_id, x.label) for x in all_cards if x.origin.is_check],
        [Question(x.sentence_id, x.accepted) for x in answers.values() if x.accepted],
    )
    batch = view.cards([x for x in asked if view.key(x) not in skipped], showing, blind)
    return batch, len(asked), len(answers)


def record(ledger: Ledger, verdict: AnyVerdict, round_id: int) -> None:
    """Records a verdict given in a round, on a card of the reviewer's or unasked.

    A verdict that was still on its way when the round closed, or when its card was reassigned, is
    kept. It does not reopen a ruling.
    """
    if ledger.has(verdict.uid):
        return
    connection = ledger.connection
    assigned = {x.card_id for x in study.assignments(connection, round_id, verdict.reviewer)}
    in_sentence = study.round_cards(connection, round_id, verdict.sentence_id)
    on_card = [card_id for card_id, x in in_sentence.items() if x.item == verdict.item]
    if not assigned.intersection(on_card) and not (assigned and _can_be_unasked(verdict)):
        raise ProjectError("That is not a card of yours in this round. Reload the page.")
    if round_id in ledger.closed_rounds and assigned.intersection(on_card):
        judged = {
            (x.round_id, x.reviewer, x.item) for x in not_undone(ledger.logs[verdict.sentence_id])
        }
        if (round_id, verdict.reviewer, verdict.item) in judged:
            raise ProjectError("That round is closed. Change the verdict on the Verdicts page.")
    # Someone may also add, unasked, a label that is hidden for a check.
    is_check = any(in_sentence[card_id].origin.is_check for card_id in on_card) or (
        not on_card and any(_is_hidden_label(card, verdict) for card in in_sentence.values())
    )
    is_late = is_ruled_on(not_undone(ledger.logs[verdict.sentence_id]), verdict)
    purpose = Purpose.CHECK if is_check else Purpose.LATE if is_late else Purpose.REVIEW
    ledger.record(replace(verdict, purpose=purpose, round_id=round_id, evidence=None))


def _can_be_unasked(verdict: AnyVerdict) -> bool:
    """On any card, a reviewer may add a trigger or judge a label that is in view."""
    if isinstance(verdict.shown, Trigger):
        return bool(verdict.accepted == verdict.shown)
    return isinstance(verdict.shown, Correction)


def _is_hidden_label(card: RoundCard, verdict: AnyVerdict) -> bool:
    are_triggers = isinstance(card.label, Trigger) and isinstance(verdict.shown, Trigger)
    return are_triggers and card.origin is Origin.LABEL and card.trigger.overlaps(verdict.shown)
