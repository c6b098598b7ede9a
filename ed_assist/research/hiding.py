"""Ways in which annotators miss triggers, imitated by taking labels away."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from functools import partial
from itertools import count, groupby

from ed_assist.core.corpus import Document, Sentence, Split, Trigger, sentences_of, splits_of

Placed = tuple[int, Trigger]  # with the index of its sentence
PASSAGE_SENTENCES = 5


class Hiding(StrEnum):
    RANDOM = "random"
    WORDS = "words"  # every use of some words, as when a team overlooks them
    RARE = "rare"  # every use of the words that the text has least often
    PASSAGES = "passages"  # every trigger in some runs of sentences, as when a reader skips


def hide(
    documents: Sequence[Document], share: float, seed: int, hiding: Hiding = Hiding.RANDOM
) -> list[Document]:
    generator = random.Random(seed)
    sentences = sentences_of(documents)
    labels = [(i, x) for i, each in enumerate(sentences) for x in sorted(set(each.triggers))]
    hidden: set[Placed] = set()
    if hiding in (Hiding.RANDOM, Hiding.PASSAGES):
        splits = splits_of(documents)
        for split in Split:
            own = [label for label in labels if splits[label[0]] is split]
            choose = generator.sample if hiding is Hiding.RANDOM else partial(_passages, generator)
            hidden.update(choose(own, round(share * len(own))))
    else:
        words = [sentences[index].tokens[x.start].lower() for index, x in labels]
        labelled = Counter(words)
        order = generator.sample(sorted(labelled), len(labelled))
        if hiding is Hiding.RARE:
            uses = Counter(token.lower() for each in sentences for token in each.tokens)
            order.sort(key=uses.__getitem__)
        room, chosen = round(share * len(labels)), set()
        for word in order:
            if labelled[word] <= room:
                chosen.add(word)
                room -= labelled[word]
        hidden.update(label for label, word in zip(labels, words, strict=True) if word in chosen)

    def visible(index: int, sentence: Sentence) -> Sentence:
        kept = (x for x in sentence.triggers if (index, x) not in hidden)
        return replace(sentence, triggers=tuple(kept))

    numbers = count()
    return [
        replace(each, sentences=tuple(visible(next(numbers), s) for s in each.sentences))
        for each in documents
    ]


def _passages(generator: random.Random, labels: Sequence[Placed], most: int) -> list[Placed]:
    """The labels of whole passages, drawn at random, up to this many."""
    passages = [list(own) for _, own in groupby(labels, lambda x: x[0] // PASSAGE_SENTENCES)]
    chosen: list[Placed] = []
    for passage in generator.sample(passages, len(passages)):
        if len(chosen) + len(passage) <= most:
            chosen += passage
    return chosen
