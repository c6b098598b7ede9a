"""A round's candidates: the unlabelled words that the finder and other systems vote for."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.kinds import TRIGGERS
from ed_assist.review import order
from ed_assist.review.feedback import Feedback
from ed_assist.store import columns, corpus, review_queue, scans, study, verdicts
from ed_assist.store.review_queue import CardFilter, Word
from ed_assist.store.study import Origin, RoundCard

FINDER = "the localization model"
#: The finder votes for as many words as it has above this confidence. It takes them from the top of
#: its queue, whose order is the better one.
FINDER_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Pool:
    """The candidates of some splits, with the votes for each."""

    voters: dict[str, str]  # each voter's kind, by name
    #: A row for each candidate: `sentence_id`, `start`, `end`, `type`, `word` and `challenge`.
    #: Sorted by votes, and then in the finder's order.
    words: pd.DataFrame
    votes: pd.DataFrame  # `word`, and `voter`: an index into `voters`

    def size(self, origin: Origin) -> int:
        return len(self._of(origin))

    def of(self, origin: Origin, count: int | None = None) -> list[RoundCard]:
        """The best `count` candidates of the challenge set or the control set, as cards."""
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
    unavailable = columns.word_keys(
        columns.table_of(_unavailable_words(connection), ["sentence_id", "start"])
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


def _unavailable_words(connection: Connection) -> set[Word]:
    """The words that have been judged, are in an open round, or have served as checks."""
    judged = {
        (outcome.verdict.sentence_id, token)
        for outcome in verdicts.outcomes(connection)
        for token in (outcome.verdict.shown.start, *TRIGGERS.closed_tokens(outcome))
    }
    return judged | {
        card.word
        for round_ in study.rounds(connection)
        for card in study.round_cards(connection, round_.id).values()
        if round_.closed_at is None or card.origin.is_check
    }
