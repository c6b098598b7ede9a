"""What a method is given to learn from. Each method's module has `fit(lesson) -> Scorer`.

A scorer gives each word's log-odds for each type against no event, so its own threshold is zero.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch

from ed_assist.core.arrays import Indexes
from ed_assist.models.triggers.blueprint import Blueprint
from ed_assist.models.triggers.examples import Examples
from ed_assist.models.triggers.scorers import Corpus, Scorer
from ed_assist.models.triggers.training import Course, Objective, train
from ed_assist.runtime.devices import best_device
from ed_assist.runtime.progress import Progress

Kind = TypeVar("Kind", bound=Scorer)
CHECKPOINTS = 3


@dataclass(frozen=True)
class Lesson:
    corpus: Corpus
    blueprint: Blueprint
    examples: Examples
    indexes: Indexes
    #: The share of the triggers that have their label.
    kept: float
    cache: Path
    progress: Progress
    #: A model's merit on dev. Without it, the last weights are kept.
    merit: Callable[[Scorer], float] | None = None

    def new(self, kind: Callable[[Blueprint, Corpus], Kind]) -> Kind:
        torch.manual_seed(self.blueprint.settings.seed)
        return kind(self.blueprint, self.corpus).to(best_device())

    @property
    def course(self) -> Course:
        return Course.whole(self.examples, self.indexes, self.blueprint.settings)

    def taught(self, scorer: Kind, objective: Objective, *, sampling: bool = True) -> Kind:
        """With the weights of its best checkpoint."""
        tried: list[tuple[float, dict[str, torch.Tensor]]] = []

        def report(share: float, _loss: float | None) -> None:
            self.progress(share)
            if self.merit and share * CHECKPOINTS >= len(tried) + 1:
                weights = {name: each.clone() for name, each in scorer.weights().items()}
                tried.append((self.merit(scorer), weights))
                scorer.train()

        train(scorer, self.examples, self.course, report, objective, sampling=sampling)
        if tried:
            scorer.load_state_dict(max(reversed(tried), key=lambda x: x[0])[1], strict=False)
        return scorer
