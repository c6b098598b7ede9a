"""Hybrid (Feng et al., 2016): a bidirectional LSTM beside convolutions of widths 2 and 3."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu

from ed_assist.models.baselines.lesson import Lesson
from ed_assist.models.baselines.sequences import Sequential
from ed_assist.models.baselines.token_classifier import softmax_loss
from ed_assist.models.triggers.blueprint import Blueprint
from ed_assist.models.triggers.scorers import Corpus, Scorer

EMBEDDED, STATES, FILTERS = 128, 64, 32
WIDTHS = (2, 3)


class Hybrid(Sequential):
    def __init__(self, blueprint: Blueprint, corpus: Corpus) -> None:
        super().__init__(blueprint, corpus, 2 * STATES + len(WIDTHS) * FILTERS)
        self.word = nn.Linear(corpus.features.size // 2, EMBEDDED)
        self.forwards, self.backwards = (nn.LSTM(EMBEDDED, STATES, batch_first=True) for _ in "fb")
        self.chunks = nn.ModuleList(nn.Conv1d(EMBEDDED, FILTERS, each) for each in WIDTHS)

    def embed(self, words: Tensor) -> Tensor:
        """The shallow layer stands in for word embeddings."""
        embedded: Tensor = self.word(words[:, : self.word.in_features])
        return embedded

    def states(self, padded: Tensor, inside: Tensor) -> Tensor:
        tokens = torch.arange(padded.shape[1], device=padded.device)
        mirrored = (inside.sum(dim=1, keepdim=True) - 1 - tokens).clamp(min=0)
        turn = torch.arange(len(padded), device=padded.device)[:, None], mirrored
        found = [self.forwards(padded)[0], self.backwards(padded[turn])[0][turn]]
        for width, chunks in zip(WIDTHS, self.chunks, strict=True):
            local = relu(chunks(pad(padded.mT, (0, width - 1)))).mT * inside[..., None]
            found.append(local.amax(dim=1, keepdim=True).expand_as(local))
        return torch.cat(found, dim=2)


def fit(lesson: Lesson) -> Scorer:
    return lesson.taught(lesson.new(Hybrid), softmax_loss)
