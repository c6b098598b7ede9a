"""DMBERT (Wang et al., 2019): the states up to a word and after it are max-pooled separately."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad, relu

from ed_assist.models.baselines.base import SequenceScorer, TrainingRun
from ed_assist.models.baselines.token_classifier import softmax_loss
from ed_assist.models.triggers.config import ModelConfig
from ed_assist.models.triggers.model import EncodedCorpus, Scorer

POOLED = 32


class MultiPooling(SequenceScorer):
    def __init__(self, config: ModelConfig, corpus: EncodedCorpus) -> None:
        width = config.settings.hidden_size + 2 * POOLED
        super().__init__(config, corpus, width)
        self.word = nn.Linear(corpus.features.size, width - POOLED)

    def embed(self, words: Tensor) -> Tensor:
        embedded: Tensor = self.word(words)
        return embedded

    def states(self, padded: Tensor, is_word: Tensor) -> Tensor:
        pooled = relu(padded[..., :POOLED])  # so that padding never wins
        after = pad(pooled[:, 1:], (0, 0, 0, 1)).flip(1).cummax(dim=1).values.flip(1)
        # The word's own state replaces the paper's markers, which would cost a pass for each word.
        return torch.cat([pooled.cummax(dim=1).values, after, gelu(padded[..., POOLED:])], dim=2)


def fit(run: TrainingRun) -> Scorer:
    return run.train(softmax_loss, run.build(MultiPooling))
