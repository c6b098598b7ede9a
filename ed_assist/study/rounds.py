"""Blind rounds: opening one, its reviewers' cards and verdicts, reassigning, and closing.

A reviewer sees no scores, no votes and nobody else's verdicts. About a tenth of the cards are
disguised checks, whose right answer is known.
"""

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
from ed_assist.review.rule import is_ruled_on, not_undone
from ed_assist.store import people, review_queue, study, verdicts
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.store.review_queue import Word
from ed_assist.store.study import Assignment, Origin, Round, RoundCard
from ed_assist.study import candidates

#: A longer gap between two verdicts is a break.
BREAK_SECONDS = 300
#: The share of a person's cards that are checks.
CHECK_SHARE = 0.1
#: Shorter words are mostly function words, and would give the check away.
MIN_CHECK_LETTERS = 6


@dataclass(frozen=True)
class Plan:
    """What a lead chooses when opening a round."""

    name: str
    people: Sequence[str]
    reviewers: int  # for each card
    splits: Collection[Split]
    challenge: int  # at most this many cards of each set
    control: int
    types: Collection[str] = ()


@dataclass(frozen=True)
class ReviewerProgress:
    """How far one reviewer has come in a round, and how they did on the checks."""

    person: str
    cards: int
    done: int
    seconds_a_card: float | None
    checks: int  # the checks done
    checks_passed: int


def open_round(database: Database, plan: Plan) -> int:
    """Chooses a round's candidates and checks, and shares them out. Returns the round's id."""
    name = labels.clean_name(plan.name, "the round")
    sentences = list(labels.all_sentences(database))
    with database.write() as connection:
        team = _team(connection, plan.people)
        if not 1 <= plan.reviewers <= len(team):
            raise ProjectError(
                f"Each card is to have {plan.reviewers} reviewers, but the round has "
                f"{len(team)}. Choose more people, or fewer reviewers."
            )
        earlier = study.rounds(connection)
        if any(round_.name.casefold() == name.casefold() for round_ in earlier):
            raise ProjectError(f'There is already a round "{name}". Choose another name.')
        pool = candidates.pool(connection, plan.splits, plan.types)
        chosen = pool.of(Origin.CHALLENGE, plan.challenge) + pool.of(Origin.CONTROL, plan.control)
        if not chosen:
            raise ProjectError("The round would have no cards. Choose more, or scan first.")
        avoided = {
            *review_queue.words(review_queue.scan_table(connection)),
            *review_queue.words(pool.words),
            *(card.word for x in earlier for card in study.round_cards(connection, x.id).values()),
            *(outcome.verdict.word for outcome in verdicts.outcomes(connection)),
        }
        count = _checks_for(len(chosen) * plan.reviewers / len(team))
        checks = _draw_checks(sentences, plan.splits, chosen, avoided, count)
        sizes = {origin: pool.size(origin) for origin in (Origin.CHALLENGE, Origin.CONTROL)}
        round_id = study.add_round(
            connection, name, plan.reviewers, pool.voters, sizes, chosen + checks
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
            unseen = [x for x in check_ids if reviewer not in reviewers_of[x]][: _checks_for(load)]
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
            _passes_check(card_of[card_id], verdict)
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
) -> tuple[dict[int, RoundCard], dict[int, Verdict]]:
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
    connection: Connection, round_id: int, reviewer: str, skipped: Collection[Word]
) -> tuple[list[Card], int, int]:
    """A reviewer's next cards in a round, and the numbers waiting and done."""
    waiting, answers = assigned_cards(connection, round_id, reviewer)
    if round_id in study.quorums(connection):
        waiting = {}
    batch = list(islice((x for x in waiting.values() if x.word not in skipped), cards.BATCH_SIZE))
    all_cards = study.round_cards(connection, round_id).values()
    hidden = {(card.sentence_id, card.trigger) for card in all_cards if card.origin is Origin.LABEL}

    def without_hidden_labels(passage: Passage) -> Passage:
        shown = tuple(x for x in passage.labels if (passage.sentence_id, x) not in hidden)
        return replace(passage, labels=shown, accepted=())

    blank = cards.blank_cards(connection, {card.sentence_id for card in batch})
    shown = [
        replace(
            blank_card := blank[card.sentence_id],
            passages=tuple(map(without_hidden_labels, blank_card.passages)),
            offers=(Offer(card.trigger, None),),
        )
        for card in batch
    ]
    return shown, len(waiting), len(answers)


