"""A corpus as the model sees it: arrays with a row for each token, and batches of those rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ed_assist.core.arrays import Flags, Indexes, ranges
from ed_assist.core.corpus import Sentence


@dataclass(frozen=True)
class Batch:
    """Some sentences, and those of their words that are to be scored."""

    sentences: Indexes  # ascending
    lengths: Indexes  # of those sentences
    rows: Indexes  # each word's row in the corpus, ascending
    sentence_of: Indexes  # each word's place in `sentences`
    tokens: Indexes  # each word's place in its sentence
    #: [sentences, types]: the types to score, where a scorer pays for each. None means all.
    asked: Flags | None = None

    def only(self, words: Flags | Indexes) -> "Batch":
        return replace(
            self,
            rows=self.rows[words],
            sentence_of=self.sentence_of[words],
            tokens=self.tokens[words],
        )


class Examples:
    """Sentences are named by their index here, and types by their place in `types`."""

    def __init__(self, sentences: Sequence[Sentence], types: Sequence[str]) -> None:
        self.sentences, self.types = sentences, types
        self.lengths = np.array([len(each.tokens) for each in sentences], dtype=np.int64)
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.sentence_of = np.repeat(np.arange(len(sentences)), self.lengths)
        #: For each row: whether its being unlabelled says anything.
        self.heard = np.array([s.annotated for s in sentences], dtype=bool).repeat(self.lengths)
        column = {name: place for place, name in enumerate(types)}
        triggers: dict[tuple[int, int], int] = {}
        rejections: set[tuple[int, int]] = set()
        accepted: set[tuple[int, int | None]] = set()
        for first, sentence in zip(self.starts.tolist(), sentences, strict=True):
            for token in sentence.unsettled:
                self.heard[first + token] = False
            for x in sentence.triggers:
                if x.type in column:
                    triggers[first + x.start, column[x.type]] = x.end - x.start
            accepted.update((first + x.start, column.get(x.type)) for x in sentence.accepted)
            for no in sentence.rejections:
                rejections.update(
                    (first + no.start, at) for name, at in column.items() if no.type in (None, name)
                )
        #: Row, type and length of each trigger, and row and type of each rejection, by row.
        self.triggers = _table([(*key, length) for key, length in triggers.items()], 3)
        self.rejections = _table(list(rejections - triggers.keys()), 2)
        #: Row and type of the triggers that the corpus came with.
        self.originals = _table(list(triggers.keys() - accepted), 2)

    @cached_property
    def _vocabulary(self) -> tuple[Indexes, list[str]]:
        words = [token.lower() for sentence in self.sentences for token in sentence.tokens]
        ids, known = pd.factorize(np.array(words, dtype=object))
        return ids, list(known)

    @property
    def words(self) -> Indexes:
        """Each row's place in `vocabulary`."""
        return self._vocabulary[0]

    @property
    def vocabulary(self) -> list[str]:
        return self._vocabulary[1]

    def batch(self, indexes: Indexes) -> Batch:
        indexes = np.sort(indexes)
        lengths = self.lengths[indexes]
        rows = ranges(self.starts[indexes], lengths)
        sentence_of = np.repeat(np.arange(len(indexes)), lengths)
        return Batch(indexes, lengths, rows, sentence_of, rows - self.starts[indexes][sentence_of])

    def portions(self, indexes: Indexes, tokens: int) -> list[Indexes]:
        """These sentences in order, about so many tokens at a time."""
        numbers = np.cumsum(self.lengths[indexes]) // tokens
        return np.split(indexes, np.flatnonzero(np.diff(numbers)) + 1) if len(indexes) else []


def within(table: Indexes, batch: Batch) -> Indexes:
    """A table's entries on the batch's words, with those words' places instead of rows."""
    first = np.searchsorted(table[0], batch.rows)
    counts = np.searchsorted(table[0], batch.rows, side="right") - first
    found = table[:, ranges(first, counts)]
    found[0] = np.repeat(np.arange(len(counts)), counts)
    return found


def _table(entries: list[tuple[int, ...]], width: int) -> Indexes:
    return np.ascontiguousarray(np.array(sorted(entries), dtype=np.int64).reshape(-1, width).T)
