"""The three modes. Each scores a batch's words for the event types, against the no-event slot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from ed_assist.core.arrays import Indexes
from ed_assist.core.corpus import Sentence
from ed_assist.encoding.encoder import Encoder
from ed_assist.encoding.features import CachedVectors, Features, load_features, sentence_means
from ed_assist.encoding.reader import Reader
from ed_assist.models.triggers.blueprint import Blueprint
from ed_assist.models.triggers.examples import Batch
from ed_assist.models.triggers.head import Head, SpanHead
from ed_assist.models.triggers.settings import Mode, Settings
from ed_assist.runtime.devices import best_device, on
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.workers import ALONE, Workers

#: The score of a type that was not asked about: it adds nothing to a softmax.
NOT_ASKED = -60.0
TOKENS_PER_BATCH = 4096


class Corpus:
    """The sentences to be scored, with the encoder and, in quick mode, its features for them."""

    sentences: Sequence[Sentence]
    features: Features
    #: How many sentences go through the encoder rather than come from the cache.
    encoded: int

    def __init__(self, settings: Settings) -> None:
        # Tiny weights, which the margins produce, make a CPU's arithmetic many times slower.
        torch.set_flush_denormal(True)
        self.encoder, self._mode = Encoder(settings.encoder), settings.mode

    def read(
        self,
        sentences: Sequence[Sentence],
        cache: Path,
        progress: Progress,
        workers: Workers = ALONE,
    ) -> Self:
        """This corpus's scorers, old and new, now score these sentences."""
        self.sentences, self.encoded = sentences, len(sentences)
        if self._mode is Mode.QUICK:
            self.features = load_features(sentences, self.encoder, cache, progress, workers)
            self.encoded = self.features.encoded
        return self

    def new_scorer(self, blueprint: Blueprint) -> "Scorer":
        torch.manual_seed(blueprint.settings.seed)
        kind = {Mode.QUICK: Quick, Mode.FULL: Full, Mode.PROMPT: Prompted}[self._mode]
        scorer: Scorer = kind(blueprint, self)
        return scorer.to(best_device()).eval()


@dataclass(frozen=True)
class Scored:
    scores: Tensor  # [samples, words, types]
    #: Given some of the words, ascending, and a type for each: logits of the lengths 1, 2, ...
    length_logits: Callable[[Indexes, Indexes], Tensor]


