"""Loads a pretrained encoder, and runs it to get one vector for each token."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import constants, try_to_load_from_cache
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from ed_assist.encoding.pieces import Splitter, Window
from ed_assist.errors import ScanError
from ed_assist.runtime.devices import attention_for, best_device, is_out_of_memory, mixed_precision

WEIGHTS_FILE = "model.safetensors"
#: A tokenizer has at least one of these. Older models have no tokenizer.json.
VOCABULARY_FILES = (
    "tokenizer.json",
    "vocab.txt",
    "merges.txt",
    "spiece.model",
    "sentencepiece.bpe.model",
)
DOWNLOAD_ADVICE = (
    "Check the name on huggingface.co, and the network: an encoder is downloaded on first use. "
    "Offline, name a local folder with its config, tokenizer and safetensors weights."
)
SAFETENSORS_ADVICE = (
    "Other kinds of weights can run code, so they are never loaded. If you trust the model, load "
    "it with transformers, write it and its tokenizer to a folder with save_pretrained, and name "
    "that folder."
)
DAMAGE_ADVICE = (
    "Its files are damaged, or its architecture is not supported. Get its files again, or choose "
    "a BERT-style or RoBERTa-style model."
)
PIECES_PER_BATCH = {"cpu": 1024, "cuda": 16384}
PIECES_PER_BATCH_ELSEWHERE = 4096
#: On a CPU, a batch ends before a window that would be padded by more than this factor.
MAX_PADDING = 1.5


class Encoder:
    """A pretrained encoder's configuration, tokenizer and weights.

    Each is loaded on first use, so a retraining on cached features needs no weights or network.
    """

    #: What a message calls it.
    noun = "encoder"

    def __init__(self, name: str, *, legacy: bool = False) -> None:
        """With `legacy`, the frozen encoder gives the features of an earlier release."""
        self.name, self.legacy = name, legacy

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Encoder) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __getstate__(self) -> dict[str, object]:
        """Pickles the name, as an absolute path if it is a folder, and not the loaded parts."""
        name = str(Path(self.name).resolve()) if Path(self.name).is_dir() else self.name
        return {"name": name, "legacy": self.legacy, "fingerprint": self.fingerprint}

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the encoder in cache keys. It changes when a local folder is overwritten."""
        folder = Path(self.name)
        files = sorted(folder.iterdir()) if folder.is_dir() else []
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        identity = repr((self.name, stamps)) + " legacy" * self.legacy
        return hashlib.sha256(identity.encode()).hexdigest()

    @cached_property
    def config(self) -> Any:
        config = self._load("AutoConfig", lambda: self._is_cached("config.json"))
        if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
            raise ScanError(
                f'"{self.name}" is a {config.model_type} model, not a text encoder. '
                "Choose a BERT-style or RoBERTa-style model."
            )
        return config

    @cached_property
    def splitter(self) -> Splitter:
        def is_downloaded() -> bool:
            # The check of the vocabulary's fit downloads tokenizer.json without the settings.
            has_settings = self._was_looked_up("tokenizer_config.json")
            return has_settings and any(map(self._is_cached, VOCABULARY_FILES))

        tokenizer = self._load("AutoTokenizer", is_downloaded, add_prefix_space=True)
        # Without its files, transformers builds a tokenizer to which every word is unknown.
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ScanError(
                f'The {self.noun} "{self.name}" has no tokenizer. Save one into that folder.'
            )
        if not tokenizer.is_fast:
            raise ScanError(
                f'The tokenizer of "{self.name}" cannot say which word a piece is from. '
                "Choose an encoder that has a tokenizer.json."
            )
        return Splitter(tokenizer, self.config)

    def new_model(self, layers: int) -> Any:
        """A new model with the encoder's lowest layers and their pretrained weights."""
        shape: dict[str, Any] = {"num_hidden_layers": layers}
        if isinstance(windows := getattr(self.config, "attention_window", None), list):
            shape["attention_window"] = windows[:layers]  # Longformer has one for each layer
        config = self._load("AutoConfig", lambda: True, **shape)
        revision = self._revision_with_weights()
        model, report = self._load(
            "AutoModel",
            lambda: revision is not None,
            config=config,
            revision=revision or "main",
            output_loading_info=True,
            use_safetensors=True,
            dtype=torch.float32,
            attn_implementation=attention_for(best_device()),
        )
        # transformers would leave these at random. The pooler is never used.
        if missing := sorted(x for x in report["missing_keys"] if not x.startswith("pooler.")):
            raise ScanError(
                f'The weights of "{self.name}" lack {missing[0]} and {len(missing) - 1} more. '
                "Save the encoder itself, without a model around it, with save_pretrained."
            )
        return model

    def _revision_with_weights(self) -> str | None:
        """The revision whose weights have been downloaded, if any.

        For a model with only `.bin` weights, transformers takes the safetensors from a pull
        request that the Hub's converter has opened.
        """
        if Path(self.name).is_dir():
            return None
        folder = Path(constants.HF_HUB_CACHE, f"models--{self.name.replace('/', '--')}")
        pull_requests = sorted(f"refs/pr/{x.name}" for x in folder.glob("refs/refs/pr/*"))
        return next((x for x in ["main", *pull_requests] if self._is_cached(WEIGHTS_FILE, x)), None)

    def _is_cached(self, file: str, revision: str = "main") -> bool:
        return isinstance(try_to_load_from_cache(self.name, file, revision=revision), str)

    def _was_looked_up(self, file: str) -> bool:
        """Whether the file is cached, or the Hub has said that the model has no such file."""
        return try_to_load_from_cache(self.name, file) is not None

    def _lacks_safetensors(self) -> bool:
        if (folder := Path(self.name)).is_dir():
            return not any(folder.glob("*.safetensors"))
        return self._was_looked_up(WEIGHTS_FILE) and not self._is_cached(WEIGHTS_FILE)

    def _load(self, loader: str, is_downloaded: Callable[[], bool], **options: Any) -> Any:
        """Loads a part with this class of transformers, and turns a failure into fitting advice."""
        import transformers  # takes seconds, and a retraining on cached features has no use for it

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        is_local = Path(self.name).is_dir()
        try:
            # The Hub is not asked about a downloaded part: that has no time limit, and a newer
            # revision would not fit the cached features.
            is_local = is_local or is_downloaded()
            return getattr(transformers, loader).from_pretrained(
                self.name, trust_remote_code=False, local_files_only=is_local, **options
            )
        except Exception as error:  # each family of models fails in its own way
            if is_out_of_memory(error):
                raise
            cause, advice = str(error).strip().partition("\n")[0], DOWNLOAD_ADVICE
            if cause.startswith("Repo id"):
                cause = "there is no such folder, and it is not a model's name."
            elif loader == "AutoModel" and self._lacks_safetensors():
                cause, advice = "it has no safetensors weights.", SAFETENSORS_ADVICE
            elif is_local or (loader == "AutoModel" and self._revision_with_weights()):
                advice = DAMAGE_ADVICE
            raise ScanError(
                f'The {self.noun} "{self.name}" could not be loaded: {cause}\n{advice}'
            ) from error


