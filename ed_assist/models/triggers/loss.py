"""The margin softmax over a sentence: equations 1 to 4 of Liu et al. (2023)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

from ed_assist.core.arrays import Floats, Indexes
from ed_assist.models.triggers.examples import Batch, Examples, within
from ed_assist.models.triggers.settings import Gaussian, Settings
from ed_assist.runtime.devices import on

MAX_SCORE = 60.0  # keeps exp() finite in float32


@dataclass(frozen=True)
class Targets:
    """What is known about a batch's words. Pairs are (word, type) index tensors."""

    sentence_of: Tensor
    tokens: Tensor  # each word's place in its sentence
    triggers: tuple[Tensor, Tensor]
    rejections: tuple[Tensor, Tensor]
    #: How many unlabelled words each stands for: 0 where being unlabelled says nothing.
    weights: Tensor
    #: In the corpus.
    rows: Indexes | None = None

    @classmethod
    def of(
        cls, examples: Examples, batch: Batch, weights: Floats, device: torch.device
    ) -> "Targets":
        known, denied = (
            on(device, within(x, batch)) for x in (examples.triggers, examples.rejections)
        )
        return cls(
            on(device, batch.sentence_of),
            on(device, batch.tokens),
            (known[0], known[1]),
            (denied[0], denied[1]),
            on(device, weights * examples.heard[batch.rows]),
            batch.rows,
        )


def margin_loss(scores: Tensor, targets: Targets, settings: Settings) -> Tensor:
    """The summed loss. `scores` is [words, types], with the no-event slot as the zero point."""
    words, types = targets.triggers
    sentence_of = targets.sentence_of
    # A trigger competes with the unlabelled words, not with the other triggers of its type.
    weights = targets.weights[:, None].repeat(1, scores.shape[1])
    weights[words, types] = 0
    rivals = scores.new_zeros(int(sentence_of[-1]) + 1, scores.shape[1])  # [sentences, types]
    rivals = rivals.index_add(0, sentence_of, scores.clamp(max=MAX_SCORE).exp() * weights)

    # Equation 1: -log p+ for each labelled trigger.
    if settings.gaussian is Gaussian.OFF:
        own, others = scores[words, types], rivals[sentence_of[words], types]
    else:
        own, others = _by_distance(scores, weights, targets, settings.gaussian)
    present: Tensor = softplus(others.log1p() - (own - settings.positive_margin))

    # Equation 3: -log p- for each type that has no trigger in the sentence.
    has_trigger = torch.zeros_like(rivals, dtype=torch.bool)
    has_trigger[sentence_of[words], types] = True
    absent = (rivals * math.exp(-settings.negative_margin)).log1p().masked_fill(has_trigger, 0.0)

    # A rejection is known, so it gets no forgiveness: the margin counts against it.
    rejected: Tensor = softplus(scores[targets.rejections] + settings.negative_margin)
    return present.sum() + absent.sum() + rejected.sum()


def _by_distance(
    scores: Tensor, weights: Tensor, targets: Targets, gaussian: Gaussian
) -> tuple[Tensor, Tensor]:
    """Equation 2: each trigger's own score, and the sum of its rivals' terms."""
    words, types = targets.triggers
    distance = targets.tokens[:, None] - targets.tokens[words]  # [words, triggers]
    density = (-(distance**2) / 2).exp() / math.sqrt(2 * math.pi)
    counted = weights[:, types] * (targets.sentence_of[:, None] == targets.sentence_of[words])
    own, rivals = scores[words, types], scores[:, types].clamp(max=MAX_SCORE)
    if gaussian is Gaussian.SCORES:
        return own / math.sqrt(2 * math.pi), ((rivals * density).exp() * counted).sum(0)
    return own, (rivals.exp() * density * counted).sum(0)
