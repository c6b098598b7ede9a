"""The corpus as the model sees it: arrays of tokens and labels, batches, and folds.

A sentence is identified by its *index* in `sentences_of(documents)`, a token by its *row* among
all the corpus's tokens, and a type by its position in the model's list of types.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count

import numpy as np

from ed_assist.core.arrays import Flags, Indexes, ranges
from ed_assist.core.corpus import Document, Sentence, Split, Trigger, sentences_of
from ed_assist.errors import ScanError
from ed_assist.models.triggers.settings import MIN_TRIGGERS, LearnFrom, Settings

#: A sentence's index, and a trigger in that sentence.
IndexedTrigger = tuple[int, Trigger]
#: The sentences that a model is trained on, and the other sentences that it then scores.
Fold = tuple[Indexes, Indexes]
#: Documents are cut into blocks of sentences when there are fewer of them than this for each fold.
MIN_DOCUMENTS_PER_FOLD = 3
MAX_BLOCK_SENTENCES = 20


@dataclass(frozen=True)
class Batch:
    """Some sentences, and the words in them that are to be scored."""

    sentences: Indexes  # ascending
    lengths: Indexes  # of those sentences
    rows: Indexes  # each word's row in the corpus, ascending
    sentence_of: Indexes  # each word's position in `sentences`
    tokens: Indexes  # each word's position in its sentence
    #: [sentences, types]: which types to score in prompt mode. None means all of them.
    type_mask: Flags | None = None

    def with_words(self, words: Flags | Indexes) -> "Batch":
        """The same sentences, with only these words to be scored."""
        return replace(
            self,
            rows=self.rows[words],
            sentence_of=self.sentence_of[words],
            tokens=self.tokens[words],
        )

    def entries_in(self, table: Indexes) -> Indexes:
        """The entries of a table of `Examples` that are on this batch's words.

        In the result, each word's position in the batch replaces its row in the corpus.
        """
        firsts = np.searchsorted(table[0], self.rows)
        counts = np.searchsorted(table[0], self.rows, side="right") - firsts
        entries = table[:, ranges(firsts, counts)]
        entries[0] = np.repeat(np.arange(len(counts)), counts)
        return entries


class Examples:
    """The sentences' tokens, labels and rejections, as arrays."""

    def __init__(self, sentences: Sequence[Sentence], types: Sequence[str]) -> None:
        self.sentences, self.types = sentences, types
        self.lengths = np.array([len(x.tokens) for x in sentences], dtype=np.int64)
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.sentence_of = np.repeat(np.arange(len(sentences)), self.lengths)
        #: For each row: False in unannotated text and on unsettled words, where the lack of a
        #: label means nothing.
        self.annotated = np.array([x.annotated for x in sentences], dtype=bool).repeat(self.lengths)
        type_ids = {name: type_id for type_id, name in enumerate(types)}
        triggers: dict[tuple[int, int], int] = {}
        rejections: set[tuple[int, int]] = set()
        accepted: set[tuple[int, int | None]] = set()
        for first, sentence in zip(self.starts.tolist(), sentences, strict=True):
            for token in sentence.unsettled:
                self.annotated[first + token] = False
            for label in sentence.triggers:
                if label.type in type_ids:
                    triggers[first + label.start, type_ids[label.type]] = label.end - label.start
            accepted.update((first + x.start, type_ids.get(x.type)) for x in sentence.accepted)
            rejections.update(
                (first + rejection.start, type_id)
                for rejection in sentence.rejections
                for name, type_id in type_ids.items()
                if rejection.type in (None, name)
            )
        # Each table is [fields, entries], sorted by row.
        #: The row, type and length of each trigger.
        self.triggers = _table([(*key, length) for key, length in triggers.items()], 3)
        #: The row and type of each rejection.
        self.rejections = _table(list(rejections - triggers.keys()), 2)
        #: The row and type of each trigger that the corpus came with.
        self.originals = _table(list(triggers.keys() - accepted), 2)

    @cached_property
    def _factorized_words(self) -> tuple[Indexes, list[str]]:
        ids, tokens = _numbered(chain.from_iterable(x.tokens for x in self.sentences))
        word_ids, words = _numbered(map(str.lower, tokens))
        return word_ids[ids], words

    @property
    def words(self) -> Indexes:
        """For each row, the position of its word in `vocabulary`."""
        return self._factorized_words[0]

    @property
    def vocabulary(self) -> list[str]:
        """The corpus's distinct words, in lower case."""
        return self._factorized_words[1]

    @cached_property
    def open_labels(self) -> list[IndexedTrigger]:
        """The original labels that nobody has corrected, in order, even those of unknown types."""
        return [
            (index, label)
            for index, sentence in enumerate(self.sentences)
            if sentence.triggers
            for label in sorted({*sentence.triggers}.difference(sentence.accepted))
        ]

    @cached_property
    def open_table(self) -> Indexes:
        """The row, type, length and position of each of `open_labels`. An unknown type is -1."""
        type_ids = {name: type_id for type_id, name in enumerate(self.types)}
        starts = self.starts.tolist()
        entries: list[tuple[int, ...]] = [
            (starts[index] + x.start, type_ids.get(x.type, -1), x.end - x.start, position)
            for position, (index, x) in enumerate(self.open_labels)
        ]
        return np.array(entries, dtype=np.int64).reshape(-1, 4).T

    def places(self, rows: Indexes) -> tuple[Indexes, Indexes]:
        """For each row, its sentence's index and its position in that sentence."""
        indexes = self.sentence_of[rows]
        return indexes, rows - self.starts[indexes]

    def batch(self, indexes: Indexes) -> Batch:
        """A batch of these sentences, with all their words."""
        indexes = np.sort(indexes)
        lengths = self.lengths[indexes]
        rows = ranges(self.starts[indexes], lengths)
        sentence_of = np.repeat(np.arange(len(indexes)), lengths)
        return Batch(indexes, lengths, rows, sentence_of, rows - self.starts[indexes][sentence_of])

    def chunks(self, indexes: Indexes, tokens: int) -> list[Indexes]:
        """Splits these sentences, in order, into chunks of about this many tokens."""
        numbers = np.cumsum(self.lengths[indexes]) // tokens
        return np.split(indexes, np.flatnonzero(np.diff(numbers)) + 1) if len(indexes) else []


