"""A round as its lead runs it: opening, following, handing on and closing."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.verdict import Decision, Purpose, Verdict
from ed_assist.errors import ProjectError
from ed_assist.review import cards, labels, ledger
from ed_assist.review.cards import Card, Offer, Passage
from ed_assist.review.ledger import Ledger
from ed_assist.review.rule import not_undone
from ed_assist.store import people, review_queue, study, verdicts
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.store.review_queue import Word
from ed_assist.store.study import Assignment, Origin, Round, RoundCard
from ed_assist.study import candidates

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
class ReviewerProgress:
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
        earlier = study.rounds(connection)
        if any(each.name.casefold() == name.casefold() for each in earlier):
            raise ProjectError(f'There is already a round "{name}". Choose another name.')
        pool = candidates.pool(connection, plan.splits, plan.types)
        chosen = pool.of(Origin.CHALLENGE, plan.challenge) + pool.of(Origin.CONTROL, plan.control)
        if not chosen:
            raise ProjectError("The round would have no cards. Choose more, or scan first.")
        suggested = review_queue.scan_table(connection)
        avoided = {
            *zip(suggested["sentence_id"], suggested["start"], strict=True),
            *zip(pool.words["sentence_id"], pool.words["start"], strict=True),
            *(x.word for each in earlier for x in study.round_cards(connection, each.id).values()),
            *(x.verdict.word for x in verdicts.outcomes(connection)),
        }
        each_gets = len(chosen) * plan.reviewers / len(team)
        count = max(1, round(each_gets * CHECK_SHARE / (1 - CHECK_SHARE)))
        disguised = _draw_checks(sentences, plan.splits, chosen, avoided, count, chance)
        sizes = {each: pool.size(each) for each in (Origin.CHALLENGE, Origin.CONTROL)}
        round_id = study.add_round(
            connection, name, plan.reviewers, pool.voters, sizes, chosen + disguised
        )
        loads, handed = Counter[str](), []
        for card_id, card in study.round_cards(connection, round_id).items():
            takers = team if card.origin.is_check else _least_loaded(team, loads, plan.reviewers)
            handed += [Assignment(card_id, each, chance.random()) for each in takers]
        study.assign(connection, handed)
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


def reassign(database: Database, round_id: int, absent: str, to: Sequence[str]) -> tuple[int, int]:
    """How many undecided cards went to others, and how many stay, since those all had them."""
    with database.write() as connection:
        _require_open(connection, round_id)
        team = [each for each in _team(connection, to) if each != absent]
        cards, had = study.round_cards(connection, round_id), defaultdict(set)
        for each in study.assignments(connection, round_id):
            had[each.card_id].add(each.reviewer)
        waiting, _ = assigned_cards(connection, round_id, absent)
        loads, handed, moved = Counter[str](), [], []
        for card_id in (each for each, card in waiting.items() if not card.origin.is_check):
            for taker in _least_loaded([x for x in team if x not in had[card_id]], loads, 1):
                handed.append(Assignment(card_id, taker, random.random()))
                moved.append(card_id)
        check_ids = [each for each, card in cards.items() if card.origin.is_check]
        for taker, load in loads.items():
            fresh = [each for each in check_ids if taker not in had[each]]
            wanted = max(1, round(load * CHECK_SHARE / (1 - CHECK_SHARE)))
            handed += [Assignment(each, taker, random.random()) for each in fresh[:wanted]]
        staying = len(waiting.keys() - {*moved, *check_ids})
        study.assign(connection, handed)
        dropped = [] if staying else [each for each in check_ids if each in waiting]
        study.mark_reassigned(connection, absent, moved + dropped)
    return len(moved), staying


def close(database: Database, round_id: int) -> None:
    """Its verdicts now count. A card that too few have judged goes to adjudication."""
    with database.write() as connection:
        _require_open(connection, round_id)
        study.close_round(connection, round_id)
        ledger.resettle(
            connection, (x.verdict.sentence_id for x in verdicts.in_round(connection, round_id))
        )


def _require_open(connection: Connection, round_id: int) -> None:
    if round_id in study.quorums(connection):
        raise ProjectError("That round is closed. Open another.")


def progress(connection: Connection, own: Round) -> list[ReviewerProgress]:
    found = []
    cards: dict[int, RoundCard] = study.round_cards(connection, own.id)
    for name in sorted({each.reviewer for each in study.assignments(connection, own.id)}):
        waiting, answers = assigned_cards(connection, own.id, name)
        checked = [
            _passes_check(cards[x], v) for x, v in answers.items() if cards[x].origin.is_check
        ]
        times = [each.at for each in verdicts.in_round(connection, own.id, name)]
        gaps = [(later - earlier).total_seconds() for earlier, later in pairwise(times)]
        working = [gap for gap in gaps if gap < BREAK_SECONDS]
        pace = sum(working) / len(working) if working else None
        done = len(answers)
        found.append(
            ReviewerProgress(name, done + len(waiting), done, pace, len(checked), sum(checked))
        )
    return found


#: Of a person's cards.
CHECK_SHARE = 0.1
#: Shorter words are mostly those of grammar, and would give the check away.
MIN_CHECK_LETTERS = 6


def _draw_checks(
    sentences: Sequence[StoredSentence],
    splits: Collection[Split],
    candidates: Sequence[RoundCard],
    avoided: Collection[Word],
    count: int,
    chance: random.Random,
) -> list[RoundCard]:
    """Labels and unlikely words in turn, of the candidates' types. `avoided` are neither."""
    types = [each.trigger.type for each in candidates]
    busy, wanted = {each.sentence_id for each in candidates}, set(types)
    by_id = {each.id: each.sentence for each in sentences}
    telling = {by_id[owner].tokens[at].casefold() for owner, at in avoided if owner in by_id}
    for sentence in by_id.values():
        telling.update(
            w.casefold() for x in sentence.triggers for w in sentence.tokens[x.start : x.end]
        )
    own = [each for each in sentences if each.split in splits and each.sentence.annotated]
    chance.shuffle(own)
    own.sort(key=lambda each: each.id in busy)  # a hidden label would mislead on a card beside it
    labels, unlikely = list[RoundCard](), list[RoundCard]()
    for each in own:
        tokens, triggers = each.sentence.tokens, each.sentence.triggers
        alone = [x for x in triggers if sum(map(x.overlaps, triggers)) == 1 and x.type in wanted]
        alone = [x for x in alone if (each.id, x.start) not in avoided]
        plain = [
            at
            for at, word in enumerate(tokens)
            if word.isalpha()
            and (len(word) >= MIN_CHECK_LETTERS or not word.isascii())
            and word == word.lower()
            and word.casefold() not in telling
        ]
        if alone and len(labels) < min(count, len(unlikely) + 1):
            labels.append(RoundCard(each.id, chance.choice(alone), Origin.LABEL))
        elif plain and len(unlikely) < count:
            at = chance.choice(plain)
            trigger = Trigger(at, at + 1, chance.choice(types))
            unlikely.append(RoundCard(each.id, trigger, Origin.UNLIKELY))
        if min(len(labels), len(unlikely)) == count:
            break
    chance.shuffle(unlikely)
    in_turn = sorted([*enumerate(labels), *enumerate(unlikely)], key=lambda pair: pair[0])
    return [card for _, card in in_turn[:count]]


