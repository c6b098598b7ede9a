"""The five kinds of network. Each turns a batch's word states into new ones."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from ed_assist.core.arrays import Indexes
from ed_assist.encoding.features import CachedVectors
from ed_assist.models.committee.members import Kind, Member, View
from ed_assist.models.triggers.blueprint import Blueprint
from ed_assist.models.triggers.examples import Batch, Examples
from ed_assist.models.triggers.head import Dropout
from ed_assist.models.triggers.scorers import Corpus, Scored, Scorer
from ed_assist.runtime.devices import on

WIDTH = 128
#: A longer sentence is read in stretches, so that one of them does not pad a whole batch.
STRETCH = 32


class Stretches:
    """Lays a batch's words out as [stretches, STRETCH, width], and back."""

    def __init__(self, batch: Batch, device: torch.device) -> None:
        numbers = np.cumsum(batch.tokens % STRETCH == 0) - 1
        self._places = on(device, numbers * STRETCH + batch.tokens % STRETCH)
        self._count = int(numbers[-1]) + 1

    def padded(self, words: Tensor) -> Tensor:
        empty = words.new_zeros(self._count * STRETCH, words.shape[1])
        return empty.index_copy(0, self._places, words).view(self._count, STRETCH, -1)

    def words(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._places)


class FeedForward(nn.Linear):
    def __init__(self) -> None:
        super().__init__(WIDTH, WIDTH)

    def forward(self, states: Tensor, *_: object) -> Tensor:
        return gelu(super().forward(states))


class Convolution(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv1d(WIDTH, WIDTH, 3, padding=1)

    def forward(self, states: Tensor, stretches: Stretches, _edges: Tensor) -> Tensor:
        return gelu(stretches.words(self.filters(stretches.padded(states).mT).mT))


class Recurrence(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cells = nn.LSTM(WIDTH, WIDTH // 2, batch_first=True, bidirectional=True)

    def forward(self, states: Tensor, stretches: Stretches, _edges: Tensor) -> Tensor:
        return stretches.words(self.cells(stretches.padded(states))[0])


class GraphConvolution(nn.Module):
    """Hears the words that a word points at, and those that point at it, apart."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Linear(3 * WIDTH, WIDTH)

    def forward(self, states: Tensor, _stretches: Stretches, edges: Tensor) -> Tensor:
        outgoing = states.index_select(0, edges.flatten()).view(*edges.shape, -1).mean(dim=1)
        incoming = torch.zeros_like(states)
        for targets in edges.T:
            incoming = incoming.index_add(0, targets, states)
        degrees = edges.flatten().bincount(minlength=len(states)).clamp(min=1)
        return gelu(self.mix(torch.cat([states, outgoing, incoming / degrees[:, None]], dim=1)))


class SelfAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.zeros(STRETCH, WIDTH))
        self.layer = nn.TransformerEncoderLayer(
            WIDTH, 4, WIDTH, 0.0, batch_first=True, norm_first=True
        )

    def forward(self, states: Tensor, stretches: Stretches, _edges: Tensor) -> Tensor:
        padding = stretches.padded(states.new_ones(len(states), 1))[..., 0] == 0
        mixed = self.layer(stretches.padded(states) + self.positions, src_key_padding_mask=padding)
        return stretches.words(mixed) - states  # the network adds every layer's input again


LAYERS = {
    Kind.FEED_FORWARD: FeedForward,
    Kind.CONVOLUTIONAL: Convolution,
    Kind.RECURRENT: Recurrence,
    Kind.GRAPH: GraphConvolution,
    Kind.TRANSFORMER: SelfAttention,
}


class Network(Scorer):
    def __init__(
        self,
        blueprint: Blueprint,
        corpus: Corpus,
        member: Member,
        examples: Examples,
        edges: Indexes,
    ) -> None:
        """`edges` has, for each row of the corpus, the tokens that it points at."""
        size = corpus.features.size
        super().__init__(blueprint, corpus, size)
        self._edges, self._words = edges, examples.words
        self._columns = {
            View.SHALLOW: slice(0, size // 2),
            View.DEEP: slice(size // 2, size),
            View.BOTH: slice(0, size),
            View.WORDS: slice(size - size // 4, size),
        }[member.view]
        read = len(range(size)[self._columns])
        self.own_vectors = None
        if member.view is View.WORDS:
            self.own_vectors = nn.Embedding(len(examples.vocabulary), WIDTH // 4)
            self.widen = nn.Linear(WIDTH // 4, WIDTH, bias=False)
            nn.init.zeros_(self.own_vectors.weight)  # a word that is never trained on adds nothing
        self.drop_input = Dropout(blueprint.settings.dropout, read)
        self.drop_states = Dropout(blueprint.settings.dropout, WIDTH)
        self.narrow = nn.Linear(read, WIDTH)
        self.layers = nn.ModuleList(LAYERS[member.kind]() for _ in range(member.depth))
        self.score = nn.Linear(WIDTH, len(blueprint.types))
        nn.init.constant_(self.score.bias, -5.0)

    def forward(self, batch: Batch, samples: int = 1) -> Scored:
        vectors = CachedVectors(self._corpus.features, batch.sentences, self.device)
        words = vectors.words(batch.sentence_of, batch.tokens)[:, self._columns].contiguous()
        states = self.narrow(self.drop_input(words))
        if self.own_vectors is not None:
            states = states + self.widen(self.own_vectors(on(self.device, self._words[batch.rows])))
        firsts = np.arange(len(batch.rows)) - batch.tokens
        edges = on(self.device, self._edges[batch.rows] + firsts[:, None])
        stretches = Stretches(batch, self.device)
        for layer in self.layers:
            states = states + layer(states, stretches, edges)
        scores = self.score(self.drop_states(gelu(states)))[None]
        return Scored(scores, lambda chosen, _: self.spans(vectors, batch.only(chosen)))
