"""DirectPred: algorithm 1 with the model's plain predictions in place of MC-Dropout samples."""

from ed_assist.models.baselines.base import TrainingRun
from ed_assist.models.triggers.loss import margin_loss
from ed_assist.models.triggers.model import Scorer


def fit(run: TrainingRun) -> Scorer:
    return run.train(margin_loss, mc_dropout=False)
