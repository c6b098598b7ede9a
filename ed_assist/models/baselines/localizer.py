"""Our own model, as one method among the others."""

from ed_assist.models.baselines.lesson import Lesson
from ed_assist.models.triggers.loss import margin_loss
from ed_assist.models.triggers.scorers import Scorer


def fit(lesson: Lesson) -> Scorer:
    return lesson.taught(lesson.corpus.new_scorer(lesson.blueprint), margin_loss)
