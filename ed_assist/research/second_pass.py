"""Scores rankings against a second pass of annotation: the labels that it added or changed."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

import numpy as np
from msgspec import Struct

from ed_assist.core.corpus import Document, Sentence, Split, Trigger, sentences_of, splits_of
from ed_assist.core.metrics import Scores, average_precision
from ed_assist.errors import FormatError
from ed_assist.formats.support.json_files import shaped
from ed_assist.formats.support.loading import CorpusFile
from ed_assist.models.triggers.data import IndexedTrigger
from ed_assist.models.triggers.settings import Settings
from ed_assist.research.hide_and_find import TOP, Method, word_list_ranking
from ed_assist.runtime.progress import Progress


@dataclass(frozen=True)
class Evaluation:
    """A method's scores on real misses, from 0 to 100. A score that it does not have is None."""

    sentences: int  # that the second pass read
    misses: int
    ap: float
    in_first_100: int
    in_queue: float  # the share of the misses that have a card
    queue_share: float  # the share of the unlabelled words that have a card
    type_accuracy: float | None  # of the cards that find a miss
    ap_word_list: float
    ap_model_alone: float | None = None
    ap_token_classifier: float | None = None
    ap_cleanlab: float | None = None
    #: The detector's, against the labels of the second pass.
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    #: The first pass's labels that the second retyped or removed, and the AP for finding them.
    wrong_labels: int = 0
    ap_wrong_labels: float | None = None
    ap_wrong_labels_random: float | None = None  # their share of the labels
    ap_wrong_labels_cleanlab: float | None = None


@dataclass
class RevisedSentence:
    """A sentence as the second pass left it."""

    document: str
    tokens: Sequence[str]
    triggers: list[Trigger] = field(default_factory=list)
    doubtful: set[int] = field(default_factory=set)  # tokens that are neither a miss nor an error
    checked: bool = True


class SecondPass:
    """A corpus, and the misses that its second pass found. Sentences are identified by index."""

    def __init__(
        self, documents: Sequence[Document], revised: Sequence[CorpusFile], split: Split | None
    ) -> None:
        self.documents, self.sentences = documents, sentences_of(documents)
        aligned, unmatched = _aligned(documents, revised)
        splits = splits_of(documents)
        self.reread = {
            index: sentence
            for index, sentence in aligned.items()
            if sentence.checked and split in (None, splits[index])
        }
        self.splits = {splits[index] for index in self.reread}
        self.warning = ""
        if unmatched:
            self.warning = (
                f"{len(unmatched):,} sentences of the second pass are not in the corpus, such as "
                f'"{" ".join(unmatched[0].tokens[:12])}" in {unmatched[0].document}.'
            )
        if len(unmatched) > len(aligned):
            raise FormatError(f"{self.warning} Name a second pass over the same text.")
        if not self.reread:
            raise FormatError(
                f"The second pass has read no sentence of {split or 'the corpus'}. "
                "Name a split that it covers, or other files."
            )
        self.misses = {
            index: list(_misses(self.sentences[index], sentence))
            for index, sentence in self.reread.items()
        }
        self.miss_count = sum(map(len, self.misses.values()))
        #: For each label of the first pass, whether the second retyped or removed it.
        self.is_wrong = {
            (index, label): not any(map(label.is_same_event, sentence.triggers))
            for index, sentence in self.reread.items()
            for label in self.sentences[index].triggers
            if label.start not in sentence.doubtful
        }
        if not self.miss_count:
            raise FormatError(
                "The second pass adds no label to the first, so there is nothing to find. Name "
                "the first pass as the folder, and the second after --against."
            )

    def cards(self, ranking: Sequence[IndexedTrigger]) -> list[IndexedTrigger]:
        """Each word's first suggestion, without the unread sentences and the doubtful words."""
        by_word: dict[tuple[int, int], IndexedTrigger] = {}
        for index, trigger in ranking:
            if index in self.reread and trigger.start not in self.reread[index].doubtful:
                by_word.setdefault((index, trigger.start), (index, trigger))
        return list(by_word.values())

    def finds(self, cards: Sequence[IndexedTrigger]) -> list[Trigger | None]:
        """For each card, the miss that it overlaps and that no earlier card has found."""
        unfound = {index: list(misses) for index, misses in self.misses.items()}
        finds = []
        for index, trigger in cards:
            miss = next(filter(trigger.overlaps, unfound[index]), None)
            if miss:
                unfound[index].remove(miss)
            finds.append(miss)
        return finds

    def ap(self, ranking: Sequence[IndexedTrigger]) -> float:
        hits = [miss is not None for miss in self.finds(self.cards(ranking))]
        return average_precision(hits, self.miss_count)

    def figures(self, ranking: Sequence[IndexedTrigger], seed: int, **others: float) -> Evaluation:
        cards = self.cards(ranking)
        finds = self.finds(cards)
        typed = [x.type == miss.type for (_, x), miss in zip(cards, finds, strict=True) if miss]
        unlabelled = sum(
            token not in sentence.doubtful
            and not any(x.start <= token < x.end for x in self.sentences[index].triggers)
            for index, sentence in self.reread.items()
            for token in range(len(sentence.tokens))
        )
        return Evaluation(
            sentences=len(self.reread),
            misses=self.miss_count,
            ap=self.ap(ranking),
            in_first_100=sum(miss is not None for miss in finds[:TOP]),
            in_queue=100 * len(typed) / self.miss_count,
            queue_share=100 * len(cards) / unlabelled,
            type_accuracy=100 * sum(typed) / len(typed) if typed else None,
            ap_word_list=self.ap(word_list_ranking(self.sentences, seed)),
            wrong_labels=sum(self.is_wrong.values()),
            **others,
        )

    def detection(self, predicted: Sequence[IndexedTrigger]) -> dict[str, float]:
        gold = {(index, x) for index, sentence in self.reread.items() for x in sentence.triggers}
        return vars(Scores.from_sets({x for x in predicted if x[0] in self.reread}, gold))