def _passes_check(card: RoundCard, verdict: Verdict) -> bool:
    """An unlikely word may yet be a trigger of another type."""
    as_shown = verdict.accepted is not None and verdict.accepted.type == card.trigger.type
    return verdict.decision is not Decision.UNSURE and as_shown == (card.origin is Origin.LABEL)


def assigned_cards(
    connection: Connection, round_id: int, reviewer: str
) -> tuple[dict[int, RoundCard], dict[int, Verdict]]:
    """By card id: those that wait, in this reviewer's order, and the answers to the others."""
    log = not_undone([each.verdict for each in verdicts.in_round(connection, round_id, reviewer)])
    said = {each.item: each for each in log}
    every, waiting, answers = study.round_cards(connection, round_id), {}, {}
    for each in study.assignments(connection, round_id, reviewer):
        if card := every.get(each.card_id):
            if answer := said.get(card.item):
                answers[each.card_id] = answer
            elif not each.handed_on:
                waiting[each.card_id] = card
    return waiting, answers


def current_round(connection: Connection, reviewer: str) -> Round | None:
    """The first open one in which they have cards waiting, or else the last."""
    own = study.open_rounds_of(connection, reviewer)
    busy = (each for each in own if assigned_cards(connection, each.id, reviewer)[0])
    return next(busy, own[-1]) if own else None


def next_batch(
    connection: Connection, round_id: int, reviewer: str, skipped: Collection[Word]
) -> tuple[list[Card], int, int]:
    """The next cards, how many wait, and how many are done."""
    waiting, answers = assigned_cards(connection, round_id, reviewer)
    if round_id in study.quorums(connection):
        waiting = {}
    dealt = list(islice((x for x in waiting.values() if x.word not in skipped), cards.BATCH_SIZE))
    every = study.round_cards(connection, round_id).values()
    hidden = {(each.sentence_id, each.trigger) for each in every if each.origin is Origin.LABEL}

    def disguised(passage: Passage) -> Passage:
        shown = tuple(x for x in passage.labels if (passage.sentence_id, x) not in hidden)
        return replace(passage, labels=shown, accepted=())

    bare = cards.blank_cards(connection, {each.sentence_id for each in dealt})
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
    own = {each.card_id for each in study.assignments(connection, round_id, verdict.reviewer)}
    if not own or verdict.decision is Decision.FLAG or not isinstance(verdict.shown, Trigger):
        raise ProjectError("That is not a card of yours in this round. Reload the page.")
    here = study.round_cards(connection, round_id, verdict.sentence_id)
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
