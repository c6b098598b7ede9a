"""The small trained networks on top of an encoder's vectors."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from ed_assist.core.arrays import Indexes
from ed_assist.models.triggers.blueprint import Blueprint
from ed_assist.models.triggers.examples import Batch
from ed_assist.runtime.devices import on

CONTEXT_WIDTH = 32
#: The first layer is most of a sample's cost, so this many samples share its dropout mask. Each
#: has its own mask on the second layer.
SAMPLES_PER_INPUT_MASK = 2


class Vectors(Protocol):
    """What an encoder made of a batch."""

    def words(self, sentence_of: Indexes, tokens: Indexes) -> Tensor: ...

    def sentences(self) -> Tensor: ...


class Dropout(nn.Module):
    """Dropout whose masks are slices of one random pool.

    On a CPU, drawing a fresh mask takes longer than the rest of a training step.
    """

    POOL_ROWS = 1024
    pool: Tensor

    def __init__(self, rate: float, width: int) -> None:
        super().__init__()
        pool = (torch.rand(2 * self.POOL_ROWS * width) >= rate) / (1 - rate)
        self.register_buffer("pool", pool, persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        if len(values) > self.POOL_ROWS:
            return torch.cat([self.forward(part) for part in torch.split(values, self.POOL_ROWS)])
        start = int(torch.randint(len(self.pool) // 2, ()))
        return values * self.pool[start : start + values.numel()].view_as(values)


class Head(nn.Module):
    """Scores a word for every type, from itself and perhaps its sentence and its two neighbours."""

    def __init__(self, size: int, blueprint: Blueprint) -> None:
        super().__init__()
        width, dropout = blueprint.settings.hidden_size, blueprint.settings.dropout
        self.drop_words = Dropout(dropout, size)
        self.drop_states = Dropout(dropout, width)
        self.word = nn.Linear(size, width)
        self.neighbours = self.sentence = None
        if blueprint.neighbours:
            self.neighbours = nn.Sequential(
                nn.Linear(2 * size, CONTEXT_WIDTH), nn.Linear(CONTEXT_WIDTH, width, bias=False)
            )
        if blueprint.reads_sentence:
            self.sentence = nn.Linear(size, 2 * CONTEXT_WIDTH)
            self.topic = nn.Linear(2 * CONTEXT_WIDTH, width, bias=False)
        self.word_score = nn.Linear(width, len(blueprint.types))
        if blueprint.reads_sentence:
            self.no_event_score = nn.Linear(2 * CONTEXT_WIDTH, len(blueprint.types))
        # Nearly every word is no event; starting there saves the first epoch.
        nn.init.constant_(self.word_score.bias, -3.0)

    def forward(self, vectors: Vectors, batch: Batch, samples: int = 1) -> Tensor:
        """Each word's score minus its sentence's no-event score: [samples, words, types]."""
        words = vectors.words(batch.sentence_of, batch.tokens)
        context = no_event = words.new_zeros(())
        if self.sentence is not None:
            sentence_of = on(words.device, batch.sentence_of)
            sentences = self.sentence(vectors.sentences())
            context = self.topic(sentences).index_select(0, sentence_of)
            no_event = self.no_event_score(gelu(sentences)).index_select(0, sentence_of)
        if self.neighbours is not None:
            last = batch.lengths[batch.sentence_of, None] - 1
            beside = (batch.tokens[:, None] + (-1, 1)).clip(0, last).ravel()
            neighbours = vectors.words(batch.sentence_of.repeat(2), beside)
            context = context + self.neighbours(neighbours.view(-1, 2 * words.shape[1]))
        scores = []
        for sample in range(samples):
            if sample % SAMPLES_PER_INPUT_MASK == 0:
                states = gelu(self.word(self.drop_words(words)) + context)
            scores.append(self.word_score(self.drop_states(states)))
        return torch.stack(scores) - no_event


class SpanHead(nn.Module):
    """Says how long a trigger is, given its first word."""

    def __init__(self, size: int, longest: int) -> None:
        super().__init__()
        self.word = nn.Linear(size, CONTEXT_WIDTH)
        self.span = nn.Linear(3 * CONTEXT_WIDTH, 64)
        self.length = nn.Parameter(torch.zeros(longest, 64))
        self.score = nn.Linear(64, 1)

    def forward(self, vectors: Vectors, starts: Batch) -> Tensor:
        """Logits of the lengths 1, 2, ...: [starts, longest]."""
        longest = len(self.length)
        if longest == 1 or not len(starts.rows):
            return self.length.new_zeros(len(starts.rows), longest)
        tokens = starts.tokens[:, None] + np.arange(longest + 1)
        last = starts.lengths[starts.sentence_of, None] - 1
        ahead = vectors.words(starts.sentence_of.repeat(longest + 1), tokens.clip(0, last).ravel())
        inside = on(ahead.device, tokens <= last)
        ahead = self.word(ahead).view(*tokens.shape, -1) * inside[..., None]
        ends, following = ahead[:, :-1], ahead[:, 1:]
        spans = self.span(torch.cat([ahead[:, :1].expand_as(ends), ends, following], dim=2))
        scores: Tensor = self.score(gelu(spans + self.length)).squeeze(2)
        return scores.masked_fill(~inside[:, :-1], -torch.inf)