def evaluate(
    second: SecondPass, method: Method, settings: Settings, cache: Path, progress: Progress
) -> Evaluation:
    """Scores the method, and the baselines that cost no more than the method does."""
    if method is Method.WORD_LIST:
        return second.figures(word_list_ranking(second.sentences, settings.seed), settings.seed)

    # Imported here so that the word list can be measured without loading torch.
    from ed_assist.models.baselines.token_classifier import classify
    from ed_assist.models.triggers.finder import find_misses

    wanted = np.array(sorted(second.reread))
    classified = classify(second.documents, wanted, settings, cache, progress.part(0, 0.6))
    ranking = classified.ranking()
    others = {"ap_token_classifier": second.ap(ranking)}
    doubtful: dict[str, list[IndexedTrigger]] = {}
    with suppress(ModuleNotFoundError):  # cleanlab is optional
        others["ap_cleanlab"] = second.ap(classified.by_cleanlab())
        doubtful["ap_wrong_labels_cleanlab"] = classified.labels_by_cleanlab()
    if method is not Method.TOKEN_CLASSIFIER:
        findings = find_misses(second.documents, settings, cache, progress.part(0.6, 1))
        ranking, others["ap_model_alone"] = findings.ranking(), second.ap(findings.by_model_alone())
        doubtful["ap_wrong_labels"] = findings.doubtful_labels()
        if findings.detector and Split.TRAIN not in second.splits:  # it has learned from train
            others |= second.detection(findings.predictions)
    if wrong := sum(second.is_wrong.values()):
        others["ap_wrong_labels_random"] = 100 * wrong / len(second.is_wrong)
        others |= {name: wrong_label_ap(x, second.is_wrong) for name, x in doubtful.items()}
    return second.figures(ranking, settings.seed, **others)


def wrong_label_ap(
    ranking: Sequence[IndexedTrigger], is_wrong: Mapping[IndexedTrigger, bool]
) -> float:
    """The AP of a ranking of labels. Those that `is_wrong` says nothing about are left out."""
    hits = [is_wrong[label] for label in ranking if label in is_wrong]
    return average_precision(hits, sum(is_wrong.values()))


