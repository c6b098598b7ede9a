"""The networks of the three modes: quick, full and prompt.

Each is a `Scorer`. For every word and event type, it gives the word's score minus the score of
the sentence's no-event slot. The modules' attribute names are the keys of saved detectors' weights.
"""

import math
import random
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from ed_assist.core.arrays import Indexes
from ed_assist.core.corpus import Sentence
from ed_assist.encoding.encoder import Encoder, TokenEncoder
from ed_assist.encoding.features import (
    CachedVectors,
    ComputedVectors,
    Features,
    Vectors,
    load_features,
)
from ed_assist.models.triggers.config import ModelConfig
from ed_assist.models.triggers.data import Batch
from ed_assist.models.triggers.settings import Mode, Settings
from ed_assist.runtime.devices import best_device, has_fast_bfloat16, to_tensor
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.workers import LOCAL, Workers

TOKENS_PER_BATCH = 4096
CONTEXT_WIDTH = 32
#: The head's first layer is most of a sample's cost, so this many samples share its dropout mask.
#: Each sample has its own mask on the second layer.
SAMPLES_PER_INPUT_MASK = 5
#: The score of a type that `Batch.type_mask` leaves out. It adds nothing to a softmax.
MASKED_SCORE = -60.0
#: Torch has one random state for all threads. A quick scorer needs it only for its first weights.
_torch_random = threading.Lock()


class EncodedCorpus:
    """The scorers' input: the sentences, the encoder and, in quick mode, the cached features."""

    sentences: Sequence[Sentence]
    features: Features
    #: How many sentences go through the encoder rather than come from the cache.
    encoded: int

    def __init__(self, settings: Settings, *, legacy: bool = False) -> None:
        # The margins produce denormal numbers, which make a CPU's arithmetic many times slower.
        torch.set_flush_denormal(True)
        self.encoder, self._mode = Encoder(settings.encoder, legacy=legacy), settings.mode

    def load(
        self,
        sentences: Sequence[Sentence],
        cache: Path,
        progress: Progress,
        workers: Workers = LOCAL,
    ) -> Self:
        """Makes these sentences the input of every scorer on this corpus, even an existing one."""
        self.sentences, self.encoded = sentences, len(sentences)
        if self._mode is Mode.QUICK:
            self.features = load_features(sentences, self.encoder, cache, progress, workers)
            self.encoded = self.features.encoded
        return self

    def new_scorer(self, config: ModelConfig) -> "Scorer":
        """An untrained scorer of the corpus's mode."""
        classes = {Mode.QUICK: QuickScorer, Mode.FULL: FullScorer, Mode.PROMPT: PromptScorer}
        with _torch_random:
            torch.manual_seed(config.settings.seed)
            scorer: Scorer = classes[self._mode](config, self)
        return scorer.to(best_device()).eval()


@dataclass(frozen=True)
class ScorerOutput:
    scores: Tensor  # [samples, words, types]
    #: Takes some of the batch's words, ascending, and a type for each. Returns the logits of the
    #: trigger lengths 1, 2, ...
    length_logits: Callable[[Indexes, Indexes], Tensor]


