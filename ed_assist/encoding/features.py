"""The frozen encoder's vectors for a corpus, computed once and cached on disk in shards."""

import hashlib
import io
import json
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import compress
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from ed_assist.core.arrays import Indexes, ranges
from ed_assist.core.corpus import Sentence
from ed_assist.encoding import quantization
from ed_assist.encoding.encoder import Encoder, TokenEncoder
from ed_assist.errors import ScanError
from ed_assist.runtime.devices import BatchSplitter, best_device, to_tensor
from ed_assist.runtime.disk import is_intact, write_cache_file
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.threads import thread_per_core
from ed_assist.runtime.workers import LOCAL, Workers

#: A shard is named by its content, so a cancelled scan or a grown corpus reuses the finished ones.
SENTENCES_PER_SHARD = 2048
#: The layers that are used, as shares of the depth. The shallow one represents the word and the
#: deeper one its context; the top layers are specialised for the pretraining task.
DEPTHS = (1 / 6, 4 / 6)
#: Lower layers that find as much, by an encoder's number of layers, width and vocabulary size.
#: Its name would not do, since a local copy must give a detector the same features.
DEPTHS_BY_SHAPE = {(12, 384, 30522): (1 / 6, 3 / 6)}  # English MiniLM-L12 and e5-small
#: Raise this when the same text and encoder come to give other features.
CACHE_VERSION = 3


@dataclass(frozen=True)
class Shard:
    """A cached .npy file. Each sentence has a row for its mean, then a row for each token."""

    path: Path
    offset: int  # of the first row, in bytes
    size: int  # the number of values in a row

    @classmethod
    def open(cls, path: Path) -> "Shard | None":
        """The shard at this path, or None if the file is missing or damaged."""
        if not is_intact(path):
            return None
        with path.open("rb") as file:
            np.lib.format.read_magic(file)
            (_, size), *_ = np.lib.format.read_array_header_1_0(file)
            return cls(path, file.tell(), size)

    def read_into(self, runs: Iterable[tuple[int, NDArray[np.float16]]]) -> None:
        """Fills each array with the rows from the one that is given beside it."""
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            for first, rows in runs:
                file.seek(self.offset + first * self.size * rows.itemsize)
                if file.readinto(rows.data) != rows.nbytes:
                    break
            else:
                return
        raise ScanError(
            f"{self.path} was deleted or cut short while in use. Nothing is lost; start again."
        )


class Features:
    """A corpus's vectors. Each batch is read from disk, so memory does not grow with the corpus."""

    def __init__(self, shards: Sequence[Shard], lengths: Indexes, encoded: int = 0) -> None:
        self._shards, self._counts = shards, lengths + 1
        self._shard_of = np.arange(len(lengths)) // SENTENCES_PER_SHARD
        starts = np.cumsum(self._counts) - self._counts
        self._firsts = starts - starts[self._shard_of * SENTENCES_PER_SHARD]
        self.size = shards[0].size
        #: How many sentences went through the encoder; the others came from the cache.
        self.encoded = encoded

    def read(self, sentences: Indexes) -> tuple[NDArray[np.float16], Indexes]:
        """The rows of these sentences, and the position of each sentence's first row."""
        counts = self._counts[sentences]
        rows, starts = np.empty((counts.sum(), self.size), np.float16), np.cumsum(counts) - counts
        # Sentences that follow one another in a shard are read at once.
        shard_of, firsts = self._shard_of[sentences], self._firsts[sentences]
        heads = np.flatnonzero((np.diff(sentences, prepend=-2) != 1) | (firsts == 0))
        runs = list(zip(firsts[heads].tolist(), np.split(rows, starts[heads])[1:], strict=True))
        for shard in np.unique(shard_of):
            self._shards[shard].read_into(compress(runs, (shard_of[heads] == shard).tolist()))
        return rows, starts

    def tokens(self, sentences: Indexes) -> tuple[NDArray[np.float32], ...]:
        """The vectors of all the tokens of these sentences, and the sentences' mean vectors."""
        rows, starts = self.read(sentences)
        return _widened(np.delete(rows, starts, axis=0)), _widened(rows[starts])

    def words(self, sentences: Indexes, tokens: Indexes) -> tuple[NDArray[np.float32], ...]:
        """The vectors of the tokens at these places, and the mean vectors of their sentences."""
        distinct, position = np.unique(sentences, return_inverse=True)
        rows, starts = self.read(distinct)
        return _widened(rows[starts[position] + 1 + tokens]), _widened(rows[starts[position]])


def _widened(rows: NDArray[np.float16]) -> NDArray[np.float32]:
    return torch.from_numpy(rows).float().numpy()  # many times faster than NumPy's own conversion


