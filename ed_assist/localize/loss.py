"""The margin softmax over a sentence: equations 1, 3 and 4 of Liu et al. (2023)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

MAX_SCORE = 60.0  # keeps exp() finite in float32


@dataclass(frozen=True)
class Targets:
    """What is known about a batch. Pairs are (token row, type) index tensors."""

    triggers: tuple[Tensor, Tensor]
    rejections: tuple[Tensor, Tensor]
    ignored: Tensor  # [tokens]: true where being unlabelled says nothing


def margin_loss(
    scores: Tensor,
    sentence_of: Tensor,
    targets: Targets,
    positive_margin: float,
    negative_margin: float,
) -> Tensor:
    """The summed loss. `scores` is [tokens, types], with the no-event slot as the zero point."""
    rows, types = targets.triggers
    # A trigger competes with the unlabelled words, not with the other triggers of its type.
    silent = targets.ignored[:, None].repeat(1, scores.shape[1])
    silent[rows, types] = True
    weights = scores.clamp(max=MAX_SCORE).exp().masked_fill(silent, 0.0)
    rivals = scores.new_zeros(int(sentence_of[-1]) + 1, scores.shape[1])
    rivals = rivals.index_add(0, sentence_of, weights)  # [sentences, types]

    # Equation 1: -log p+ for each labelled trigger.
    log_others = rivals[sentence_of[rows], types].log1p()
    present: Tensor = softplus(log_others - (scores[rows, types] - positive_margin))

    # Equation 3: -log p- for each type that has no trigger in the sentence.
    has_trigger = torch.zeros_like(rivals, dtype=torch.bool)
    has_trigger[sentence_of[rows], types] = True
    absent = (rivals * math.exp(-negative_margin)).log1p().masked_fill(has_trigger, 0.0)

    # A rejection is known, so it gets no forgiveness: the margin counts against it.
    rejected: Tensor = softplus(scores[targets.rejections] + negative_margin)
    return present.sum() + absent.sum() + rejected.sum()
