"""Leaves most of the plainly eventless words out of a training step.

A word that is kept stands for those left out, so the sums in the loss keep their expectation.
"""

import numpy as np

from ed_assist.core.arrays import Floats, Indexes
from ed_assist.models.triggers.examples import Batch, Examples

LEAST_CHANCE = 0.1
#: A word is certain to be kept while its odds against the no-event slot are above this.
TELLING_ODDS = 0.02
#: At first, about this many uses of each word that is never labelled are kept.
USES_KEPT = 5


class Thinning:
    def __init__(self, examples: Examples, indexes: Indexes, random: np.random.Generator) -> None:
        self._random = random
        rows = examples.batch(indexes).rows
        self._judged = np.zeros(len(examples.words), dtype=bool)
        self._judged[examples.triggers[0]] = self._judged[examples.rejections[0]] = True
        words, size = examples.words[rows], len(examples.vocabulary)
        uses = np.bincount(words, minlength=size)
        judged = np.bincount(words, self._judged[rows], minlength=size)
        chance = (USES_KEPT + judged / TELLING_ODDS) / uses.clip(1)
        self._chance = chance.clip(LEAST_CHANCE, 1).astype(np.float32)[examples.words]

    def thin(self, batch: Batch) -> tuple[Batch, Floats]:
        """The words to score, and how many each stands for."""
        chance = np.where(self._judged[batch.rows], np.float32(1), self._chance[batch.rows])
        kept = self._random.random(len(chance)) < chance
        kept[0] |= not kept.any()
        return batch.only(kept), 1 / chance[kept]

    def note(self, batch: Batch, best_scores: Floats) -> None:
        odds = np.exp(best_scores.clip(max=0))
        self._chance[batch.rows] = (odds / TELLING_ODDS).clip(LEAST_CHANCE, 1)