class Vectors(Protocol):
    """An encoder's vectors for a batch of sentences."""

    def words(self, sentence_of: Indexes, tokens: Indexes) -> torch.Tensor:
        """The vectors of the words with these positions in the batch and in their sentences."""

    def sentences(self) -> torch.Tensor:
        """The mean vector of each sentence."""


@dataclass(frozen=True)
class ComputedVectors:
    """The `Vectors` that an encoder has just computed, with their gradients."""

    token_vectors: torch.Tensor
    lengths: Indexes  # of the sentences

    def words(self, sentence_of: Indexes, tokens: Indexes) -> torch.Tensor:
        rows = (np.cumsum(self.lengths) - self.lengths)[sentence_of] + tokens
        return self.token_vectors.index_select(0, to_tensor(rows, self.token_vectors.device))

    def sentences(self) -> torch.Tensor:
        vectors = self.token_vectors
        counts = to_tensor(self.lengths, vectors.device)
        sums = vectors.new_zeros(len(counts), vectors.shape[1])
        sums = sums.index_add(0, torch.repeat_interleave(counts), vectors)
        return sums / counts.clamp(min=1)[:, None]


class CachedVectors:
    """The `Vectors` of a batch, read from the cache."""

    def __init__(
        self,
        features: Features,
        sentences: Indexes,
        device: torch.device,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self._rows, self._starts = features.read(sentences)
        self._device, self._dtype = device, dtype

    def words(self, sentence_of: Indexes, tokens: Indexes) -> torch.Tensor:
        return self._take(self._starts[sentence_of] + 1 + tokens)

    def sentences(self) -> torch.Tensor:
        return self._take(self._starts)

    def _take(self, rows: Indexes) -> torch.Tensor:
        # Torch is slow to convert directly from one 16-bit type to the other.
        return to_tensor(self._rows.take(rows, axis=0), self._device).float().to(self._dtype)


def load_features(
    sentences: Sequence[Sentence],
    encoder: Encoder,
    folder: Path,
    progress: Progress,
    workers: Workers = LOCAL,
    prompt: str | None = None,
) -> Features:
    """The sentences' features. The shards that the folder lacks are computed and stored there."""
    paths, shards, tasks, encoded = [], {}, [], 0
    for first in range(0, len(sentences), SENTENCES_PER_SHARD):
        texts = [sentence.tokens for sentence in sentences[first : first + SENTENCES_PER_SHARD]]
        inputs = [CACHE_VERSION, encoder.fingerprint, texts, *filter(None, [prompt])]
        key = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
        paths.append(path := folder.resolve() / f"features-{key[:32]}.npy")
        if shard := Shard.open(path):
            shards[path] = shard
        else:
            part = progress.part(first / len(sentences), (first + len(texts)) / len(sentences))
            tasks.append((partial(_write_shard, encoder, texts, prompt, path), part))
            encoded += len(texts)
    shards |= {shard.path: shard for shard in workers.run(tasks)}
    lengths = np.array([len(sentence.tokens) for sentence in sentences])
    return Features([shards[path] for path in paths], lengths, encoded)


@torch.no_grad()
def _write_shard(
    encoder: Encoder,
    texts: Sequence[Sequence[str]],
    prompt: str | None,
    path: Path,
    progress: Progress,
) -> Shard:
    model, prompts = _frozen_model(encoder), [prompt] * len(texts) if prompt else None
    with thread_per_core() if best_device().type == "cpu" else nullcontext() as pool:
        encode = partial(model, texts, prompts, report=progress, pool=pool)
        token_vectors, _ = BatchSplitter().run(lambda parts: encode(shrink=parts), max_parts=256)
    lengths = np.array([len(tokens) for tokens in texts])
    starts = np.cumsum(lengths + 1) - lengths - 1
    rows = np.empty((len(token_vectors) + len(texts), model.size), np.float16)
    rows[starts] = ComputedVectors(token_vectors, lengths).sentences().half().cpu().numpy()
    rows[ranges(starts + 1, lengths)] = token_vectors.half().cpu().numpy()
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(rows))
    write_cache_file(path, [header.getbuffer(), rows.data])
    return Shard(path, header.tell(), model.size)


@lru_cache(maxsize=1)
def _frozen_model(encoder: Encoder) -> TokenEncoder:
    config = encoder.config
    shape = config.num_hidden_layers, config.hidden_size, getattr(config, "vocab_size", 0)
    depths = DEPTHS if encoder.legacy else DEPTHS_BY_SHAPE.get(shape, DEPTHS)
    model = TokenEncoder(encoder, depths).to(best_device()).eval().requires_grad_(False)
    if quantization.is_supported(best_device()) and not encoder.legacy:
        quantization.quantize(model)
    return model
