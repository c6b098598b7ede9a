"""Which sentences are learned from, and which are scored together."""

from collections.abc import Sequence

import numpy as np

from ed_assist.core.arrays import Indexes
from ed_assist.core.corpus import Document, Sentence, Split, sentences_of
from ed_assist.errors import ScanError
from ed_assist.models.triggers.folds import make_folds
from ed_assist.models.triggers.settings import MIN_TRIGGERS, LearnFrom, Settings


class Layout:
    """Sentences are named by their index in `sentences`. Empty ones are in none of the sets."""

    def __init__(self, documents: Sequence[Document], settings: Settings) -> None:
        self._settings = settings
        self.sentences = sentences_of(documents)
        sizes = [len(document.sentences) for document in documents]
        self.document_of = np.repeat(np.arange(len(documents)), sizes)
        self.readable = np.flatnonzero([bool(each.tokens) for each in self.sentences])
        if not len(self.readable):
            raise ScanError("The corpus has no words to scan. Import one that has.")
        self.split_of = np.repeat([document.split for document in documents], sizes)
        is_train = self.split_of == Split.TRAIN
        self.in_train = self.readable[is_train[self.readable]]
        self.held_out = self.readable[~is_train[self.readable]]
        self.learned = self.readable if settings.learn_from is LearnFrom.ALL else self.in_train

    def at(self, indexes: Indexes) -> list[Sentence]:
        return [self.sentences[index] for index in indexes]

    def label_count(self, indexes: Indexes) -> int:
        return sum(len(sentence.triggers) for sentence in self.at(indexes))

    def scoring_folds(self) -> list[tuple[Indexes, Indexes]]:
        """The folds, and one more for the sentences that no model learns from, if there are any."""
        unlearned = np.setdiff1d(self.readable, self.learned)
        return self.folds(self.learned) + [(self.learned, unlearned)] * bool(len(unlearned))

    def folds(self, indexes: Indexes) -> list[tuple[Indexes, Indexes]]:
        """For each fold of these sentences: those that its model learns from, and its own."""
        count, seed = self._settings.folds, self._settings.seed
        annotated = np.array([each.annotated for each in self.at(indexes)], dtype=bool)
        fold_of = np.full(len(self.sentences), -1)
        # Dealt apart, or much unlabelled text could leave all the labels in one fold.
        for own in (indexes[annotated], indexes[~annotated]):
            cuts = np.flatnonzero(np.diff(self.document_of[own])) + 1
            documents = [part.tolist() for part in np.split(own, cuts)]
            for number, fold in enumerate(make_folds(documents, count, seed) if len(own) else []):
                fold_of[fold] = number
        folds = [np.flatnonzero(fold_of == number) for number in range(fold_of.max() + 1)]
        return [(np.setdiff1d(indexes, fold), fold) for fold in folds]

    def require_labels(self) -> None:
        labels = self.label_count(self.learned)
        if labels < MIN_TRIGGERS:
            only_train = self._settings.learn_from is LearnFrom.TRAIN
            raise ScanError(
                f"{'The train split' if only_train else 'The corpus'} has too few labels to learn "
                f"from: {labels}, and training needs at least {MIN_TRIGGERS}. Import more labelled "
                f"sentences, {'learn from all splits, ' if only_train else ''}or scan with a saved "
                "detector."
            )
        teaching = sum(each.annotated or bool(each.triggers) for each in self.at(self.learned))
        if teaching < self._settings.folds:
            raise ScanError(
                f"A scan needs at least {self._settings.folds} labelled sentences, so that each "
                "can be scored by a model that has not seen it. Import more."
            )
