"""Hybrid (Feng et al., 2016): a bidirectional LSTM beside convolutions of widths 2 and 3."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu

from ed_assist.models.baselines.base import SequenceScorer, TrainingRun
from ed_assist.models.baselines.token_classifier import softmax_loss
from ed_assist.models.triggers.config import ModelConfig
from ed_assist.models.triggers.model import EncodedCorpus, Scorer

EMBEDDED, STATES, FILTERS = 128, 64, 32
WIDTHS = (2, 3)


class Hybrid(SequenceScorer):
    def __init__(self, config: ModelConfig, corpus: EncodedCorpus) -> None:
        super().__init__(config, corpus, 2 * STATES + len(WIDTHS) * FILTERS)
        self.word = nn.Linear(corpus.features.size // 2, EMBEDDED)
        self.forwards, self.backwards = (nn.LSTM(EMBEDDED, STATES, batch_first=True) for _ in "fb")
        self.convolutions = nn.ModuleList(nn.Conv1d(EMBEDDED, FILTERS, width) for width in WIDTHS)

    def embed(self, words: Tensor) -> Tensor:
        """Uses the encoder's shallow layer in place of word embeddings."""
        embedded: Tensor = self.word(words[:, : self.word.in_features])
        return embedded

    def states(self, padded: Tensor, is_word: Tensor) -> Tensor:
        tokens = torch.arange(padded.shape[1], device=padded.device)
        mirrored = (is_word.sum(dim=1, keepdim=True) - 1 - tokens).clamp(min=0)
        reverse = torch.arange(len(padded), device=padded.device)[:, None], mirrored
        states = [self.forwards(padded)[0], self.backwards(padded[reverse])[0][reverse]]
        for width, convolution in zip(WIDTHS, self.convolutions, strict=True):
            local = relu(convolution(pad(padded.mT, (0, width - 1)))).mT * is_word[..., None]
            states.append(local.amax(dim=1, keepdim=True).expand_as(local))
        return torch.cat(states, dim=2)


def fit(run: TrainingRun) -> Scorer:
    return run.train(softmax_loss, run.build(Hybrid))
