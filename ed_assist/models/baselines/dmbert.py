"""DMBERT (Wang et al., 2019): the states up to a word and after it are max-pooled apart."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad, relu

from ed_assist.models.baselines.lesson import Lesson
from ed_assist.models.baselines.sequences import Sequential
from ed_assist.models.baselines.token_classifier import softmax_loss
from ed_assist.models.triggers.blueprint import Blueprint
from ed_assist.models.triggers.scorers import Corpus, Scorer

POOLED = 32


class MultiPooling(Sequential):
    def __init__(self, blueprint: Blueprint, corpus: Corpus) -> None:
        width = blueprint.settings.hidden_size + 2 * POOLED
        super().__init__(blueprint, corpus, width)
        self.word = nn.Linear(corpus.features.size, width - POOLED)

    def embed(self, words: Tensor) -> Tensor:
        embedded: Tensor = self.word(words)
        return embedded

    def states(self, padded: Tensor, inside: Tensor) -> Tensor:
        pooled = relu(padded[..., :POOLED])  # so that padding never wins
        after = pad(pooled[:, 1:], (0, 0, 0, 1)).flip(1).cummax(dim=1).values.flip(1)
        # The word's own state stands in for the markers, which would cost a pass for each word.
        return torch.cat([pooled.cummax(dim=1).values, after, gelu(padded[..., POOLED:])], dim=2)


def fit(lesson: Lesson) -> Scorer:
    return lesson.taught(lesson.new(MultiPooling), softmax_loss)
