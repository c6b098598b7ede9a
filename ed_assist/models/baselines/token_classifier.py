"""The token classifier: an ordinary softmax over the labels, for each word by itself.

It has the finder's encoder, head, folds and training loop, and differs only in the loss.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, pad

from ed_assist.core.arrays import Floats, Indexes
from ed_assist.core.corpus import Document, Trigger
from ed_assist.models.baselines.lesson import Lesson
from ed_assist.models.triggers.blueprint import Blueprint
from ed_assist.models.triggers.examples import Batch, Examples
from ed_assist.models.triggers.layout import Layout
from ed_assist.models.triggers.loss import Targets
from ed_assist.models.triggers.sampling import each_batch
from ed_assist.models.triggers.scorers import Corpus, Scorer
from ed_assist.models.triggers.settings import Settings
from ed_assist.models.triggers.training import Course, train
from ed_assist.runtime.devices import refusing_out_of_memory
from ed_assist.runtime.progress import Progress

LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True)
class Classified:
    examples: Examples
    rows: Indexes
    probabilities: Floats  # [rows, 1 + types]: no trigger, then the start of one of each type

    def ranking(self) -> list[tuple[int, Trigger]]:
        """Unlabelled words and types, likeliest first."""
        places, types = (self.probabilities[:, 1:] > LEAST_PROBABILITY).nonzero()
        order = np.argsort(-self.probabilities[places, types + 1], kind="stable")
        return self._unlabelled(places[order], types[order])

    def by_cleanlab(self) -> list[tuple[int, Trigger]]:
        """Unlabelled words by cleanlab's label quality, worst first, with their likeliest types."""
        from cleanlab.token_classification.rank import get_label_quality_scores

        examples = self.examples
        classes = np.zeros(len(examples.sentence_of), dtype=int)
        classes[examples.triggers[0]] = examples.triggers[1] + 1
        cuts = np.flatnonzero(np.diff(examples.sentence_of[self.rows])) + 1
        labels = [own.tolist() for own in np.split(classes[self.rows], cuts)]
        _, quality = get_label_quality_scores(labels, np.split(self.probabilities, cuts))
        order = np.argsort(np.concatenate(quality), kind="stable")
        return self._unlabelled(order, self.probabilities[order, 1:].argmax(axis=1))

    def _unlabelled(self, places: Indexes, types: Indexes) -> list[tuple[int, Trigger]]:
        examples, rows = self.examples, self.rows[places]
        indexes = examples.sentence_of[rows]
        words = zip(
            indexes.tolist(), (rows - examples.starts[indexes]).tolist(), types, strict=True
        )
        return [
            (index, Trigger(start, start + 1, examples.types[kind]))
            for index, start, kind in words
            if not any(x.start <= start < x.end for x in examples.sentences[index].triggers)
        ]


def classes_of(targets: Targets) -> Tensor:
    """For each word: 0 for no trigger, or else its type's place, from 1."""
    words, types = targets.triggers
    classes = torch.zeros_like(targets.tokens)
    classes[words] = types + 1
    return classes


def fit(lesson: Lesson) -> Scorer:
    return lesson.taught(lesson.corpus.new_scorer(lesson.blueprint), softmax_loss)


def softmax_loss(scores: Tensor, targets: Targets, _settings: Settings) -> Tensor:
    classes = classes_of(targets)
    losses = cross_entropy(pad(scores, (1, 0)), classes, reduction="none")
    return (losses * torch.where(classes > 0, 1, targets.weights)).sum()


@refusing_out_of_memory()
def classify(
    documents: Sequence[Document],
    wanted: Indexes,
    settings: Settings,
    cache: Path,
    progress: Progress,
) -> Classified:
    """Out-of-sample probabilities for the `wanted` sentences."""
    layout = Layout(documents, settings)
    layout.require_labels()
    corpus = Corpus(settings).read(layout.sentences, cache, progress.part(0, 0.5, "Reading"))
    blueprint = Blueprint.for_labels(layout.at(layout.learned), settings, {}).for_finder()
    examples = Examples(layout.sentences, blueprint.types)
    folds = [(rest, np.intersect1d(fold, wanted)) for rest, fold in layout.scoring_folds()]
    folds = [(rest, fold) for rest, fold in folds if len(fold)]
    parts: list[tuple[Indexes, Floats]] = []
    for number, (rest, fold) in enumerate(folds):
        part = progress.part(0.5, 1, "Training").part(
            number / len(folds), (number + 1) / len(folds)
        )
        scorer = corpus.new_scorer(blueprint)
        train(scorer, examples, Course.whole(examples, rest, settings), part, softmax_loss)

        def probabilities(batch: Batch, scorer: Scorer = scorer) -> tuple[Indexes, Floats]:
            return batch.rows, pad(scorer(batch).scores[0], (1, 0)).softmax(dim=1).cpu().numpy()

        parts += each_batch(scorer, examples, fold, probabilities, Progress())
    rows, values = zip(*parts, strict=True)
    return Classified(examples, np.concatenate(rows), np.concatenate(values))
