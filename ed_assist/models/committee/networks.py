"""The members' five kinds of network, and the sentence graphs that one kind needs."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from ed_assist.core.arrays import Indexes
from ed_assist.encoding.encoder import Encoder
from ed_assist.encoding.features import CachedVectors
from ed_assist.encoding.pieces import Window
from ed_assist.models.committee.members import Kind, Member, View
from ed_assist.models.triggers.config import ModelConfig
from ed_assist.models.triggers.data import Batch, Examples
from ed_assist.models.triggers.model import EncodedCorpus, PooledDropout, Scorer, ScorerOutput
from ed_assist.runtime.devices import best_device, to_tensor
from ed_assist.runtime.progress import Progress

WIDTH = 128
#: A longer sentence is cut into chunks, so that it does not pad a whole batch to its length.
CHUNK = 32
EDGES_PER_WORD = 2
#: The layer whose attention gives the edges. Lower ones attend to neighbours; higher cost more.
ATTENTION_DEPTH = 1 / 3
WINDOWS_PER_BATCH = 16


class Chunks:
    """Converts between a batch's [words, width] and padded [chunks, CHUNK, width]."""

    def __init__(self, batch: Batch, device: torch.device) -> None:
        numbers = np.cumsum(batch.tokens % CHUNK == 0) - 1
        self._positions = to_tensor(numbers * CHUNK + batch.tokens % CHUNK, device)
        self._count = int(numbers[-1]) + 1

    def padded(self, words: Tensor) -> Tensor:
        empty = words.new_zeros(self._count * CHUNK, words.shape[1])
        return empty.index_copy(0, self._positions, words).view(self._count, CHUNK, -1)

    def words(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._positions)


class FeedForward(nn.Linear):
    def __init__(self) -> None:
        super().__init__(WIDTH, WIDTH)

    def forward(self, states: Tensor, *_: object) -> Tensor:
        return gelu(super().forward(states))


