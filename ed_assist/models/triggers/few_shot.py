"""Scores words for the event types that have few labels or none, on the frozen encoder's features.

A word's *prior* chance rises with its likeness to the type's description and labels, and with how
much it reads like an event at all. A Gaussian process corrects that prior near each label and
rejection. Far from them the prior stands, so a handful of labels cannot make every word a trigger.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, logit

from ed_assist.core.arrays import Flags, Floats, Indexes, ranges
from ed_assist.encoding.features import Features
from ed_assist.models.triggers.descriptions import EventWords, Terms
from ed_assist.models.triggers.ranking import LabelCounts
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.threads import thread_per_core

#: The prior's log-odds are this weight times a cosine in units of the encoder's spread, plus the
#: logarithm of the word's chance of being an event, plus the intercept.
COSINE_WEIGHT, INTERCEPT = 3.53, -7.0
#: The prior is scaled to stay below this. Before that, a seed word's odds rise by this much.
MAX_PRIOR, SEED_ODDS = 0.7, 0.4
#: A word is a candidate for this many types, where its prior is at least this at the usual depth.
TYPES_PER_WORD, MIN_PRIOR = 2, 0.01
#: The weight of each distinct labelled word, where a word of the description has up to 1.
LABEL_WEIGHT = 0.3
#: The standard deviations of the correction's parts: by word, by sentence, and for the whole type.
WORD_SPREAD, SENTENCE_SPREAD, TYPE_SPREAD = 2.0, 1.0, 0.5
#: The correction takes cubic time, so it reads at most this many labels, and as many rejections.
MAX_EXAMPLES = 600
#: It also reads this many words with another type's label: those that are most like the type.
OTHER_TYPES_WORDS = 30
#: A label that the corpus came with is fitted to this chance, not to 1. Unlike an accepted card, it
#: has no rejected cards beside it to show how often such a word is no trigger.
ORIGINAL_TARGET = 0.6
NEWTON_STEPS = 12
TOKENS_PER_READ = 2048


@dataclass(frozen=True)
class WordVectors:
    """Some words' vectors and those of their sentences, centred and of unit length."""

    words: Floats
    log_event_chance: Floats
    sentences: Floats
    sentence_of: Indexes  # each word's position in `sentences`

    def take(self, at: Indexes) -> "WordVectors":
        words, as_event = self.words[at], self.log_event_chance[at]
        return WordVectors(words, as_event, self.sentences, self.sentence_of[at])

    def prior(self, directions: Floats, is_seed: Flags | None = None) -> Floats:
        """The prior log-odds, [words, types], for the types that have these directions."""
        likeness = self.words @ directions.T + self.log_event_chance[:, None]
        log_odds = (likeness + INTERCEPT).astype(float)
        if is_seed is not None:
            log_odds[is_seed] = np.logaddexp(log_odds[is_seed], np.log(SEED_ODDS))
        prior: Floats = logit(MAX_PRIOR * expit(log_odds))
        return prior

    def covariance(self, other: "WordVectors") -> Floats:
        """The covariance of the correction, between each of these words and each of the others."""
        by_word = WORD_SPREAD**2 * np.exp(2 * (self.words @ other.words.T - 1))
        own, others = (x.sentences[x.sentence_of] for x in (self, other))
        by_sentence = SENTENCE_SPREAD**2 * (own @ others.T)
        covariance: Floats = by_word + by_sentence + TYPE_SPREAD**2
        return covariance


@dataclass(frozen=True)
class TypeModel:
    """What has been learned about one type."""

    direction: Floats  # the weighted mean of its description's and its labels' vectors
    seeds: Indexes  # the rows of its seed words
    examples: WordVectors  # its labels, and words that are known not to be of the type
    weights: Floats  # of the examples, in the correction
    anchors: Floats  # the vectors of the words that can be given as a reason
    reasons: list[str]

    def score(self, rows: Indexes, vectors: WordVectors) -> dict[str, Any]:
        is_seed = np.isin(rows, self.seeds)
        priors = vectors.prior(self.direction[None], is_seed)[:, 0]
        why = np.array(self.reasons, dtype=object)[(vectors.words @ self.anchors.T).argmax(axis=1)]
        why[is_seed] = "the type's name, or one of its seed words"
        log_odds = priors + vectors.covariance(self.examples) @ self.weights
        return {"row": rows, "log_odds": log_odds, "why": why}


