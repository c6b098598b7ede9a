"""Reduces a corpus's labels to those that a cell learns from. Test is never masked."""

import random
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ed_assist.core.corpus import Document, Sentence, Split, Trigger, sentences_of, splits_of
from ed_assist.errors import ScanError
from ed_assist.research.experiments.plan import Cell, Plan, Setting

#: Each person's triggers, by the sentence's tokens.
Annotations = Mapping[str, Mapping[tuple[str, ...], tuple[Trigger, ...]]]
SANITY_SENTENCES = 200
#: A simulated annotator labels this many documents of train, for this many types.
ANNOTATED_DOCUMENTS = 100
ANNOTATED_TYPES = 10
#: With a limit on train's sentences, dev and test each get this share of the limit.
HELD_OUT_SHARE = 0.25


@dataclass(frozen=True)
class Condition:
    """A corpus with its true labels, and with the labels that a method is given.

    A sentence that is not to be used stays in place as unannotated, so the cached features fit.
    """

    true: list[Document]
    given: list[Document]
    kept: float  # the share of the used sentences' labels that is given


def effective_plan(plan: Plan, documents: Sequence[Document]) -> Plan:
    """The plan without the limits that cut nothing, since results are named by their limits."""
    types, sentences, all_types = plan.types, plan.sentences, len(_type_counts(documents))
    if types and types >= all_types:
        # Without a limit, simulated annotators would get only `ANNOTATED_TYPES`.
        types = all_types if plan.setting is Setting.ANNOTATORS and not plan.annotators else None
    if plan.setting is Setting.SANITY:
        types = None  # it takes the commonest one
    if sentences and sentences >= len(sentences_of(x for x in documents if x.split is Split.TRAIN)):
        sentences = None
    return replace(plan, types=types, sentences=sentences)


def make_condition(documents: Sequence[Document], cell: Cell, people: Annotations) -> Condition:
    generator = random.Random(cell.seed)
    simulated = cell.setting is Setting.ANNOTATORS and not people
    true = list(documents)
    if count := cell.types or (ANNOTATED_TYPES if simulated else None):
        true = _with_types(true, [name for name, _ in _type_counts(true).most_common(count)])
    if cell.sentences:
        true = _subsample(true, cell.sentences)
    if cell.setting is Setting.SANITY:
        return _sanity_check(true, generator, doubled=cell.kept < 1)
    if cell.setting is Setting.REMOVAL:
        given = _map_except_test(
            true, lambda x: x if generator.random() < cell.kept else _unused(x)
        )
        return Condition(true, given, 1)
    if cell.setting is Setting.ANNOTATORS and people:
        return _one_persons_labels(true, people, cell.annotator)
    if simulated:
        in_train = [at for at, document in enumerate(true) if document.split is Split.TRAIN]
        for at in random.Random(0).sample(in_train, len(in_train))[ANNOTATED_DOCUMENTS:]:
            true[at] = _map_sentences(true[at], _unused)

    def masked(sentence: Sentence) -> Sentence:
        return _filter_labels(sentence, lambda _: generator.random() < cell.kept)

    return Condition(true, _map_except_test(true, masked), cell.kept)


def _subsample(documents: Sequence[Document], size: int) -> list[Document]:
    """Keeps `size` sentences of train and fewer of dev and test, the same ones for every seed."""
    positions = [(at, n) for at, x in enumerate(documents) for n in range(len(x.sentences))]
    chosen: set[tuple[int, int]] = set()
    for split in Split:
        in_split = [position for position in positions if documents[position[0]].split is split]
        wanted = size if split is Split.TRAIN else round(HELD_OUT_SHARE * size)
        chosen.update(random.Random(0).sample(in_split, min(wanted, len(in_split))))
    return [
        replace(x, sentences=tuple(s for n, s in enumerate(x.sentences) if (at, n) in chosen))
        for at, x in enumerate(documents)
    ]


def _sanity_check(
    documents: Sequence[Document], generator: random.Random, *, doubled: bool
) -> Condition:
    """Uses sentences that have the commonest type. If `doubled`, each comes again unlabelled."""
    commonest = [name for name, _ in _type_counts(documents).most_common(1)]
    labelled = [
        replace(document, sentences=tuple(x for x in document.sentences if x.triggers))
        for document in _with_types(documents, commonest)
    ]
    pool = sentences_of(x for x in labelled if x.split is Split.TRAIN)
    train = Document("sample", tuple(generator.sample(pool, min(SANITY_SENTENCES, len(pool)))))
    true = [train, *(x for x in labelled if x.split is not Split.TRAIN)]
    repeated = [x for x in true if x.split is not Split.TEST]
    copies = _map_except_test(repeated, lambda x: replace(x, triggers=(), annotated=doubled))
    return Condition(true + repeated, true + copies, 0.5 if doubled else 1)


def _one_persons_labels(documents: list[Document], people: Annotations, name: str) -> Condition:
    """Limits train to the sentences that everyone labelled, with the named person's labels.

    For a name that is not in `people`, such as `ORIGINAL`, they keep the corpus's labels.
    """
    types = _type_counts(documents)

    def relabelled(sentence: Sentence) -> Sentence:
        if not all(sentence.tokens in labels for labels in people.values()):
            return _unused(sentence)
        labels = people[name][sentence.tokens] if name in people else sentence.triggers
        return Sentence(sentence.tokens, tuple(x for x in labels if x.type in types))

    given = [_map_sentences(x, relabelled) if x.split is Split.TRAIN else x for x in documents]
    aligned = zip(sentences_of(given), sentences_of(documents), splits_of(documents), strict=True)
    used = [(new, old) for new, old, split in aligned if split is Split.TRAIN and new.annotated]
    if not used:
        raise ScanError(
            "No sentence of train is in all the annotators' files. Give each person's labels for "
            "the same documents, with the project's tokens."
        )
    persons, originals = (sum(len(pair[side].triggers) for pair in used) for side in (0, 1))
    return Condition(documents, given, min(1, persons / max(1, originals)))


def _type_counts(documents: Sequence[Document]) -> Counter[str]:
    """For each type, the number of train's sentences that have it."""
    sentences = sentences_of(x for x in documents if x.split is Split.TRAIN)
    return Counter(name for s in sentences for name in sorted({x.type for x in s.triggers}))


def _with_types(documents: Sequence[Document], types: Collection[str]) -> list[Document]:
    return [
        _map_sentences(document, lambda s: _filter_labels(s, lambda x: x.type in types))
        for document in documents
    ]


def _map_sentences(document: Document, change: Callable[[Sentence], Sentence]) -> Document:
    return replace(document, sentences=tuple(map(change, document.sentences)))


def _map_except_test(
    documents: Sequence[Document], change: Callable[[Sentence], Sentence]
) -> list[Document]:
    return [x if x.split is Split.TEST else _map_sentences(x, change) for x in documents]


def _filter_labels(sentence: Sentence, keep: Callable[[Trigger], bool]) -> Sentence:
    return replace(sentence, triggers=tuple(filter(keep, sentence.triggers)))


def _unused(sentence: Sentence) -> Sentence:
    return Sentence(sentence.tokens, annotated=False)
