"""What a scan can be told. Kept free of torch so that the web process can import it."""

from dataclasses import dataclass
from enum import StrEnum

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
#: A type with fewer labels is named to the user, since little will be found for it.
FEW_EXAMPLES = 5
#: With fewer labels than this in all, there is nothing to learn and a scan is refused.
MIN_TRIGGERS = 10
#: Points on a loss curve.
REPORTS_PER_TRAINING = 30
MAX_SEED = 2**32 - 1


class Mode(StrEnum):
    QUICK = "quick"


class LearnFrom(StrEnum):
    ALL = "all"
    TRAIN = "train"


@dataclass(frozen=True)
class Settings:
    mode: Mode = Mode.QUICK
    encoder: str = DEFAULT_ENCODER
    learn_from: LearnFrom = LearnFrom.ALL
    seed: int = 0
    folds: int = 4
    samples: int = 20  # the paper's K
    positive_margin: float = 10.0  # the paper's lambda+
    negative_margin: float = 1.0  # the paper's lambda-
    hidden_size: int = 256
    dropout: float = 0.2
    epochs: int = 4
    #: A small corpus gets more epochs, until it has had this many steps.
    min_steps: int = 300
    batch_size: int = 32
    learning_rate: float = 2e-3
    weight_decay: float = 0.1
