"""The one training loop, for every mode."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ed_assist.core.arrays import Floats, Indexes
from ed_assist.errors import ScanError
from ed_assist.models.triggers.examples import Batch, Examples, within
from ed_assist.models.triggers.loss import Targets, margin_loss
from ed_assist.models.triggers.scorers import Scorer
from ed_assist.models.triggers.settings import REPORTS_PER_TRAINING, Settings
from ed_assist.models.triggers.thinning import Thinning
from ed_assist.runtime.devices import Portions, half_precision, on

Objective = Callable[[Tensor, Targets, Settings], Tensor]
WARM_UP = 0.05
#: The share of the steps that algorithm 1 leaves to the given labels alone.
BURN_IN = 0.5
#: For each sentence, where every type costs a pass of the encoder.
ABSENT_TYPES_ASKED = 2
SPANS_PER_STEP = 48


@dataclass(frozen=True)
class Course:
    """What a model is trained on, and for how long."""

    sentences: Indexes  # one that is listed twice is read twice as often
    steps: int
    pace: float = 1.0  # scales the learning rates

    @classmethod
    def whole(cls, examples: Examples, indexes: Indexes, settings: Settings) -> "Course":
        teaching = [
            index
            for index in indexes.tolist()
            if (each := examples.sentences[index]).annotated or each.triggers or each.rejections
        ]
        steps = settings.epochs * math.ceil(len(teaching) / settings.batch_size)
        return cls(np.array(teaching, dtype=np.int64), max(steps, settings.min_steps))


def train(
    scorer: Scorer,
    examples: Examples,
    course: Course,
    report: Callable[[float, float | None], None],
    objective: Objective = margin_loss,
    *,
    sampling: bool = True,
) -> None:
    """Fits the scorer to the course's sentences alone. `report` gets the share done, and now and
    then the recent loss. Without `sampling`, algorithm 1 takes the plain predictions."""
    settings = scorer.blueprint.settings
    torch.manual_seed(settings.seed)
    random = np.random.default_rng(settings.seed)
    steps = course.steps
    thinning = Thinning(examples, np.unique(course.sentences), random)
    optimizer = torch.optim.AdamW(
        scorer.parameter_groups(), weight_decay=settings.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: course.pace * min((step + 1) / (WARM_UP * steps), 1 - step / steps)
    )
    scaler = torch.amp.GradScaler(enabled=half_precision(scorer.device) is torch.float16)
    portions = Portions()

    def loss_on(indexes: Indexes, *, guided: bool) -> Tensor:
        batch = examples.batch(indexes)
        weights: Floats = np.ones(len(batch.rows), dtype=np.float32)
        if scorer.pays_for_words:
            batch, weights = thinning.thin(batch)
        stands_for = None
        if scorer.pays_for_types:
            stands_for = asked_types(examples, batch, random)
            batch = replace(batch, asked=stands_for > 0)
        triggers = within(examples.triggers, batch)
        targets = Targets.of(examples, batch, weights, scorer.device)
        if guided:
            targets = with_sampled_labels(scorer.train(sampling), batch, targets)
            scorer.train()
        scored = scorer(batch)
        [scores] = scored.scores
        thinning.note(batch, scores.detach().amax(dim=1).cpu().numpy())
        if stands_for is not None:
            scores = scores + on(scorer.device, np.log(stands_for.clip(1))[batch.sentence_of])
        spans = np.sort(random.permutation(triggers.shape[1])[:SPANS_PER_STEP])
        words, types, lengths = triggers[:, spans]
        logits = scored.length_logits(words, types)
        classes = on(scorer.device, lengths.clip(max=logits.shape[1]) - 1)
        spanned = cross_entropy(logits, classes, reduction="sum")
        return objective(scores, targets, settings) + spanned

    scorer.train()
    losses: list[float] = []
    batches = _batches(course.sentences, settings.batch_size, random)
    for step, indexes in zip(range(1, steps + 1), batches, strict=False):
        guided = settings.uncertainty_retraining and step > BURN_IN * steps and step % 2 == 1

        def backward(parts: int, indexes: Indexes = indexes, guided: bool = guided) -> float:
            optimizer.zero_grad()
            total = 0.0
            for part in np.array_split(indexes, parts):
                loss = loss_on(part, guided=guided) / len(indexes)
                torch.autograd.backward(scaler.scale(loss))
                total += loss.item()
            return total

        losses.append(portions.run(backward, most=len(indexes)))
        if not math.isfinite(losses[-1]):
            raise ScanError("The training diverged. Lower the learning rates, and scan again.")
        scaler.step(optimizer)
        scaler.update()
        schedule.step()
        if step * REPORTS_PER_TRAINING // steps > (step - 1) * REPORTS_PER_TRAINING // steps:
            report(step / steps, sum(losses) / len(losses))
            losses.clear()
        else:
            report(step / steps, None)  # a step can take seconds, and a cancel waits for this
    scorer.zero_grad()
    scorer.eval()


@torch.no_grad()
def with_sampled_labels(scorer: Scorer, batch: Batch, targets: Targets) -> Targets:
    """Algorithm 1: adds each sentence's predicted trigger of each type, if it beats the slot.

    Drawing one of K MC-Dropout predictions by its frequency is the same as making a single one.
    """
    [scores] = scorer(batch).scores
    scores[targets.triggers[0]] = -torch.inf
    scores[targets.rejections] = -torch.inf
    scores[targets.weights == 0] = -torch.inf
    owner = targets.sentence_of[:, None].expand_as(scores)
    slots = scores.new_zeros(len(batch.sentences), scores.shape[1])
    best = slots.scatter_reduce(0, owner, scores, "amax").gather(0, owner)
    sampled = ((scores == best) & (scores > 0)).nonzero().T
    words, types = torch.cat([torch.stack(targets.triggers), sampled], dim=1)
    return replace(targets, triggers=(words, types))


def asked_types(examples: Examples, batch: Batch, random: np.random.Generator) -> Floats:
    """[sentences, types]: how many types each stands for, or 0 where it is left out.

    A sentence's labelled types, and one that is rejected in it, stand for themselves. A few of
    the others stand for them all.
    """
    shape = len(batch.sentences), len(examples.types)
    own = np.zeros(shape, dtype=bool)
    words, types = within(examples.rejections, batch)
    shuffled = random.permutation(len(words))
    owners, firsts = np.unique(batch.sentence_of[words[shuffled]], return_index=True)
    own[owners, types[shuffled][firsts]] = True
    words, types, _ = within(examples.triggers, batch)
    own[batch.sentence_of[words], types] = True
    places = np.where(own, np.inf, random.random(shape)).argsort(axis=1).argsort(axis=1)
    share = ((~own).sum(axis=1, keepdims=True) / ABSENT_TYPES_ASKED).clip(1)
    return np.where(own, 1, share * (places < ABSENT_TYPES_ASKED)).astype(np.float32)


def _batches(indexes: Indexes, size: int, random: np.random.Generator) -> Iterator[Indexes]:
    while len(indexes):
        shuffled = random.permutation(indexes)
        yield from map(np.unique, np.array_split(shuffled, math.ceil(len(indexes) / size)))
