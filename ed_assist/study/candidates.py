"""A round's candidates, for each kind of item.

For triggers they are the unlabelled words that the finder and other systems vote for.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.kinds import CORRECTIONS, kind_of
from ed_assist.core.verdict import State
from ed_assist.review import doubts, history, labels, link_cards, order
from ed_assist.review.feedback import Feedback
from ed_assist.review.rule import is_open_question
from ed_assist.store import columns, corpus, review_queue, scans, study, verdicts
from ed_assist.store.database import Database
from ed_assist.store.review_queue import CardFilter, Word
from ed_assist.store.study import Origin, RoundCard

FINDER = "the localization model"
#: The finder votes for as many words as it has above this confidence. It takes them from the top of
#: its queue, whose order is the better one.
FINDER_CONFIDENCE = 0.5


class Candidates(Protocol):
    """What a round of some splits could take, in one or more sets."""

    @property
    def voters(self) -> dict[str, str]:
        """Each voter's kind, by name."""

    @property
    def sizes(self) -> dict[Origin, int]:
        """The number of candidates in each set."""

    def of(self, origin: Origin, count: int | None = None) -> list[RoundCard]:
        """The best `count` candidates of a set, as cards."""

    def proposed_words(self) -> list[Word]:
        """The words that are no good as checks, besides those in the scan's queue."""


@dataclass(frozen=True)
class Ranked:
    """Candidates that nobody votes on."""

    sets: dict[Origin, list[RoundCard]]  # each best first
    voters: dict[str, str] = field(default_factory=dict)

    @property
    def sizes(self) -> dict[Origin, int]:
        return {origin: len(cards) for origin, cards in self.sets.items()}

    def of(self, origin: Origin, count: int | None = None) -> list[RoundCard]:
        return self.sets[origin][:count]

    def proposed_words(self) -> list[Word]:
        return []


def of_labels(database: Database, splits: Collection[Split], types: Collection[str]) -> Ranked:
    """The labels with only open questions, and those that nobody has judged, by doubt.

    The cards propose nothing, so that they say no more of the model than that it chose them.
    """
    with database.read() as connection:
        unsettled = verdicts.outcomes_of(connection, CORRECTIONS, state=State.UNSETTLED)
        cases = history.cases(connection, [x for x in unsettled if x.split in splits])
        doubted = doubts.undecided(connection, splits)
        taken = {card.item for card in _taken_cards(connection)}
    questions = [x.outcome.verdict for x in cases if all(map(is_open_question, x.sides))]
    by_origin = {
        Origin.QUESTIONED: [(x.sentence_id, x.shown.before) for x in questions],
        Origin.SUGGESTED: [(x.sentence_id, x.label.before) for x in doubted],
    }
    sets = {}
    for origin, chosen in by_origin.items():
        cards = (RoundCard(x, Correction(label, label), origin) for x, label in chosen)
        free = (card for card in cards if card.item not in taken)
        sets[origin] = [card for card in free if not types or card.trigger.type in types]
    return Ranked(sets)


def of_links(database: Database, splits: Collection[Split], types: Collection[str]) -> Ranked:
    """The suggested links that nobody has judged: the implied ones, and then by confidence."""
    with database.read() as connection:
        waiting = link_cards.waiting_cards(connection, "", link_cards.LinkFilter(splits=splits))
    suggested = [
        (document.sentence_ids[card.shown.link.first[0]], card.shown)
        for document, cards in waiting.items()
        if cards
        for card in link_cards.document_cards(database, document, cards).cards
    ]
    suggested.sort(key=lambda pair: (not pair[1].implied, -(pair[1].confidence or 0)))
    cards = [RoundCard(x, shown.link, Origin.SUGGESTED) for x, shown in suggested]
    return Ranked({Origin.SUGGESTED: cards})


def of_triggers(database: Database, splits: Collection[Split], types: Collection[str]) -> "Pool":
    with database.read() as connection:
        return pool(connection, splits, types)


@dataclass(frozen=True)
class Pool:
    """The candidate triggers of some splits, with the votes for each."""

    voters: dict[str, str]  # each voter's kind, by name
    #: A row for each candidate: `sentence_id`, `start`, `end`, `type`, `word` and `challenge`.
    #: Sorted by votes, and then in the finder's order.
    words: pd.DataFrame
    votes: pd.DataFrame  # `word`, and `voter`: an index into `voters`

    @property
    def sizes(self) -> dict[Origin, int]:
        return {origin: self.size(origin) for origin in (Origin.CHALLENGE, Origin.CONTROL)}

    def size(self, origin: Origin) -> int:
        return len(self._of(origin))

    def proposed_words(self) -> list[Word]:
        return review_queue.words(self.words)

    def of(self, origin: Origin, count: int | None = None) -> list[RoundCard]:
        chosen, names = self._of(origin)[:count], list(self.voters)
        votes = self.votes[self.votes["word"].isin(chosen["word"])]
        sources = {
            word: tuple(names[x] for x in voters) for word, voters in votes.groupby("word")["voter"]
        }
        rows = chosen[["word", "sentence_id", "start", "end", "type"]].itertuples(index=False)
        return [
            RoundCard(sentence_id, Trigger(*x), origin, sources[word])
            for word, sentence_id, *x in rows
        ]

    def _of(self, origin: Origin) -> pd.DataFrame:
        return self.words[self.words["challenge"] == (origin is Origin.CHALLENGE)]