def _misses(first: Sentence, second: RevisedSentence) -> Iterator[Trigger]:
    """The labels that overlap none of the first pass. A span with two types is one miss."""
    for trigger in {(x.start, x.end): x for x in second.triggers}.values():
        is_doubtful = second.doubtful.issuperset(range(trigger.start, trigger.end))
        if not is_doubtful and not any(map(trigger.overlaps, first.triggers)):
            yield trigger


class _Marks(Struct):
    """What a line of a `oneie` file can say about its second reading."""

    tokens: tuple[str, ...]
    checked: bool = True
    doubtful: set[int] = set()


def _read(file: CorpusFile) -> Iterator[list[RevisedSentence]]:
    """Yields each document's sentences, with the marks that a `oneie` file can carry."""
    marks: defaultdict[tuple[str, ...], deque[_Marks]] = defaultdict(deque)
    if file.format == "oneie":
        for _, line in shaped(file.source, _Marks, "a sentence of a second pass"):
            marks[line.tokens].append(line)
    for document in file.documents:
        sentences = []
        for x in document.sentences:
            line = marks[x.tokens].popleft() if marks[x.tokens] else _Marks(x.tokens)
            checked = line.checked and x.annotated
            sentences.append(
                RevisedSentence(document.id, x.tokens, [*x.triggers], line.doubtful, checked)
            )
        yield sentences


def _aligned(
    documents: Sequence[Document], revised: Sequence[CorpusFile]
) -> tuple[dict[int, RevisedSentence], list[RevisedSentence]]:
    """The second pass on the corpus's tokens, by sentence index, and its unmatched sentences.

    Another format may cut tokens and sentences otherwise, so text is compared without its spaces:
    by whole documents, and where that fails, by sentences.
    """
    blank = [
        RevisedSentence(document.id, x.tokens) for document in documents for x in document.sentences
    ]
    splits = splits_of(documents)
    by_text: defaultdict[str, list[range]] = defaultdict(list)
    sizes = [len(document.sentences) for document in documents]
    for size, end in zip(sizes, accumulate(sizes), strict=True):
        for run in {range(end - size, end), *(range(at, at + 1) for at in range(end - size, end))}:
            by_text[_text(blank[run.start : run.stop])].append(run)
    aligned: dict[int, RevisedSentence] = {}

    def align(passage: Sequence[RevisedSentence], split: Split) -> bool:
        text, name = _text(passage), passage[0].document
        free = [run for run in by_text[text] if text and aligned.keys().isdisjoint(run)]
        if free:
            run = min(
                free, key=lambda x: (blank[x[0]].document != name, splits[x[0]] != split, x[0])
            )
            _copy_labels(passage, blank[run.start : run.stop])
            aligned.update((index, blank[index]) for index in run)
        return bool(free) or not text

    unmatched = []
    for file in revised:
        for passage in _read(file):
            if passage and not align(passage, file.split):
                unmatched += [sentence for sentence in passage if not align([sentence], file.split)]
    return aligned, unmatched


def _text(passage: Sequence[RevisedSentence]) -> str:
    return "".join("".join(token.split()) for sentence in passage for token in sentence.tokens)


def _copy_labels(source: Sequence[RevisedSentence], target: Sequence[RevisedSentence]) -> None:
    """Copies labels and marks to a passage with the same text, aligned letter by letter."""
    letters = iter(
        (sentence, at)
        for sentence in target
        for at, token in enumerate(sentence.tokens)
        for _ in "".join(token.split())
    )
    for sentence in source:
        places = [[next(letters) for _ in "".join(token.split())] for token in sentence.tokens]
        for at, of_token in enumerate(places):
            for owner, token in of_token:
                owner.checked &= sentence.checked
                if at in sentence.doubtful:
                    owner.doubtful.add(token)
        for x in sentence.triggers:
            if covered := [place for of_token in places[x.start : x.end] for place in of_token]:
                owner, start = covered[0]
                end = max(token for other, token in covered if other is owner) + 1
                owner.triggers.append(Trigger(start, end, x.type))
