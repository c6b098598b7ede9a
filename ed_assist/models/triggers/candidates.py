"""The words and types that a model has scored, as columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np

from ed_assist.core.arrays import Floats, Indexes
from ed_assist.core.corpus import Trigger
from ed_assist.models.triggers.examples import Examples


@dataclass(frozen=True)
class Candidates:
    rows: Indexes
    types: Indexes
    lengths: Indexes
    margin: Floats  # the mean over the samples of the word's score minus the no-event score
    spread: Floats  # its standard deviation
    confidence: Floats  # its mean sigmoid
    votes: Indexes  # the samples in which it is positive

    @classmethod
    def joined(cls, parts: Sequence["Candidates"]) -> "Candidates":
        nothing = np.zeros(0, dtype=np.int64)
        columns = ([getattr(part, each.name) for part in parts] for each in fields(cls))
        return cls(*(np.concatenate([nothing, *column]) for column in columns))

    def triggers(self, places: Indexes, examples: Examples) -> Iterator[tuple[int, Trigger]]:
        """Each with the index of its sentence."""
        indexes = examples.sentence_of[self.rows[places]]
        starts = self.rows[places] - examples.starts[indexes]
        columns = indexes, starts, starts + self.lengths[places], self.types[places]
        for index, start, end, kind in zip(*(each.tolist() for each in columns), strict=True):
            yield index, Trigger(start, end, examples.types[kind])