def pool(connection: Connection, splits: Collection[Split], types: Collection[str] = ()) -> Pool:
    """The candidates in these splits, without words that have a verdict or are in an open round."""
    voting = [system for system in study.systems(connection) if system.votes]
    scanned = scans.latest(connection) is not None
    type_names = [event_type.name for event_type in corpus.event_types(connection)]
    sentences = columns.sentences(connection)
    in_splits = sentences["id"][
        sentences["document_id"].isin(columns.documents_in(connection, splits))
    ]
    proposals = [_finder_votes(connection, splits), *(system.predictions for system in voting)]
    votes = pd.concat(
        [
            _votes(x, voter, in_splits, type_names)
            for voter, x in enumerate(proposals, start=int(scanned) - 1)
        ],
        ignore_index=True,
    )
    words = _most_voted(votes)
    taken = {card.word for card in _taken_cards(connection)}
    unavailable = columns.word_keys(
        columns.table_of(judged_words(connection) | taken, ["sentence_id", "start"])
    )
    words = words[
        ~words["word"].isin(unavailable) & ~_overlaps(words, columns.triggers(connection))
    ]
    words = words.assign(type=pd.Categorical.from_codes(words["type"], pd.Index(type_names)))
    if types:
        words = words[words["type"].isin(types)]
    sentence_ids = words["sentence_id"]
    voters = scanned + sum(np.isin(sentence_ids, x.sentence_ids, kind="table") for x in voting)
    finder = {FINDER: "localization"} if scanned else {}
    return Pool(
        finder | {system.name: system.kind for system in voting},
        words.assign(challenge=2 * words["votes"] > voters),
        votes[["word", "voter"]],
    )


def _finder_votes(connection: Connection, splits: Collection[Split]) -> pd.DataFrame:
    """The words that the finder votes for. See `FINDER_CONFIDENCE`."""
    queue = review_queue.undecided(connection, CardFilter(splits))
    count = review_queue.count_cards(queue[queue["confidence"] > FINDER_CONFIDENCE])
    return order.best_words(queue, Feedback(order.judged_cards(connection)), count)


def _votes(
    proposed: pd.DataFrame, voter: int, ids: pd.Series, type_names: list[str]
) -> pd.DataFrame:
    """One voter's votes in the sentences `ids`, one a word, with each type as its index."""
    types = proposed["type"].cat.set_categories(type_names).cat.codes
    votes = proposed[["sentence_id", "start", "end"]].assign(
        type=types, voter=voter, word=columns.word_keys(proposed)
    )
    return votes[(types >= 0) & np.isin(votes["sentence_id"], ids, kind="table")].drop_duplicates(
        "word"
    )


def _most_voted(votes: pd.DataFrame) -> pd.DataFrame:
    """A row for each word, with its commonest type and span. A tie goes to the first proposed."""
    # Numbered in the order in which they first appear.
    word = pd.factorize(votes["word"])[0]
    typed = pd.factorize((word << 24) + votes["type"].to_numpy())[0]
    span = pd.factorize((typed << 24) + votes["end"].to_numpy())[0]
    for_word, for_type, for_span = (np.bincount(codes)[codes] for codes in (word, typed, span))
    best_first = np.lexsort((-for_span, typed, -for_type, word, -for_word))
    return votes.assign(votes=for_word).iloc[best_first].drop_duplicates("word")


def _overlaps(words: pd.DataFrame, labels: pd.DataFrame) -> NDArray[np.bool_]:
    """For each word, whether its span overlaps any of the labels."""

    def bounds(spans: pd.DataFrame) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        starts = columns.word_keys(spans)
        return starts, starts + (spans["end"] - spans["start"]).to_numpy()

    (starts, ends), (label_starts, label_ends) = bounds(words), bounds(labels)
    started = np.searchsorted(np.sort(label_starts), ends)
    ended: NDArray[np.intp] = np.searchsorted(np.sort(label_ends), starts, side="right")
    return np.greater(started, ended)


def judged_words(connection: Connection) -> set[Word]:
    """The words that a verdict on a trigger or on a label has asked about, or has labelled."""
    return {
        (outcome.verdict.sentence_id, token)
        for outcome in labels.outcomes(connection)
        for token in (outcome.verdict.shown.start, *kind_of(outcome.verdict).closed_tokens(outcome))
    }


def _taken_cards(connection: Connection) -> list[RoundCard]:
    """The cards that are in an open round, or have served as checks."""
    return [
        card
        for round_ in study.rounds(connection)
        for card in study.round_cards(connection, round_.id).values()
        if round_.closed_at is None or card.origin.is_check
    ]