class FewShotScorer:
    """Learns types of `labels.examples`, and scores the corpus's words for them."""

    def __init__(self, features: Features, labels: LabelCounts, event_words: EventWords) -> None:
        self._features, self._labels, self._examples = features, labels, labels.examples
        self._event_words = event_words
        sample, _ = features.tokens(_spread(np.arange(len(self._examples.sentences))))
        # All vectors share a large part, which would make any two words look alike. The example
        # sentences keep this mean general when the corpus is tiny.
        self._mean = np.concatenate([sample, event_words.examples]).mean(axis=0)
        self._labelled_rows = _spread(self._each_word_once(np.flatnonzero(labels.covered)))
        self._labelled = self._vectors(self._labelled_rows)

    def learn(self, type_id: int, terms: Terms, seeds: Indexes) -> TypeModel:
        """The model of one type, from its description, its labels and its rejections."""
        triggers, rejections = self._labels.triggers, self._labels.rejections
        starts, _, lengths = triggers[:, triggers[1] == type_id]
        described = self._centred(terms.vectors)
        direction = terms.weights @ described
        positive = self._main_words(_spread(starts), _spread(lengths), direction)
        distinct = self._each_word_once(positive)
        labelled = self._vectors(distinct).words
        direction = self._scaled(direction + LABEL_WEIGHT * labelled.sum(axis=0))

        # Labels of other types show where this one ends, as "killed" does for Injure.
        priors = self._labelled.prior(direction)[:, 0]
        of_type = self._examples.words[ranges(starts, lengths)]
        priors[np.isin(self._examples.words[self._labelled_rows], of_type)] = -np.inf
        closest = np.argsort(-priors)[: min(OTHER_TYPES_WORDS, np.isfinite(priors).sum())]
        rejected = _spread(rejections[0, rejections[1] == type_id])
        known = np.unique(np.concatenate([positive, rejected, self._labelled_rows[closest]]))
        examples = self._vectors(known)
        priors = examples.prior(direction, np.isin(known, seeds))[:, 0]
        originals = self._labels.originals[0]
        is_original = np.isin(known, positive[np.isin(_spread(starts), originals)])
        targets = np.where(is_original, ORIGINAL_TARGET, np.isin(known, positive))
        weights = _fit(examples.covariance(examples), priors, targets)

        anchors = np.concatenate([described * np.sqrt(terms.weights)[:, None], labelled])
        name, vocabulary = self._examples.types[type_id], self._examples.vocabulary
        in_description = zip(terms.words, terms.origins, strict=True)
        reasons = [f'like "{word}" in the {origin} of {name}' for word, origin in in_description]
        words = (vocabulary[x] for x in self._examples.words[distinct])
        reasons += [f'like "{word}", which is labelled {name} elsewhere' for word in words]
        return TypeModel(direction[0], seeds, examples, weights, anchors, reasons)

    def candidates(
        self, models: Sequence[TypeModel], depth: float, progress: Progress
    ) -> pd.DataFrame:
        """The `row`, `type`, `log_odds` and `why` of each word that may be of one of the types."""
        examples, parts = self._examples, []
        directions = np.array([model.direction for model in models])
        has_letters = np.array([any(map(str.isalpha, word)) for word in examples.vocabulary])

        def score(chunk: Indexes) -> list[dict[str, Any]]:
            batch, parts = examples.batch(chunk), []
            rows, (words, sentences) = batch.rows, self._features.tokens(chunk)
            vectors = self._of_raw(words, sentences, batch.sentence_of)
            priors = vectors.prior(directions)
            least = np.sort(priors)[:, -TYPES_PER_WORD:][:, :1].clip(logit(MIN_PRIOR / depth))
            is_likely = (priors >= least) & has_letters[examples.words[rows], None]
            for type_id, model in enumerate(models):
                at = np.flatnonzero(is_likely[:, type_id] | np.isin(rows, model.seeds))
                scores = model.score(rows[at], vectors.take(at))
                parts.append(scores | {"type": np.full(len(at), type_id)})
            return parts

        chunks = examples.chunks(np.arange(len(examples.sentences)), TOKENS_PER_READ)
        with thread_per_core() as pool:
            for done, of_chunk in enumerate(pool.map(score, chunks), 1):
                parts += of_chunk
                progress(done / len(chunks))
        columns = "row", "type", "log_odds", "why"
        return pd.DataFrame({name: np.concatenate([x[name] for x in parts]) for name in columns})

    def _main_words(self, starts: Indexes, lengths: Indexes, direction: Floats) -> Indexes:
        """For each of these labels, the row that fits the type best: "stolen" in "was stolen"."""
        rows = ranges(starts, lengths)
        priors = pd.Series(self._vectors(rows).prior(self._scaled(direction))[:, 0])
        best: Indexes = priors.groupby(np.repeat(starts, lengths)).idxmax().to_numpy(dtype=int)
        return rows[best]

    def _scaled(self, direction: Floats) -> Floats:
        """The direction as a row, whose product with a word's vector is in log-odds."""
        length = COSINE_WEIGHT / self._event_words.cosine_spread
        return length * _unit(np.array([direction], dtype=np.float32))

    def _each_word_once(self, rows: Indexes) -> Indexes:
        firsts: Indexes = np.unique(self._examples.words[rows], return_index=True)[1]
        return rows[firsts]

    def _vectors(self, rows: Indexes) -> WordVectors:
        words, means = self._features.words(*self._examples.places(rows))
        return self._of_raw(words, means, np.arange(len(rows)))

    def _of_raw(self, words: Floats, sentences: Floats, sentence_of: Indexes) -> WordVectors:
        as_event = log_expit(self._event_words.log_odds(words))
        return WordVectors(self._centred(words), as_event, self._centred(sentences), sentence_of)

    def _centred(self, vectors: Floats) -> Floats:
        return _unit(vectors - self._mean)


def _spread(values: Indexes) -> Indexes:
    """At most `MAX_EXAMPLES` of the values, evenly spaced."""
    return values[np.linspace(0, len(values) - 1, min(len(values), MAX_EXAMPLES), dtype=int)]


def _unit(vectors: Floats) -> Floats:
    """Scales the vectors to unit length, in place."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= lengths.clip(1e-9)[:, None]
    return vectors


def _fit(covariance: Floats, priors: Floats, targets: Floats) -> Floats:
    """The examples' weights at the mode of the posterior, by damped Newton steps.

    A word's correction is its covariance with each example, times these weights.
    """
    weights = np.zeros(len(priors))
    for _ in range(NEWTON_STEPS):
        corrections = covariance @ weights
        chances = expit(priors + corrections)
        curvature = chances * (1 - chances)
        system = np.eye(len(priors)) + curvature[:, None] * covariance
        solution = np.linalg.solve(system, curvature * corrections + targets - chances)
        weights += 0.5 * (solution - weights)
    return weights