class Scorer(nn.Module):
    """The base of every model. `scorer(batch, samples)` returns a `ScorerOutput`."""

    #: Whether leaving words, or types, out of a batch makes it cheaper to score.
    can_skip_words = False
    can_skip_types = False

    def __init__(self, config: ModelConfig, corpus: EncodedCorpus, vector_size: int) -> None:
        super().__init__()
        self.config, self._corpus = config, corpus
        self.spans = SpanHead(vector_size, config.longest)

    @property
    def device(self) -> torch.device:
        return self.spans.length.device

    @property
    def tokens_per_batch(self) -> int:
        return max(1, TOKENS_PER_BATCH // (len(self.config.types) if self.can_skip_types else 1))

    def allow_bfloat16(self, *, allowed: bool) -> None:
        """Lets the scorer round its numbers to 16 bits, where that makes it faster."""

    def seed_dropout(self) -> None:
        """Makes the dropout that follows depend on the settings' seed alone."""
        seed = self.config.settings.seed
        with _torch_random:
            torch.manual_seed(seed)
        for number, module in enumerate(self.modules()):
            if isinstance(module, PooledDropout):
                module.random.seed(f"{seed} {number}")

    def trainable(self) -> dict[str, nn.Parameter]:
        return {name: value for name, value in self.named_parameters() if value.requires_grad}

    def weights(self) -> dict[str, Tensor]:
        """The trainable parameters, on the CPU."""
        return {name: value.detach().cpu() for name, value in self.trainable().items()}

    def fits(self, weights: dict[str, Tensor]) -> bool:
        """Whether the weights have the names and shapes of the trainable parameters."""
        shapes = {name: value.shape for name, value in weights.items()}
        return shapes == {name: value.shape for name, value in self.trainable().items()}

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The optimizer's groups: the heads, and the encoder at a learning rate of its own."""
        settings = self.config.settings
        heads = [x for name, x in self.trainable().items() if not name.startswith("reader.")]
        groups = [{"params": heads, "lr": settings.learning_rate}]
        if isinstance(encoder := getattr(self, "reader", None), TokenEncoder):
            # From 1e-4 for MiniLM to 2e-5 for BERT-large.
            default_rate = 1e-4 * (384 / max(384, encoder.model.config.hidden_size)) ** 1.5
            tuned = [x for x in encoder.parameters() if x.requires_grad]
            groups.append({"params": tuned, "lr": settings.encoder_learning_rate or default_rate})
        return groups


class QuickScorer(Scorer):
    """A small head on the frozen encoder's cached features."""

    can_skip_words = True

    def __init__(self, config: ModelConfig, corpus: EncodedCorpus) -> None:
        super().__init__(config, corpus, corpus.features.size)
        self.head = TypeHead(corpus.features.size, config)
        self._dtype = torch.float32

    def allow_bfloat16(self, *, allowed: bool) -> None:
        is_faster = has_fast_bfloat16(self.device)
        self._dtype = torch.bfloat16 if allowed and is_faster else torch.float32
        self.head.drop_words.to(self._dtype)
        self.head.drop_states.to(self._dtype)

    def forward(self, batch: Batch, samples: int = 1) -> ScorerOutput:
        vectors = CachedVectors(self._corpus.features, batch.sentences, self.device, self._dtype)

        def length_logits(words: Indexes, _: Indexes) -> Tensor:
            with self._precision():
                logits: Tensor = self.spans(vectors, batch.with_words(_padded(words)))
            return logits[: len(words)].float()

        count = len(batch.rows)
        with self._precision():
            scores = self.head(vectors, batch.with_words(_padded(np.arange(count))), samples)
        return ScorerOutput(scores[:, :count].float(), length_logits)

    def _precision(self) -> torch.autocast:
        return torch.autocast("cpu", enabled=self._dtype is torch.bfloat16)


def _padded(words: Indexes) -> Indexes:
    """Repeats words up to one of a few sizes, since torch compiles a kernel for each new size."""
    step = 2 ** max(4, len(words).bit_length() - 4)
    return np.resize(words, math.ceil(len(words) / step) * step)


class FullScorer(Scorer):
    """The quick mode's head, on an encoder that is fine-tuned with it."""

    def __init__(self, config: ModelConfig, corpus: EncodedCorpus) -> None:
        encoder = TokenEncoder(corpus.encoder, depths=(1 / 6, 1))
        super().__init__(config, corpus, encoder.size)
        self.reader = encoder
        self.head = TypeHead(encoder.size, config)

    def forward(self, batch: Batch, samples: int = 1) -> ScorerOutput:
        texts = [self._corpus.sentences[index].tokens for index in batch.sentences]
        scores = []
        for _ in range(samples):
            vectors = ComputedVectors(self.reader(texts)[0], batch.lengths)
            scores.append(self.head(vectors, batch))
        return ScorerOutput(
            torch.cat(scores), lambda words, _: self.spans(vectors, batch.with_words(words))
        )


class PromptScorer(Scorer):
    """The paper's model: "[CLS] type [SEP] sentence", with that [SEP] as the no-event slot."""

    can_skip_types = True

    def __init__(self, config: ModelConfig, corpus: EncodedCorpus) -> None:
        encoder = TokenEncoder(corpus.encoder, depths=(1,))
        super().__init__(config, corpus, encoder.size)
        self.reader = encoder
        self.score = nn.Linear(encoder.size, 1, bias=False)

    def forward(self, batch: Batch, samples: int = 1) -> ScorerOutput:
        shape = len(batch.sentences), len(self.config.types)
        mask = np.ones(shape, dtype=bool) if batch.type_mask is None else batch.type_mask
        # The encoder gets one input for each pair of a sentence and a type.
        pair_sentences, pair_types = mask.nonzero()
        pair_of = np.cumsum(mask, dtype=np.int64).reshape(shape) - 1
        texts = [self._corpus.sentences[index].tokens for index in batch.sentences[pair_sentences]]
        prompts = [self.config.prompts[type_id] for type_id in pair_types]

        def batch_of_pairs(words: Indexes, types: Indexes) -> Batch:
            pairs, lengths = pair_of[batch.sentence_of[words], types], batch.lengths[pair_sentences]
            return Batch(pair_sentences, lengths, words, pairs, batch.tokens[words])

        words, types = mask[batch.sentence_of].nonzero()
        paired = batch_of_pairs(words, types)
        cells = to_tensor(words, self.device), to_tensor(types, self.device)
        scores = torch.full((samples, len(batch.rows), shape[1]), MASKED_SCORE, device=self.device)
        for sample in range(samples):
            token_vectors, slots = self.reader(texts, prompts)
            vectors = ComputedVectors(token_vectors, paired.lengths)
            word_scores = self.score(vectors.words(paired.sentence_of, paired.tokens))
            no_event = self.score(slots)[to_tensor(paired.sentence_of, self.device)]
            scores[sample, *cells] = (word_scores - no_event)[:, 0]
        return ScorerOutput(
            scores, lambda words, types: self.spans(vectors, batch_of_pairs(words, types))
        )


class TypeHead(nn.Module):
    """Scores a word for every type, from its vector and perhaps its sentence's and neighbours'."""

    def __init__(self, vector_size: int, config: ModelConfig) -> None:
        super().__init__()
        width, dropout = config.settings.hidden_size, config.settings.dropout
        self.drop_words = PooledDropout(dropout, vector_size)
        self.drop_states = PooledDropout(dropout, width)
        self.word = nn.Linear(vector_size, width)
        self.neighbours = self.sentence = None
        if config.neighbours:
            self.neighbours = nn.Sequential(
                nn.Linear(2 * vector_size, CONTEXT_WIDTH),
                nn.Linear(CONTEXT_WIDTH, width, bias=False),
            )
        if config.reads_sentence:
            self.sentence = nn.Linear(vector_size, 2 * CONTEXT_WIDTH)
            self.topic = nn.Linear(2 * CONTEXT_WIDTH, width, bias=False)
        self.word_score = nn.Linear(width, len(config.types))
        if config.reads_sentence:
            self.no_event_score = nn.Linear(2 * CONTEXT_WIDTH, len(config.types))
        # Nearly every word is no event; starting there saves the first epoch.
        nn.init.constant_(self.word_score.bias, -3.0)

    def forward(self, vectors: Vectors, batch: Batch, samples: int = 1) -> Tensor:
        """Each word's score minus its sentence's no-event score: [samples, words, types]."""
        words = vectors.words(batch.sentence_of, batch.tokens)
        context = no_event = words.new_zeros(())
        if self.sentence is not None:
            sentence_of = to_tensor(batch.sentence_of, words.device)
            sentences = self.sentence(vectors.sentences())
            context = self.topic(sentences).index_select(0, sentence_of)
            no_event = self.no_event_score(gelu(sentences)).index_select(0, sentence_of)
        if self.neighbours is not None:
            last = batch.lengths[batch.sentence_of, None] - 1
            adjacent = (batch.tokens[:, None] + (-1, 1)).clip(0, last).ravel()
            neighbours = vectors.words(batch.sentence_of.repeat(2), adjacent)
            context = context + self.neighbours(neighbours.view(-1, 2 * words.shape[1]))
        scores = []
        for sample in range(samples):
            if sample % SAMPLES_PER_INPUT_MASK == 0:
                states = gelu(self.word(self.drop_words(words)) + context)
            scores.append(self.word_score(self.drop_states(states)))
        return torch.stack(scores) - no_event


class SpanHead(nn.Module):
    """Predicts the length of a trigger, given its first word."""

    def __init__(self, vector_size: int, longest: int) -> None:
        super().__init__()
        self.word = nn.Linear(vector_size, CONTEXT_WIDTH)
        self.span = nn.Linear(3 * CONTEXT_WIDTH, 64)
        self.length = nn.Parameter(torch.zeros(longest, 64))
        self.score = nn.Linear(64, 1)

    def forward(self, vectors: Vectors, starts: Batch) -> Tensor:
        """The logits of the lengths 1, 2, ...: [starts, longest]."""
        longest = len(self.length)
        if longest == 1 or not len(starts.rows):
            return self.length.new_zeros(len(starts.rows), longest)
        tokens = starts.tokens[:, None] + np.arange(longest + 1)
        last = starts.lengths[starts.sentence_of, None] - 1
        ahead = vectors.words(starts.sentence_of.repeat(longest + 1), tokens.clip(0, last).ravel())
        in_sentence = to_tensor(tokens <= last, ahead.device)
        ahead = self.word(ahead).view(*tokens.shape, -1) * in_sentence[..., None]
        # A span is described by its first word, its last word, and the word after it.
        ends, following = ahead[:, :-1], ahead[:, 1:]
        spans = self.span(torch.cat([ahead[:, :1].expand_as(ends), ends, following], dim=2))
        scores: Tensor = self.score(gelu(spans + self.length)).squeeze(2)
        return scores.masked_fill(~in_sentence[:, :-1], -torch.inf)


class PooledDropout(nn.Module):
    """Dropout whose masks are random slices of one pool that is drawn in advance.

    On a CPU, drawing a fresh mask takes longer than the rest of a training step.
    """

    MAX_ROWS = 1024
    pool: Tensor

    def __init__(self, rate: float, width: int) -> None:
        super().__init__()
        pool = (torch.rand(2 * self.MAX_ROWS * width) >= rate) / (1 - rate)
        self.register_buffer("pool", pool, persistent=False)
        self.random = random.Random(int(torch.randint(2**31, ())))

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        if len(values) > self.MAX_ROWS:
            return torch.cat([self.forward(part) for part in torch.split(values, self.MAX_ROWS)])
        start = self.random.randrange(len(self.pool) // 2)
        return values * self.pool[start : start + values.numel()].view_as(values)
