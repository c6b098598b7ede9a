"""What the corpus's other labels say about each candidate.

Most signals compare, in some group of words like the candidate, the labels that there are with the
labels that the model expects. The candidate's own word is always left out of its groups.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.signal import lfilter

from ed_assist.localize.candidates import Candidates
from ed_assist.localize.examples import Examples, Flags, Floats, Indexes, ranges

#: A rejection is known, so it counts as this many unlabelled uses.
REJECTION_WEIGHT = 4
#: A word is a candidate for a type, whatever the model says, above this rate of labels elsewhere.
LISTED_RATE = 0.01
#: In tokens: how far the three measures of nearby labels reach.
REACHES = (5, 40, 250)
BARE_SHARE = 0.2


class Labels:
    """The labels that the finder may learn from: those of the `learned` sentences."""

    def __init__(self, examples: Examples, learned: Indexes, document_of: Indexes) -> None:
        self.examples = examples
        size = len(examples.sentence_of)
        is_learned = np.isin(examples.sentence_of, learned)
        self.triggers, self.rejections, self.originals = (
            table[:, is_learned[table[0]]]
            for table in (examples.triggers, examples.rejections, examples.originals)
        )
        self.documents = document_of[examples.sentence_of]
        #: For each row: whether its being unlabelled is evidence.
        self.heard = is_learned & examples.heard
        self.starts = np.bincount(self.triggers[0], minlength=size) > 0
        self.covered = np.bincount(ranges(self.triggers[0], self.triggers[2]), minlength=size) > 0
        self.counted = self.heard | self.starts | (np.bincount(self.rejections[0], None, size) > 0)

    def holds(self, table: Indexes, rows: Indexes, types: Indexes) -> Flags:
        width = len(self.examples.types)
        return np.isin(rows * width + types, table[0] * width + table[1])

    def elsewhere(self, keys: Indexes, rows: Indexes, types: Indexes) -> tuple[Indexes, Indexes]:
        """Among the other rows with a row's key: the labels of its type, and all the uses."""
        width = len(self.examples.types)
        labelled = np.sort(keys[self.triggers[0]] * width + self.triggers[1])
        wanted = keys[rows] * width + types
        labels = np.searchsorted(labelled, wanted, "right") - np.searchsorted(labelled, wanted)
        uses = _others(keys, self.counted)[rows].astype(np.int64)
        return labels - self.holds(self.triggers, rows, types), uses

    def listed(self) -> Indexes:
        """Rows, ascending, and the types that their words carry elsewhere."""
        words = self.examples.words
        shape = len(self.examples.vocabulary), len(self.examples.types)
        pairs = words[self.triggers[0]], self.triggers[1]
        known = sparse.csr_array((np.ones(len(pairs[0])), pairs), shape)[words].tocoo()
        rows, types = known.row.astype(np.int64), known.col.astype(np.int64)
        labels, uses = self.elsewhere(words, rows, types)
        return np.stack([rows, types])[:, labels > LISTED_RATE * uses]


