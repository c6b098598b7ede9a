"""What a model of the user's says about each token, in one form for every kind of model.

A tagger, given probabilities and a system's predictions all become `TagScores`. This module
imports no torch, so bad probabilities are refused before a job starts.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
import scipy

from ed_assist.core.arrays import Flags, Floats, Indexes
from ed_assist.core.corpus import Sentence
from ed_assist.errors import ScanError
from ed_assist.formats.support.loading import some_of
from ed_assist.formats.support.tags import Scheme
from ed_assist.models.triggers.config import MAX_TRIGGER_LENGTH, MIN_PHRASE_SHARE
from ed_assist.models.triggers.settings import MIN_TRIGGERS

TYPES_PER_TOKEN = 3
NO_TYPE = NO_VOTES = -1
#: Probabilities are kept this far from 0 and 1, so that their log-odds are finite.
LEAST_PROBABILITY = 1e-12
#: The log-odds that stand for a system's yes, and the negative for its no.
PREDICTED = 2.0


@dataclass(frozen=True)
class TagScores:
    """The types that each token is likeliest to start a trigger of. All arrays are [tokens, 3]."""

    types: Indexes  # positions in the model's list of types, or `NO_TYPE`
    log_odds: Floats  # the mean over any samples, and NaN for a token that was not scored
    confidence: Floats  # the mean probability
    votes: Indexes  # the samples in which the probability is above a half, or `NO_VOTES`
    lengths: Indexes  # of the trigger that would start there

    @classmethod
    def unscored(cls, tokens: int) -> "TagScores":
        shape = tokens, TYPES_PER_TOKEN
        return cls(
            np.full(shape, NO_TYPE, np.int16),
            np.full(shape, np.nan, np.float32),
            np.zeros(shape, np.float16),
            np.full(shape, NO_VOTES, np.int16),
            np.ones(shape, np.int16),
        )

    @property
    def is_scored(self) -> Flags:
        return ~np.isnan(self.log_odds[:, 0])

    def copy_from(self, other: "TagScores", to_rows: Indexes, from_rows: Indexes | slice) -> None:
        for array in fields(self):
            getattr(self, array.name)[to_rows] = getattr(other, array.name)[from_rows]


class Tags:
    """A model's labels, such as O, B-Attack and I-Attack, and the event types that they name."""

    def __init__(self, labels: Sequence[str], corpus: Iterable[Sentence]) -> None:
        """`corpus` shows whether neighbours with the same plain label are one trigger or two."""
        scheme = Scheme.of(labels)
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise ScanError(f'Two of the labels are called "{repeated[0]}". Give each a name.')
        if not 0 < len(set(labels).difference(scheme.outside)) < len(labels):
            raise ScanError(
                f"The labels ({some_of(labels)}) need one for the words that are no trigger, such "
                "as O, and one or more that name an event type, such as B-Attack or Attack."
            )
        parts = {
            column: (tag["letter"].upper(), tag["type"]) if tag else ("I", label)
            for column, label in enumerate(labels)
            if label not in scheme.outside
            for tag in [scheme.pattern.fullmatch(label) if scheme.letters else None]
        }
        self.types = tuple(dict.fromkeys(name for _, name in parts.values()))
        marks_starts = any(letter in "BSU" for letter, _ in parts.values())
        starting = "BSU" if marks_starts or _has_phrases(corpus) else "BSUIMEL"

        def with_letters(letters: Collection[str]) -> Floats:
            """[labels, types]: 1 where the label has one of these letters, and that type."""
            matrix = np.zeros((len(labels), len(self.types)))
            for column, (letter, name) in parts.items():
                matrix[column, self.types.index(name)] = letter in letters
            return matrix

        self._first = with_letters(starting)
        self._later = with_letters(set("IMEL").difference(starting))
        self._unfinished = with_letters("BIM")

    def score(self, probabilities: Floats, *, sampled: bool = False) -> TagScores:
        """The scores of one sentence, from its probabilities as [samples, tokens, labels]."""
        later, unfinished = probabilities @ self._later, probabilities @ self._unfinished
        # An I- tag starts a trigger as far as the word before it leaves none unfinished.
        continuing = np.zeros_like(later)
        continuing[:, 1:] = np.minimum(later[:, 1:], unfinished[:, :-1])
        starts = probabilities @ self._first + later - continuing
        bounded = starts.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        log_odds = scipy.special.logit(bounded).mean(axis=0)
        types = np.argsort(-log_odds, axis=1, kind="stable")[:, :TYPES_PER_TOKEN]
        best = np.arange(len(types))[:, None], types

        scores, width = TagScores.unscored(len(types)), types.shape[1]
        scores.log_odds[:] = -np.inf
        scores.types[:, :width], scores.log_odds[:, :width] = types, log_odds[best]
        scores.confidence[:, :width] = starts.mean(axis=0)[best]
        if sampled:
            scores.votes[:, :width] = (starts > 0.5).sum(axis=0)[best]
        scores.lengths[:, :width] = _lengths(starts.mean(axis=0), continuing.mean(axis=0), types)
        return scores


def _lengths(starts: Floats, continuing: Floats, types: Indexes) -> Indexes:
    """A trigger goes on while its next word is at least half as likely as its first."""
    tokens = np.arange(len(types))[:, None]
    ahead = np.pad(continuing, ((0, MAX_TRIGGER_LENGTH), (0, 0)))
    steps = np.arange(1, MAX_TRIGGER_LENGTH)[:, None, None]
    goes_on = ahead[tokens + steps, types] > starts[tokens, types] / 2
    lengths: Indexes = 1 + goes_on.cumprod(axis=0).sum(axis=0)
    return lengths


def _has_phrases(corpus: Iterable[Sentence]) -> bool:
    """Whether triggers of several words are usual. With few labels, they are taken to be."""
    is_phrase = [x.end - x.start > 1 for sentence in corpus for x in sentence.triggers]
    return len(is_phrase) < MIN_TRIGGERS or sum(is_phrase) >= MIN_PHRASE_SHARE * len(is_phrase)


@dataclass(frozen=True)
class OwnModel:
    """A model of the user's, with its scores for every token of the corpus that is scanned."""

    name: str
    types: Sequence[str | None]  # the project's name for each of its types, if there is one
    scores: TagScores
    is_graded: bool = True  # False for a system that only says yes or no


def match_types(
    names: Iterable[str], known: Collection[str], renamed: Mapping[str, str]
) -> list[str | None]:
    """For each of a model's types, the known type with that name, in any spelling, or None."""
    current = {old: new for old, new in renamed.items() if new in known} | {x: x for x in known}
    by_letters = {letters_of(name): now for name, now in current.items()}
    return [current.get(name) or by_letters.get(letters_of(name)) for name in names]


def letters_of(name: str) -> str:
    """A type's name in a form that makes Conflict:Attack and conflict_attack equal."""
    return re.sub(r"[\W_]", "", name).casefold()