class Scorer(nn.Module):
    """Called with a batch, and a number of samples to draw if it is in training mode."""

    #: What a batch's cost grows with, beyond its sentences.
    pays_for_words = False
    pays_for_types = False

    def __init__(self, blueprint: Blueprint, corpus: Corpus, size: int) -> None:
        super().__init__()
        self.blueprint, self._corpus = blueprint, corpus
        self.spans = SpanHead(size, blueprint.longest)

    @property
    def device(self) -> torch.device:
        return self.spans.length.device

    @property
    def tokens_per_batch(self) -> int:
        return max(1, TOKENS_PER_BATCH // (len(self.blueprint.types) if self.pays_for_types else 1))

    def learned(self) -> dict[str, nn.Parameter]:
        return {name: value for name, value in self.named_parameters() if value.requires_grad}

    def weights(self) -> dict[str, Tensor]:
        return {name: value.detach().cpu() for name, value in self.learned().items()}

    def fits(self, weights: dict[str, Tensor]) -> bool:
        shapes = {name: value.shape for name, value in weights.items()}
        return shapes == {name: value.shape for name, value in self.learned().items()}

    def parameter_groups(self) -> list[dict[str, Any]]:
        settings = self.blueprint.settings
        own = [value for name, value in self.learned().items() if not name.startswith("reader.")]
        groups = [{"params": own, "lr": settings.learning_rate}]
        if isinstance(reader := getattr(self, "reader", None), Reader):
            # From 1e-4 for MiniLM to 2e-5 for BERT-large.
            suited = 1e-4 * (384 / max(384, reader.model.config.hidden_size)) ** 1.5
            tuned = [value for value in reader.parameters() if value.requires_grad]
            groups.append({"params": tuned, "lr": settings.encoder_learning_rate or suited})
        return groups


class Quick(Scorer):
    """A head on the frozen encoder's cached features."""

    pays_for_words = True

    def __init__(self, blueprint: Blueprint, corpus: Corpus) -> None:
        super().__init__(blueprint, corpus, corpus.features.size)
        self.head = Head(corpus.features.size, blueprint)

    def forward(self, batch: Batch, samples: int = 1) -> Scored:
        vectors = CachedVectors(self._corpus.features, batch.sentences, self.device)
        scores = self.head(vectors, batch, samples)
        return Scored(scores, lambda words, _: self.spans(vectors, batch.only(words)))


@dataclass(frozen=True)
class FreshVectors:
    packed: Tensor
    lengths: Indexes

    def words(self, sentence_of: Indexes, tokens: Indexes) -> Tensor:
        rows = (np.cumsum(self.lengths) - self.lengths)[sentence_of] + tokens
        return self.packed.index_select(0, on(self.packed.device, rows))

    def sentences(self) -> Tensor:
        return sentence_means(self.packed, self.lengths)


class Full(Scorer):
    """The same head, on an encoder that learns with it."""

    def __init__(self, blueprint: Blueprint, corpus: Corpus) -> None:
        reader = Reader(corpus.encoder, depths=(1 / 6, 1))
        super().__init__(blueprint, corpus, reader.size)
        self.reader = reader
        self.head = Head(reader.size, blueprint)

    def forward(self, batch: Batch, samples: int = 1) -> Scored:
        texts = [self._corpus.sentences[index].tokens for index in batch.sentences]
        drawn = []
        for _ in range(samples):
            vectors = FreshVectors(self.reader(texts)[0], batch.lengths)
            drawn.append(self.head(vectors, batch))
        return Scored(torch.cat(drawn), lambda words, _: self.spans(vectors, batch.only(words)))


class Prompted(Scorer):
    """The paper's model: "[CLS] type [SEP] sentence", with that [SEP] as the no-event slot."""

    pays_for_types = True

    def __init__(self, blueprint: Blueprint, corpus: Corpus) -> None:
        reader = Reader(corpus.encoder, depths=(1,))
        super().__init__(blueprint, corpus, reader.size)
        self.reader = reader
        self.score = nn.Linear(reader.size, 1, bias=False)

    def forward(self, batch: Batch, samples: int = 1) -> Scored:
        shape = len(batch.sentences), len(self.blueprint.types)
        asked = np.ones(shape, dtype=bool) if batch.asked is None else batch.asked
        owners, kinds = asked.nonzero()
        pair_of = np.cumsum(asked, dtype=np.int64).reshape(shape) - 1
        texts = [self._corpus.sentences[index].tokens for index in batch.sentences[owners]]
        prompts = [self.blueprint.prompts[kind] for kind in kinds]

        def in_pairs(words: Indexes, types: Indexes) -> Batch:
            pairs = pair_of[batch.sentence_of[words], types]
            return Batch(owners, batch.lengths[owners], words, pairs, batch.tokens[words])

        words, types = asked[batch.sentence_of].nonzero()
        wanted = in_pairs(words, types)
        scores = torch.full((samples, len(batch.rows), shape[1]), NOT_ASKED, device=self.device)
        for sample in range(samples):
            packed, slots = self.reader(texts, prompts)
            vectors = FreshVectors(packed, wanted.lengths)
            own = self.score(vectors.words(wanted.sentence_of, wanted.tokens))
            no_event = self.score(slots)[on(self.device, wanted.sentence_of)]
            scores[sample, on(self.device, words), on(self.device, types)] = (own - no_event)[:, 0]
        return Scored(scores, lambda words, types: self.spans(vectors, in_pairs(words, types)))
