"""BERT-CRF: a linear chain over the token classifier's scores."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from ed_assist.models.baselines.base import TrainingRun
from ed_assist.models.baselines.token_classifier import classes_of
from ed_assist.models.triggers.config import ModelConfig
from ed_assist.models.triggers.data import Batch
from ed_assist.models.triggers.loss import Targets
from ed_assist.models.triggers.model import EncodedCorpus, QuickScorer, Scorer, ScorerOutput
from ed_assist.models.triggers.settings import Settings
from ed_assist.runtime.devices import to_tensor

#: The log-weight of a label that is ruled out. A lower one would underflow.
RULED_OUT = -50.0


def log_partition(emissions: Tensor, transitions: Tensor, sentence_of: Tensor) -> Tensor:
    """The log-partition function, summed over the sentences. `emissions` is [words, labels]."""
    lengths = sentence_of.bincount().tolist()
    packed = nn.utils.rnn.pack_sequence([*torch.split(emissions, lengths)], enforce_sorted=False)
    first, *steps = torch.split(packed.data, packed.batch_sizes.tolist())
    transition_weights, total = transitions.exp(), first.logsumexp(dim=1).sum()
    belief = first.softmax(dim=1)  # [sentences that have this many words, labels]
    for step in steps:
        joint = (belief[: len(step)] @ transition_weights).log() + step
        belief, total = joint.softmax(dim=1), total + joint.logsumexp(dim=1).sum()
    return total


def marginals(emissions: Tensor, transitions: Tensor, sentence_of: Tensor) -> Tensor:
    """The probability of each label for each word: the gradient of the log-partition function."""
    with torch.enable_grad():
        leaf = emissions.detach().requires_grad_()
        return torch.autograd.grad(log_partition(leaf, transitions, sentence_of), leaf)[0]


def label_constraints(targets: Targets, labels: int, unlabelled: Tensor | None = None) -> Tensor:
    """Log-weights, [words, labels], that rule out every label but a word's own.

    An unlabelled word's own label is "no trigger", unless `unlabelled` gives it other weights.
    """
    classes = classes_of(targets)
    weights = RULED_OUT * (1 - one_hot(classes, labels).float())
    if unlabelled is not None:
        weights = torch.where(classes[:, None] > 0, weights, unlabelled)
    return weights * ((classes > 0) | (targets.weights > 0))[:, None]


class CrfScorer(QuickScorer):
    """The quick mode's head, with learned transitions between labels."""

    can_skip_words = False  # a chain needs every word

    def __init__(self, config: ModelConfig, corpus: EncodedCorpus) -> None:
        super().__init__(config, corpus)
        self.transitions = nn.Parameter(torch.zeros(2 * [len(config.types) + 1]))

    def forward(self, batch: Batch, samples: int = 1) -> ScorerOutput:
        """Returns the emissions in training, and otherwise the log-odds of the marginals."""
        output = super().forward(batch)
        if self.training:
            return output
        emissions = pad(output.scores[0], (1, 0))
        sentence_of = to_tensor(batch.sentence_of, self.device)
        log_marginals = marginals(emissions, self.transitions, sentence_of).clamp(min=1e-12).log()
        return replace(output, scores=(log_marginals[:, 1:] - log_marginals[:, :1])[None])

    def loss(self, scores: Tensor, targets: Targets, unlabelled: Tensor | None = None) -> Tensor:
        """The negative log-likelihood of all the label sequences that the targets allow."""
        emissions = pad(scores, (1, 0))
        constrained = emissions + label_constraints(targets, emissions.shape[1], unlabelled)
        chain = self.transitions, targets.sentence_of
        return log_partition(emissions, *chain) - log_partition(constrained, *chain)


def fit(run: TrainingRun) -> Scorer:
    scorer = run.build(CrfScorer)

    def objective(scores: Tensor, targets: Targets, _settings: Settings) -> Tensor:
        return scorer.loss(scores, targets)

    return run.train(objective, scorer)
