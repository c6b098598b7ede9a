"""An experiment's methods, cells and results. This module imports no torch.

Projects store `Cell`, `Plan` and `Result` under their fields' names.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import product

from ed_assist.errors import ScanError
from ed_assist.models.triggers.settings import SMALL_ENCODER, Settings, updated_settings


@dataclass(frozen=True)
class Method:
    """A way to train: a module with `fit`, and the settings that it is run with."""

    module: str  # in `models/baselines`
    changes: Mapping[str, object] = field(default_factory=dict)  # to the default settings


_RETRAINED = {"uncertainty_retraining": True}
OURS = "ours"
BASELINES = {
    "token-classifier": Method("token_classifier"),
    "bert-crf": Method("crf"),
    "bertqa": Method("bert_qa"),
    "dmbert": Method("dmbert"),
    "hybrid": Method("hybrid"),
    "hidden-crf": Method("hidden_crf"),
    "negspl": Method("negative_sampling"),
    "self-pu": Method("self_pu"),
}
ABLATIONS = {
    "no-margins": Method("localizer", {"positive_margin": 0, "negative_margin": 0}),
    "no-positive-margin": Method("localizer", {"positive_margin": 0}),
    "no-negative-margin": Method("localizer", {"negative_margin": 0}),
    "wide-negative-margin": Method("localizer", {"negative_margin": 4}),
    "uniform-threshold": Method("localizer", {"threshold": "uniform"}),
    "gaussian": Method("localizer", {"gaussian": "scores"}),
    "gaussian-weights": Method("localizer", {"gaussian": "weights"}),
    "retrained": Method("localizer", _RETRAINED),
    "directpred": Method("direct_prediction", _RETRAINED),
    "boostlearn": Method("boost_learn"),
    "token-classifier-retrained": Method("token_classifier", _RETRAINED),
    "negspl-retrained": Method("negative_sampling", _RETRAINED),
}
#: These methods train the encoder, so a cell takes many minutes on a CPU.
FINE_TUNED = {
    "no-prompt": Method("localizer", {"mode": "full"}),
    "prompt-name": Method("localizer", {"mode": "prompt"}),
    "prompt-description": Method("localizer", {"mode": "prompt", "prompt": "description"}),
    "token-classifier-tuned": Method("token_classifier", {"mode": "full"}),
}
METHODS = {OURS: Method("localizer"), **BASELINES, **ABLATIONS, **FINE_TUNED}
GROUPS = {"baselines": BASELINES, "ablations": ABLATIONS}
USUAL_METHODS = (OURS, "token-classifier", "negspl")
MAX_SEEDS = 20
MIN_SENTENCES = 10
#: In place of a person's file: the corpus's own labels for the sentences that the people share.
ORIGINAL = "original"
#: The settings of methods with a frozen encoder. Few labels need more steps than a scan takes.
FROZEN = {"epochs": 4, "min_steps": 200}


class Setting(StrEnum):
    """How the training labels are reduced."""

    FULL = "full"  # not at all
    MASKING = "masking"  # triggers lose their labels
    REMOVAL = "removal"  # whole sentences are left out
    SANITY = "sanity"  # each sentence comes once with its labels and once without
    ANNOTATORS = "annotators"  # one real or simulated person's labels


#: The shares of the labels that are kept, unless the plan names others.
SHARES = {
    Setting.FULL: (1.0,),
    Setting.MASKING: (0.1, 0.3, 1.0),
    Setting.REMOVAL: (0.1, 0.3, 1.0),
    Setting.SANITY: (0.5, 1.0),
    Setting.ANNOTATORS: (0.52, 0.67, 1.0),
}


@dataclass(frozen=True)
class Cell:
    """One training: a method, under one condition, with one seed."""

    method: str
    setting: Setting
    kept: float  # the share of the labels, or of the sentences
    seed: int
    encoder: str = SMALL_ENCODER
    #: Limits on the number of types, of which the commonest are used, and of train's sentences.
    types: int | None = None
    sentences: int | None = None
    #: The path of one person's labels.
    annotator: str = ""

    @property
    def settings(self) -> Settings:
        changes = {"encoder": self.encoder, "seed": self.seed, **METHODS[self.method].changes}
        return updated_settings(Settings(), None, changes | ({} if "mode" in changes else FROZEN))


@dataclass(frozen=True)
class Plan:
    """The methods, conditions and seeds of an experiment."""

    methods: Sequence[str] = USUAL_METHODS
    setting: Setting = Setting.MASKING
    shares: Sequence[float] = ()
    seeds: int = 3
    encoder: str = SMALL_ENCODER
    types: int | None = None
    sentences: int | None = None
    #: Paths of people's labels for the same sentences of train.
    annotators: Sequence[str] = ()

    @property
    def method_names(self) -> list[str]:
        """The methods, with each group replaced by its members."""
        return list(dict.fromkeys(x for name in self.methods for x in GROUPS.get(name, [name])))

    def cells(self) -> list[Cell]:
        """The plan's cells, seed by seed so that whole curves come first. A bad plan is refused."""
        methods = self.method_names
        if unknown := [method for method in methods if method not in METHODS]:
            known = ", ".join([*METHODS, *GROUPS])
            raise ScanError(f'There is no method "{unknown[0]}". Choose from: {known}.')
        if not methods:
            raise ScanError("Choose at least one method.")
        if not all(0 < share <= 1 for share in self.shares):
            raise ScanError("A share kept is above 0 and up to 1, such as 0.3. Correct it.")
        if self.sentences is not None and self.sentences < MIN_SENTENCES:
            raise ScanError(f"Choose at least {MIN_SENTENCES} sentences, or all of them.")
        if self.annotators and self.setting is not Setting.ANNOTATORS:
            raise ScanError("People's files go with the annotators setting alone. Choose that.")
        if self.shares and (self.annotators or self.setting in (Setting.FULL, Setting.SANITY)):
            raise ScanError(
                "Shares go with masking, removal and simulated annotators. Leave them out here."
            )
        conditions = [(share, "") for share in self.shares or SHARES[self.setting]]
        if self.annotators:
            conditions = [(1.0, path) for path in [*self.annotators, ORIGINAL]]
        limits = self.encoder, self.types, self.sentences
        return list(
            dict.fromkeys(
                Cell(method, self._setting_at(kept), kept, seed, *limits, annotator)
                for seed, (kept, annotator), method in product(
                    range(self.seeds), conditions, methods
                )
            )
        )

    def _setting_at(self, kept: float) -> Setting:
        """The setting for this share. With everything kept, masking and removal are `FULL`."""
        is_curve = self.setting in (Setting.MASKING, Setting.REMOVAL)
        return Setting.FULL if is_curve and kept == 1 else self.setting


#: The numbers of correct, predicted and gold triggers.
Counts = tuple[int, int, int]
#: The edges of the bins of a score's sigmoid.
BINS = [edge / 20 for edge in range(21)]


@dataclass(frozen=True)
class Result:
    """What a cell measured, on test unless a field says otherwise."""

    #: For each document, at the method's own threshold and at the one chosen on dev.
    own: list[Counts]
    tuned: list[Counts]
    threshold: float
    #: At the tuned threshold, in the sentences with one trigger and with several.
    one: Counts
    several: Counts
    #: How many triggers, and how many other words, fall in each bin.
    histograms: tuple[list[int], list[int]]
    #: Predictions with over 90% of the MC-Dropout votes: the correct ones, and all.
    confident: tuple[int, int] | None
    #: The average precision of finding dev's masked triggers.
    miss_ap: float | None
    #: The training data: its share of the labels, its sentences, and its type if it had only one.
    kept: float = 1.0
    sentences: int = 0
    only_type: str = ""
