"""The training loop that all models share, two ways to make its steps cheaper, and warm starts."""

import hashlib
import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ed_assist.core.arrays import Floats, Indexes
from ed_assist.errors import ScanError
from ed_assist.models.triggers.data import Batch, Examples
from ed_assist.models.triggers.loss import Targets, margin_loss
from ed_assist.models.triggers.model import Scorer
from ed_assist.models.triggers.settings import REPORTS_PER_TRAINING, Settings
from ed_assist.runtime.devices import BatchSplitter, half_precision, to_tensor
from ed_assist.runtime.disk import read_cache_file, write_cache_file
from ed_assist.runtime.progress import Progress

Objective = Callable[[Tensor, Targets, Settings], Tensor]
#: The share of the steps over which the learning rate rises.
WARM_UP = 0.05
#: The share of the steps that pass before algorithm 1 adds sampled labels.
BURN_IN = 0.5
#: In prompt mode, a sentence is trained with this many of the types that it lacks.
ABSENT_TYPES_SAMPLED = 2
#: The span head learns from at most this many triggers in a step.
SPANS_PER_STEP = 48

#: A warm start repeats each changed sentence this often, and adds this many others per repeat.
WARM_REPEATS, WARM_OTHERS = 2, 3
WARM_RATE_SCALE = 0.3
#: A model is trained from scratch if a warm start would take more than this share of the steps.
MAX_WARM_SHARE = 0.4


@dataclass(frozen=True)
class TrainingPlan:
    """Which sentences a model is trained on, and for how long."""

    sentences: Indexes  # a sentence that is listed twice is read twice as often
    steps: int
    rate_scale: float = 1.0  # multiplies the learning rates

    @classmethod
    def from_scratch(
        cls, examples: Examples, indexes: Indexes, settings: Settings
    ) -> "TrainingPlan":
        """A whole training on these sentences, without the ones about which nothing is known."""
        informative = [
            index
            for index in indexes.tolist()
            if (x := examples.sentences[index]).annotated or x.triggers or x.rejections
        ]
        steps = settings.epochs * math.ceil(len(informative) / settings.batch_size)
        return cls(np.array(informative, dtype=np.int64), max(steps, settings.min_steps))


def train(
    scorer: Scorer,
    examples: Examples,
    plan: TrainingPlan,
    report: Callable[[float, float | None], None],
    objective: Objective = margin_loss,
    *,
    mc_dropout: bool = True,
) -> None:
    """Trains the scorer on the plan's sentences.

    `report` gets the share done after each step, and now and then the recent loss. Without
    `mc_dropout`, algorithm 1 takes its labels from the model's plain predictions.
    """
    settings, steps = scorer.config.settings, plan.steps
    scorer.seed_dropout()
    random = np.random.default_rng(settings.seed)
    word_sampler = WordSampler(examples, np.unique(plan.sentences), random)
    optimizer = torch.optim.AdamW(
        scorer.parameter_groups(), weight_decay=settings.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda step: plan.rate_scale * min((step + 1) / (WARM_UP * steps), 1 - step / steps),
    )
    scaler = torch.amp.GradScaler(enabled=half_precision(scorer.device) is torch.float16)
    splitter = BatchSplitter()

    def loss_of(batch: Batch, *, add_labels: bool) -> Tensor:
        weights: Floats = np.ones(len(batch.rows), dtype=np.float32)
        if scorer.can_skip_words:
            batch, weights = word_sampler.sample(batch)
        if scorer.can_skip_types:
            type_weights = sample_types(examples, batch, random)
            batch = replace(batch, type_mask=type_weights > 0)
        targets = Targets.for_batch(examples, batch, weights, scorer.device)
        if add_labels:
            targets = with_sampled_labels(scorer.train(mc_dropout), batch, targets)
            scorer.train()
        output = scorer(batch)
        [scores] = output.scores
        word_sampler.update(batch, scores.detach().amax(dim=1).cpu().numpy())
        if scorer.can_skip_types:
            log_weights = np.log(type_weights.clip(1))[batch.sentence_of]
            scores = scores + to_tensor(log_weights, scorer.device)

        triggers = batch.entries_in(examples.triggers)
        spans = np.sort(random.permutation(triggers.shape[1])[:SPANS_PER_STEP])
        words, types, lengths = triggers[:, spans]
        logits = output.length_logits(words, types)
        classes = to_tensor(lengths.clip(max=logits.shape[1]) - 1, scorer.device)
        length_loss = cross_entropy(logits, classes, reduction="sum")
        return objective(scores, targets, settings) + length_loss

    def compute_gradients(indexes: Indexes, parts: int, *, add_labels: bool) -> float:
        optimizer.zero_grad()
        total = 0.0
        for part in np.array_split(indexes, parts):
            loss = loss_of(examples.batch(part), add_labels=add_labels) / len(indexes)
            torch.autograd.backward(scaler.scale(loss))
            total += loss.item()
        return total

    scorer.train()
    losses: list[float] = []
    batches = _shuffled_batches(plan.sentences, settings.batch_size, random)
    for step, indexes in zip(range(1, steps + 1), batches, strict=False):
        add_labels = settings.uncertainty_retraining and step > BURN_IN * steps and step % 2 == 1
        work = partial(compute_gradients, indexes, add_labels=add_labels)
        losses.append(splitter.run(work, max_parts=len(indexes)))
        if not math.isfinite(losses[-1]):
            raise ScanError("The training diverged. Lower the learning rates, and scan again.")
        scaler.step(optimizer)
        scaler.update()
        schedule.step()
        if step * REPORTS_PER_TRAINING // steps > (step - 1) * REPORTS_PER_TRAINING // steps:
            report(step / steps, sum(losses) / len(losses))
            losses.clear()
        else:
            report(step / steps, None)  # a cancel takes effect only at a report
    scorer.zero_grad()
    scorer.eval()


