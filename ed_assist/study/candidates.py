"""The unlabelled words that the finder, the committee and other systems propose."""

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
    voters: dict[str, str]  # each one's kind, by name
    #: `sentence_id`, `start`, `end`, `type`, `word` and `challenge`. Most votes first, then by the
    #: finder's order.
    words: pd.DataFrame
    votes: pd.DataFrame  # `word`, and `voter`: a place in `voters`

    def size(self, origin: Origin) -> int:
        return len(self._of(origin))

    def of(self, origin: Origin, count: int | None = None) -> list[RoundCard]:
        chosen, names = self._of(origin)[:count], list(self.voters)
        own = self.votes[self.votes["word"].isin(chosen["word"])]
        sources = {word: tuple(names[x] for x in at) for word, at in own.groupby("word")["voter"]}
        rows = chosen[["word", "sentence_id", "start", "end", "type"]].itertuples(index=False)
        return [RoundCard(owner, Trigger(*x), origin, sources[word]) for word, owner, *x in rows]

    def _of(self, origin: Origin) -> pd.DataFrame:
        return self.words[self.words["challenge"] == (origin is Origin.CHALLENGE)]


def pool(connection: Connection, splits: Collection[Split], types: Collection[str] = ()) -> Pool:
    """Without the words that have a verdict or are in an open round."""
    voting = [each for each in study.systems(connection) if each.votes]
    scanned = scans.latest(connection) is not None
    known = [each.name for each in corpus.event_types(connection)]
    every = columns.sentences(connection)
    in_splits = every["id"][every["document_id"].isin(columns.documents_in(connection, splits))]
    proposals = [_finder_votes(connection, splits), *(each.predictions for each in voting)]
    votes = pd.concat(
        [_votes(x, at, in_splits, known) for at, x in enumerate(proposals, start=int(scanned) - 1)],
        ignore_index=True,
    )
    words = _most_voted(votes)
    taken = columns.word_keys(
        columns.table_of(_unavailable_words(connection), ["sentence_id", "start"])
    )
    words = words[~words["word"].isin(taken) & ~_overlaps(words, columns.triggers(connection))]
    words = words.assign(type=pd.Categorical.from_codes(words["type"], pd.Index(known)))
    if types:
        words = words[words["type"].isin(types)]
    owners = words["sentence_id"]
    voters = scanned + sum(np.isin(owners, x.sentence_ids, kind="table") for x in voting)
    finder = {FINDER: "localization"} if scanned else {}
    return Pool(
        finder | {each.name: each.kind for each in voting},
        words.assign(challenge=2 * words["votes"] > voters),
        votes[["word", "voter"]],
    )


def _finder_votes(connection: Connection, splits: Collection[Split]) -> pd.DataFrame:
    queue = review_queue.undecided(connection, CardFilter(splits))
    count = review_queue.count_cards(queue[queue["confidence"] > FINDER_CONFIDENCE])
    return order.best_words(queue, Feedback(order.judged_cards(connection)), count)


def _votes(proposed: pd.DataFrame, voter: int, ids: pd.Series, known: list[str]) -> pd.DataFrame:
    """A voter has one vote on a word. Types become places in `known`."""
    types = proposed["type"].cat.set_categories(known).cat.codes
    own = proposed[["sentence_id", "start", "end"]].assign(
        type=types, voter=voter, word=columns.word_keys(proposed)
    )
    return own[(types >= 0) & np.isin(own["sentence_id"], ids, kind="table")].drop_duplicates(
        "word"
    )


def _most_voted(votes: pd.DataFrame) -> pd.DataFrame:
    """For each word its commonest type, in its commonest span. Of equals, the first proposed."""
    # Numbered in the order in which they first appear.
    word = pd.factorize(votes["word"])[0]
    kind = pd.factorize((word << 24) + votes["type"].to_numpy())[0]
    span = pd.factorize((kind << 24) + votes["end"].to_numpy())[0]
    for_word, for_kind, for_span = (np.bincount(each)[each] for each in (word, kind, span))
    best_first = np.lexsort((-for_span, kind, -for_kind, word, -for_word))
    return votes.assign(votes=for_word).iloc[best_first].drop_duplicates("word")


def _overlaps(words: pd.DataFrame, labels: pd.DataFrame) -> NDArray[np.bool_]:
    def bounds(spans: pd.DataFrame) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        starts = columns.word_keys(spans)
        return starts, starts + (spans["end"] - spans["start"]).to_numpy()

    (starts, ends), (label_starts, label_ends) = bounds(words), bounds(labels)
    begun = np.searchsorted(np.sort(label_starts), ends)
    over: NDArray[np.intp] = np.searchsorted(np.sort(label_ends), starts, side="right")
    return np.greater(begun, over)


def _unavailable_words(connection: Connection) -> set[Word]:
    judged = {
        (each.verdict.sentence_id, token)
        for each in verdicts.outcomes(connection)
        for token in (each.verdict.shown.start, *TRIGGERS.closed_tokens(each))
    }
    return judged | {
        card.word
        for each in study.rounds(connection)
        for card in study.round_cards(connection, each.id).values()
        if each.closed_at is None or card.origin.is_check
    }