class TokenEncoder(nn.Module):
    """Gives each token the mean of its word pieces' states, from several layers side by side."""

    def __init__(self, encoder: Encoder, depths: Sequence[float]) -> None:
        """`depths` names the layers, each as a share of the encoder's whole depth."""
        super().__init__()
        config = encoder.config
        self._layers = sorted({max(1, round(depth * config.num_hidden_layers)) for depth in depths})
        self._splitter = encoder.splitter
        self.model = encoder.new_model(self._layers[-1])
        # The word embeddings are much of the model, and training would touch few of their rows.
        self.model.get_input_embeddings().requires_grad_(requires_grad=False)
        self.size: int = config.hidden_size * len(self._layers)

    def forward(
        self,
        texts: Sequence[Sequence[str]],
        prompts: Sequence[str] | None = None,
        *,
        shrink: int = 1,
        report: Callable[[float], None] = lambda share: None,
        pool: Executor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The vectors of the texts' tokens, and of the piece just before each text's sentence.

        After a prompt, that piece is the no-event slot. `shrink` divides the size of the batches,
        and a `pool` runs them side by side.
        """
        windows = sorted(self._splitter.windows(texts, prompts), key=lambda w: -len(w.pieces))
        device = self.model.device
        tokens = torch.zeros(sum(map(len, texts)), self.size, device=device)
        slots = torch.zeros(len(texts), self.size, device=device)
        done, total = 0, sum(len(window.pieces) for window in windows)
        budget = PIECES_PER_BATCH.get(device.type, PIECES_PER_BATCH_ELSEWHERE) // shrink
        padding = MAX_PADDING if device.type == "cpu" else torch.inf
        batches = list(window_batches(windows, budget, padding))
        computed = pool.map(self._states, batches) if pool else map(self._states, batches)
        for batch, states in zip(batches, computed, strict=True):
            width = len(batch[0].pieces)
            cores = [n * width + at for n, w in enumerate(batch) for at in range(width)[w.core]]
            leading = [n * width + max(0, w.text_start - 1) for n, w in enumerate(batch)]
            rows = [row for window in batch for row in window.rows]
            texts_of = self._tensor([window.text for window in batch])
            tokens.index_add_(0, self._tensor(rows), states.index_select(0, self._tensor(cores)))
            slots.index_add_(0, texts_of, states[self._tensor(leading)])
            done += sum(len(window.pieces) for window in batch)
            report(done / total)
        rows = [row for window in windows for row in window.rows]
        return self._means(tokens, rows), self._means(slots, [w.text for w in windows])

    def _states(self, batch: list[Window]) -> Tensor:
        """A row for each piece of each window, with every window padded to the first's length."""
        width = len(batch[0].pieces)
        ids = [w.pieces + [self._splitter.padding] * (width - len(w.pieces)) for w in batch]
        positions = self._tensor(list(range(width)))
        inputs = {
            "input_ids": self._tensor(ids),
            "attention_mask": (positions < self._tensor([[len(w.pieces)] for w in batch])).long(),
        }
        if self._splitter.has_segments and batch[0].text_start > 1:
            text_starts = self._tensor([[w.text_start] for w in batch])
            inputs["token_type_ids"] = (positions >= text_starts).long()
        with mixed_precision(self.model.device):
            states = self.model(**inputs, output_hidden_states=True).hidden_states
        # Scales differ widely between encoders; one learning rate must suit them all.
        layers = [states[layer].float().flatten(0, 1) for layer in self._layers]
        return torch.cat([layer_norm(layer, layer.shape[-1:]) for layer in layers], dim=1)

    def _means(self, sums: Tensor, rows: list[int]) -> Tensor:
        """Divides each row of `sums`, in place, by the number of times that `rows` lists it."""
        return sums.div_(self._tensor(rows).bincount(minlength=len(sums)).clamp(min=1)[:, None])

    def _tensor(self, values: list[int] | list[list[int]]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.model.device)


def window_batches(
    windows: list[Window], budget: int, max_padding: float
) -> Iterator[list[Window]]:
    """Groups windows, which come longest first, into batches of at most `budget` padded pieces."""
    batch: list[Window] = []
    for window in windows:
        width = len(batch[0].pieces) if batch else 0
        is_full = (len(batch) + 1) * width > budget or width > max_padding * len(window.pieces)
        if batch and is_full:
            yield batch
            batch = []
        batch.append(window)
    if batch:
        yield batch
