"""Hide and find: hide some triggers, and see how near the top of the ranking they come back."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from ed_assist.core.corpus import Document, Sentence, Split, Trigger, sentences_of, splits_of
from ed_assist.core.metrics import Scores, average_precision, match
from ed_assist.errors import ScanError
from ed_assist.models.baselines.word_list import WordList
from ed_assist.models.triggers.settings import Settings
from ed_assist.research.hiding import Hiding, Placed, hide
from ed_assist.runtime.progress import Progress

TOP = 100
HIDDEN_SHARE = 0.3


class Method(StrEnum):
    QUICK = "quick"
    FULL = "full"
    PROMPT = "prompt"
    WORD_LIST = "word-list"
    TOKEN_CLASSIFIER = "token-classifier"


@dataclass(frozen=True)
class Evaluation:
    """Figures run from 0 to 100. Those of a ranking are None when nothing is hidden."""

    split: Split
    hidden: int
    ap: float | None
    ap_exact_span: float | None
    ap_model_alone: float | None
    ap_word_list: float | None
    precision_at_100: float | None
    recall_at_2n: float | None
    precision: float | None
    recall: float | None
    f1: float | None


class Trial:
    """A corpus with triggers hidden in every split, and the answers for one of them."""

    def __init__(
        self, documents: Sequence[Document], share: float, seed: int, hiding: Hiding, split: Split
    ) -> None:
        self.seed, self.split = seed, split
        self.given = hide(documents, share, seed, hiding)
        self.sentences = sentences_of(self.given)
        self.splits = splits_of(documents)
        full = sentences_of(documents)
        self.scored = {i for i, own in enumerate(self.splits) if own is split and full[i].annotated}
        self.gold = {(index, x) for index in self.scored for x in full[index].triggers}
        if not self.gold:
            raise ScanError(
                f"There is no labelled {split} split to measure on. "
                f'Add a file with "{split}" in its name.'
            )
        self.hidden = {(i, x) for i, x in self.gold if x not in self.sentences[i].triggers}

    def hits(self, ranking: Sequence[Placed]) -> list[bool]:
        starts = {(index, x.start, x.type) for index, x in self.hidden}
        return [(index, x.start, x.type) in starts for index, x in ranking if index in self.scored]

    def ap(self, ranking: Sequence[Placed]) -> float | None:
        return average_precision(self.hits(ranking), len(self.hidden)) if self.hidden else None

    def detection(self, predicted: Sequence[Placed]) -> Scores:
        return match({each for each in predicted if each[0] in self.scored}, self.gold)

    def by_word_list(self) -> list[Placed]:
        return word_list_ranking(self.sentences, self.seed)

    def figures(
        self,
        ranking: Sequence[Placed],
        by_model: Sequence[Placed] | None = None,
        predicted: Sequence[Placed] | None = None,
    ) -> Evaluation:
        hidden, right = len(self.hidden), self.hits(ranking)
        exact = [each in self.hidden for each in ranking if each[0] in self.scored]
        detection = None if predicted is None else self.detection(predicted)
        return Evaluation(
            split=self.split,
            hidden=hidden,
            ap=self.ap(ranking),
            ap_exact_span=average_precision(exact, hidden) if hidden else None,
            ap_model_alone=None if by_model is None else self.ap(by_model),
            ap_word_list=self.ap(self.by_word_list()),
            precision_at_100=100 * sum(right[:TOP]) / TOP if hidden else None,
            recall_at_2n=100 * sum(right[: 2 * hidden]) / hidden if hidden else None,
            precision=detection.precision if detection else None,
            recall=detection.recall if detection else None,
            f1=detection.f1 if detection else None,
        )


def evaluate(
    trial: Trial, method: Method, settings: Settings, cache: Path, progress: Progress
) -> Evaluation:
    if method is Method.WORD_LIST:
        paired = zip(trial.sentences, trial.splits, strict=True)
        known = WordList(sentence for sentence, split in paired if split is Split.TRAIN)
        bare = [Sentence(sentence.tokens) for sentence in trial.sentences]
        predicted = word_list_ranking(bare, trial.seed, known, above=0.5)
        return trial.figures(trial.by_word_list(), predicted=predicted)

    # Imported here so that the word list can be measured without loading torch.
    from ed_assist.models.baselines.token_classifier import classify
    from ed_assist.models.triggers.finder import find_misses

    if method is Method.TOKEN_CLASSIFIER:
        wanted = np.array(sorted(trial.scored))
        return trial.figures(classify(trial.given, wanted, settings, cache, progress).ranking())
    found = find_misses(trial.given, settings, cache, progress)
    predictions = found.predictions if found.detector else None
    return trial.figures(found.ranking(), found.by_model_alone(), predictions)


def word_list_ranking(
    sentences: Sequence[Sentence], seed: int, words: WordList | None = None, above: float = 0
) -> list[Placed]:
    """Unlabelled words whose rate for a type is above a floor. Ties fall at random.

    The rates are those of these sentences, unless `words` has others.
    """
    words = words or WordList(sentences)
    scored = [
        (rate, index, Trigger(start, start + 1, name))
        for index, sentence in enumerate(sentences)
        for start, token in enumerate(sentence.tokens)
        for name, rate in words.rates(token).items()
        if rate > above and not any(x.start <= start < x.end for x in sentence.triggers)
    ]
    random.Random(seed).shuffle(scored)
    return [(index, trigger) for _, index, trigger in sorted(scored, key=lambda each: -each[0])]
