"""Cards: one word each, with everything that a reviewer needs to judge it."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.evidence import Evidence
from ed_assist.core.item import Suggestion
from ed_assist.core.verdict import Verdict
from ed_assist.review import order, remaining
from ed_assist.review.feedback import Feedback
from ed_assist.review.labels import with_outcomes
from ed_assist.store import (
    columns,
    corpus,
    draws,
    event_types,
    holds,
    identity,
    scans,
    undecided,
    verdicts,
)
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.store.draws import Draw
from ed_assist.store.holds import Word
from ed_assist.store.scans import Cell
from ed_assist.store.undecided import Filter

#: Sent ahead, so that review goes on through a burst of keys or a restart of the server.
DEALT = 100
#: Of those, the first are held against other reviewers. Holding all would starve them.
HELD = 25
#: More people than this are dealt fewer cards, and less often.
CROWD = 4
DEALT_IN_A_CROWD = 50
CONTEXT_SENTENCES = 2
EXAMPLES = 3
EXAMPLE_CONTEXT = 7
WORD = ["sentence_id", "start"]
_dealing = threading.Lock()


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
    token_scores: Sequence[Cell] = ()
    sides: Sequence[Verdict] = ()  # what an adjudicator chooses between


@dataclass(frozen=True)
class Guide:
    name: str
    colour: int
    guideline: str
    examples: tuple[tuple[str, str, str], ...]  # before, trigger, after


class Deal(NamedTuple):
    suggestions: list[Suggestion]  # the best one of each card
    cards_left: int
    expected_misses: float | None  # among these cards; None until verdicts support the chances
    goal_reached: bool | None  # None when no goal is set


def word_of(suggestion: Suggestion) -> Word:
    return suggestion.sentence_id, suggestion.label.start


def deal(
    database: Database,
    reviewer: str,
    chosen: Filter,
    skipped: Collection[Word] = (),
    showing: Word | None = None,
    crowd: int = 1,
) -> Deal:
    """This reviewer's next cards: the best ones, with a few drawn at random among them.

    Renews their hold. In a crowd the next deal is long in coming, so all that are dealt are held.
    """
    with _dealing:  # in place of the database's lock, which verdicts would have to wait for
        feedback = order.recent_feedback(database, in_a_crowd=crowd > CROWD)
        with database.read() as connection:
            taken = holds.keys_of_others(connection, reviewer)
            queue = undecided.table(connection, chosen)
        passed = np.append(taken, columns.word_keys(columns.table_of(skipped, WORD)))
        free = queue[~pd.Index(columns.word_keys(queue)).isin(passed)]
        left = undecided.count_cards(queue)
        count = min(DEALT_IN_A_CROWD, math.ceil(left / crowd)) if crowd > CROWD else DEALT
        best = order.best_words(free, feedback, count)
        with database.read() as connection:
            outlook = remaining.outlook(connection) if identity.goal(connection) else None
            new_draws: list[Draw] = []
            if chosen.is_whole_splits:  # a draw from a part would say nothing about the rest
                spacing = outlook.spacing if outlook else remaining.SPACING
                drawn, new_draws = remaining.due(
                    connection, reviewer, queue, free, feedback, spacing
                )
                best = _mixed(best, drawn, free, feedback)
            dealt = order.in_full(connection, best)
        words, in_sight = list(map(word_of, dealt)), [] if showing is None else [showing]
        first = len(words) if crowd > CROWD else min(HELD, math.ceil(len(words) / 2))
        # The browser shows a sentence's cards one after another, so they are held together.
        soon = {own for own, _ in in_sight + words[:first]}
        with database.write() as connection:
            holds.renew(connection, reviewer, [x for x in in_sight + words if x[0] in soon])
            draws.add(connection, new_draws)
    expected = float(best["chance"].sum()) if feedback.is_calibrated else None
    return Deal(dealt, left, expected, outlook.reached if outlook else None)


def _mixed(
    best: pd.DataFrame, drawn: Mapping[int, Word], free: pd.DataFrame, feedback: Feedback
) -> pd.DataFrame:
    """The best cards with the drawn ones among them, each at its place or sooner."""
    rows = order.in_order(undecided.of_words(free, drawn.values()), feedback)
    rows, place_of = rows.drop_duplicates("card"), {word: at for at, word in drawn.items()}
    places = [place_of[word] for word in undecided.words(rows)]
    places += np.setdiff1d(np.arange(len(best) + len(drawn)), places)[: len(best)].tolist()
    return pd.concat([rows, best]).iloc[np.argsort(places)].drop_duplicates("card")[: len(best)]


def passages(connection: Connection, sentences: Collection[StoredSentence]) -> dict[int, Passage]:
    outcomes = verdicts.outcomes(connection, (each.id for each in sentences))
    return {
        old.id: Passage(old.id, old.sentence.tokens, old.sentence.triggers, new.sentence.accepted)
        for old, new in zip(sentences, with_outcomes(sentences, outcomes), strict=True)
    }


def in_context(connection: Connection, ids: Collection[int]) -> dict[int, Card]:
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
    bare, token_scores = in_context(connection, ids), scans.token_scores(connection, ids)
    offers = defaultdict(list)
    for suggestion in undecided.in_sentences(connection, ids):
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
    found, samples = [], event_types.samples(connection, 60)
    for event_type in event_types.listed(connection):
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
