"""NegSPL (Li, Liu and Shi, 2021): only a random part of the unlabelled words are negatives."""

from dataclasses import replace

import torch
from torch import Tensor

from ed_assist.models.baselines.base import TrainingRun
from ed_assist.models.baselines.token_classifier import softmax_loss
from ed_assist.models.triggers.loss import Targets
from ed_assist.models.triggers.model import Scorer
from ed_assist.models.triggers.settings import Settings

#: The paper's λ: the share of the unlabelled words that are sampled.
NEGATIVE_SHARE = 0.35


def sampled_loss(scores: Tensor, targets: Targets, settings: Settings) -> Tensor:
    drawn = torch.rand_like(targets.weights) < NEGATIVE_SHARE
    return softmax_loss(scores, replace(targets, weights=targets.weights * drawn), settings)


def fit(run: TrainingRun) -> Scorer:
    return run.train(sampled_loss)