def _shuffled_batches(
    indexes: Indexes, size: int, random: np.random.Generator
) -> Iterator[Indexes]:
    """Batches of sentences, epoch after epoch without end."""
    while len(indexes):
        shuffled = random.permutation(indexes)
        yield from map(np.unique, np.array_split(shuffled, math.ceil(len(indexes) / size)))


@torch.no_grad()
def with_sampled_labels(scorer: Scorer, batch: Batch, targets: Targets) -> Targets:
    """Algorithm 1: labels each sentence's best word for each type, if it beats the no-event slot.

    The paper draws one of K MC-Dropout predictions by its frequency, which is the same as making
    a single prediction. Labelled, rejected and unsettled words are left as they are.
    """
    [scores] = scorer(batch).scores
    scores[targets.triggers[0]] = -torch.inf
    scores[targets.rejections] = -torch.inf
    scores[targets.weights == 0] = -torch.inf
    sentence_of = targets.sentence_of[:, None].expand_as(scores)
    slots = scores.new_zeros(len(batch.sentences), scores.shape[1])
    best = slots.scatter_reduce(0, sentence_of, scores, "amax").gather(0, sentence_of)
    sampled = ((scores == best) & (scores > 0)).nonzero().T
    words, types = torch.cat([torch.stack(targets.triggers), sampled], dim=1)
    return replace(targets, triggers=(words, types))


class WordSampler:
    """Leaves most of the easy negative words out of a training step, in quick mode.

    A sampled word is weighted by the inverse of its probability, so the sums in the loss keep
    their expected values.
    """

    MIN_PROBABILITY = 0.1
    #: A word is always sampled while its odds against the no-event slot are above this.
    INFORMATIVE_ODDS = 0.02
    #: Before the model has scored them, about this many uses of a never-labelled word are sampled.
    INITIAL_USES = 5

    def __init__(self, examples: Examples, indexes: Indexes, random: np.random.Generator) -> None:
        self._random = random
        self._is_judged = np.zeros(len(examples.words), dtype=bool)
        self._is_judged[examples.triggers[0]] = self._is_judged[examples.rejections[0]] = True
        rows = examples.batch(indexes).rows
        words, size = examples.words[rows], len(examples.vocabulary)
        uses = np.bincount(words, minlength=size)
        judged_uses = np.bincount(words, self._is_judged[rows], minlength=size)
        by_word = (self.INITIAL_USES + judged_uses / self.INFORMATIVE_ODDS) / uses.clip(1)
        self._probability = by_word.clip(self.MIN_PROBABILITY, 1).astype(np.float32)[examples.words]

    def sample(self, batch: Batch) -> tuple[Batch, Floats]:
        """The batch with only the sampled words, and their weights."""
        rows = batch.rows
        probability = np.where(self._is_judged[rows], np.float32(1), self._probability[rows])
        sampled = self._random.random(len(probability)) < probability
        sampled[0] |= not sampled.any()
        return batch.with_words(sampled), 1 / probability[sampled]

    def update(self, batch: Batch, best_scores: Floats) -> None:
        """Sets each word's probability from the model's latest score for its best type."""
        odds = np.exp(best_scores.clip(max=0))
        self._probability[batch.rows] = (odds / self.INFORMATIVE_ODDS).clip(self.MIN_PROBABILITY, 1)


