"""A pretrained encoder's files: its configuration, tokenizer and weights."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import try_to_load_from_cache

from ed_assist.encoding.pieces import Splitter
from ed_assist.errors import ScanError
from ed_assist.runtime.devices import attention_for, best_device, is_out_of_memory


class Encoder:
    """Loads on first use, so a retraining with cached features needs no weights or network."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __getstate__(self) -> dict[str, str]:
        """For a worker, which has another current folder and loads the parts itself."""
        name = str(Path(self.name).resolve()) if Path(self.name).is_dir() else self.name
        return {"name": name, "fingerprint": self.fingerprint}

    @cached_property
    def fingerprint(self) -> str:
        """Changes when a local folder is overwritten, too."""
        folder = Path(self.name)
        files = sorted(folder.iterdir()) if folder.is_dir() else []
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return hashlib.sha256(repr((self.name, stamps)).encode()).hexdigest()

    @cached_property
    def config(self) -> Any:
        config = self._load(transformers.AutoConfig, "config.json")
        if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
            raise ScanError(
                f'"{self.name}" is a {config.model_type} model, not a text encoder. '
                "Choose a BERT-style or RoBERTa-style model."
            )
        return config

    @cached_property
    def splitter(self) -> Splitter:
        tokenizer = self._load(transformers.AutoTokenizer, "tokenizer.json", add_prefix_space=True)
        # Without its files, transformers builds a tokenizer to which every word is unknown.
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ScanError(
                f'The encoder "{self.name}" has no tokenizer. Save its tokenizer into that folder.'
            )
        if not tokenizer.is_fast:
            raise ScanError(
                f'The tokenizer of "{self.name}" cannot say which word a piece is from. '
                "Choose an encoder that has a tokenizer.json."
            )
        return Splitter(tokenizer, self.config)

    def new_model(self, layers: int) -> Any:
        """The lowest layers, with their pretrained weights."""
        model, loaded = self._load(
            transformers.AutoModel,
            "model.safetensors",
            output_loading_info=True,
            num_hidden_layers=layers,
            use_safetensors=True,
            dtype=torch.float32,
            attn_implementation=attention_for(best_device()),
        )
        # transformers would leave these at random. The pooler is never used.
        if missing := sorted(x for x in loaded["missing_keys"] if not x.startswith("pooler.")):
            raise ScanError(
                f'The weights of "{self.name}" lack {missing[0]} and {len(missing) - 1} more. '
                "Save the encoder itself, without a model around it, with save_pretrained."
            )
        return model

    def _load(self, loader: Any, file: str, **options: Any) -> Any:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            # The Hub is not asked about what is here: that has no time limit, and a newer revision
            # would not fit the cached features.
            is_here = Path(self.name).is_dir() or isinstance(
                try_to_load_from_cache(self.name, file), str
            )
            return loader.from_pretrained(
                self.name, trust_remote_code=False, local_files_only=is_here, **options
            )
        except Exception as error:  # each family of models fails in its own way
            if is_out_of_memory(error):
                raise
            cause = str(error).strip().partition("\n")[0]
            if cause.startswith("Repo id"):
                cause = "there is no such folder, and it is not a model's name."
            raise ScanError(
                f'The encoder "{self.name}" could not be loaded: {cause}\n'
                "Check the name on huggingface.co, and the network: an encoder is downloaded "
                "on first use. Offline, name a local folder with its config, tokenizer and "
                "safetensors weights."
            ) from error
