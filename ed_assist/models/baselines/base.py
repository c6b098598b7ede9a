"""What the methods of an experiment share.

A method is a module with `fit(run: TrainingRun) -> Scorer`, and a line in the registry in
`research/experiments/plan.py`. Its scorer gives each word's log-odds for each type against no
event, so the method's own threshold is zero.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor, nn

from ed_assist.core.arrays import Indexes
from ed_assist.encoding.features import CachedVectors
from ed_assist.models.triggers.config import ModelConfig
from ed_assist.models.triggers.data import Batch, Examples
from ed_assist.models.triggers.model import EncodedCorpus, PooledDropout, Scorer, ScorerOutput
from ed_assist.models.triggers.training import Objective, TrainingPlan, train
from ed_assist.runtime.devices import best_device, to_tensor
from ed_assist.runtime.progress import Progress

AnyScorer = TypeVar("AnyScorer", bound=Scorer)
CHECKPOINTS = 3


@dataclass(frozen=True)
class TrainingRun:
    """Everything that a method is given to train with."""

    corpus: EncodedCorpus
    config: ModelConfig
    examples: Examples
    indexes: Indexes  # of the sentences to train on
    labelled_share: float  # of the true triggers in those sentences
    cache: Path
    progress: Progress
    #: Scores a checkpoint on dev. Without it, the last weights are kept.
    validate: Callable[[Scorer], float] | None = None

    @property
    def plan(self) -> TrainingPlan:
        return TrainingPlan.from_scratch(self.examples, self.indexes, self.config.settings)

    def build(self, architecture: Callable[[ModelConfig, EncodedCorpus], AnyScorer]) -> AnyScorer:
        """An untrained scorer of a method's own architecture."""
        torch.manual_seed(self.config.settings.seed)
        return architecture(self.config, self.corpus).to(best_device())

    def train(
        self, objective: Objective, scorer: Scorer | None = None, *, mc_dropout: bool = True
    ) -> Scorer:
        """Trains the scorer, or else the mode's usual one, and restores its best checkpoint."""
        scorer = scorer or self.corpus.new_scorer(self.config)
        checkpoints: list[tuple[float, dict[str, Tensor]]] = []

        def report(share: float, _loss: float | None) -> None:
            self.progress(share)
            if self.validate and share * CHECKPOINTS >= len(checkpoints) + 1:
                weights = {name: value.clone() for name, value in scorer.weights().items()}
                checkpoints.append((self.validate(scorer), weights))
                scorer.train()

        train(scorer, self.examples, self.plan, report, objective, mc_dropout=mc_dropout)
        if checkpoints:
            _, weights = max(reversed(checkpoints), key=lambda checkpoint: checkpoint[0])
            scorer.load_state_dict(weights, strict=False)
        return scorer


class SequenceScorer(Scorer):
    """The base of a classifier that reads each sentence's cached features as one sequence."""

    def __init__(self, config: ModelConfig, corpus: EncodedCorpus, width: int) -> None:
        super().__init__(config, corpus, corpus.features.size)
        self.drop_words = PooledDropout(config.settings.dropout, corpus.features.size)
        self.drop_states = PooledDropout(config.settings.dropout, width)
        self.score = nn.Linear(width, len(config.types))
        nn.init.constant_(self.score.bias, -3.0)

    def embed(self, words: Tensor) -> Tensor:
        """Maps [words, features] to [words, embedded], before padding multiplies the cost."""
        raise NotImplementedError

    def states(self, padded: Tensor, is_word: Tensor) -> Tensor:
        """Maps [sentences, tokens, embedded] to [sentences, tokens, width]."""
        raise NotImplementedError

    def forward(self, batch: Batch, samples: int = 1) -> ScorerOutput:
        vectors = CachedVectors(self._corpus.features, batch.sentences, self.device)
        words = self.embed(self.drop_words(vectors.words(batch.sentence_of, batch.tokens)))
        lengths = to_tensor(batch.lengths, self.device)
        is_word = torch.arange(int(lengths.max()), device=self.device) < lengths[:, None]
        padded = words.new_zeros(*is_word.shape, words.shape[1]).index_put((is_word,), words)
        scores = self.score(self.drop_states(self.states(padded, is_word)[is_word]))[None]
        return ScorerOutput(scores, lambda words, _: self.spans(vectors, batch.with_words(words)))
