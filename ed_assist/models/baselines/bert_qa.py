"""BERTQA (Du and Cardie, 2020): the token classifier, with a question before each sentence."""

from copy import copy
from dataclasses import replace

from ed_assist.encoding.features import load_features
from ed_assist.models.baselines import token_classifier
from ed_assist.models.baselines.base import TrainingRun
from ed_assist.models.triggers.model import Scorer

#: The question that did best in their paper.
QUESTION = "verb"


def fit(run: TrainingRun) -> Scorer:
    corpus, reading = copy(run.corpus), run.progress.part(0, 0.5)
    corpus.features = load_features(
        corpus.sentences, corpus.encoder, run.cache, reading, prompt=QUESTION
    )
    return token_classifier.fit(replace(run, corpus=corpus, progress=run.progress.part(0.5, 1)))
