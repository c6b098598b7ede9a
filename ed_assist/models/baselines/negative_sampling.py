"""NegSPL (Li, Liu and Shi, 2021): only a random part of the unlabelled words are negatives."""

from dataclasses import replace

import torch
from torch import Tensor

from ed_assist.models.baselines.lesson import Lesson
from ed_assist.models.baselines.token_classifier import softmax_loss
from ed_assist.models.triggers.loss import Targets
from ed_assist.models.triggers.scorers import Scorer
from ed_assist.models.triggers.settings import Settings

#: Their λ: negatives for each token of the sentence.
SAMPLED = 0.35


def sampled_loss(scores: Tensor, targets: Targets, settings: Settings) -> Tensor:
    drawn = torch.rand_like(targets.weights) < SAMPLED
    return softmax_loss(scores, replace(targets, weights=targets.weights * drawn), settings)


def fit(lesson: Lesson) -> Scorer:
    return lesson.taught(lesson.corpus.new_scorer(lesson.blueprint), sampled_loss)
