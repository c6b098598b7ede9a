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
from ed_assist.models.baselines.base import TrainingRun
from ed_assist.models.triggers.config import ModelConfig
from ed_assist.models.triggers.data import Batch, Examples, IndexedTrigger, Partition
from ed_assist.models.triggers.loss import Targets
from ed_assist.models.triggers.model import EncodedCorpus, Scorer
from ed_assist.models.triggers.sampling import map_batches
from ed_assist.models.triggers.settings import Settings
from ed_assist.models.triggers.training import TrainingPlan, train
from ed_assist.runtime.devices import out_of_memory_as_scan_error
from ed_assist.runtime.progress import Progress

MIN_PROBABILITY = 1e-4


@dataclass(frozen=True)
class Classified:
    """The token classifier's out-of-sample probabilities."""

    examples: Examples
    rows: Indexes
    probabilities: Floats  # [rows, 1 + types]: no trigger, then the start of one of each type

    def ranking(self) -> list[IndexedTrigger]:
        """The unlabelled words with their types, likeliest first."""
        positions, types = (self.probabilities[:, 1:] > MIN_PROBABILITY).nonzero()
        order = np.argsort(-self.probabilities[positions, types + 1], kind="stable")
        return self._unlabelled(positions[order], types[order])

    def by_cleanlab(self) -> list[IndexedTrigger]:
        """Unlabelled words by cleanlab's label quality, worst first, with their likeliest types."""
        order = np.argsort(self._quality(), kind="stable")
        return self._unlabelled(order, self.probabilities[order, 1:].argmax(axis=1))

    def labels_by_cleanlab(self, method: str = "self_confidence") -> list[IndexedTrigger]:
        """The labels by cleanlab's quality score for their first words, worst first."""
        examples, quality = self.examples, np.ones(len(self.examples.sentence_of))
        quality[self.rows] = self._quality(method)
        order = np.argsort(quality[examples.open_table[0]], kind="stable")
        return [examples.open_labels[position] for position in order]

    def _quality(self, method: str = "self_confidence") -> Floats:
        from cleanlab.token_classification.rank import get_label_quality_scores

        examples = self.examples
        classes = np.zeros(len(examples.sentence_of), dtype=int)
        classes[examples.triggers[0]] = examples.triggers[1] + 1
        cuts = np.flatnonzero(np.diff(examples.sentence_of[self.rows])) + 1
        labels = [sentence.tolist() for sentence in np.split(classes[self.rows], cuts)]
        probabilities = np.split(self.probabilities, cuts)
        _, quality = get_label_quality_scores(labels, probabilities, token_score_method=method)
        return np.concatenate(quality)

    def _unlabelled(self, positions: Indexes, types: Indexes) -> list[IndexedTrigger]:
        examples, rows = self.examples, self.rows[positions]
        indexes = examples.sentence_of[rows]
        words = zip(
            indexes.tolist(), (rows - examples.starts[indexes]).tolist(), types, strict=True
        )
        return [
            (index, Trigger(start, start + 1, examples.types[type_id]))
            for index, start, type_id in words
            if not any(x.start <= start < x.end for x in examples.sentences[index].triggers)
        ]


def classes_of(targets: Targets) -> Tensor:
    """Each word's class: 0 for no trigger, or else 1 plus its type's position."""
    words, types = targets.triggers
    classes = torch.zeros_like(targets.tokens)
    classes[words] = types + 1
    return classes


def fit(run: TrainingRun) -> Scorer:
    return run.train(softmax_loss)


def softmax_loss(scores: Tensor, targets: Targets, _settings: Settings) -> Tensor:
    classes = classes_of(targets)
    losses = cross_entropy(pad(scores, (1, 0)), classes, reduction="none")
    return (losses * torch.where(classes > 0, 1, targets.weights)).sum()


@out_of_memory_as_scan_error()
def classify(
    documents: Sequence[Document],
    wanted: Indexes,
    settings: Settings,
    cache: Path,
    progress: Progress,
) -> Classified:
    """Classifies the words of the `wanted` sentences, each with a model that has not seen it."""
    partition = Partition(documents, settings)
    partition.require_labels()
    corpus = EncodedCorpus(settings).load(
        partition.sentences, cache, progress.part(0, 0.5, "Reading")
    )
    config = ModelConfig.from_labels(
        partition.sentences_at(partition.learnable), settings, {}
    ).for_finder()
    examples = Examples(partition.sentences, config.types)
    folds = [
        (training, np.intersect1d(fold, wanted)) for training, fold in partition.scoring_folds()
    ]
    folds = [(training, fold) for training, fold in folds if len(fold)]
    parts: list[tuple[Indexes, Floats]] = []
    for number, (training, fold) in enumerate(folds):
        part = progress.part(0.5, 1, "Training").part(
            number / len(folds), (number + 1) / len(folds)
        )
        scorer = corpus.new_scorer(config)
        train(
            scorer,
            examples,
            TrainingPlan.from_scratch(examples, training, settings),
            part,
            softmax_loss,
        )

        def probabilities(batch: Batch, scorer: Scorer = scorer) -> tuple[Indexes, Floats]:
            return batch.rows, pad(scorer(batch).scores[0], (1, 0)).softmax(dim=1).cpu().numpy()

        parts += map_batches(scorer, examples, fold, probabilities, Progress())
    rows, values = zip(*parts, strict=True)
    return Classified(examples, np.concatenate(rows), np.concatenate(values))