class Convolution(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv1d(WIDTH, WIDTH, 3, padding=1)

    def forward(self, states: Tensor, chunks: Chunks, _edges: Tensor) -> Tensor:
        return gelu(chunks.words(self.filters(chunks.padded(states).mT).mT))


class Recurrence(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cells = nn.LSTM(WIDTH, WIDTH // 2, batch_first=True, bidirectional=True)

    def forward(self, states: Tensor, chunks: Chunks, _edges: Tensor) -> Tensor:
        return chunks.words(self.cells(chunks.padded(states))[0])


class GraphConvolution(nn.Module):
    """Mixes a word with the mean of its outgoing edges' words and the mean of its incoming ones."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Linear(3 * WIDTH, WIDTH)

    def forward(self, states: Tensor, _chunks: Chunks, edges: Tensor) -> Tensor:
        outgoing = states.index_select(0, edges.flatten()).view(*edges.shape, -1).mean(dim=1)
        incoming = torch.zeros_like(states)
        for targets in edges.T:
            incoming = incoming.index_add(0, targets, states)
        degrees = edges.flatten().bincount(minlength=len(states)).clamp(min=1)
        return gelu(self.mix(torch.cat([states, outgoing, incoming / degrees[:, None]], dim=1)))


class SelfAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.zeros(CHUNK, WIDTH))
        self.layer = nn.TransformerEncoderLayer(
            WIDTH, 4, WIDTH, 0.0, batch_first=True, norm_first=True
        )

    def forward(self, states: Tensor, chunks: Chunks, _edges: Tensor) -> Tensor:
        padding = chunks.padded(states.new_ones(len(states), 1))[..., 0] == 0
        mixed = self.layer(chunks.padded(states) + self.positions, src_key_padding_mask=padding)
        return chunks.words(mixed) - states  # the network adds every layer's input again


LAYERS = {
    Kind.FEED_FORWARD: FeedForward,
    Kind.CONVOLUTIONAL: Convolution,
    Kind.RECURRENT: Recurrence,
    Kind.GRAPH: GraphConvolution,
    Kind.TRANSFORMER: SelfAttention,
}


class Network(Scorer):
    """One member: its view of the features, through residual layers of its kind."""

    def __init__(
        self,
        config: ModelConfig,
        corpus: EncodedCorpus,
        member: Member,
        examples: Examples,
        edges: Indexes,
    ) -> None:
        """`edges` has, for each row of the corpus, the tokens that the word points at."""
        size = corpus.features.size
        super().__init__(config, corpus, size)
        self._edges, self._words = edges, examples.words
        self._columns = {
            View.SHALLOW: slice(0, size // 2),
            View.DEEP: slice(size // 2, size),
            View.BOTH: slice(0, size),
            View.WORDS: slice(size - size // 4, size),
        }[member.view]
        input_size = len(range(size)[self._columns])
        self.embedding = None
        if member.view is View.WORDS:
            self.embedding = nn.Embedding(len(examples.vocabulary), WIDTH // 4)
            self.widen = nn.Linear(WIDTH // 4, WIDTH, bias=False)
            nn.init.zeros_(self.embedding.weight)  # a word that is never trained on adds nothing
        self.drop_input = PooledDropout(config.settings.dropout, input_size)
        self.drop_states = PooledDropout(config.settings.dropout, WIDTH)
        self.narrow = nn.Linear(input_size, WIDTH)
        self.layers = nn.ModuleList(LAYERS[member.kind]() for _ in range(member.depth))
        self.score = nn.Linear(WIDTH, len(config.types))
        nn.init.constant_(self.score.bias, -5.0)

    def forward(self, batch: Batch, samples: int = 1) -> ScorerOutput:
        vectors = CachedVectors(self._corpus.features, batch.sentences, self.device)
        words = vectors.words(batch.sentence_of, batch.tokens)[:, self._columns].contiguous()
        states = self.narrow(self.drop_input(words))
        if self.embedding is not None:
            word_ids = to_tensor(self._words[batch.rows], self.device)
            states = states + self.widen(self.embedding(word_ids))
        firsts = np.arange(len(batch.rows)) - batch.tokens
        edges = to_tensor(self._edges[batch.rows] + firsts[:, None], self.device)
        chunks = Chunks(batch, self.device)
        for layer in self.layers:
            states = states + layer(states, chunks, edges)
        scores = self.score(self.drop_states(gelu(states)))[None]
        return ScorerOutput(scores, lambda chosen, _: self.spans(vectors, batch.with_words(chosen)))


def edges_of(
    examples: Examples, encoder: Encoder, parses: Mapping[int, Sequence[int]], progress: Progress
) -> Indexes:
    """For each row, the tokens of its sentence that the word points at: [rows, edges].

    `parses` has the tokens' syntactic heads, by the sentence's index. In a sentence without a
    parse, a word points at the words that the encoder attends to most.
    """
    positions = np.arange(len(examples.sentence_of)) - examples.starts[examples.sentence_of]
    edges = positions[:, None].repeat(EDGES_PER_WORD, axis=1)
    for index, heads in parses.items():
        edges[examples.starts[index] :][: len(heads)] = np.array(heads)[:, None]
    unparsed = [index for index in range(len(examples.sentences)) if index not in parses]
    if not unparsed:
        return edges
    model = encoder.new_model(max(1, round(ATTENTION_DEPTH * encoder.config.num_hidden_layers)))
    model.set_attn_implementation("eager")  # the other implementations return no weights
    model.to(best_device()).eval()
    texts = [examples.sentences[index].tokens for index in unparsed]
    rows_in_corpus = examples.batch(np.array(unparsed)).rows
    windows = sorted(encoder.splitter.windows(texts), key=lambda window: -len(window.pieces))
    for first in range(0, len(windows), WINDOWS_PER_BATCH):
        batch = windows[first : first + WINDOWS_PER_BATCH]
        for window, weights in zip(batch, _attention(model, batch), strict=True):
            rows, starts = np.unique(rows_in_corpus[window.rows], return_index=True)
            by_word = weights[window.core, window.core].numpy()
            by_word = np.add.reduceat(np.add.reduceat(by_word, starts, axis=0), starts, axis=1)
            np.fill_diagonal(by_word, -1)
            strongest = np.argsort(-by_word, axis=1)[:, :EDGES_PER_WORD]
            edges[rows, : strongest.shape[1]] = positions[rows][strongest]
        progress(first / len(windows))
    return edges


@torch.no_grad()
def _attention(model: torch.nn.Module, batch: Sequence[Window]) -> torch.Tensor:
    """The last layer's attention, [windows, pieces, pieces], as the maximum over its heads."""
    pieces = [torch.tensor(window.pieces, device=best_device()) for window in batch]
    ids = torch.nn.utils.rnn.pad_sequence(pieces, batch_first=True)
    mask = torch.nn.utils.rnn.pad_sequence([torch.ones_like(x) for x in pieces], batch_first=True)
    weights: torch.Tensor = model(
        input_ids=ids, attention_mask=mask, output_attentions=True
    ).attentions[-1]
    return weights.amax(dim=1).cpu()
