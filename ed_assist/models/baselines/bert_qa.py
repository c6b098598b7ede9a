"""BERTQA (Du and Cardie, 2020): the token classifier, with a question before each sentence."""

from copy import copy
from dataclasses import replace

from ed_assist.encoding.features import load_features
from ed_assist.models.baselines import token_classifier
from ed_assist.models.baselines.lesson import Lesson
from ed_assist.models.triggers.scorers import Scorer

#: The best of their questions.
QUESTION = "verb"


def fit(lesson: Lesson) -> Scorer:
    asked, reading = copy(lesson.corpus), lesson.progress.part(0, 0.5)
    asked.features = load_features(
        asked.sentences, asked.encoder, lesson.cache, reading, prompt=QUESTION
    )
    return token_classifier.fit(
        replace(lesson, corpus=asked, progress=lesson.progress.part(0.5, 1))
    )
