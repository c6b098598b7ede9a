"""HiddenCRF (Jie et al., 2019): an unlabelled word's label is latent.

Its labels are weighed by a classifier that has not seen its sentence.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ed_assist.models.baselines import token_classifier
from ed_assist.models.baselines.crf import BARRED, Chain
from ed_assist.models.baselines.lesson import Lesson
from ed_assist.models.triggers.examples import Batch
from ed_assist.models.triggers.loss import Targets
from ed_assist.models.triggers.sampling import each_batch
from ed_assist.models.triggers.scorers import Scorer
from ed_assist.models.triggers.settings import Settings
from ed_assist.runtime.progress import Progress


def fit(lesson: Lesson) -> Scorer:
    examples, halves = lesson.examples, np.array_split(lesson.indexes, 2)
    guesses = torch.zeros(len(examples.sentence_of), len(examples.types) + 1, dtype=torch.half)
    for at, (seen, unseen) in enumerate([halves, halves[::-1]]):
        stretch = lesson.progress.part(at / 8, (at + 1) / 8)
        guide = token_classifier.fit(replace(lesson, indexes=seen, progress=stretch, merit=None))

        def guess(batch: Batch, guide: Scorer = guide) -> tuple[np.ndarray, Tensor]:
            return batch.rows, pad(guide(batch).scores[0], (1, 0)).log_softmax(dim=1)

        for rows, chances in each_batch(guide, examples, unseen, guess, Progress()):
            guesses[rows] = chances.clamp(min=BARRED).half().cpu()
    scorer = lesson.new(Chain)

    def objective(scores: Tensor, targets: Targets, _settings: Settings) -> Tensor:
        return scorer.loss(scores, targets, guesses[targets.rows].to(scores))

    return replace(lesson, progress=lesson.progress.part(0.25, 1)).taught(scorer, objective)
