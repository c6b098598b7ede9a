"""From scored candidates to a queue of suggestions, and the rest that a scan hands over."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ed_assist.core.arrays import Floats, Indexes
from ed_assist.core.corpus import Sentence, Split, Trigger
from ed_assist.core.evidence import Signals
from ed_assist.models.triggers.candidates import Candidates
from ed_assist.models.triggers.detector import Detected, Detector
from ed_assist.models.triggers.examples import Examples
from ed_assist.models.triggers.layout import Layout
from ed_assist.models.triggers.ranking import Labels, rank
from ed_assist.models.triggers.reasons import reasons
from ed_assist.models.triggers.settings import Settings

#: At the usual depth, a split's queue holds its words with at least this chance of being a miss,
#: but no more than this share of its unlabelled words.
LEAST_CHANCE = 0.001
LARGEST_SHARE = 0.25


@dataclass(frozen=True, slots=True)
class Suggested:
    sentence: int
    trigger: Trigger
    confidence: float
    votes: int
    score: float  # the chance that it is a missed trigger
    why: str
    new_word: bool  # the corpus as it came never labels this word
    signals: Signals


@dataclass(frozen=True)
class Findings:
    """Sentences are named by their index in `sentences_of(documents)`."""

    suggestions: list[Suggested]  # best first
    examples: Examples
    candidates: Candidates  # every scored word and type, labelled or not
    detector: Detector | None  # None when train has too few labels
    predictions: list[tuple[int, Trigger]]  # the detector's, on dev and test
    encoded: int  # sentences whose features were not in the cache

    def ranking(self) -> list[tuple[int, Trigger]]:
        return [(each.sentence, each.trigger) for each in self.suggestions]

    def by_model_alone(self) -> list[tuple[int, Trigger]]:
        """As many suggestions, chosen and ordered by the margin."""
        order = np.argsort(-self.candidates.margin, kind="stable")
        best = _clear(self.candidates, order, self.examples)
        return [(index, trigger) for _, index, trigger in islice(best, len(self.suggestions))]

    def token_scores(self) -> dict[int, list[tuple[int, str, float]]]:
        """For the heat map: each sentence's (token, type, confidence) of 2% or more."""
        cells = defaultdict(list)
        confidences = self.candidates.confidence.round(2)
        places = np.flatnonzero(confidences >= 0.02)
        placed = self.candidates.triggers(places, self.examples)
        for (index, x), confidence in zip(placed, confidences[places].tolist(), strict=True):
            cells[index].append((x.start, x.type, confidence))
        return cells


def conclude(
    candidates: Candidates,
    labels: Labels,
    layout: Layout,
    settings: Settings,
    detector: Detector | None,
    detected: Sequence[Detected],
    encoded: int,
) -> Findings:
    """`settings` are those of the model that scored the candidates."""
    ranking = rank(candidates, labels, layout, settings.positive_margin)
    chosen = [
        suggestion
        for split in Split
        for suggestion in _queue(candidates, ranking.chances, labels, layout, split, settings.depth)
    ]
    chosen.sort(key=lambda suggestion: -ranking.chances[suggestion[0]])
    places = np.array([place for place, _, _ in chosen], dtype=np.int64)
    lengths = np.array([x.end - x.start for _, _, x in chosen], dtype=np.int64)
    columns = (
        candidates.confidence[places].tolist(),
        candidates.votes[places].tolist(),
        ranking.chances[places].tolist(),
        reasons(labels, candidates.rows[places], candidates.types[places], lengths),
        ranking.new_word[places].tolist(),
        map(Signals._make, ranking.signals[places].tolist()),
    )
    suggestions = [
        Suggested(index, trigger, *values)
        for (_, index, trigger), *values in zip(chosen, *columns, strict=True)
    ]
    predictions = [(index, trigger) for index, trigger, _ in detected]
    return Findings(suggestions, labels.examples, candidates, detector, predictions, encoded)


def _queue(
    candidates: Candidates,
    chances: Floats,
    labels: Labels,
    layout: Layout,
    split: Split,
    depth: float,
) -> Iterator[tuple[int, int, Trigger]]:
    """One split's suggestions, best first: each one's place, sentence and trigger."""
    examples, rows = labels.examples, candidates.rows
    in_split = (layout.split_of == split)[examples.sentence_of]
    unlabelled = in_split & ~labels.covered
    likely = np.unique(rows[unlabelled[rows] & (chances >= LEAST_CHANCE)])
    word_count = math.ceil(depth * min(len(likely), LARGEST_SHARE * unlabelled.sum() // 1))
    places = np.flatnonzero(in_split[rows] & (chances > 0))
    words: set[tuple[int, int]] = set()
    for suggestion in _clear(
        candidates, places[np.argsort(-chances[places], kind="stable")], examples
    ):
        _, index, trigger = suggestion
        words.add((index, trigger.start))
        if len(words) > word_count:
            return
        yield suggestion


def _clear(
    candidates: Candidates, places: Indexes, examples: Examples
) -> Iterator[tuple[int, int, Trigger]]:
    ranked = zip(places.tolist(), candidates.triggers(places, examples), strict=True)
    return clear_of_one_another(ranked, examples.sentences)


def clear_of_one_another(
    ranked: Iterable[tuple[int, tuple[int, Trigger]]], sentences: Sequence[Sentence]
) -> Iterator[tuple[int, int, Trigger]]:
    """Of numbered (sentence, trigger) pairs, best first: those that stay clear of labels, of
    verdicts, and of better ones of the same type."""
    stacked = _types_sharing_a_span(sentences)
    kept: defaultdict[int, list[Trigger]] = defaultdict(list)
    for number, (index, whole) in ranked:
        trigger = _clear_span(whole, sentences[index], stacked)
        better = kept[index]
        if trigger and not any(x.type == trigger.type and x.overlaps(trigger) for x in better):
            better.append(trigger)
            yield number, index, trigger


def _types_sharing_a_span(sentences: Iterable[Sentence]) -> set[tuple[str, str]]:
    """A labelled word is offered under a second type only where the corpus itself does that."""
    return {
        (one.type, other.type)
        for sentence in sentences
        for one in sentence.triggers
        for other in sentence.triggers
        if one.type != other.type and one.overlaps(other)
    }


def _clear_span(
    trigger: Trigger, sentence: Sentence, stacked: Collection[tuple[str, str]]
) -> Trigger | None:
    """The trigger, cut short before the first token that is spoken for."""
    labels = (x for x in sentence.triggers if (x.type, trigger.type) not in stacked)
    rejections = (x for x in sentence.rejections if x.type in (None, trigger.type))
    spans = [(x.start, x.end) for x in labels] + [(x.start, x.end) for x in rejections]
    spans += [(token, token + 1) for token in sentence.unsettled]
    end = min([trigger.end, *(start for start, stop in spans if stop > trigger.start)])
    return Trigger(trigger.start, end, trigger.type) if end > trigger.start else None
