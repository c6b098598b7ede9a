"""The margin softmax over a sentence: equations 1 to 4 of Liu et al. (2023)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

from ed_assist.core.arrays import Floats, Indexes
from ed_assist.models.triggers.data import Batch, Examples
from ed_assist.models.triggers.settings import Gaussian, Settings
from ed_assist.runtime.devices import to_tensor

MAX_SCORE = 60.0  # keeps exp() finite in float32


@dataclass(frozen=True)
class Targets:
    """What is known about a batch's words."""

    sentence_of: Tensor  # each word's sentence, counted within the batch
    tokens: Tensor  # each word's position in its sentence
    triggers: tuple[Tensor, Tensor]  # words and types
    rejections: tuple[Tensor, Tensor]  # words and types
    #: Each word's weight as a negative example: 0 in unannotated text, and above 1 where the word
    #: also represents others that were left out of the batch.
    weights: Tensor
    rows: Indexes | None = None  # each word's row in the corpus

    @classmethod
    def for_batch(
        cls, examples: Examples, batch: Batch, weights: Floats, device: torch.device
    ) -> "Targets":
        triggers = to_tensor(batch.entries_in(examples.triggers), device)
        rejections = to_tensor(batch.entries_in(examples.rejections), device)
        return cls(
            to_tensor(batch.sentence_of, device),
            to_tensor(batch.tokens, device),
            (triggers[0], triggers[1]),
            (rejections[0], rejections[1]),
            to_tensor(weights * examples.annotated[batch.rows], device),
            batch.rows,
        )


def margin_loss(scores: Tensor, targets: Targets, settings: Settings) -> Tensor:
    """The loss of a batch, summed over its sentences and types.

    `scores` is [words, types], relative to the no-event slot. The slot's score is therefore 0,
    and its term in the softmax is the 1 in `log1p`.
    """
    words, types = targets.triggers
    sentence_of = targets.sentence_of
    # A trigger's rivals are the unlabelled words, not the other triggers of its type.
    weights = targets.weights[:, None].repeat(1, scores.shape[1])
    weights[words, types] = 0
    rivals = scores.new_zeros(int(sentence_of[-1]) + 1, scores.shape[1])  # [sentences, types]
    rivals = rivals.index_add(0, sentence_of, scores.clamp(max=MAX_SCORE).exp() * weights)

    # Equation 1: -log p+ for each labelled trigger.
    if settings.gaussian is Gaussian.OFF:
        trigger_scores, trigger_rivals = scores[words, types], rivals[sentence_of[words], types]
    else:
        trigger_scores, trigger_rivals = _with_gaussian(scores, weights, targets, settings.gaussian)
    present: Tensor = softplus(trigger_rivals.log1p() - (trigger_scores - settings.positive_margin))

    # Equation 3: -log p- for each type that has no trigger in the sentence.
    has_trigger = torch.zeros_like(rivals, dtype=torch.bool)
    has_trigger[sentence_of[words], types] = True
    absent = (rivals * math.exp(-settings.negative_margin)).log1p().masked_fill(has_trigger, 0.0)

    # Not in the paper: a rejected word cannot be a miss, so the margin counts against it.
    rejected: Tensor = softplus(scores[targets.rejections] + settings.negative_margin)
    return present.sum() + absent.sum() + rejected.sum()


def _with_gaussian(
    scores: Tensor, weights: Tensor, targets: Targets, gaussian: Gaussian
) -> tuple[Tensor, Tensor]:
    """Equation 2: each trigger's score and the sum of its rivals' terms, scaled by distance."""
    words, types = targets.triggers
    distance = targets.tokens[:, None] - targets.tokens[words]  # [words, triggers]
    density = (-(distance**2) / 2).exp() / math.sqrt(2 * math.pi)
    weights = weights[:, types] * (targets.sentence_of[:, None] == targets.sentence_of[words])
    trigger_scores, rivals = scores[words, types], scores[:, types].clamp(max=MAX_SCORE)
    if gaussian is Gaussian.SCORES:
        return trigger_scores / math.sqrt(2 * math.pi), ((rivals * density).exp() * weights).sum(0)
    return trigger_scores, (rivals.exp() * density * weights).sum(0)