def record(ledger: Ledger, verdict: Verdict, round_id: int) -> None:
    """Records a verdict given in a round, if the card is the reviewer's or they added the trigger.

    A verdict that was still on its way when the round closed, or when its card was reassigned, is
    kept. It does not reopen a ruling.
    """
    if ledger.has(verdict.uid):
        return
    connection = ledger.connection
    assigned = {x.card_id for x in study.assignments(connection, round_id, verdict.reviewer)}
    if not assigned or not isinstance(verdict.shown, Trigger):
        raise ProjectError("That is not a card of yours in this round. Reload the page.")
    in_sentence = study.round_cards(connection, round_id, verdict.sentence_id)
    on_card = [card_id for card_id, x in in_sentence.items() if x.item == verdict.item]
    if not assigned.intersection(on_card) and verdict.accepted != verdict.shown:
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


def _is_hidden_label(card: RoundCard, verdict: Verdict) -> bool:
    return card.origin is Origin.LABEL and card.trigger.overlaps(verdict.shown)


def _checks_for(card_count: float) -> int:
    """The number of checks to add to this many real cards."""
    return max(1, round(card_count * CHECK_SHARE / (1 - CHECK_SHARE)))


def _draw_checks(
    sentences: Sequence[StoredSentence],
    splits: Collection[Split],
    real_cards: Sequence[RoundCard],
    avoided: Collection[Word],
    count: int,
) -> list[RoundCard]:
    """Checks of the real cards' types: by turns an existing label and an unlikely word.

    No check is on an `avoided` word.
    """
    types = [card.trigger.type for card in real_cards]
    with_card, type_set = {card.sentence_id for card in real_cards}, set(types)
    by_id = {stored.id: stored.sentence for stored in sentences}
    likely_words = {by_id[x].tokens[start].casefold() for x, start in avoided if x in by_id}
    for sentence in by_id.values():
        for trigger in sentence.triggers:
            likely_words.update(map(str.casefold, sentence.tokens[trigger.start : trigger.end]))
    eligible = [x for x in sentences if x.split in splits and x.sentence.annotated]
    random.shuffle(eligible)
    eligible.sort(key=lambda x: x.id in with_card)  # a hidden label would mislead on a real card
    on_labels, on_words = list[RoundCard](), list[RoundCard]()
    for stored in eligible:
        tokens, triggers = stored.sentence.tokens, stored.sentence.triggers
        alone = [x for x in triggers if sum(map(x.overlaps, triggers)) == 1 and x.type in type_set]
        alone = [x for x in alone if (stored.id, x.start) not in avoided]
        unlikely = [
            position
            for position, word in enumerate(tokens)
            if word.isalpha()
            and (len(word) >= MIN_CHECK_LETTERS or not word.isascii())
            and word == word.lower()
            and word.casefold() not in likely_words
        ]
        if alone and len(on_labels) < min(count, len(on_words) + 1):
            on_labels.append(RoundCard(stored.id, random.choice(alone), Origin.LABEL))
        elif unlikely and len(on_words) < count:
            start = random.choice(unlikely)
            trigger = Trigger(start, start + 1, random.choice(types))
            on_words.append(RoundCard(stored.id, trigger, Origin.UNLIKELY))
        if min(len(on_labels), len(on_words)) == count:
            break
    random.shuffle(on_words)
    by_turns = sorted([*enumerate(on_labels), *enumerate(on_words)], key=lambda pair: pair[0])
    return [card for _, card in by_turns[:count]]


def _passes_check(card: RoundCard, verdict: Verdict) -> bool:
    """Whether a check is answered rightly. An unlikely word may be accepted as another type."""
    as_shown = verdict.accepted is not None and verdict.accepted.type == card.trigger.type
    return verdict.decision is not Decision.UNSURE and as_shown == (card.origin is Origin.LABEL)
