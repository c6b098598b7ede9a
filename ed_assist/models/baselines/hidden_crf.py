"""HiddenCRF (Jie et al., 2019): an unlabelled word's label is latent.

The word's possible labels are weighted by a classifier that has not seen its sentence.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ed_assist.models.baselines import token_classifier
from ed_assist.models.baselines.base import TrainingRun
from ed_assist.models.baselines.crf import RULED_OUT, CrfScorer
from ed_assist.models.triggers.data import Batch
from ed_assist.models.triggers.loss import Targets
from ed_assist.models.triggers.model import Scorer
from ed_assist.models.triggers.sampling import map_batches
from ed_assist.models.triggers.settings import Settings
from ed_assist.runtime.progress import Progress


def fit(run: TrainingRun) -> Scorer:
    examples, halves = run.examples, np.array_split(run.indexes, 2)
    priors = torch.zeros(len(examples.sentence_of), len(examples.types) + 1, dtype=torch.half)
    for half, (seen, unseen) in enumerate([halves, halves[::-1]]):
        part = run.progress.part(half / 8, (half + 1) / 8)
        classifier = token_classifier.fit(replace(run, indexes=seen, progress=part, validate=None))

        def classify(batch: Batch, classifier: Scorer = classifier) -> tuple[np.ndarray, Tensor]:
            return batch.rows, pad(classifier(batch).scores[0], (1, 0)).log_softmax(dim=1)

        for rows, log_priors in map_batches(classifier, examples, unseen, classify, Progress()):
            priors[rows] = log_priors.clamp(min=RULED_OUT).half().cpu()
    scorer = run.build(CrfScorer)

    def objective(scores: Tensor, targets: Targets, _settings: Settings) -> Tensor:
        return scorer.loss(scores, targets, priors[targets.rows].to(scores))

    return replace(run, progress=run.progress.part(0.25, 1)).train(objective, scorer)
