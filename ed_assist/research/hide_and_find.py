"""Hide and find: hide some triggers, and see how near the top of the ranking they come back."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from itertools import count, groupby
from pathlib import Path

import numpy as np

from ed_assist.core.corpus import Document, Sentence, Split, Trigger, sentences_of, splits_of
from ed_assist.core.metrics import Scores, average_precision
from ed_assist.errors import ScanError
from ed_assist.models.baselines.word_list import WordList
from ed_assist.models.triggers.data import IndexedTrigger
from ed_assist.models.triggers.settings import Settings
from ed_assist.runtime.progress import Progress

TOP = 100
HIDDEN_SHARE = 0.3
PASSAGE_SENTENCES = 5


class Hiding(StrEnum):
    """Which labels are hidden. Each way imitates how annotators miss triggers."""

    RANDOM = "random"
    WORDS = "words"  # every use of some words, as when a team overlooks them
    RARE = "rare"  # every use of the words that the text has least often
    PASSAGES = "passages"  # every trigger in some runs of sentences, as when a reader skips


class Method(StrEnum):
    QUICK = "quick"
    FULL = "full"
    PROMPT = "prompt"
    WORD_LIST = "word-list"
    TOKEN_CLASSIFIER = "token-classifier"


@dataclass(frozen=True)
class Evaluation:
    """A method's scores, from 0 to 100. The ranking's scores are None when nothing is hidden."""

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


def hide(
    documents: Sequence[Document], share: float, seed: int, hiding: Hiding = Hiding.RANDOM
) -> list[Document]:
    """The documents without about this share of their labels."""
    generator = random.Random(seed)
    sentences = sentences_of(documents)
    labels = [
        (i, x) for i, sentence in enumerate(sentences) for x in sorted(set(sentence.triggers))
    ]
    hidden: set[IndexedTrigger] = set()
    if hiding in (Hiding.RANDOM, Hiding.PASSAGES):
        splits = splits_of(documents)
        choose = generator.sample if hiding is Hiding.RANDOM else partial(_passages, generator)
        for split in Split:
            in_split = [label for label in labels if splits[label[0]] is split]
            hidden.update(choose(in_split, round(share * len(in_split))))
    else:
        words = [sentences[index].tokens[x.start].lower() for index, x in labels]
        label_counts = Counter(words)
        order = generator.sample(sorted(label_counts), len(label_counts))
        if hiding is Hiding.RARE:
            uses = Counter(token.lower() for sentence in sentences for token in sentence.tokens)
            order.sort(key=uses.__getitem__)
        left_to_hide, chosen = round(share * len(labels)), set()
        for word in order:
            if label_counts[word] <= left_to_hide:
                chosen.add(word)
                left_to_hide -= label_counts[word]
        hidden.update(label for label, word in zip(labels, words, strict=True) if word in chosen)

    def without_hidden(index: int, sentence: Sentence) -> Sentence:
        visible = (x for x in sentence.triggers if (index, x) not in hidden)
        return replace(sentence, triggers=tuple(visible))

    indexes = count()
    return [
        replace(x, sentences=tuple(without_hidden(next(indexes), s) for s in x.sentences))
        for x in documents
    ]


def _passages(
    generator: random.Random, labels: Sequence[IndexedTrigger], limit: int
) -> list[IndexedTrigger]:
    """At most `limit` labels, taken from whole passages that are drawn at random."""
    passages = [list(group) for _, group in groupby(labels, lambda x: x[0] // PASSAGE_SENTENCES)]
    chosen: list[IndexedTrigger] = []
    for passage in generator.sample(passages, len(passages)):
        if len(chosen) + len(passage) <= limit:
            chosen += passage
    return chosen


class Trial:
    """A corpus with triggers hidden in every split, and the answers for the scored split."""

    def __init__(
        self, documents: Sequence[Document], share: float, seed: int, hiding: Hiding, split: Split
    ) -> None:
        self.seed, self.split = seed, split
        self.given = hide(documents, share, seed, hiding)
        self.sentences = sentences_of(self.given)
        self.splits = splits_of(documents)
        full = sentences_of(documents)
        self.scored = {i for i, x in enumerate(self.splits) if x is split and full[i].annotated}
        self.gold = {(index, x) for index in self.scored for x in full[index].triggers}
        if not self.gold:
            raise ScanError(
                f"There is no labelled {split} split to measure on. "
                f'Add a file with "{split}" in its name.'
            )
        self.hidden = {(i, x) for i, x in self.gold if x not in self.sentences[i].triggers}

    def hits(self, ranking: Sequence[IndexedTrigger]) -> list[bool]:
        """Whether each suggestion in the scored split has a hidden trigger's start and type."""
        starts = {(index, x.start, x.type) for index, x in self.hidden}
        return [(index, x.start, x.type) in starts for index, x in ranking if index in self.scored]

    def ap(self, ranking: Sequence[IndexedTrigger]) -> float | None:
        return average_precision(self.hits(ranking), len(self.hidden)) if self.hidden else None

    def detection(self, predicted: Sequence[IndexedTrigger]) -> Scores:
        return Scores.from_sets({x for x in predicted if x[0] in self.scored}, self.gold)

    def by_word_list(self) -> list[IndexedTrigger]:
        return word_list_ranking(self.sentences, self.seed)

    def figures(
        self,
        ranking: Sequence[IndexedTrigger],
        by_model: Sequence[IndexedTrigger] | None = None,
        predicted: Sequence[IndexedTrigger] | None = None,
    ) -> Evaluation:
        hidden, hits = len(self.hidden), self.hits(ranking)
        exact = [x in self.hidden for x in ranking if x[0] in self.scored]
        detection = None if predicted is None else self.detection(predicted)
        return Evaluation(
            split=self.split,
            hidden=hidden,
            ap=self.ap(ranking),
            ap_exact_span=average_precision(exact, hidden) if hidden else None,
            ap_model_alone=None if by_model is None else self.ap(by_model),
            ap_word_list=self.ap(self.by_word_list()),
            precision_at_100=100 * sum(hits[:TOP]) / TOP if hidden else None,
            recall_at_2n=100 * sum(hits[: 2 * hidden]) / hidden if hidden else None,
            precision=detection.precision if detection else None,
            recall=detection.recall if detection else None,
            f1=detection.f1 if detection else None,
        )


def evaluate(
    trial: Trial, method: Method, settings: Settings, cache: Path, progress: Progress
) -> Evaluation:
    """Runs the method on the labels that the trial has left, and scores its ranking."""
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
    findings = find_misses(trial.given, settings, cache, progress)
    predictions = findings.predictions if findings.detector else None
    return trial.figures(findings.ranking(), findings.by_model_alone(), predictions)


def word_list_ranking(
    sentences: Sequence[Sentence], seed: int, words: WordList | None = None, above: float = 0
) -> list[IndexedTrigger]:
    """The unlabelled words by their rate of labels of a type, with ties in random order.

    The rates come from `words`, or else from these sentences. Only those over `above` count.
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
    return [(index, trigger) for _, index, trigger in sorted(scored, key=lambda x: -x[0])]
