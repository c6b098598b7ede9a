"""The settings of a scan. This module imports no torch, so the web process can use it."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Annotated

import msgspec
from msgspec import Meta

from ed_assist.errors import ScanError, choice

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L12-v2"
#: With half the layers, it is faster and finds a little less. It is the default of experiments.
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
#: The user is warned about a type with fewer labels, since little will be found for it.
FEW_EXAMPLES = 5
#: With fewer labels than this in all, no model is trained.
MIN_TRIGGERS = 10
#: The trained model alone ranks a type's words once annotated text has this many labels in all, and
#: this many of the type. Until then the type's description has a part.
ENOUGH_IN_ALL, ENOUGH_OF_TYPE = 200, 10
#: The number of points on a loss curve.
REPORTS_PER_TRAINING = 30
MAX_SEED = 2**32 - 1


class Mode(StrEnum):
    QUICK = "quick"
    FULL = "full"
    PROMPT = "prompt"


class LearnFrom(StrEnum):
    ALL = "all"
    TRAIN = "train"


class Preset(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


class Prompt(StrEnum):
    NAME = "name"
    DESCRIPTION = "description"


class Gaussian(StrEnum):
    OFF = "off"
    SCORES = "scores"  # equation 2 as it is written
    WEIGHTS = "weights"  # the equation's stated intent: distant words weigh less in the softmax


class Threshold(StrEnum):
    TUNED = "tuned"  # chosen on a fold of train, with a second model that has not seen the fold
    NO_EVENT = "no-event"
    UNIFORM = "uniform"  # the paper's 1/N


Rate = Annotated[float, Meta(gt=0, le=1)]
Margin = Annotated[float, Meta(ge=0, le=50)]


@dataclass(frozen=True)
class Settings:
    """The settings of a scan. Projects and saved detectors store them under these names."""

    mode: Mode = Mode.QUICK
    encoder: Annotated[str, Meta(min_length=1)] = DEFAULT_ENCODER
    learn_from: LearnFrom = LearnFrom.ALL
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)] = 0
    folds: Annotated[int, Meta(ge=2, le=20)] = 4
    samples: Annotated[int, Meta(ge=1, le=200)] = 20  # the paper's K
    depth: Annotated[float, Meta(ge=0.1, le=10)] = 1.0  # multiplies the length of the queue
    #: The paper's lambda+ and lambda-, and the narrower margins of `ModelConfig.for_finder`.
    positive_margin: Margin = 10.0
    negative_margin: Margin = 1.0
    finder_positive_margin: Margin = 2.0
    finder_negative_margin: Margin = 2.0
    gaussian: Gaussian = Gaussian.OFF
    threshold: Threshold = Threshold.TUNED
    uncertainty_retraining: bool = False  # the paper's algorithm 1
    prompt: Prompt = Prompt.NAME
    hidden_size: Annotated[int, Meta(ge=8, le=4096)] = 256
    dropout: Annotated[float, Meta(ge=0, le=0.9)] = 0.2
    epochs: Annotated[int, Meta(ge=1, le=200)] = 3
    #: A small corpus gets more epochs, until it has had this many steps.
    min_steps: Annotated[int, Meta(ge=1, le=10**6)] = 80
    batch_size: Annotated[int, Meta(ge=1, le=1024)] = 64
    learning_rate: Rate = 3e-3
    #: With None, the rate is chosen from the encoder's hidden size.
    encoder_learning_rate: Rate | None = None
    weight_decay: Annotated[float, Meta(ge=0, le=1)] = 0.1


#: The defaults of the modes that fine-tune the encoder, where they differ from `Settings`.
_FINE_TUNING = {
    "min_steps": 150,
    "batch_size": 16,
    "epochs": 2,
    "learning_rate": 2e-3,
    "dropout": 0.1,
    "weight_decay": 0.01,
}
#: The settings for MAVEN in section 4 of the paper.
_PAPER = {
    "encoder": "google-bert/bert-base-cased",
    "learn_from": LearnFrom.TRAIN,
    "finder_positive_margin": 10.0,
    "finder_negative_margin": 1.0,
    "gaussian": Gaussian.SCORES,
    "threshold": Threshold.UNIFORM,
    "uncertainty_retraining": True,
    "batch_size": 20,
    "encoder_learning_rate": 1e-5,
}


def updated_settings(last: Settings, preset: str | None, changes: Mapping[str, object]) -> Settings:
    """The last settings with the changes applied and checked. A changed value may be text.

    Naming a preset or another mode first resets the settings to that preset's or mode's defaults.
    """
    values = asdict(last)
    if unknown := changes.keys() - values.keys():
        raise ScanError(f'There is no setting "{min(unknown)}". Choose from: {", ".join(values)}.')
    paper = preset is not None and choice(Preset, preset, "preset") is Preset.PAPER
    mode = last.mode if preset is None else Mode.PROMPT if paper else Mode.QUICK
    mode = choice(Mode, str(changes.get("mode", mode)), "mode")
    if preset is not None or mode is not last.mode:
        carried_over = ["seed"] if preset else ["seed", "encoder", "learn_from"]
        defaults = asdict(Settings(mode)) | ({} if mode is Mode.QUICK else _FINE_TUNING)
        values = defaults | {name: values[name] for name in carried_over}
    if paper:
        values |= _PAPER | ({"learning_rate": 1e-5} if mode is Mode.PROMPT else {})
    for name, value in changes.items():
        if isinstance(values[name], StrEnum):
            value = choice(type(values[name]), str(value), name.replace("_", "-"))
        try:
            values[name] = getattr(msgspec.convert({name: value}, Settings, strict=False), name)
        except msgspec.ValidationError as error:
            expected = str(error).partition(" - at ")[0].replace("`", "")
            raise ScanError(f'The setting {name} cannot be "{value}". {expected}.') from None
    for margin in changes.keys() & {"positive_margin", "negative_margin"}:
        if f"finder_{margin}" not in changes:  # a margin that is set alone holds for both models
            values[f"finder_{margin}"] = values[margin]
    if os.path.isdir(folder := os.path.expanduser(values["encoder"])):
        values["encoder"] = os.path.realpath(folder)  # the next scan may start in another folder
    return Settings(**values)
