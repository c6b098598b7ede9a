"""Cards: one word each, with everything that a reviewer needs to judge it."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.evidence import Evidence
from ed_assist.core.item import Suggestion
from ed_assist.core.verdict import Decision, State, Verdict
from ed_assist.review import history, order, remaining
from ed_assist.review.feedback import Feedback
from ed_assist.review.labels import with_outcomes
from ed_assist.review.rule import not_undone
from ed_assist.store import columns, corpus, project_settings, review_queue, scans, study, verdicts
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.store.review_queue import CardFilter, Draw, Word
from ed_assist.store.scans import TokenScore

#: Sent ahead, so that review goes on through a burst of keys or a restart of the server.
BATCH_SIZE = 100
#: Of those, the first are held against other reviewers. Holding all would starve them.
RESERVED_CARDS = 25
#: More people than this are dealt fewer cards, and less often.
SMALL_TEAM = 4
LARGE_TEAM_BATCH_SIZE = 50
CONTEXT_SENTENCES = 2
EXAMPLES = 3
EXAMPLE_CONTEXT = 7
WORD = ["sentence_id", "start"]
_batch_lock = threading.Lock()


@dataclass(frozen=True)
class Passage:
    sentence_id: int
    tokens: tuple[str, ...]
    labels: tuple[Trigger, ...]
    accepted: tuple[Trigger, ...]


@dataclass(frozen=True)
class Offer:
    trigger: Trigger
    evidence: Evidence | None


@dataclass(frozen=True)
class Card:
    sentence_id: int
    split: Split
    document: str
    position: int
    passages: tuple[Passage, ...]  # the sentence among its neighbours
    offers: tuple[Offer, ...] = ()  # the first is the one suggested
    token_scores: Sequence[TokenScore] = ()
    sides: Sequence[Verdict] = ()  # what an adjudicator chooses between


@dataclass(frozen=True)
class Guide:
    name: str
    colour: int
    guideline: str
    examples: tuple[tuple[str, str, str], ...]  # before, trigger, after


class CardBatch(NamedTuple):
    suggestions: list[Suggestion]  # the best one of each card
    cards_left: int
    expected_misses: float | None  # among these cards; None until verdicts support the chances
    goal_reached: bool | None  # None when no goal is set


def word_of(suggestion: Suggestion) -> Word:
    return suggestion.sentence_id, suggestion.label.start


def next_batch(
    database: Database,
    reviewer: str,
    chosen: CardFilter,
    skipped: Collection[Word] = (),
    showing: Word | None = None,
    reviewers_present: int = 1,
) -> CardBatch:
    """This reviewer's next cards: the best ones, with a few drawn at random among them.

    Renews their hold. In a crowd the next deal is long in coming, so all that are dealt are held.
    """
    with _batch_lock:  # in place of the database's lock, which verdicts would have to wait for
        feedback = order.recent_feedback(database, large_team=reviewers_present > SMALL_TEAM)
        with database.read() as connection:
            taken = review_queue.keys_reserved_by_others(connection, reviewer)
            queue = review_queue.undecided(connection, chosen)
        passed = np.append(taken, columns.word_keys(columns.table_of(skipped, WORD)))
        free = queue[~pd.Index(columns.word_keys(queue)).isin(passed)]
        left = review_queue.count_cards(queue)
        count = (
            min(LARGE_TEAM_BATCH_SIZE, math.ceil(left / reviewers_present))
            if reviewers_present > SMALL_TEAM
            else BATCH_SIZE
        )
        best = order.best_words(free, feedback, count)
        with database.read() as connection:
            outlook = remaining.outlook(connection) if project_settings.goal(connection) else None
            new_draws: list[Draw] = []
            if chosen.is_whole_splits:  # a draw from a part would say nothing about the rest
                spacing = outlook.spacing if outlook else remaining.SPACING
                drawn, new_draws = remaining.due(
                    connection, reviewer, queue, free, feedback, spacing
                )
                best = _with_drawn_cards(best, drawn, free, feedback)
            dealt = order.as_suggestions(connection, best)
        words, in_sight = list(map(word_of, dealt)), [] if showing is None else [showing]
        first = (
            len(words)
            if reviewers_present > SMALL_TEAM
            else min(RESERVED_CARDS, math.ceil(len(words) / 2))
        )
        # The browser shows a sentence's cards one after another, so they are held together.
        soon = {own for own, _ in in_sight + words[:first]}
        with database.write() as connection:
            review_queue.reserve(
                connection, reviewer, [x for x in in_sight + words if x[0] in soon]
            )
            review_queue.add_draws(connection, new_draws)
    expected = float(best["chance"].sum()) if feedback.is_calibrated else None
    return CardBatch(dealt, left, expected, outlook.reached if outlook else None)


def _with_drawn_cards(
    best: pd.DataFrame, drawn: Mapping[int, Word], free: pd.DataFrame, feedback: Feedback
) -> pd.DataFrame:
    """The best cards with the drawn ones among them, each at its place or sooner."""
    rows = order.in_order(review_queue.rows_of_words(free, drawn.values()), feedback)
    rows, place_of = rows.drop_duplicates("card"), {word: at for at, word in drawn.items()}
    places = [place_of[word] for word in review_queue.words(rows)]
    places += np.setdiff1d(np.arange(len(best) + len(drawn)), places)[: len(best)].tolist()
    return pd.concat([rows, best]).iloc[np.argsort(places)].drop_duplicates("card")[: len(best)]


def passages(connection: Connection, sentences: Collection[StoredSentence]) -> dict[int, Passage]:
    outcomes = verdicts.outcomes(connection, (each.id for each in sentences))
    return {
        old.id: Passage(old.id, old.sentence.tokens, old.sentence.triggers, new.sentence.accepted)
        for old, new in zip(sentences, with_outcomes(sentences, outcomes), strict=True)
    }


def blank_cards(connection: Connection, ids: Collection[int]) -> dict[int, Card]:
    """For each sentence, a card with nothing of the model's on it."""
    steps = range(-CONTEXT_SENTENCES, CONTEXT_SENTENCES + 1)
    original = corpus.sentences_by_id(connection, (each + step for each in ids for step in steps))
    texts, found = passages(connection, original.values()), {}
    for own in map(original.__getitem__, ids):
        around = filter(None, (original.get(own.id + step) for step in steps))
        shown = tuple(texts[each.id] for each in around if each.document_id == own.document_id)
        found[own.id] = Card(own.id, own.split, own.document, own.position, shown)
    return found


