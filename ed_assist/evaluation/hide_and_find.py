"""Hide and find: hide some triggers, and see how near the top of the ranking they come back."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from ed_assist.baselines.word_list import WordList
from ed_assist.corpus import Document, Sentence, Split, Trigger, sentences_of
from ed_assist.errors import ScanError
from ed_assist.evaluation.metrics import average_precision, match
from ed_assist.localize.settings import Settings
from ed_assist.progress import Progress

Placed = tuple[int, Trigger]  # with the index of its sentence
TOP = 100


class Method(StrEnum):
    QUICK = "quick"
    WORD_LIST = "word-list"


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


def hide(documents: Sequence[Document], share: float, seed: int) -> list[Document]:
    """Takes away that share of each split's triggers, at random."""
    generator = random.Random(seed)
    hidden = set()
    for split in Split:
        labels = [
            (number, position, trigger)
            for number, document in enumerate(documents)
            if document.split is split
            for position, sentence in enumerate(document.sentences)
            for trigger in sorted(set(sentence.triggers))
        ]
        hidden.update(generator.sample(labels, round(share * len(labels))))

    def visible(number: int, position: int, sentence: Sentence) -> Sentence:
        kept = (x for x in sentence.triggers if (number, position, x) not in hidden)
        return replace(sentence, triggers=tuple(kept))

    return [
        replace(each, sentences=tuple(visible(n, at, s) for at, s in enumerate(each.sentences)))
        for n, each in enumerate(documents)
    ]


def evaluate(
    documents: Sequence[Document],
    method: Method,
    share: float,
    split: Split,
    settings: Settings,
    cache: Path,
    progress: Progress,
) -> Evaluation:
    splits = [document.split for document in documents for _ in document.sentences]
    full = sentences_of(documents)
    scored = {index for index, each in enumerate(splits) if each is split and full[index].annotated}
    gold = {(index, trigger) for index in scored for trigger in full[index].triggers}
    if not gold:
        raise ScanError(
            f"There is no labelled {split} split to measure on. "
            f'Add a file with "{split}" in its name.'
        )
    given = hide(documents, share, settings.seed)
    sentences = sentences_of(given)
    hidden = {(index, x) for index, x in gold if x not in sentences[index].triggers}

    by_words = _word_list_ranking(sentences, WordList(sentences), 0.0, settings.seed)
    ranking, by_model = by_words, None
    predicted: list[Placed] | None
    if method is Method.WORD_LIST:
        known = WordList(
            s for s, each in zip(sentences, splits, strict=True) if each is Split.TRAIN
        )
        bare = [Sentence(sentence.tokens) for sentence in sentences]
        predicted = _word_list_ranking(bare, known, 0.5, settings.seed)
    else:
        # Imported here so that the word list can be measured without loading torch.
        from ed_assist.localize.finder import find_misses
        from ed_assist.localize.ranking import select

        found = find_misses(given, settings, cache, progress)
        ranking = [(each.sentence, each.trigger) for each in found.suggestions]
        alone = select(found.candidates, [each.margin for each in found.candidates], sentences)
        by_model = [(each.sentence, each.trigger) for each in alone[: len(ranking)]]
        predicted = found.predictions if found.detector else None

    starts = {(index, trigger.start, trigger.type) for index, trigger in hidden}

    def hits(placed: Sequence[Placed]) -> list[bool]:
        return [(index, x.start, x.type) in starts for index, x in placed if index in scored]

    def ap(found: Sequence[bool]) -> float | None:
        return average_precision(found, len(hidden)) if hidden else None

    right = hits(ranking)
    detection = None if predicted is None else match({p for p in predicted if p[0] in scored}, gold)
    return Evaluation(
        split=split,
        hidden=len(hidden),
        ap=ap(right),
        ap_exact_span=ap([each in hidden for each in ranking if each[0] in scored]),
        ap_model_alone=None if by_model is None else ap(hits(by_model)),
        ap_word_list=ap(hits(by_words)),
        precision_at_100=100 * sum(right[:TOP]) / TOP if hidden else None,
        recall_at_2n=100 * sum(right[: 2 * len(hidden)]) / len(hidden) if hidden else None,
        precision=detection.precision if detection else None,
        recall=detection.recall if detection else None,
        f1=detection.f1 if detection else None,
    )


def _word_list_ranking(
    sentences: Sequence[Sentence], words: WordList, above: float, seed: int
) -> list[Placed]:
    """Unlabelled words whose rate for a type is above a floor. Ties fall at random."""
    scored = [
        (rate, index, Trigger(start, start + 1, name))
        for index, sentence in enumerate(sentences)
        for start, token in enumerate(sentence.tokens)
        for name, rate in words.rates(token).items()
        if rate > above and not any(x.start <= start < x.end for x in sentence.triggers)
    ]
    random.Random(seed).shuffle(scored)
    return [(index, trigger) for _, index, trigger in sorted(scored, key=lambda each: -each[0])]
