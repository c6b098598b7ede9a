"""BoostLearn: half of the sentences count as clean, and their model labels the other half."""

from dataclasses import replace

import numpy as np

from ed_assist.models.baselines import localizer
from ed_assist.models.baselines.base import TrainingRun
from ed_assist.models.triggers.data import Examples
from ed_assist.models.triggers.detector import detect
from ed_assist.models.triggers.model import Scorer
from ed_assist.runtime.progress import Progress


def fit(run: TrainingRun) -> Scorer:
    shuffled = np.random.default_rng(run.config.settings.seed).permutation(run.indexes)
    clean, relabelled = map(np.sort, np.array_split(shuffled, 2))
    labeller = localizer.fit(replace(run, indexes=clean, progress=run.progress.part(0, 0.3)))
    sentences = list(run.examples.sentences)
    for index in relabelled:
        sentences[index] = replace(sentences[index], triggers=())
    for index, trigger, _ in detect(labeller, run.examples, relabelled, Progress()):
        sentences[index] = replace(sentences[index], triggers=(*sentences[index].triggers, trigger))
    examples = Examples(sentences, run.examples.types)
    return localizer.fit(replace(run, examples=examples, progress=run.progress.part(0.3, 1)))