def sample_types(examples: Examples, batch: Batch, random: np.random.Generator) -> Floats:
    """The weights, [sentences, types], of the types that a step trains on in prompt mode.

    A sentence's labelled types, and one type that is rejected in it, have the weight 1. A few of
    the other types are drawn to represent them all, and the rest have the weight 0.
    """
    shape = len(batch.sentences), len(examples.types)
    known = np.zeros(shape, dtype=bool)
    words, types = batch.entries_in(examples.rejections)
    shuffled = random.permutation(len(words))
    sentences, firsts = np.unique(batch.sentence_of[words[shuffled]], return_index=True)
    known[sentences, types[shuffled][firsts]] = True
    words, types, _ = batch.entries_in(examples.triggers)
    known[batch.sentence_of[words], types] = True
    ranks = np.where(known, np.inf, random.random(shape)).argsort(axis=1).argsort(axis=1)
    weights = ((~known).sum(axis=1, keepdims=True) / ABSENT_TYPES_SAMPLED).clip(1)
    return np.where(known, 1, weights * (ranks < ABSENT_TYPES_SAMPLED)).astype(np.float32)


def train_from_checkpoint(
    scorer: Scorer,
    examples: Examples,
    indexes: Indexes,
    checkpoint: Path,
    encoder_fingerprint: str,
    progress: Progress,
) -> str:
    """Trains the scorer with a warm start if few labels have changed, and otherwise from scratch.

    The checkpoint is used only if it has the same configuration, encoder and sentences. Only a
    training from scratch writes it, since a chain of warm starts would memorise the misses.
    Returns a key that identifies that training.
    """
    settings = scorer.config.settings
    sentences = [examples.sentences[index] for index in indexes]
    identity = repr((scorer.config, encoder_fingerprint, [x.tokens for x in sentences]))
    key = hashlib.sha256(identity.encode()).hexdigest()
    labels = ((x.triggers, x.rejections, x.unsettled, x.annotated) for x in sentences)
    digests = torch.tensor([zlib.crc32(repr(x).encode()) for x in labels])
    whole = TrainingPlan.from_scratch(examples, indexes, settings)

    if data := read_cache_file(checkpoint, key):
        weights = safetensors.torch.load(bytes(data))
        earlier = weights.pop("digests")
        changed = indexes[(earlier != digests).numpy()].repeat(WARM_REPEATS)
        random = np.random.default_rng(settings.seed)
        others = random.choice(whole.sentences, WARM_OTHERS * len(changed))
        mixed = np.concatenate([changed, others])
        steps = math.ceil(len(mixed) / settings.batch_size)
        # A small corpus trains from scratch in seconds, and each of its verdicts matters more.
        saves_time = whole.steps > settings.min_steps and steps <= MAX_WARM_SHARE * whole.steps
        if (saves_time or not steps) and scorer.fits(weights):
            scorer.load_state_dict(weights, strict=False)
            if steps:
                train(scorer, examples, TrainingPlan(mixed, steps, WARM_RATE_SCALE), progress)
            return f"{key} {zlib.crc32(earlier.numpy().data)}"
    train(scorer, examples, whole, progress)
    tensors = scorer.weights() | {"digests": digests}
    write_cache_file(checkpoint, safetensors.torch.save(tensors), key)
    return f"{key} {zlib.crc32(digests.numpy().data)}"
