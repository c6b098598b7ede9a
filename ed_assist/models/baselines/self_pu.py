"""Self-PU (Chen et al., 2020): a non-negative PU risk, and a growing set of trusted words."""

from itertools import count

import torch
from torch import Tensor
from torch.nn.functional import pad

from ed_assist.models.baselines.base import TrainingRun
from ed_assist.models.baselines.token_classifier import classes_of
from ed_assist.models.triggers.loss import Targets
from ed_assist.models.triggers.model import Scorer
from ed_assist.models.triggers.settings import Settings

#: The probability above which a word is trusted falls from 1 to this in training's second half.
MIN_TRUSTED = 0.9


def risk(scores: Tensor, targets: Targets, labelled_share: float, trusted_above: float) -> Tensor:
    """The positive-unlabelled risk, plus the loss of the trusted words on their predicted types.

    Each labelled trigger represents 1 / `labelled_share` triggers. The loss that the unlabelled
    ones would have as negatives is subtracted.
    """
    costs, classes = -pad(scores, (1, 0)).log_softmax(dim=1), classes_of(targets)
    labelled = classes > 0
    lowest_cost, likeliest = costs.min(dim=1)
    trusted = ~labelled & (likeliest > 0) & ((-lowest_cost).exp() > trusted_above)
    positives = costs.gather(1, classes[:, None])[labelled].sum() / labelled_share
    unlabelled = (costs[:, 0] * targets.weights)[~labelled].sum()
    negatives = unlabelled - (1 / labelled_share - 1) * costs[labelled, 0].sum()
    # Kiryo et al. (2017): a risk below zero is overfitting, and the step undoes it.
    pu = torch.where(negatives < 0, -negatives, positives + negatives)
    return pu + (lowest_cost * targets.weights)[trusted].sum()


def fit(run: TrainingRun) -> Scorer:
    steps, total = count(), run.plan.steps

    def objective(scores: Tensor, targets: Targets, _settings: Settings) -> Tensor:
        advance = min(1, 2 * next(steps) / total - 1)
        return risk(scores, targets, run.labelled_share, 1 - (1 - MIN_TRUSTED) * advance)

    return run.train(objective)
