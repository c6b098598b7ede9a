"""What a model says about a suggestion. A verdict keeps the evidence that it was given with."""

from dataclasses import dataclass
from typing import NamedTuple


class Signals(NamedTuple):
    """What a scan knows about a word. It is stored by position, so add new ones at the end."""

    margin: float = 0.0  # the model's score over the no-event slot, for all types together
    log_chance: float = 0.0  # the logarithm of the chance of a label that this score implies
    spelling: float = 0.0  # the log-odds of a label from the word's stem and ending
    label_rate: float = 0.0  # the logarithm of the share of its other uses with its commonest type
    length: float = 0.0  # the logarithm of its letters; short words are mostly function words
    unannotated: float = 0.0  # 1 if nobody has labelled or read its sentence
    labelled: float = 0.0  # 1 if it is inside a label of another type
    uses: float = 0.0  # the logarithm of the number of its uses
    bare_sentence: float = 0.0  # 1 if its sentence has no label
    beside_label: float = 0.0  # 1 if the word before or after it is labelled
    capitalized: float = 0.0
    disagreement: float = 0.0  # how far the user's models score it above the built-in one
    few_labels: float = 0.0  # from 0 to 1: how far the queue favours it, to learn about its type


@dataclass(frozen=True, slots=True)
class Evidence:
    """What a scan says about a suggested trigger. The store has a column for each field."""

    confidence: float  # the mean over the MC-Dropout samples
    votes: int | None  # the samples that took the word for a trigger; None without samples
    score: float  # the chance that it is a missed trigger, before any verdict
    why: str = ""
    new_word: bool = False  # the corpus as it came never labels this word
    signals: Signals | None = None  # None for a scan from before format 0007
    #: Added on the way to a card: the scan's id, and the score as verdicts have corrected it.
    scan_id: int | None = None
    accept_probability: float | None = None


@dataclass(frozen=True, slots=True)
class LabelEvidence:
    """What a scan says about an original label, and about the correction that it proposes."""

    confidence: float  # in the proposal: the mean over the MC-Dropout samples
    score: float  # how likely the label is to be wrong
    why: str = ""


@dataclass(frozen=True, slots=True)
class LinkEvidence:
    """What a scan says about a suggested link."""

    confidence: float | None = None  # the model's chance for the relation; None without a model
    implied: bool = False  # whether it follows from the links that the document has