def build(connection: Connection, shown: Sequence[tuple[int, Offer]]) -> list[Card]:
    """A card for each (sentence id, suggestion)."""
    ids = {sentence_id for sentence_id, _ in shown}
    bare, token_scores = blank_cards(connection, ids), scans.token_scores(connection, ids)
    offers = defaultdict(list)
    for suggestion in review_queue.undecided_in_sentences(connection, ids):
        offers[word_of(suggestion)].append(Offer(suggestion.label, suggestion.evidence))
    cards = []
    for own, first in shown:
        others = (
            x for x in offers[own, first.trigger.start] if x.trigger.type != first.trigger.type
        )
        cards.append(
            replace(bare[own], offers=(first, *others), token_scores=token_scores.get(own, []))
        )
    return cards


def guides(connection: Connection) -> list[Guide]:
    """Each type's guideline, with an example for each of its commonest triggers."""
    found, samples = [], corpus.trigger_examples(connection, 60)
    for event_type in corpus.event_types(connection):
        examples: dict[str, tuple[str, str, str]] = {}
        counts: Counter[str] = Counter()
        for tokens, start, end in samples.get(event_type.id, []):
            text = " ".join(tokens[start:end])
            before, after = tokens[:start], tokens[end:]
            cut_before, cut_after = (["…"] * (len(x) > EXAMPLE_CONTEXT) for x in (before, after))
            example = (
                " ".join(cut_before + before[-EXAMPLE_CONTEXT:]),
                text,
                " ".join(after[:EXAMPLE_CONTEXT] + cut_after),
            )
            counts[text.lower()] += 1
            examples.setdefault(text.lower(), example)
        chosen = tuple(examples[text] for text, _ in counts.most_common(EXAMPLES))
        found.append(Guide(event_type.name, event_type.colour, event_type.guideline, chosen))
    return found


SENTENCES_PER_PART = 200


def document_parts(connection: Connection, document_id: int) -> list[range]:
    """Sentence ids. A file without document marks is one document, however long."""
    ids = corpus.sentence_ids_of(connection, document_id)
    return [ids[at : at + SENTENCES_PER_PART] for at in range(0, len(ids), SENTENCES_PER_PART)]


def reading_card(
    connection: Connection, ids: range, reader: str
) -> tuple[list[Card], set[int], list[Verdict]]:
    """The part as one card, or none if it is empty; what has been read; this reader's flags."""
    sentences = [x for x in corpus.sentences_by_id(connection, ids).values() if x.sentence.tokens]
    shown = tuple(passages(connection, sentences).values())
    sheet = [Card(x.id, x.split, x.document, x.position, shown) for x in sentences[:1]]
    log = [each.verdict for each in verdicts.in_sentences(connection, ids, reader)]
    flags = [each for each in not_undone(log) if each.decision is Decision.FLAG]
    return sheet, study.read_sentence_ids(connection, ids), flags


def unsettled_cards(connection: Connection, skipped: Collection[Word]) -> tuple[list[Card], int]:
    """The next unsettled cards, in the order of the corpus, and how many there are in all."""
    unsettled = {x.verdict.word: x for x in verdicts.outcomes(connection, state=State.UNSETTLED)}
    words = islice((word for word in sorted(unsettled) if word not in skipped), BATCH_SIZE)
    cases = history.cases(connection, [unsettled[word] for word in words])
    bare = blank_cards(connection, {case.outcome.verdict.sentence_id for case in cases})
    dealt = []
    for case in cases:
        latest = case.outcome.verdict
        sides = sorted((replace(x, evidence=None) for x in case.sides), key=lambda x: x.reviewer)
        offers = (Offer(latest.shown, None),)
        dealt.append(replace(bare[latest.sentence_id], offers=offers, sides=sides))
    return dealt, len(unsettled)
