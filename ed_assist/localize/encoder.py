"""A frozen pretrained encoder that turns sentences into one vector for each token."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx2
import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from safetensors import SafetensorError

from ed_assist.errors import ScanError

#: Depths whose hidden states are joined, as shares of the encoder's layers. The shallow one
#: knows the word and the deeper one its context; the top layers serve the pretraining task.
DEPTHS = (1 / 6, 4 / 6)
MAX_WINDOW = 256
PIECES_PER_BATCH = 1024


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@dataclass(frozen=True)
class Window:
    """A stretch of one sentence's word pieces that fits the encoder."""

    pieces: list[int]
    rows: list[int]  # the output row of each piece's token
    kept: slice  # the pieces that this window speaks for; the others are context


def window_spans(length: int, size: int) -> Iterator[tuple[slice, slice]]:
    """Overlapping windows over `length` pieces, with the part of each that is kept."""
    margin = size // 4
    done = 0
    while done < length:
        start = max(0, min(done - margin, length - size))
        stop = min(start + size, length)
        kept_until = stop if stop == length else stop - margin
        yield slice(start, stop), slice(done - start, kept_until - start)
        done = kept_until


class Encoder:
    """Loads on first use, so a retraining with cached features needs no weights or network."""

    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the features would, including when a local folder is overwritten."""
        folder = Path(self.name)
        files = sorted(folder.iterdir()) if folder.is_dir() else []
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return hashlib.sha256(repr((self.name, DEPTHS, stamps)).encode()).hexdigest()

    @cached_property
    def _config(self) -> Any:
        config = self._load(transformers.AutoConfig)
        if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
            raise ScanError(
                f'"{self.name}" is a {config.model_type} model, not a text encoder. '
                "Choose a BERT-style or RoBERTa-style model."
            )
        return config

    @cached_property
    def _layers(self) -> list[int]:
        return sorted({max(1, round(depth * self._config.num_hidden_layers)) for depth in DEPTHS})

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = self._load(transformers.AutoTokenizer, add_prefix_space=True)
        # Without its files, transformers builds a tokenizer to which every word is unknown.
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ScanError(
                f'The encoder "{self.name}" has no tokenizer. Save its tokenizer into that folder.'
            )
        return tokenizer

    @cached_property
    def _model(self) -> Any:
        model = self._load(
            transformers.AutoModel,
            num_hidden_layers=self._layers[-1],
            use_safetensors=True,
            dtype=torch.float32,
        )
        return model.to(best_device()).eval()

    def _load(self, loader: Any, **options: Any) -> Any:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            return loader.from_pretrained(self.name, trust_remote_code=False, **options)
        except (OSError, ValueError, SafetensorError, httpx2.HTTPError) as error:
            cause = str(error).strip().partition("\n")[0]
            if cause.startswith("Repo id"):
                cause = "there is no such folder, and it is not a model's name."
            raise ScanError(
                f'The encoder "{self.name}" could not be loaded: {cause}\n'
                "Check the name on huggingface.co, and the network: an encoder is downloaded "
                "on first use. Offline, name a local folder with its config, tokenizer and "
                "safetensors weights."
            ) from error

    def encode(
        self, sentences: Sequence[Sequence[str]], on_batch: Callable[[float], None]
    ) -> NDArray[np.float16]:
        """A row for each token of each sentence, in order: the mean over the token's pieces."""
        windows = sorted(self._windows(sentences), key=lambda window: -len(window.pieces))
        token_count = sum(map(len, sentences))
        sums = torch.zeros(token_count, self._config.hidden_size * len(self._layers))
        counts = torch.zeros(token_count)
        total, done, first = sum(len(window.pieces) for window in windows), 0, 0
        while first < len(windows):
            batch = windows[first : first + max(1, PIECES_PER_BATCH // len(windows[first].pieces))]
            rows = torch.tensor([row for window in batch for row in window.rows[window.kept]])
            sums.index_add_(0, rows, self._run(batch))
            counts.index_add_(0, rows, torch.ones(len(rows)))
            first += len(batch)
            done += sum(len(window.pieces) for window in batch)
            on_batch(done / total)
        return sums.div_(counts[:, None]).half().numpy()

    @cached_property
    def _frame(self) -> tuple[list[int], list[int]]:
        """The special pieces that go before and after a text, such as [CLS] and [SEP]."""
        probe = self._tokenizer(["a"], is_split_into_words=True)
        inside = [place for place, word in enumerate(probe.word_ids()) if word is not None]
        return probe["input_ids"][: inside[0]], probe["input_ids"][inside[-1] + 1 :]

    def _windows(self, sentences: Sequence[Sequence[str]]) -> Iterator[Window]:
        # RoBERTa-style models spend two of their positions on padding.
        positions = getattr(self._config, "max_position_embeddings", MAX_WINDOW + 2) - 2
        size = min(MAX_WINDOW, positions) - sum(map(len, self._frame))
        words = list({token for tokens in sentences for token in tokens})
        pieces_of = dict(zip(words, self._pieces(words), strict=True))
        first_row = 0
        for tokens in sentences:
            pieces = [piece for token in tokens for piece in pieces_of[token]]
            rows = [row for row, token in enumerate(tokens, first_row) for _ in pieces_of[token]]
            for span, kept in window_spans(len(pieces), size):
                yield Window(pieces[span], rows[span], kept)
            first_row += len(tokens)

    def _pieces(self, words: list[str]) -> list[list[int]]:
        if not words:
            return []
        encoded = self._tokenizer(
            [[word] for word in words], is_split_into_words=True, add_special_tokens=False
        )
        # A token that the tokenizer drops (empty, zero-width) must keep its place.
        return [pieces or [self._tokenizer.unk_token_id or 0] for pieces in encoded["input_ids"]]

    @torch.no_grad()
    def _run(self, batch: list[Window]) -> torch.Tensor:
        """The states of the batch's kept pieces: [pieces, features]."""
        before, after = self._frame
        shape = (len(batch), len(before) + len(batch[0].pieces) + len(after))
        ids = torch.full(shape, self._tokenizer.pad_token_id or 0)
        attended = torch.zeros(shape, dtype=torch.long)
        kept = torch.zeros(shape, dtype=torch.bool)
        for line, window in enumerate(batch):
            framed = before + window.pieces + after
            ids[line, : len(framed)] = torch.tensor(framed)
            attended[line, : len(framed)] = 1
            kept[line, len(before) :][window.kept] = True
        device = self._model.device
        states = self._model(
            input_ids=ids.to(device), attention_mask=attended.to(device), output_hidden_states=True
        ).hidden_states
        layers = [states[layer][kept.to(device)] for layer in self._layers]
        # Scales differ widely between encoders; one learning rate must suit them all.
        normed = [torch.nn.functional.layer_norm(layer, layer.shape[-1:]) for layer in layers]
        return torch.cat(normed, dim=1).cpu()
