"""The frame of a classifier that reads each sentence's features as one sequence."""

import torch
from torch import Tensor, nn

from ed_assist.encoding.features import CachedVectors
from ed_assist.models.triggers.blueprint import Blueprint
from ed_assist.models.triggers.examples import Batch
from ed_assist.models.triggers.head import Dropout
from ed_assist.models.triggers.scorers import Corpus, Scored, Scorer
from ed_assist.runtime.devices import on


class Sequential(Scorer):
    def __init__(self, blueprint: Blueprint, corpus: Corpus, width: int) -> None:
        super().__init__(blueprint, corpus, corpus.features.size)
        self.drop_words = Dropout(blueprint.settings.dropout, corpus.features.size)
        self.drop_states = Dropout(blueprint.settings.dropout, width)
        self.score = nn.Linear(width, len(blueprint.types))
        nn.init.constant_(self.score.bias, -3.0)

    def embed(self, words: Tensor) -> Tensor:
        """From [words, features], before padding multiplies the cost."""
        raise NotImplementedError

    def states(self, padded: Tensor, inside: Tensor) -> Tensor:
        """From [sentences, tokens, embedded] to [sentences, tokens, width]."""
        raise NotImplementedError

    def forward(self, batch: Batch, samples: int = 1) -> Scored:
        vectors = CachedVectors(self._corpus.features, batch.sentences, self.device)
        words = self.embed(self.drop_words(vectors.words(batch.sentence_of, batch.tokens)))
        lengths = on(self.device, batch.lengths)
        inside = torch.arange(int(lengths.max()), device=self.device) < lengths[:, None]
        padded = words.new_zeros(*inside.shape, words.shape[1]).index_put((inside,), words)
        scores = self.score(self.drop_states(self.states(padded, inside)[inside]))
        return Scored(scores[None], lambda words, _: self.spans(vectors, batch.only(words)))
