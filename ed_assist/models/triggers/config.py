"""A model's configuration, and the header of a saved detector, which stores one.

This module imports no torch, so the web process can refuse a bad detector file at once.
"""

import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta
from safetensors import SafetensorError, safe_open

from ed_assist.core.arrays import Floats
from ed_assist.core.corpus import Sentence
from ed_assist.errors import ScanError
from ed_assist.models.triggers.settings import Prompt, Settings, updated_settings

MAX_TRIGGER_LENGTH = 12
#: The model sees a word's neighbours if at least this share of the triggers are phrases. They show
#: where a phrase begins, and otherwise only distract it.
MIN_PHRASE_SHARE = 0.1
FILE_FORMAT = "ed-assist detector 1"
#: The key of the `ModelConfig` in a detector file's metadata.
CONFIG_KEY = "blueprint"
#: The settings that do not affect training, and so can be changed for a saved detector.
INFERENCE_SETTINGS = ("depth", "encoder", "samples", "seed", "threshold")


@dataclass(frozen=True)
class ModelConfig:
    """The shape of a model. Saved detectors store the fields under these names."""

    settings: Settings
    types: Annotated[tuple[str, ...], Meta(min_length=1)]
    prompts: tuple[str, ...]  # one for each type
    longest: Annotated[int, Meta(ge=1, le=MAX_TRIGGER_LENGTH)]  # predicted trigger, in tokens
    neighbours: bool  # whether the head also sees the words before and after a word
    #: Whether the no-event slot can be learned, which takes a sentence that lacks some type.
    #: If not, the 1/N threshold replaces the slot.
    has_slot: bool = True
    #: Whether the head also sees the mean of the sentence's words.
    reads_sentence: bool = True
    #: The score that a prediction needs under `Threshold.TUNED`.
    tuned_threshold: Annotated[float, Meta(ge=-100, le=100)] = 0.0
    #: True for an earlier release's detector, which must go on predicting what it did there.
    legacy_features: bool = True

    @classmethod
    def from_labels(
        cls, sentences: Iterable[Sentence], settings: Settings, descriptions: Mapping[str, str]
    ) -> "ModelConfig":
        """The configuration that fits the sentences' labels, with one output for each type."""
        by_sentence = [sentence.triggers for sentence in sentences]
        triggers = [trigger for labels in by_sentence for trigger in labels]
        types = tuple(sorted({trigger.type for trigger in triggers}))
        lengths = np.array([trigger.end - trigger.start for trigger in triggers])
        prompts = descriptions if settings.prompt is Prompt.DESCRIPTION else {}
        return cls(
            settings,
            types,
            prompts=tuple(prompts.get(name) or name_as_words(name) for name in types),
            # A quantile, so that a single very long label does not set the limit.
            longest=min(int(np.quantile(lengths, 0.998, method="higher")), MAX_TRIGGER_LENGTH),
            neighbours=bool((lengths > 1).mean() >= MIN_PHRASE_SHARE),
            has_slot=any(len({x.type for x in labels}) < len(types) for labels in by_sentence),
            legacy_features=False,
        )

    def for_finder(self) -> "ModelConfig":
        """The variant that looks for misses. A detector with a tuned threshold uses it too.

        It is not shown the sentence's mean, from which it would learn to recognise the passages
        that annotators skipped. Its narrower margins keep its confidence from saturating.
        """
        settings = replace(
            self.settings,
            positive_margin=self.settings.finder_positive_margin,
            negative_margin=self.settings.finder_negative_margin,
        )
        return replace(self, settings=settings, reads_sentence=False)


def name_as_words(name: str) -> str:
    """Turns "Justice.ArrestJail" into "Justice Arrest Jail"."""
    return re.sub(r"[\s._:/-]+|(?<=[a-z])(?=[A-Z])", " ", name).strip() or name


def detector_header(config: ModelConfig, weights: Iterable[Floats]) -> dict[str, str]:
    """The metadata of a detector file. `weights` must come in the order of their names."""
    as_json = msgspec.json.encode(config).decode()
    return {"format": FILE_FORMAT, CONFIG_KEY: as_json, "checksum": _checksum(as_json, weights)}


def read_detector_config(path: Path, *, check_weights: bool = True) -> ModelConfig:
    """The configuration of a saved detector. A missing, damaged or foreign file is refused."""
    advice = "Save one from a scanned project, with ed-assist save-detector or on its Train page."
    if not path.is_file():
        raise ScanError(f"There is no detector file at {path}. {advice}")
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            as_json = header.get(CONFIG_KEY, "")
            if check_weights and "checksum" in header:  # the earliest detectors have none
                weights = map(file.get_tensor, sorted(file.keys()))
                if header["checksum"] != _checksum(as_json, weights):
                    raise ScanError(f"{path.name} is damaged: its content has changed. {advice}")
        if header.get("format") == FILE_FORMAT:
            config = msgspec.json.decode(as_json, type=ModelConfig)
            if len(config.prompts) == len(set(config.types)) == len(config.types):
                return config
    except (OSError, SafetensorError, msgspec.DecodeError) as error:
        raise ScanError(f"{path.name} is no detector, or is damaged: {error}. {advice}") from error
    raise ScanError(f"{path.name} is not a detector that this version can read. {advice}")


def detector_settings(path: Path, changes: Mapping[str, object]) -> Settings:
    """A saved detector's settings, with changes that are limited to `INFERENCE_SETTINGS`."""
    if fixed := changes.keys() - set(INFERENCE_SETTINGS):
        raise ScanError(
            f"A saved detector is not trained again, so its {min(fixed).replace('_', '-')} cannot "
            f"be set. Leave that out; only these can be: {', '.join(INFERENCE_SETTINGS)}."
        )
    return updated_settings(read_detector_config(path, check_weights=False).settings, None, changes)


def _checksum(config_json: str, weights: Iterable[Floats]) -> str:
    checksum = zlib.crc32(config_json.encode())
    for array in weights:
        checksum = zlib.crc32(array.tobytes(), checksum)
    return f"{checksum:08x}"
