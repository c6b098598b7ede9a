"""Self-PU (Chen et al., 2020): a non-negative PU risk, and a growing set of trusted words."""

from itertools import count

import torch
from torch import Tensor
from torch.nn.functional import pad

from ed_assist.models.baselines.lesson import Lesson
from ed_assist.models.baselines.token_classifier import classes_of
from ed_assist.models.triggers.loss import Targets
from ed_assist.models.triggers.scorers import Scorer
from ed_assist.models.triggers.settings import Settings

#: The chance from which a word is trusted falls from 1 to this, over the second half of training.
LEAST_TRUSTED = 0.9


def risk(scores: Tensor, targets: Targets, kept: float, trusted_from: float) -> Tensor:
    """Each labelled trigger stands for 1 / `kept`, whose share of the unlabelled is taken out."""
    costs, classes = -pad(scores, (1, 0)).log_softmax(dim=1), classes_of(targets)
    labelled = classes > 0
    least, likeliest = costs.min(dim=1)
    trusted = ~labelled & (likeliest > 0) & ((-least).exp() > trusted_from)
    own = costs.gather(1, classes[:, None])[labelled].sum() / kept
    unlabelled = (costs[:, 0] * targets.weights)[~labelled].sum()
    negatives = unlabelled - (1 / kept - 1) * costs[labelled, 0].sum()
    # Kiryo et al. (2017): a risk below zero is overfitting, and the step undoes it.
    pu = torch.where(negatives < 0, -negatives, own + negatives)
    return pu + (least * targets.weights)[trusted].sum()


def fit(lesson: Lesson) -> Scorer:
    steps, total = count(), lesson.course.steps

    def objective(scores: Tensor, targets: Targets, _settings: Settings) -> Tensor:
        pace = min(1, 2 * next(steps) / total - 1)
        return risk(scores, targets, lesson.kept, 1 - (1 - LEAST_TRUSTED) * pace)

    return lesson.taught(lesson.corpus.new_scorer(lesson.blueprint), objective)
