"""The trigger localization model with its margin loss, as one of an experiment's methods."""

from ed_assist.models.baselines.base import TrainingRun
from ed_assist.models.triggers.loss import margin_loss
from ed_assist.models.triggers.model import Scorer


def fit(run: TrainingRun) -> Scorer:
    return run.train(margin_loss)