class Signals:
    """Each method gives columns with a value for each candidate, on a scale like log-odds."""

    def __init__(self, candidates: Candidates, labels: Labels) -> None:
        self._candidates, self._labels = candidates, labels
        self._rows, self._types = rows, types = candidates.rows, candidates.types
        self._words = labels.examples.words
        self._sentences = labels.examples.sentence_of
        self.labelled = labels.holds(labels.triggers, rows, types)
        self.original = labels.holds(labels.originals, rows, types)
        #: The candidates that show how often words like them are labelled.
        self.telling = labels.heard[rows] & (self.labelled | ~labels.covered[rows])
        #: Those whose word the corpus as it came never labels.
        self.new_word = ~np.isin(self._words[rows], self._words[labels.originals[0]])
        self._expected: Floats = np.zeros(len(rows))

    def of_model(self) -> list[Floats]:
        margin = self._candidates.margin.clip(-10, 15)
        best = pd.Series(margin).groupby(self._rows).transform("max").to_numpy()
        return [margin / 3, margin.clip(0) / 3, (margin - best) / 3, self._candidates.spread]

    def expect(self, chances: Floats) -> None:
        """Takes the chance of a label by the model alone, which the other signals need."""
        rejected = self._labels.holds(self._labels.rejections, self._rows, self._types)
        weights = np.where(rejected, REJECTION_WEIGHT, self.telling | self.labelled)
        self._expected = chances * weights

    def of_word(self) -> list[Floats]:
        """How this word, and it with the word before or after, is labelled in the corpus."""
        labels, uses = self._labels.elsewhere(self._words, self._rows, self._types)
        of_any_type = _others(self._words, self._labels.starts)[self._rows]
        columns = [np.log((count + 0.2) / (uses + 1)) / 2 for count in (labels, of_any_type)]
        columns += self._counts(self._words)
        for neighbours in self._neighbours:
            columns += self._counts(both(self._words, neighbours))
        return columns

    def of_word_in_document(self) -> list[Floats]:
        return self._counts(both(self._words, self._labels.documents))

    def of_surroundings(self) -> list[Floats]:
        """How thoroughly the text around has been labelled, whatever the word."""
        labels, rows = self._labels, self._rows
        columns = [self._any_type(neighbours, 1)[0] for neighbours in self._neighbours]
        columns += self._own_type(labels.documents) + self._any_type(labels.documents, 2)
        columns += self._own_type(self._sentences) + self._any_type(self._sentences, 0.5)
        for reach in REACHES:
            found, expected = (_nearby(x, labels.documents, reach)[rows] for x in self._by_row)
            columns += _surprise(found, expected, 0.3)
        before, after = (neighbours > 0 for neighbours in self._neighbours)
        touching = np.roll(labels.covered, 1) & before, np.roll(labels.starts, -1) & after
        return columns + [1.0 * each[rows] for each in touching]

    def in_bare_text(self) -> Flags:
        """Whether the text around has far fewer labels than the model expects."""
        documents, rows = self._labels.documents, self._rows
        found, expected = (_nearby(x, documents, REACHES[-1])[rows] for x in self._by_row)
        return found + 0.3 < BARE_SHARE * (expected + 0.3)

    @cached_property
    def _neighbours(self) -> list[Indexes]:
        """The word before and the word after each row, from 1; 0 at a sentence's edge."""
        edges = np.pad(self._sentences, 1, constant_values=-1)
        before, after = edges[:-2] == self._sentences, edges[2:] == self._sentences
        return [(np.roll(self._words, 1) + 1) * before, (np.roll(self._words, -1) + 1) * after]

    @cached_property
    def _by_row(self) -> list[Floats]:
        size = len(self._words)
        return [np.bincount(self._rows, x, size) for x in (self.labelled, self._expected)]

    def _counts(self, keys: Indexes) -> list[Floats]:
        labels, uses = self._labels.elsewhere(keys, self._rows, self._types)
        return [labels / (uses + 1), np.log1p(uses) / 2, *self._own_type(keys)]

    def _own_type(self, keys: Indexes) -> list[Floats]:
        groups = both(keys[self._rows], self._types)
        return _surprise(_others(groups, self.labelled), _others(groups, self._expected), 0.5)

    def _any_type(self, keys: Indexes, prior: float) -> list[Floats]:
        found, expected = (_others(keys, values)[self._rows] for values in self._by_row)
        return _surprise(found, expected, prior)


def _surprise(found: Floats, expected: Floats, prior: float) -> list[Floats]:
    """How the labels compare with those expected, and how much evidence that is."""
    return [np.log((found + prior) / (expected + prior)), np.log(expected + prior) / 2]


def _others(keys: Indexes, values: Floats | Flags) -> Floats:
    """For each value, the sum of the others with its key."""
    return np.clip(np.bincount(keys, values)[keys] - values, 0, None)


def both(keys: Indexes, others: Indexes) -> Indexes:
    """A key for each pair of keys."""
    pairs: Indexes = keys * (others.max() + 1) + others
    return pd.factorize(pairs)[0]


def _nearby(values: Floats, documents: Indexes, reach: int) -> Floats:
    """For each row, the other values of its document, fading with distance."""
    fade = np.exp(-1 / reach)
    sums = [
        lfilter([0, fade], [1, -fade], own) + lfilter([0, fade], [1, -fade], own[::-1])[::-1]
        for own in np.split(values, np.flatnonzero(np.diff(documents)) + 1)
    ]
    return np.concatenate(sums)
