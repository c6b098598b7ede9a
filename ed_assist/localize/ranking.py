"""The chance that a candidate is a missed trigger, from the model and the other signals.

Missed triggers look like labelled ones. So a small network learns which candidates carry a label,
from signals that leave that label out, and its chance for an unlabelled one gives the order.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from ed_assist.localize.candidates import Candidates
from ed_assist.localize.examples import Flags, Floats
from ed_assist.localize.signals import Labels, Signals

#: With fewer labelled or unlabelled candidates than this, the order is the model's own.
MIN_TO_FIT = 20
#: The slope and offset that then turn a margin into the log-odds of a label.
UNFITTED = (0.4, -1.5)
#: The likeliest candidates, as a share of the labels, are taken to be all triggers.
SURE_SHARE = 0.1
#: The chance that a word which is never labelled, or a passage with next to no labels, has been
#: overlooked as a whole.
OVERLOOKED = 0.3
HIGHEST_CHANCE = 0.95
STEPS, BATCH_SIZE, WIDTH = 300, 1024, 32
#: The pull of every weight toward zero, in candidates' worth of evidence.
PENALTY = 10.0


@dataclass(frozen=True)
class Chances:
    missed: Floats
    new_word: Flags


def rank(candidates: Candidates, labels: Labels, seed: int) -> Chances:
    signals = Signals(candidates, labels)
    telling, labelled = signals.telling, signals.labelled[signals.telling]
    if min(labelled.sum(), (~labelled).sum()) < MIN_TO_FIT:
        chances = expit(UNFITTED[0] * candidates.margin + UNFITTED[1])
        return Chances(HIGHEST_CHANCE * chances, signals.new_word)
    model = signals.of_model()
    columns = np.column_stack(model)
    alone = LogisticRegression(solver="newton-cholesky").fit(columns[telling], labelled)
    start = alone.decision_function(columns)
    signals.expect(expit(start))

    def fitted(*groups: list[Floats]) -> Floats:
        columns = [start / 3, *model, *(column for group in groups for column in group)]
        return _refined(start, np.stack(columns, axis=1, dtype=np.float32), telling, labelled, seed)

    word, around = signals.of_word(), signals.of_surroundings()
    odds = fitted(word, around, signals.of_word_in_document())
    odds_of_any_word = fitted(around)
    label_rate = _label_rate(odds[telling], signals.original[telling])
    if (unheard := ~labels.heard[candidates.rows]).any():
        odds = np.where(unheard, fitted(word), odds)
        odds_of_any_word = np.where(unheard, start, odds_of_any_word)

    # Elkan and Noto (2008): from the chance of a label to the chance of being a trigger.
    passed_over = np.exp(odds.clip(max=30)) * (1 - label_rate) / label_rate
    annotated = labels.examples.heard[candidates.rows]
    missed = np.where(annotated, passed_over, expit(odds) / label_rate)
    # Those signals sink such a word or passage, so it is also judged without them.
    as_word = signals.new_word * expit(odds_of_any_word)
    as_passage = signals.in_bare_text() * expit(start)
    missed = np.maximum(missed, OVERLOOKED * np.maximum(as_word, as_passage))
    return Chances(HIGHEST_CHANCE * missed / (1 + missed**3) ** (1 / 3), signals.new_word)


def _label_rate(odds: Floats, original: Flags) -> float:
    """The share of the triggers that the corpus came with labels for."""
    surest = np.argsort(-odds)[: max(MIN_TO_FIT, round(SURE_SHARE * original.sum()))]
    return float((original[surest].sum() + 1) / (len(surest) + 2))


def _refined(start: Floats, columns: Floats, telling: Flags, labelled: Flags, seed: int) -> Floats:
    """The log-odds of a label: `start`, corrected as far as the evidence bears it out."""
    torch.manual_seed(seed)
    # Not scaled to unit variance: a large group's counts differ only by the label that is left
    # out of them, and scaling would hand that label to the network.
    inputs = torch.from_numpy(columns - columns[telling].mean(axis=0))
    offsets = torch.from_numpy(start).float()
    linear = nn.Linear(inputs.shape[1], 1)
    nn.init.zeros_(linear.weight)
    network = nn.Sequential(nn.Linear(inputs.shape[1], WIDTH), nn.GELU(), nn.Linear(WIDTH, 1))
    optimizer = torch.optim.AdamW(network.parameters(), lr=0.01, weight_decay=1.5, fused=True)
    optimizer.add_param_group({"params": linear.parameters(), "weight_decay": 0})
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, STEPS)
    weights = [p for part in (linear, network) for p in part.parameters() if p.dim() == 2]

    def odds(places: torch.Tensor | slice) -> torch.Tensor:
        own = inputs[places]
        corrections: torch.Tensor = linear(own) + network(own)
        return offsets[places] + corrections[:, 0]

    places, answers = torch.from_numpy(np.flatnonzero(telling)), torch.from_numpy(labelled).float()
    for drawn in torch.randint(len(places), (STEPS, BATCH_SIZE)):
        misfit = binary_cross_entropy_with_logits(odds(places[drawn]), answers[drawn])
        pull = torch.cat([weight.flatten() for weight in weights]).square().sum()
        optimizer.zero_grad()
        torch.autograd.backward(misfit + PENALTY / len(places) * pull)
        optimizer.step()
        schedule.step()
    return odds(slice(None)).detach().double().numpy()
