"""The labels that a cell learns from. Test is never masked."""

import random
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ed_assist.core.corpus import Document, Sentence, Split, Trigger, sentences_of
from ed_assist.errors import ScanError
from ed_assist.research.experiments.plan import Cell, Setting

#: Each person's triggers, by the sentence's tokens.
Annotations = Mapping[str, Mapping[tuple[str, ...], tuple[Trigger, ...]]]
SANITY_SENTENCES = 200
ANNOTATED_DOCUMENTS = 100
ANNOTATED_TYPES = 10
#: With a limit on train's sentences, dev and test each get this share of it.
HELD_OUT_SHARE = 0.25


@dataclass(frozen=True)
class Condition:
    #: With all their labels, and with those that the method sees. Those that it is not to use
    #: stay in place as unannotated, so that the cached features fit.
    true: list[Document]
    given: list[Document]
    kept: float  # of the labels of the sentences that are used


def condition(documents: Sequence[Document], cell: Cell, people: Annotations) -> Condition:
    chance = random.Random(cell.seed)
    simulated = cell.setting is Setting.ANNOTATORS and not people
    true = list(documents)
    if count := cell.types or (ANNOTATED_TYPES if simulated else None):
        true = _with_types(true, [name for name, _ in _type_counts(true).most_common(count)])
    if cell.sentences:
        true = _shortened(true, cell.sentences)
    if cell.setting is Setting.SANITY:
        return _sanity(true, chance, doubled=cell.kept < 1)
    if cell.setting is Setting.REMOVAL:
        given = _before_test(true, lambda x: x if chance.random() < cell.kept else _unused(x))
        return Condition(true, given, 1)
    if cell.setting is Setting.ANNOTATORS and people:
        return _by_a_person(true, people, cell.annotator)
    if simulated:
        in_train = [at for at, each in enumerate(true) if each.split is Split.TRAIN]
        for at in random.Random(0).sample(in_train, len(in_train))[ANNOTATED_DOCUMENTS:]:
            true[at] = _each(true[at], _unused)

    def masked(sentence: Sentence) -> Sentence:
        return _keeping(sentence, lambda _: chance.random() < cell.kept)

    return Condition(true, _before_test(true, masked), cell.kept)


def _each(document: Document, change: Callable[[Sentence], Sentence]) -> Document:
    return replace(document, sentences=tuple(map(change, document.sentences)))


def _before_test(
    documents: Sequence[Document], change: Callable[[Sentence], Sentence]
) -> list[Document]:
    return [each if each.split is Split.TEST else _each(each, change) for each in documents]


def _keeping(sentence: Sentence, wanted: Callable[[Trigger], bool]) -> Sentence:
    return replace(sentence, triggers=tuple(filter(wanted, sentence.triggers)))


def _unused(sentence: Sentence) -> Sentence:
    return Sentence(sentence.tokens, annotated=False)


def _type_counts(documents: Sequence[Document]) -> Counter[str]:
    """In how many of train's sentences."""
    sentences = sentences_of(each for each in documents if each.split is Split.TRAIN)
    return Counter(name for each in sentences for name in sorted({x.type for x in each.triggers}))


def _with_types(documents: Sequence[Document], types: Collection[str]) -> list[Document]:
    return [_each(each, lambda s: _keeping(s, lambda x: x.type in types)) for each in documents]


def _shortened(documents: Sequence[Document], size: int) -> list[Document]:
    """The same sentences for every seed."""
    placed = [(at, n) for at, each in enumerate(documents) for n in range(len(each.sentences))]
    chosen: set[tuple[int, int]] = set()
    for split in Split:
        own = [each for each in placed if documents[each[0]].split is split]
        wanted = size if split is Split.TRAIN else round(HELD_OUT_SHARE * size)
        chosen.update(random.Random(0).sample(own, min(wanted, len(own))))
    return [
        replace(each, sentences=tuple(x for n, x in enumerate(each.sentences) if (at, n) in chosen))
        for at, each in enumerate(documents)
    ]


def _sanity(documents: Sequence[Document], chance: random.Random, *, doubled: bool) -> Condition:
    """Sentences with the commonest type. Doubled, each comes once more without its labels."""
    counts = _type_counts(documents)
    chosen = [name for name, _ in counts.most_common(1)]
    own = [
        replace(each, sentences=tuple(x for x in each.sentences if x.triggers))
        for each in _with_types(documents, chosen)
    ]
    pool = sentences_of(each for each in own if each.split is Split.TRAIN)
    train = Document("sample", tuple(chance.sample(pool, min(SANITY_SENTENCES, len(pool)))))
    true = [train, *(each for each in own if each.split is not Split.TRAIN)]
    again = [each for each in true if each.split is not Split.TEST]
    copies = [_each(x, lambda s: replace(s, triggers=(), annotated=doubled)) for x in again]
    return Condition(true + again, true + copies, 0.5 if doubled else 1)


def _by_a_person(documents: list[Document], people: Annotations, name: str) -> Condition:
    """Train is the sentences that everyone labelled. For `ORIGINAL`, it has the corpus's labels."""

    def relabelled(sentence: Sentence) -> Sentence:
        if not all(sentence.tokens in each for each in people.values()):
            return _unused(sentence)
        labels = people[name][sentence.tokens] if name in people else sentence.triggers
        return Sentence(sentence.tokens, tuple(x for x in labels if x.type in types))

    types = _type_counts(documents)
    given = [_each(x, relabelled) if x.split is Split.TRAIN else x for x in documents]
    both = zip(sentences_of(given), sentences_of(documents), strict=True)
    in_train = [x.split is Split.TRAIN for x in documents for _ in x.sentences]
    used = [pair for pair, own in zip(both, in_train, strict=True) if own and pair[0].annotated]
    if not used:
        raise ScanError(
            "No sentence of train is in all the annotators' files. Give each person's labels for "
            "the same documents, with the project's tokens."
        )
    own, original = (sum(len(pair[side].triggers) for pair in used) for side in (0, 1))
    return Condition(documents, given, min(1, own / max(1, original)))
