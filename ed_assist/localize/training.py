"""The training loop, and the batches that it and the scan read."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ed_assist.corpus import Sentence
from ed_assist.localize.encoder import best_device
from ed_assist.localize.features import Features
from ed_assist.localize.head import MAX_TRIGGER_LENGTH, Head
from ed_assist.localize.loss import Targets, margin_loss
from ed_assist.localize.settings import REPORTS_PER_TRAINING, Settings


@dataclass(frozen=True)
class Examples:
    """A corpus as the model sees it. Sentences are named by their index here."""

    sentences: Sequence[Sentence]
    features: Features
    types: dict[str, int]

    @classmethod
    def learning_from(
        cls, sentences: Sequence[Sentence], features: Features, indexes: Sequence[int]
    ) -> "Examples":
        """With an output for each type that these sentences have, and for no other."""
        names = {trigger.type for index in indexes for trigger in sentences[index].triggers}
        return cls(sentences, features, {name: at for at, name in enumerate(sorted(names))})

    def places(self, indexes: Sequence[int]) -> list[tuple[int, int]]:
        """The sentence and token of each packed row."""
        return [(i, token) for i in indexes for token in range(len(self.sentences[i].tokens))]

    def inputs(self, indexes: Sequence[int]) -> tuple[Tensor, Tensor]:
        """Packed features, and each token's place among `indexes`."""
        lengths = torch.tensor([len(self.sentences[index].tokens) for index in indexes])
        device = best_device()
        sentence_of = torch.repeat_interleave(lengths)
        return self.features.packed(indexes).to(device).float(), sentence_of.to(device)

    def targets(self, indexes: Sequence[int]) -> tuple[Targets, Tensor]:
        """The labels of packed sentences, and each trigger's length class."""
        triggers: list[tuple[int, ...]] = []
        rejections: list[tuple[int, ...]] = []
        ignored: list[bool] = []
        for sentence in (self.sentences[index] for index in indexes):
            first = len(ignored)
            ignored += [not sentence.annotated] * len(sentence.tokens)
            for token in sentence.unsettled:
                ignored[first + token] = True
            for trigger in sentence.triggers:
                length = min(trigger.end - trigger.start, MAX_TRIGGER_LENGTH)
                triggers.append((first + trigger.start, self.types[trigger.type], length - 1))
            for rejection in sentence.rejections:
                rejections += [
                    (first + rejection.start, column)
                    for name, column in self.types.items()
                    if rejection.type in (None, name)
                ]
        device = best_device()
        known = torch.tensor(triggers, dtype=torch.long, device=device).view(-1, 3).T
        denied = torch.tensor(rejections, dtype=torch.long, device=device).view(-1, 2).T
        mask = torch.tensor(ignored, device=device)
        return Targets((known[0], known[1]), (denied[0], denied[1]), mask), known[2]


def train(
    examples: Examples,
    indexes: Sequence[int],
    settings: Settings,
    report: Callable[[float, float], None],
) -> Head:
    """A head fitted to these sentences alone. `report` gets the share done and the recent loss."""
    torch.manual_seed(settings.seed)
    indexes = [index for index in indexes if _teaches(examples.sentences[index])]
    size, type_count = examples.features.size, len(examples.types)
    head = Head(size, type_count, settings.hidden_size, settings.dropout).to(best_device())
    steps = max(settings.min_steps, settings.epochs * math.ceil(len(indexes) / settings.batch_size))
    optimizer = torch.optim.AdamW(
        head.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.05 * steps), 1 - step / steps)
    )
    losses: list[float] = []
    for step, batch in zip(range(1, steps + 1), _batches(indexes, settings), strict=False):
        features, sentence_of = examples.inputs(batch)
        targets, lengths = examples.targets(batch)
        scores, states = head(features, sentence_of)
        located = margin_loss(
            scores, sentence_of, targets, settings.positive_margin, settings.negative_margin
        )
        length_scores = head.length_scores(states, sentence_of, targets.triggers[0])
        loss = (located + cross_entropy(length_scores, lengths, reduction="sum")) / len(batch)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
        if step * REPORTS_PER_TRAINING // steps > (step - 1) * REPORTS_PER_TRAINING // steps:
            report(step / steps, sum(losses) / len(losses))
            losses.clear()
    return head.eval()


def _teaches(sentence: Sentence) -> bool:
    return sentence.annotated or bool(sentence.triggers or sentence.rejections)


def _batches(indexes: Sequence[int], settings: Settings) -> Iterator[list[int]]:
    while indexes:
        for part in torch.split(torch.randperm(len(indexes)), settings.batch_size):
            yield [indexes[place] for place in part.tolist()]
