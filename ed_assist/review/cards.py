"""Which triggers a reviewer gets next, and all that is needed to judge a trigger or a label."""

import math
import threading
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import Evidence, LabelEvidence
from ed_assist.core.item import Suggestion
from ed_assist.core.kinds import CORRECTIONS
from ed_assist.core.verdict import AnyVerdict, State
from ed_assist.formats.support.base import MAX_SENTENCE_TOKENS
from ed_assist.review import colours, order, remaining, reuse
from ed_assist.store import columns, corpus, project_settings, review_queue, scans, study, verdicts
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.store.review_queue import CardFilter, Draw, Word
from ed_assist.store.scans import TokenScore

#: Cards are sent ahead, so that review goes on through a burst of keys or a server's restart.
BATCH_SIZE = 100
#: Only a batch's first cards are reserved, or other reviewers would be left without good ones.
RESERVED_CARDS = 25
#: With more reviewers present than this, each gets smaller batches, and less often.
SMALL_TEAM = 4
#: Such a batch has this many cards, and one more for each two reviewers, since it must last longer.
LARGE_TEAM_BATCH_SIZE = 40
CONTEXT_SENTENCES = 2
_CONTEXT = range(-CONTEXT_SENTENCES, CONTEXT_SENTENCES + 1)
#: A file without document marks is one document, however long, so it is read in parts.
SENTENCES_PER_PART = 200
#: Only this many of a batch's cards get their nearest uses, which change with the verdicts.
UPCOMING_CARDS = 5
EXAMPLES = 3
EXAMPLE_CONTEXT = 7
#: Held from choosing a batch to reserving it. The database's lock would make verdicts wait.
batch_lock = threading.Lock()
#: Reservations that wait for their turn to be written, which must not hold up the next batch.
_unwritten: dict[tuple[Database, str], list[Word]] = {}

#: The words before a trigger, its own, and those after it.
Excerpt = tuple[str, str, str]


@dataclass(frozen=True)
class Passage:
    """One sentence on a card, with its original labels. `judged.py` has what became of them."""

    sentence_id: int
    tokens: tuple[str, ...]
    labels: tuple[Trigger, ...]


@dataclass(frozen=True)
class Offer:
    """A trigger that a card asks about, with the model's evidence if that may be shown."""

    trigger: Trigger
    evidence: Evidence | LabelEvidence | None


@dataclass(frozen=True)
class Card:
    """One word or one original label to judge, in the context of its document."""

    sentence_id: int
    split: Split
    document: str
    position: int
    passages: tuple[Passage, ...]  # the sentence among its neighbours
    offers: tuple[Offer, ...] = ()  # the first is the one suggested
    token_scores: Sequence[TokenScore] = ()
    sides: Sequence[AnyVerdict] = ()  # what an adjudicator chooses between
    #: On a label's card: the proposed correction, which may change nothing, and the card's key.
    proposal: Correction | None = None
    key: Word | None = None

    @property
    def id(self) -> Word:
        """What the browser knows the card by."""
        return self.key or (self.sentence_id, self.offers[0].trigger.start)

    def asking(
        self, label: Trigger | Correction, evidence: Evidence | LabelEvidence | None = None
    ) -> "Card":
        """This card, asking whether to add a trigger or whether to make a correction."""
        if isinstance(label, Trigger):
            return replace(self, offers=(Offer(label, evidence),))
        offers, key = (Offer(label.before, evidence),), key_of(self.sentence_id, label)
        return replace(self, offers=offers, proposal=label, key=key)


@dataclass(frozen=True)
class Guide:
    """An event type's guideline and examples, as shown beside a card."""

    name: str
    colour: int
    guideline: str
    examples: tuple[Excerpt, ...]  # shown where the nearest uses are not


class CardBatch(NamedTuple):
    """A reviewer's next cards, and how much of the queue is left."""

    suggestions: list[Suggestion]  # the best one of each card
    cards_left: int
    expected_misses: float | None  # among these cards; None until verdicts support the chances
    goal_reached: bool | None  # None when no goal is set


def word_of(suggestion: Suggestion) -> Word:
    return suggestion.sentence_id, suggestion.label.start


def key_of(sentence_id: int, label: Trigger | Correction) -> Word:
    """What a card is reserved and skipped by: its sentence, and a trigger's first token.

    Labels can share a token, so each has a number that is beyond any token.
    """
    if isinstance(label, Trigger):
        return sentence_id, label.start
    return sentence_id, MAX_SENTENCE_TOKENS + zlib.crc32(repr(label.key).encode()) // 4


