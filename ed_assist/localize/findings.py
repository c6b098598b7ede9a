"""From scored candidates to what a scan hands over."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ed_assist.corpus import Sentence, Trigger
from ed_assist.localize.candidates import Candidates
from ed_assist.localize.detector import Detected, Detector
from ed_assist.localize.examples import Examples, Floats
from ed_assist.localize.ranking import rank
from ed_assist.localize.reasons import reasons
from ed_assist.localize.selection import clear_of_one_another
from ed_assist.localize.settings import Settings
from ed_assist.localize.signals import Labels

SUGGESTIONS_PER_LABEL = 2
MIN_SUGGESTIONS = 200


@dataclass(frozen=True, slots=True)
class Suggested:
    sentence: int
    trigger: Trigger
    confidence: float
    votes: int
    score: float  # the chance that it is a missed trigger
    why: str
    new_word: bool  # the corpus as it came never labels this word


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
        best = _best_first(self.candidates, self.candidates.margin, self.examples)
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
    settings: Settings,
    detector: Detector | None,
    detected: Sequence[Detected],
    encoded: int,
) -> Findings:
    examples = labels.examples
    chances = rank(candidates, labels, settings.seed)
    confident = len(np.unique(candidates.rows[candidates.confidence > 0.5]))
    expected = max(_expected_labels(examples.sentences), confident)
    budget = max(MIN_SUGGESTIONS, round(SUGGESTIONS_PER_LABEL * expected))
    chosen = list(islice(_best_first(candidates, chances.missed, examples), budget))
    places = np.array([place for place, _, _ in chosen], dtype=np.int64)
    lengths = np.array([x.end - x.start for _, _, x in chosen], dtype=np.int64)
    columns = (
        candidates.confidence[places].tolist(),
        candidates.votes[places].tolist(),
        chances.missed[places].tolist(),
        reasons(labels, candidates.rows[places], candidates.types[places], lengths),
        chances.new_word[places].tolist(),
    )
    suggestions = [
        Suggested(index, trigger, *values)
        for (_, index, trigger), *values in zip(chosen, *columns, strict=True)
    ]
    predictions = [(index, trigger) for index, trigger, _ in detected]
    return Findings(suggestions, examples, candidates, detector, predictions, encoded)


def _best_first(
    candidates: Candidates, scores: Floats, examples: Examples
) -> Iterator[tuple[int, int, Trigger]]:
    order = np.argsort(-scores, kind="stable")
    ranked = zip(order.tolist(), candidates.triggers(order, examples), strict=True)
    return clear_of_one_another(ranked, examples.sentences)


def _expected_labels(sentences: Sequence[Sentence]) -> float:
    """Text that nobody has labelled is expected to hold triggers as densely as the rest."""
    annotated = [sentence for sentence in sentences if sentence.annotated]
    density = sum(len(s.triggers) for s in annotated) / max(
        1, sum(len(s.tokens) for s in annotated)
    )
    return density * sum(len(sentence.tokens) for sentence in sentences)
