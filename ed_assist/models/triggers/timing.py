"""How long a scan will take, from the speed that `probe` measured on this machine."""

import math
from dataclasses import dataclass

from ed_assist.models.triggers.settings import LearnFrom, Mode, Settings, Threshold

PIECES_PER_TOKEN = 1.3
#: The frozen encoder stops at this share of its layers.
FROZEN_DEPTH = 4 / 6
#: Quick mode: a step's fixed cost, and a token's cost in training and in one MC-Dropout sample,
#: in multiplications for each of the encoder's dimensions. Rough figures.
STEP_SECONDS = 0.004
HEAD_TRAINING, HEAD_SAMPLING = 1500, 300
#: Prompt mode: the types of a sentence that are read in training, and that are sampled.
TYPES_TRAINED, TYPES_SAMPLED = 3, 3
START_SECONDS, SECONDS_PER_TOKEN = 8.0, 3e-5


@dataclass(frozen=True)
class Speed:
    device: str  # "cpu", "cuda" or "mps"
    width: int  # the encoder's
    #: Seconds for one word piece in the whole encoder, and for one multiplication.
    reading: float
    sampling: float
    learning: float
    multiplying: float


@dataclass(frozen=True)
class Size:
    sentences: int
    tokens: int
    types: int
    train_share: float


def scan_seconds(settings: Settings, size: Size, speed: Speed, *, again: bool) -> float:
    """`again` says that the last scan had these settings and files, so that its work is reused."""
    learned = 1.0 if settings.learn_from == "all" else size.train_share
    shares = [learned * (1 - 1 / settings.folds)] * settings.folds + [size.train_share]
    if settings.learn_from is LearnFrom.TRAIN:  # a model for dev and test
        shares.append(size.train_share)
    if settings.threshold is Threshold.TUNED:
        shares.append(size.train_share * (1 - 1 / settings.folds))
    steps = 0.0
    for share in shares:
        whole = settings.epochs * math.ceil(share * size.sentences / settings.batch_size)
        is_warm = again and whole > settings.min_steps
        steps += 0.05 * whole if is_warm else max(whole, settings.min_steps)
    trained = steps * min(size.tokens, settings.batch_size * size.tokens / max(1, size.sentences))
    fixed = START_SECONDS + SECONDS_PER_TOKEN * size.tokens + STEP_SECONDS * steps
    if settings.mode is Mode.QUICK:
        encoding = 0 if again else FROZEN_DEPTH * PIECES_PER_TOKEN * size.tokens * speed.reading
        head = HEAD_TRAINING * trained + HEAD_SAMPLING * settings.samples * size.tokens
        return fixed + encoding + head * speed.width * speed.multiplying
    training, sampling = trained * speed.learning, size.tokens * settings.samples * speed.sampling
    if settings.uncertainty_retraining:
        training += trained * speed.sampling / 4
    reading = (2 - size.train_share) * size.tokens * speed.reading
    if settings.mode is Mode.PROMPT:
        training *= min(size.types, TYPES_TRAINED)
        sampling *= min(size.types, TYPES_SAMPLED)
        reading *= size.types
    return fixed + PIECES_PER_TOKEN * (training + sampling + reading)


def in_words(seconds: float) -> str:
    if seconds < 50:
        return "under a minute"
    length, unit = (60, "minute") if seconds < 5400 else (3600, "hour")
    count = round(seconds / length)
    return f"about {count:,} {unit}{'s' * (count != 1)}"
