"""BoostLearn: half of the sentences count as clean, and their model labels the other half."""

from dataclasses import replace

import numpy as np

from ed_assist.models.baselines import localizer
from ed_assist.models.baselines.lesson import Lesson
from ed_assist.models.triggers.detector import detect
from ed_assist.models.triggers.examples import Examples
from ed_assist.models.triggers.scorers import Scorer
from ed_assist.runtime.progress import Progress


def fit(lesson: Lesson) -> Scorer:
    shuffled = np.random.default_rng(lesson.blueprint.settings.seed).permutation(lesson.indexes)
    clean, rest = map(np.sort, np.array_split(shuffled, 2))
    first = localizer.fit(replace(lesson, indexes=clean, progress=lesson.progress.part(0, 0.3)))
    sentences = list(lesson.examples.sentences)
    for at in rest:
        sentences[at] = replace(sentences[at], triggers=())
    for at, trigger, _ in detect(first, lesson.examples, rest, Progress()):
        sentences[at] = replace(sentences[at], triggers=(*sentences[at].triggers, trigger))
    examples = Examples(sentences, lesson.examples.types)
    return localizer.fit(replace(lesson, examples=examples, progress=lesson.progress.part(0.3, 1)))
