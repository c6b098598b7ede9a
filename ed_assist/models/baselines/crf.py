"""BERT-CRF: a linear chain over the token classifier's scores."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from ed_assist.models.baselines.lesson import Lesson
from ed_assist.models.baselines.token_classifier import classes_of
from ed_assist.models.triggers.blueprint import Blueprint
from ed_assist.models.triggers.examples import Batch
from ed_assist.models.triggers.loss import Targets
from ed_assist.models.triggers.scorers import Corpus, Quick, Scored, Scorer
from ed_assist.models.triggers.settings import Settings
from ed_assist.runtime.devices import on

#: A label that is ruled out. Less would underflow.
BARRED = -50.0


def log_partition(emissions: Tensor, transitions: Tensor, sentence_of: Tensor) -> Tensor:
    """Summed over the sentences. `emissions` is [words, labels], in the order of the text."""
    lengths = sentence_of.bincount().tolist()
    packed = nn.utils.rnn.pack_sequence([*torch.split(emissions, lengths)], enforce_sorted=False)
    first, *steps = torch.split(packed.data, packed.batch_sizes.tolist())
    onward, total = transitions.exp(), first.logsumexp(dim=1).sum()
    belief = first.softmax(dim=1)  # [sentences that are this long, labels]
    for step in steps:
        joint = (belief[: len(step)] @ onward).log() + step
        belief, total = joint.softmax(dim=1), total + joint.logsumexp(dim=1).sum()
    return total


def marginals(emissions: Tensor, transitions: Tensor, sentence_of: Tensor) -> Tensor:
    with torch.enable_grad():
        free = emissions.detach().requires_grad_()
        return torch.autograd.grad(log_partition(free, transitions, sentence_of), free)[0]


def allowed(targets: Targets, labels: int, unlabelled: Tensor | None = None) -> Tensor:
    """[words, labels]: 0 for a given label. `unlabelled` has the log-weights of the other words."""
    classes = classes_of(targets)
    given = BARRED * (1 - one_hot(classes, labels).float())
    if unlabelled is not None:
        given = torch.where(classes[:, None] > 0, given, unlabelled)
    return given * ((classes > 0) | (targets.weights > 0))[:, None]


class Chain(Quick):
    pays_for_words = False  # it needs them all

    def __init__(self, blueprint: Blueprint, corpus: Corpus) -> None:
        super().__init__(blueprint, corpus)
        self.transitions = nn.Parameter(torch.zeros(2 * [len(blueprint.types) + 1]))

    def forward(self, batch: Batch, samples: int = 1) -> Scored:
        """In training the emissions; otherwise the odds of the marginals."""
        scored = super().forward(batch)
        if self.training:
            return scored
        emissions, owners = pad(scored.scores[0], (1, 0)), on(self.device, batch.sentence_of)
        chances = marginals(emissions, self.transitions, owners).clamp(min=1e-12).log()
        return replace(scored, scores=(chances[:, 1:] - chances[:, :1])[None])

    def loss(self, scores: Tensor, targets: Targets, unlabelled: Tensor | None = None) -> Tensor:
        emissions = pad(scores, (1, 0))
        fitting = emissions + allowed(targets, emissions.shape[1], unlabelled)
        chain = self.transitions, targets.sentence_of
        return log_partition(emissions, *chain) - log_partition(fitting, *chain)


def fit(lesson: Lesson) -> Scorer:
    scorer = lesson.new(Chain)

    def objective(scores: Tensor, targets: Targets, _settings: Settings) -> Tensor:
        return scorer.loss(scores, targets)

    return lesson.taught(scorer, objective)