def _numbered(texts: Iterable[str]) -> tuple[Indexes, list[str]]:
    """Each text's position among the distinct texts, and those in the order of their first use."""
    position_of = defaultdict[str, int](count().__next__)
    return np.fromiter(map(position_of.__getitem__, texts), np.int64), list(position_of)


def _table(entries: list[tuple[int, ...]], fields: int) -> Indexes:
    return np.ascontiguousarray(np.array(sorted(entries), dtype=np.int64).reshape(-1, fields).T)


class Partition:
    """Divides a corpus's sentences into splits and folds. Empty sentences are left out."""

    def __init__(self, documents: Sequence[Document], settings: Settings) -> None:
        self._settings = settings
        self.sentences = sentences_of(documents)
        sizes = [len(document.sentences) for document in documents]
        self.document_of = np.repeat(np.arange(len(documents)), sizes)
        self.split_of = np.repeat([document.split for document in documents], sizes)
        self.nonempty = np.flatnonzero([bool(x.tokens) for x in self.sentences])
        if not len(self.nonempty):
            raise ScanError("The corpus has no words to scan. Import one that has.")
        is_train = (self.split_of == Split.TRAIN)[self.nonempty]
        self.train, self.held_out = self.nonempty[is_train], self.nonempty[~is_train]
        #: The sentences that the finder may learn from.
        self.learnable = self.nonempty if settings.learn_from is LearnFrom.ALL else self.train

    def sentences_at(self, indexes: Indexes) -> list[Sentence]:
        return [self.sentences[index] for index in indexes]

    def label_count(self, indexes: Indexes) -> int:
        return sum(len(sentence.triggers) for sentence in self.sentences_at(indexes))

    def scoring_folds(self) -> list[Fold]:
        """Folds that score every sentence once: those of `learnable`, and one for any others."""
        others = np.setdiff1d(self.nonempty, self.learnable)
        return self.folds(self.learnable) + ([(self.learnable, others)] if len(others) else [])

    def folds(self, indexes: Indexes) -> list[Fold]:
        """Divides these sentences for cross-fitting, so that no model scores what it has seen."""
        count, seed = self._settings.folds, self._settings.seed
        annotated = np.array([x.annotated for x in self.sentences_at(indexes)], dtype=bool)
        fold_of = np.full(len(self.sentences), -1)
        # Divided separately, or much unannotated text could leave all the labels in one fold.
        for group in filter(len, (indexes[annotated], indexes[~annotated])):
            cuts = np.flatnonzero(np.diff(self.document_of[group])) + 1
            documents = [document.tolist() for document in np.split(group, cuts)]
            for number, fold in enumerate(make_folds(documents, count, seed)):
                fold_of[fold] = number
        folds = [np.flatnonzero(fold_of == number) for number in range(fold_of.max() + 1)]
        return [(np.setdiff1d(indexes, fold), fold) for fold in folds]

    def can_train_on(self, indexes: Indexes) -> bool:
        """Whether these sentences have enough labels, and enough are labelled to fill the folds."""
        labelled = sum(x.annotated or bool(x.triggers) for x in self.sentences_at(indexes))
        return self.label_count(indexes) >= MIN_TRIGGERS and labelled >= self._settings.folds

    def require_labels(self) -> None:
        """Refuses a corpus that has too few labels, or labelled sentences, to train on."""
        labels = self.label_count(self.learnable)
        if labels < MIN_TRIGGERS:
            only_train = self._settings.learn_from is LearnFrom.TRAIN
            raise ScanError(
                f"{'The train split' if only_train else 'The corpus'} has too few labels to learn "
                f"from: {labels}, and training needs at least {MIN_TRIGGERS}. Import more labelled "
                f"sentences, {'learn from all splits, ' if only_train else ''}or scan with a saved "
                "detector."
            )
        if not self.can_train_on(self.learnable):
            raise ScanError(
                f"A scan needs at least {self._settings.folds} labelled sentences, so that each "
                "can be scored by a model that has not seen it. Import more."
            )


def make_folds(documents: Sequence[Sequence[int]], count: int, seed: int) -> list[list[int]]:
    """Assigns documents, each a list of sentence indexes, to `count` folds of similar size.

    If the documents are few, or one would fill a fold, blocks of neighbouring sentences are
    assigned instead. Labels play no part, so a retraining keeps the folds of the scan before it.
    """
    total = sum(map(len, documents))
    units = [document for document in documents if document]
    if len(units) < MIN_DOCUMENTS_PER_FOLD * count or max(map(len, units)) > total / count:
        size = max(1, min(MAX_BLOCK_SENTENCES, total // (MIN_DOCUMENTS_PER_FOLD * count)))
        units = [
            unit[first : first + size] for unit in units for first in range(0, len(unit), size)
        ]
    random.Random(seed).shuffle(units)
    folds: list[list[int]] = [[] for _ in range(count)]
    for unit in units:
        min(folds, key=len).extend(unit)
    return [sorted(fold) for fold in folds if fold]
