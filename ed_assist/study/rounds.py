"""A round as its lead runs it: opening, following, handing on and closing."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.errors import ProjectError
from ed_assist.review import labels, ledger
from ed_assist.store import people, rounds, undecided, verdicts
from ed_assist.store.database import Database
from ed_assist.store.rounds import Assignment, Origin, Round, RoundCard
from ed_assist.study import blind, candidates, checks

#: A longer gap between two verdicts is a break.
BREAK_SECONDS = 300


@dataclass(frozen=True)
class Plan:
    name: str
    people: Sequence[str]
    reviewers: int  # for each card
    splits: Collection[Split]
    challenge: int  # at most so many cards of each set
    control: int
    types: Collection[str] = ()


@dataclass(frozen=True)
class Standing:
    person: str
    cards: int
    done: int
    seconds_a_card: float | None
    checks: int  # done
    checks_passed: int


def open_round(database: Database, plan: Plan) -> int:
    name, chance = labels.clean_name(plan.name, "the round"), random.Random()
    sentences = list(labels.all_sentences(database))
    with database.write() as connection:
        team = _team(connection, plan.people)
        if not 1 <= plan.reviewers <= len(team):
            raise ProjectError(
                f"Each card is to have {plan.reviewers} reviewers, but the round has "
                f"{len(team)}. Choose more people, or fewer reviewers."
            )
        earlier = rounds.listed(connection)
        if any(each.name.casefold() == name.casefold() for each in earlier):
            raise ProjectError(f'There is already a round "{name}". Choose another name.')
        pool = candidates.pool(connection, plan.splits, plan.types)
        chosen = pool.of(Origin.CHALLENGE, plan.challenge) + pool.of(Origin.CONTROL, plan.control)
        if not chosen:
            raise ProjectError("The round would have no cards. Choose more, or scan first.")
        suggested = undecided.scan_table(connection)
        avoided = {
            *zip(suggested["sentence_id"], suggested["start"], strict=True),
            *zip(pool.words["sentence_id"], pool.words["start"], strict=True),
            *(x.word for each in earlier for x in rounds.cards(connection, each.id).values()),
            *(x.verdict.word for x in verdicts.outcomes(connection)),
        }
        each_gets = len(chosen) * plan.reviewers / len(team)
        count = max(1, round(each_gets * checks.SHARE / (1 - checks.SHARE)))
        disguised = checks.draw(sentences, plan.splits, chosen, avoided, count, chance)
        sizes = {each: pool.size(each) for each in (Origin.CHALLENGE, Origin.CONTROL)}
        round_id = rounds.add(
            connection, name, plan.reviewers, pool.voters, sizes, chosen + disguised
        )
        loads, handed = Counter[str](), []
        for card_id, card in rounds.cards(connection, round_id).items():
            takers = team if card.origin.is_check else _least_loaded(team, loads, plan.reviewers)
            handed += [Assignment(card_id, each, chance.random()) for each in takers]
        rounds.assign(connection, handed)
    return round_id


def _team(connection: Connection, names: Iterable[str]) -> list[str]:
    team = list(dict.fromkeys(labels.clean_name(each, "each person") for each in names))
    if people.any_account(connection):
        for name in sorted(set(team) - {each.name for each in people.listed(connection)}):
            raise ProjectError(f"{name} has no account. Invite them on the People page first.")
    return team


def _least_loaded(team: Sequence[str], loads: Counter[str], count: int) -> list[str]:
    """Ties fall at random, so that all the pairs meet."""
    chosen = sorted(team, key=lambda name: (loads[name], random.random()))[:count]
    loads.update(chosen)
    return chosen


def hand_on(database: Database, round_id: int, absent: str, to: Sequence[str]) -> tuple[int, int]:
    """How many undecided cards went to others, and how many stay, since those all had them."""
    with database.write() as connection:
        _require_open(connection, round_id)
        team = [each for each in _team(connection, to) if each != absent]
        cards, had = rounds.cards(connection, round_id), defaultdict(set)
        for each in rounds.assignments(connection, round_id):
            had[each.card_id].add(each.reviewer)
        waiting, _ = blind.cards_of(connection, round_id, absent)
        loads, handed, moved = Counter[str](), [], []
        for card_id in (each for each, card in waiting.items() if not card.origin.is_check):
            for taker in _least_loaded([x for x in team if x not in had[card_id]], loads, 1):
                handed.append(Assignment(card_id, taker, random.random()))
                moved.append(card_id)
        check_ids = [each for each, card in cards.items() if card.origin.is_check]
        for taker, load in loads.items():
            fresh = [each for each in check_ids if taker not in had[each]]
            wanted = max(1, round(load * checks.SHARE / (1 - checks.SHARE)))
            handed += [Assignment(each, taker, random.random()) for each in fresh[:wanted]]
        staying = len(waiting.keys() - {*moved, *check_ids})
        rounds.assign(connection, handed)
        dropped = [] if staying else [each for each in check_ids if each in waiting]
        rounds.mark_handed_on(connection, absent, moved + dropped)
    return len(moved), staying


def close(database: Database, round_id: int) -> None:
    """Its verdicts now count. A card that too few have judged goes to adjudication."""
    with database.write() as connection:
        _require_open(connection, round_id)
        rounds.close(connection, round_id)
        ledger.resettle(
            connection, (x.verdict.sentence_id for x in verdicts.in_round(connection, round_id))
        )


def _require_open(connection: Connection, round_id: int) -> None:
    if round_id in rounds.quorums(connection):
        raise ProjectError("That round is closed. Open another.")


def standings(connection: Connection, own: Round) -> list[Standing]:
    found = []
    cards: dict[int, RoundCard] = rounds.cards(connection, own.id)
    for name in sorted({each.reviewer for each in rounds.assignments(connection, own.id)}):
        waiting, answers = blind.cards_of(connection, own.id, name)
        checked = [
            checks.passes(cards[x], v) for x, v in answers.items() if cards[x].origin.is_check
        ]
        times = [each.at for each in verdicts.in_round(connection, own.id, name)]
        gaps = [(later - earlier).total_seconds() for earlier, later in pairwise(times)]
        working = [gap for gap in gaps if gap < BREAK_SECONDS]
        pace = sum(working) / len(working) if working else None
        done = len(answers)
        found.append(Standing(name, done + len(waiting), done, pace, len(checked), sum(checked)))
    return found