def next_batch(
    database: Database,
    reviewer: str,
    card_filter: CardFilter,
    skipped: Collection[Word] = (),
    showing: Word | None = None,
    reviewers_present: int = 1,
    undoable: Collection[Word] = (),
) -> CardBatch:
    """A reviewer's next cards: the best ones, with a few drawn at random among them.

    The first cards are reserved for this reviewer, as are the `undoable` ones, to which an undo
    would return. In a large team batches come less often, so the whole batch is reserved.
    """
    is_large_team = reviewers_present > SMALL_TEAM
    with batch_lock:
        feedback = order.recent_feedback(database, large_team=is_large_team)
        # Read first, since an entry is removed once the database has it.
        waiting = _unwritten.copy().items()
        others = [x for (of, name), y in waiting if of == database and name != reviewer for x in y]
        with database.read(snapshot=False) as connection:
            reserved = review_queue.keys_reserved_by_others(connection, reviewer)
        queue = order.rated_queue(database, card_filter, feedback, large_team=is_large_team)
        excluded = np.append(reserved, columns.keys_of([*skipped, *others]))
        free = queue[~pd.Index(columns.word_keys(queue)).isin(excluded)]
        left = review_queue.count_cards(queue)
        count = BATCH_SIZE
        if is_large_team:
            share = math.ceil(left / reviewers_present)
            count = min(count, share, LARGE_TEAM_BATCH_SIZE + reviewers_present // 2)
        best = order.best_rated(free, count)
        with database.read(snapshot=False) as connection:
            outlook = None
            if goal := project_settings.goal(connection):
                estimate = partial(remaining.outlook, connection)
                outlook = reuse.recent((database, goal), estimate, may_reuse=is_large_team)
            new_draws: list[Draw] = []
            if card_filter.is_whole_splits:  # a draw from a part would say nothing about the rest
                spacing = outlook.spacing if outlook else remaining.SPACING
                drawn, new_draws = remaining.due(
                    connection,
                    reviewer,
                    queue,
                    free,
                    spacing,
                    reviewers_present if is_large_team else 1,
                )
                best = _with_drawn_cards(best, drawn, free)
        words, on_screen = review_queue.words(best), [] if showing is None else [showing]
        to_reserve = len(words) if is_large_team else min(RESERVED_CARDS, math.ceil(len(words) / 2))
        # The browser shows a sentence's cards one after another, so they are reserved together.
        next_sentences = {sentence_id for sentence_id, _ in on_screen + words[:to_reserve]}
        upcoming = [x for x in on_screen + words if x[0] in next_sentences]
        _unwritten[database, reviewer] = wanted = [*upcoming, *undoable]
    try:
        with database.write() as connection:
            review_queue.reserve(connection, reviewer, wanted)
            review_queue.add_draws(connection, new_draws)
    finally:
        _unwritten.pop((database, reviewer), None)
    with database.read(snapshot=False) as connection:
        suggestions = order.as_suggestions(connection, best)
    expected = float(best["chance"].sum()) if feedback.is_calibrated else None
    return CardBatch(suggestions, left, expected, outlook.reached if outlook else None)


def _with_drawn_cards(
    best: pd.DataFrame, drawn: Mapping[int, Word], free: pd.DataFrame
) -> pd.DataFrame:
    """The best cards with the drawn ones mixed in, each at its planned position or sooner."""
    rows = order.best_rated(review_queue.rows_of_words(free, drawn.values()), len(drawn))
    place_of = {word: position for position, word in drawn.items()}
    places = [place_of[word] for word in review_queue.words(rows)]
    places += np.setdiff1d(np.arange(len(best) + len(drawn)), places)[: len(best)].tolist()
    return pd.concat([rows, best]).iloc[np.argsort(places)].drop_duplicates("card")[: len(best)]


def _passage(stored: StoredSentence) -> Passage:
    return Passage(stored.id, stored.sentence.tokens, stored.sentence.triggers)


def with_context(ids: Iterable[int]) -> set[int]:
    """These sentences' ids, and those of the neighbours that their cards may show."""
    return {x + step for x in ids for step in _CONTEXT}


def blank_cards(connection: Connection, ids: Collection[int]) -> dict[int, Card]:
    """For each sentence's id, a card with the sentence in its context and no suggestion."""
    sentences, cards = corpus.sentences_by_id(connection, with_context(ids)), {}
    for stored in map(sentences.__getitem__, ids):
        nearby = filter(None, (sentences.get(stored.id + step) for step in _CONTEXT))
        shown = tuple(_passage(x) for x in nearby if x.document_id == stored.document_id)
        cards[stored.id] = Card(stored.id, stored.split, stored.document, stored.position, shown)
    return cards


def build(connection: Connection, shown: Sequence[tuple[int, Offer]]) -> list[Card]:
    """A card for each (sentence id, offer), which also offers the word's other suggested types."""
    ids = {sentence_id for sentence_id, _ in shown}
    blank, token_scores = blank_cards(connection, ids), scans.token_scores(connection, ids)
    offers_by_word = defaultdict(list)
    words = {(sentence_id, offer.trigger.start) for sentence_id, offer in shown}
    for suggestion in review_queue.undecided_on_words(connection, words):
        offers_by_word[word_of(suggestion)].append(Offer(suggestion.label, suggestion.evidence))
    cards = []
    for sentence_id, first in shown:
        of_word = offers_by_word[sentence_id, first.trigger.start]
        offers = first, *(x for x in of_word if x.trigger.type != first.trigger.type)
        scores = token_scores.get(sentence_id, [])
        cards.append(replace(blank[sentence_id], offers=offers, token_scores=scores))
    return cards


def upcoming(batch: Sequence[Card], showing: Word | None) -> list[Card]:
    """The card on screen and the next few. The browser finishes a sentence before it goes on."""
    by_sentence: dict[int, list[Card]] = {showing[0]: []} if showing else {}
    for card in sorted(batch, key=lambda card: card.id != showing):
        by_sentence.setdefault(card.sentence_id, []).append(card)
    return list(islice(chain.from_iterable(by_sentence.values()), UPCOMING_CARDS))


def excerpt(tokens: Sequence[str], start: int, end: int) -> Excerpt:
    before, after = list(tokens[:start]), list(tokens[end:])
    cut_before, cut_after = (["…"] * (len(x) > EXAMPLE_CONTEXT) for x in (before, after))
    return (
        " ".join(cut_before + before[-EXAMPLE_CONTEXT:]),
        " ".join(tokens[start:end]),
        " ".join(after[:EXAMPLE_CONTEXT] + cut_after),
    )


def guides(connection: Connection, *, blind: bool = False) -> list[Guide]:
    """Each type's guideline, with an example for each of its commonest triggers.

    A type with few labels also gets accepted triggers, unless the reviewer is in a `blind` round.
    """
    on_labels = verdicts.outcomes_of(connection, CORRECTIONS)
    left_out = {x.verdict.word for x in on_labels if x.state is not State.REJECTED}
    if blind:  # an example would give away a check, or vouch for a label that is being judged
        open_rounds = (x for x in study.rounds(connection) if x.closed_at is None)
        in_rounds = (x for y in open_rounds for x in study.round_cards(connection, y.id).values())
        left_out |= {(x.sentence_id, x.label.start) for x in in_rounds}
    samples = corpus.trigger_examples(connection, 60, without=left_out)
    event_types, colour_of = corpus.event_types(connection), colours.of_types(connection)
    if not blind and (lacking := [x.id for x in event_types if len(samples[x.id]) < EXAMPLES]):
        accepted = columns.fetch(connection, corpus.ACCEPTED_TRIGGERS)
        accepted = accepted[accepted["type_id"].isin(lacking)].groupby("type_id").head(20)
        sentences = corpus.sentences_by_id(connection, accepted["sentence_id"].tolist())
        for sentence_id, start, end, type_id in accepted.itertuples(index=False):
            if not (stored := sentences[sentence_id]).withdrawn:
                samples[type_id].append((list(stored.sentence.tokens), start, end))
    return [
        Guide(x.name, colour_of[x.name], x.guideline, _commonest(samples[x.id]))
        for x in event_types
    ]


def _commonest(triggers: Iterable[tuple[Sequence[str], int, int]]) -> tuple[Excerpt, ...]:
    """An excerpt for each of the commonest words among these (tokens, start, end)."""
    by_text = defaultdict(list)
    for tokens, start, end in triggers:
        by_text[" ".join(tokens[start:end]).lower()].append((tokens, start, end))
    return tuple(excerpt(*x[0]) for x in sorted(by_text.values(), key=len, reverse=True)[:EXAMPLES])


def document_parts(connection: Connection, document_id: int) -> list[range]:
    """A document's sentence ids, in parts short enough to be read on one page."""
    ids = corpus.sentence_ids_of(connection, document_id)
    return [
        ids[first : first + SENTENCES_PER_PART] for first in range(0, len(ids), SENTENCES_PER_PART)
    ]


def reading_card(connection: Connection, ids: range) -> list[Card]:
    """The sentences as one card without suggestions, or no card if they have no tokens."""
    sentences = [x for x in corpus.sentences_by_id(connection, ids).values() if x.sentence.tokens]
    shown = tuple(map(_passage, sentences))
    return [Card(x.id, x.split, x.document, x.position, shown) for x in sentences[:1]]
