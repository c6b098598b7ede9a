"""Orders candidates by the model and the word list, and keeps those worth a card."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from ed_assist.baselines.word_list import WordList
from ed_assist.corpus import Sentence, Trigger
from ed_assist.localize.sampling import Candidate

#: The weights are fitted to the corpus when it has this many labelled candidates.
MIN_LABELS_TO_FIT = 50
#: For a corpus with fewer: the margin and the word list's rate, in the order of `_signals`.
FIXED_WEIGHTS = (0.4, 0.0, 2.0, 0.0, 0.0, 0.0)
FIXED_BIAS = -2.0
#: A rejection is known, so it counts against its word as this many more unlabelled uses.
REJECTION_WEIGHT = 3


@dataclass(frozen=True, slots=True)
class Suggested:
    sentence: int
    trigger: Trigger
    confidence: float
    votes: int
    score: float


def blend(
    candidates: Sequence[Candidate],
    sentences: Sequence[Sentence],
    document_of: Sequence[int],
    learned: Collection[int],
    words: WordList,
) -> list[float]:
    """The chance that a word with each candidate's signals carries that label.

    Missed triggers look like labelled ones, so this also orders the unlabelled candidates. The
    margins are out of sample, and a word's counts leave out the word itself.
    """
    starts = [{(x.start, x.type) for x in sentence.triggers} for sentence in sentences]
    labelled = np.array(
        [(c.trigger.start, c.trigger.type) in starts[c.sentence] for c in candidates]
    )
    signals = _signals(candidates, labelled, sentences, document_of, learned, words)
    fitted = np.array(
        [c.sentence in learned and sentences[c.sentence].annotated for c in candidates]
    )
    fitted &= labelled | [not _inside_label(c.trigger, sentences[c.sentence]) for c in candidates]
    if min(labelled[fitted].sum(), (~labelled[fitted]).sum()) < MIN_LABELS_TO_FIT:
        scores = expit(signals @ FIXED_WEIGHTS + FIXED_BIAS)
    else:
        model = LogisticRegression(max_iter=500).fit(signals[fitted], labelled[fitted])
        scores = model.predict_proba(signals)[:, 1]
    return [float(score) for score in scores]


def _signals(
    candidates: Sequence[Candidate],
    labelled: NDArray[np.bool_],
    sentences: Sequence[Sentence],
    document_of: Sequence[int],
    learned: Collection[int],
    words: WordList,
) -> NDArray[np.float64]:
    in_document: Counter[tuple[int, str, str]] = Counter()
    rejections: Counter[tuple[str, str | None]] = Counter()
    for index in learned:
        tokens = sentences[index].tokens
        for start, name in {(x.start, x.type) for x in sentences[index].triggers}:
            in_document[document_of[index], tokens[start].lower(), name] += 1
        rejections.update((tokens[x.start].lower(), x.type) for x in sentences[index].rejections)
    rows = []
    for candidate, is_labelled in zip(candidates, labelled.tolist(), strict=True):
        sentence, name = sentences[candidate.sentence], candidate.trigger.type
        word = sentence.tokens[candidate.trigger.start].lower()
        counted = candidate.sentence in learned and (sentence.annotated or is_labelled)
        own = counted and is_labelled
        labels = words.labels(word).get(name, 0) - own
        rejected = rejections[word, name] + rejections[word, None]
        uses = words.occurrences[word] - counted + REJECTION_WEIGHT * rejected
        rate = labels / (uses + 1)
        nearby = in_document[document_of[candidate.sentence], word, name] - own
        smoothed = np.log((labels + 0.2) / (uses + 2))
        margin = candidate.margin
        rows.append((margin, max(margin, 0), rate, smoothed, uses == 0, nearby > 0))
    return np.array(rows, dtype=np.float64)


def select(
    candidates: Iterable[Candidate], scores: Iterable[float], sentences: Sequence[Sentence]
) -> list[Suggested]:
    """Best first, clear of labels, of verdicts, and of better suggestions of the same type."""
    stacked = _types_sharing_a_span(sentences)
    kept: defaultdict[int, list[Trigger]] = defaultdict(list)
    chosen = []
    for score, candidate in sorted(zip(scores, candidates, strict=True), key=lambda p: -p[0]):
        trigger = _clear_span(candidate.trigger, sentences[candidate.sentence], stacked)
        better = kept[candidate.sentence]
        if trigger and not any(x.type == trigger.type and x.overlaps(trigger) for x in better):
            better.append(trigger)
            chosen.append(
                Suggested(candidate.sentence, trigger, candidate.confidence, candidate.votes, score)
            )
    return chosen


def _inside_label(trigger: Trigger, sentence: Sentence) -> bool:
    return any(label.start <= trigger.start < label.end for label in sentence.triggers)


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
    return replace(trigger, end=end) if end > trigger.start else None
