"""The frozen encoder's output for a corpus, computed once and kept on disk."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from ed_assist.corpus import Sentence
from ed_assist.disk import replacing
from ed_assist.localize.devices import Portions, best_device
from ed_assist.localize.encoder import Encoder
from ed_assist.localize.examples import Batch, Indexes
from ed_assist.localize.reader import Reader
from ed_assist.progress import Progress

#: A shard is named by its content, so a cancelled scan or a grown corpus reuses the finished ones.
SENTENCES_PER_SHARD = 2048
#: The layers that are joined. The shallow one knows the word and the deeper one its context; the
#: top layers serve the pretraining task.
DEPTHS = (1 / 6, 4 / 6)


class Features:
    """Mapped from disk rather than loaded. A sentence has its mean, then a row for each token."""

    def __init__(
        self, shards: Sequence[NDArray[np.float16]], lengths: Indexes, encoded: int = 0
    ) -> None:
        self._shards = shards
        self._shard_starts = np.cumsum([0, *map(len, shards)])
        self._sentence_starts = np.cumsum(lengths + 1) - lengths - 1
        self.size: int = shards[0].shape[1]
        #: How many sentences went through the encoder; the others came from the cache.
        self.encoded = encoded

    def take(self, sentences: Indexes, tokens: Indexes | int) -> torch.Tensor:
        """`sentences` must ascend. Token -1 is the sentence's mean."""
        rows = self._sentence_starts[sentences] + 1 + tokens
        taken = np.empty((len(rows), self.size), dtype=np.float16)
        cuts = np.searchsorted(self._sentence_starts[sentences], self._shard_starts)
        for number in np.flatnonzero(np.diff(cuts)).tolist():
            part = slice(cuts[number], cuts[number + 1])
            local = rows[part] - self._shard_starts[number]
            self._shards[number].take(local, axis=0, out=taken[part], mode="clip")
        return torch.from_numpy(taken)


@dataclass(frozen=True)
class CachedVectors:
    features: Features
    batch: Batch
    device: torch.device

    def words(self, sentence_of: Indexes, tokens: Indexes) -> torch.Tensor:
        return self.features.take(self.batch.sentences[sentence_of], tokens).to(self.device).float()

    def sentences(self) -> torch.Tensor:
        return self.features.take(self.batch.sentences, -1).to(self.device).float()


@lru_cache(maxsize=1)
def _frozen_reader(encoder: Encoder) -> Reader:
    return Reader(encoder, DEPTHS).to(best_device()).eval()


def load_features(
    sentences: Sequence[Sentence], encoder: Encoder, folder: Path, progress: Progress
) -> Features:
    shards, encoded = [], 0
    for first in range(0, len(sentences), SENTENCES_PER_SHARD):
        texts = [sentence.tokens for sentence in sentences[first : first + SENTENCES_PER_SHARD]]
        key = hashlib.sha256(json.dumps([encoder.fingerprint, DEPTHS, texts]).encode()).hexdigest()
        path = folder / f"features-{key[:32]}.npy"
        rows = _mapped(path)
        if rows is None:
            part = progress.part(first / len(sentences), (first + len(texts)) / len(sentences))
            with replacing(path) as partial, partial.open("wb") as file:
                np.save(file, _encode(_frozen_reader(encoder), texts, part))
            rows = np.load(path, mmap_mode="r")
            encoded += len(texts)
        shards.append(np.asarray(rows))
    return Features(shards, np.array([len(each.tokens) for each in sentences]), encoded)


@torch.no_grad()
def _encode(
    reader: Reader, texts: Sequence[Sequence[str]], progress: Progress
) -> NDArray[np.float16]:
    words, _ = Portions().run(lambda parts: reader(texts, portions=parts, report=progress), 256)
    lengths = np.array([len(tokens) for tokens in texts])
    means = sentence_means(words, lengths).half().cpu().numpy()
    rows: NDArray[np.float16] = words.half().cpu().numpy()
    return np.insert(rows, np.cumsum(lengths) - lengths, means, axis=0)


def sentence_means(words: torch.Tensor, lengths: Indexes) -> torch.Tensor:
    counts = torch.from_numpy(lengths).to(words.device)
    sums = words.new_zeros(len(lengths), words.shape[1])
    return sums.index_add(0, torch.repeat_interleave(counts), words) / counts.clamp(min=1)[:, None]


def _mapped(path: Path) -> NDArray[np.float16] | None:
    """The shard, or None when it is missing or cut short."""
    try:
        rows: NDArray[np.float16] = np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError):
        return None
    return rows
