"""The encoder's output for a corpus, computed once and kept on disk."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from ed_assist.corpus import Sentence
from ed_assist.localize.encoder import Encoder

#: A shard is named by its content, so a cancelled scan or a grown corpus reuses the finished ones.
SENTENCES_PER_SHARD = 2048


class Features:
    """One [tokens, size] array for each sentence, mapped from disk rather than loaded."""

    def __init__(self, arrays: Sequence[NDArray[np.float16]], encoded: int = 0) -> None:
        self._arrays = arrays
        self.size: int = arrays[0].shape[1]
        #: How many sentences went through the encoder; the others came from the cache.
        self.encoded = encoded

    def packed(self, indexes: Sequence[int]) -> torch.Tensor:
        """These sentences' tokens, one after another: [tokens, size]."""
        return torch.from_numpy(np.concatenate([self._arrays[index] for index in indexes]))


def load_features(
    sentences: Sequence[Sentence], encoder: Encoder, cache: Path, report: Callable[[float], None]
) -> Features:
    arrays: list[NDArray[np.float16]] = []
    encoded = 0
    for first in range(0, len(sentences), SENTENCES_PER_SHARD):
        shard = [sentence.tokens for sentence in sentences[first : first + SENTENCES_PER_SHARD]]
        key = hashlib.sha256(json.dumps([encoder.fingerprint, shard]).encode()).hexdigest()
        path = cache / f"features-{key[:32]}.npy"
        rows = _mapped(path)
        if rows is None:

            def on_batch(share: float, first: int = first, count: int = len(shard)) -> None:
                report((first + share * count) / len(sentences))

            _save(encoder.encode(shard, on_batch), path)
            rows = np.load(path, mmap_mode="r")
            encoded += len(shard)
        arrays += np.split(np.asarray(rows), list(accumulate(map(len, shard)))[:-1])
    return Features(arrays, encoded)


def _mapped(path: Path) -> NDArray[np.float16] | None:
    """The shard, or None when it is missing or cut short."""
    try:
        rows: NDArray[np.float16] = np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError):
        return None
    return rows


def _save(rows: NDArray[np.float16], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.partial")
    with partial.open("wb") as file:
        np.save(file, rows)
    partial.replace(path)
