"""The frozen encoder's output for a corpus, computed once and kept on disk."""

import hashlib
import io
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from ed_assist.core.arrays import Indexes
from ed_assist.core.corpus import Sentence
from ed_assist.encoding.encoder import Encoder
from ed_assist.encoding.reader import Reader
from ed_assist.errors import ScanError
from ed_assist.runtime.devices import Portions, best_device, on
from ed_assist.runtime.disk import read_sealed, write_sealed
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.workers import ALONE, Workers

#: A shard is named by its content, so a cancelled scan or a grown corpus reuses the finished ones.
SENTENCES_PER_SHARD = 2048
#: The layers that are joined. The shallow one knows the word and the deeper one its context; the
#: top layers serve the pretraining task.
DEPTHS = (1 / 6, 4 / 6)
HEADER_BYTES = 4096
#: Raise this when the same text and encoder come to give other features.
CACHE_VERSION = 2


@dataclass(frozen=True)
class Shard:
    """A sealed .npy file. A sentence has its mean, then a row for each token."""

    path: Path
    offset: int  # of the first row
    size: int  # of a row

    @classmethod
    def at(cls, path: Path) -> "Shard | None":
        """None when it is missing or damaged."""
        if (data := read_sealed(path)) is None:
            return None
        header = io.BytesIO(data[:HEADER_BYTES])
        np.lib.format.read_magic(header)
        (_, size), *_ = np.lib.format.read_array_header_1_0(header)
        return cls(path, header.tell(), size)

    def read_into(self, rows: NDArray[np.float16], first: int) -> None:
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self.offset + first * self.size * rows.itemsize)
            if file.readinto(rows.data) == rows.nbytes:
                return
        raise ScanError(
            f"{self.path} was deleted or cut short while in use. Nothing is lost; start again."
        )


class Features:
    """Read from disk for each batch, so that memory does not grow with the corpus."""

    def __init__(self, shards: Sequence[Shard], lengths: Indexes, encoded: int = 0) -> None:
        self._shards, self._counts = shards, lengths + 1
        self._shard_of = np.arange(len(lengths)) // SENTENCES_PER_SHARD
        starts = np.cumsum(self._counts) - self._counts
        self._firsts = starts - starts[self._shard_of * SENTENCES_PER_SHARD]
        self.size = shards[0].size
        #: How many sentences went through the encoder; the others came from the cache.
        self.encoded = encoded

    def read(self, sentences: Indexes) -> tuple[NDArray[np.float16], Indexes]:
        """Their rows, and where each one's begin."""
        counts = self._counts[sentences]
        rows, starts = np.empty((counts.sum(), self.size), np.float16), np.cumsum(counts) - counts
        for own, start, count in zip(sentences, starts, counts, strict=True):
            shard = self._shards[self._shard_of[own]]
            shard.read_into(rows[start : start + count], int(self._firsts[own]))
        return rows, starts


class CachedVectors:
    def __init__(self, features: Features, sentences: Indexes, device: torch.device) -> None:
        (self._rows, self._starts), self._device = features.read(sentences), device

    def words(self, sentence_of: Indexes, tokens: Indexes) -> torch.Tensor:
        return self._take(self._starts[sentence_of] + 1 + tokens)

    def sentences(self) -> torch.Tensor:
        return self._take(self._starts)

    def _take(self, rows: Indexes) -> torch.Tensor:
        return on(self._device, self._rows.take(rows, axis=0)).float()


@lru_cache(maxsize=1)
def _frozen_reader(encoder: Encoder) -> Reader:
    return Reader(encoder, DEPTHS).to(best_device()).eval()


def load_features(
    sentences: Sequence[Sentence],
    encoder: Encoder,
    folder: Path,
    progress: Progress,
    workers: Workers = ALONE,
    prompt: str | None = None,
) -> Features:
    paths, found, tasks, encoded = [], {}, [], 0
    for first in range(0, len(sentences), SENTENCES_PER_SHARD):
        texts = [sentence.tokens for sentence in sentences[first : first + SENTENCES_PER_SHARD]]
        read = [CACHE_VERSION, encoder.fingerprint, DEPTHS, texts, *filter(None, [prompt])]
        key = hashlib.sha256(json.dumps(read).encode()).hexdigest()
        paths.append(path := folder.resolve() / f"features-{key[:32]}.npy")
        if shard := Shard.at(path):
            found[path] = shard
        else:
            part = progress.part(first / len(sentences), (first + len(texts)) / len(sentences))
            tasks.append((partial(_write_shard, encoder, texts, prompt, path), part))
            encoded += len(texts)
    found |= {each.path: each for each in workers.run(tasks)}
    lengths = np.array([len(each.tokens) for each in sentences])
    return Features([found[path] for path in paths], lengths, encoded)


def _write_shard(
    encoder: Encoder,
    texts: Sequence[Sequence[str]],
    prompt: str | None,
    path: Path,
    progress: Progress,
) -> Shard:
    rows = _encode(_frozen_reader(encoder), texts, prompt, progress)
    np.save(packed := io.BytesIO(), rows)
    write_sealed(path, packed.getbuffer())
    return Shard(path, packed.tell() - rows.nbytes, rows.shape[1])


@torch.no_grad()
def _encode(
    reader: Reader, texts: Sequence[Sequence[str]], prompt: str | None, progress: Progress
) -> NDArray[np.float16]:
    prompts = [prompt] * len(texts) if prompt else None
    words, _ = Portions().run(
        lambda parts: reader(texts, prompts, portions=parts, report=progress), 256
    )
    lengths = np.array([len(tokens) for tokens in texts])
    means = sentence_means(words, lengths).half().cpu().numpy()
    rows: NDArray[np.float16] = words.half().cpu().numpy()
    return np.insert(rows, np.cumsum(lengths) - lengths, means, axis=0)


def sentence_means(words: torch.Tensor, lengths: Indexes) -> torch.Tensor:
    counts = torch.from_numpy(lengths).to(words.device)
    sums = words.new_zeros(len(lengths), words.shape[1])
    return sums.index_add(0, torch.repeat_interleave(counts), words) / counts.clamp(min=1)[:, None]
