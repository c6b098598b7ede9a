"""Suggestions from a part of a large corpus, which can be reviewed while its first scan runs."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from ed_assist.core.arrays import Indexes
from ed_assist.core.corpus import Document, Split
from ed_assist.encoding import features
from ed_assist.models.triggers.data import Partition
from ed_assist.models.triggers.descriptions import TypeDescription
from ed_assist.models.triggers.finder import Findings, find_misses
from ed_assist.models.triggers.mixing import find_all_types
from ed_assist.models.triggers.settings import ENOUGH_IN_ALL, Settings
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.workers import Workers

#: The part has at most this many shards of features. A corpus that has no more gets no early cards.
MAX_SHARDS = 2
#: Only the best cards are read before the whole scan replaces them, so a short training will do.
SHORT_SCAN = Settings(depth=0.2, epochs=2, min_steps=50)


def first_part(
    documents: Sequence[Document], settings: Settings, revised: Collection[Split]
) -> Indexes:
    """The indexes of the sentences to scan first. There are none if that would gain nothing.

    They are the shard with the most sentences to revise, of dev and test before train. If that has
    few labels, the shard with the most is added. The whole scan finds their features in the cache.
    """
    partition = Partition(documents, settings)
    shard_of = np.arange(len(partition.sentences)) // features.SENTENCES_PER_SHARD
    if shard_of[-1] < MAX_SHARDS:
        return shard_of[:0]
    learnable = partition.learnable
    counts = [len(x.triggers) for x in partition.sentences_at(learnable)]
    labels = np.bincount(shard_of[learnable], counts, minlength=shard_of[-1] + 1)
    held_out, to_revise = (
        np.bincount(shard_of, np.isin(partition.split_of, list(splits)))
        for splits in ({*revised} - {Split.TRAIN}, revised)
    )
    shards = [np.lexsort((labels, to_revise, held_out))[-1]]
    if labels[shards[0]] < min(ENOUGH_IN_ALL, labels.max()):
        shards.append(labels.argmax())
    part = np.flatnonzero(np.isin(shard_of, shards))
    could_learn = partition.can_train_on(np.intersect1d(part, partition.nonempty))
    if could_learn and not partition.can_train_on(np.intersect1d(part, learnable)):
        return shard_of[:0]  # the whole scan says whether its train split has enough labels
    return part


def find_in(
    part: Indexes,
    documents: Sequence[Document],
    types: Sequence[TypeDescription],
    settings: Settings,
    cache: Path,
    progress: Progress,
    workers: Workers,
) -> Findings:
    """A short scan in quick mode. Its sentences are identified by their position in the part."""
    placed = [(number, x) for number, document in enumerate(documents) for x in document.sentences]
    documents = [
        replace(documents[number], sentences=tuple(x for _, x in sentences))
        for number, sentences in groupby((placed[index] for index in part), lambda pair: pair[0])
    ]
    settings = replace(
        SHORT_SCAN, encoder=settings.encoder, learn_from=settings.learn_from, seed=settings.seed
    )
    partition = Partition(documents, settings)
    learnable = partition.learnable
    if partition.label_count(learnable) >= ENOUGH_IN_ALL and partition.can_train_on(learnable):
        # A type that is rare in the part need not be rare in the corpus, so it waits.
        return find_misses(
            documents, settings, cache, progress, with_detector=False, workers=workers
        )
    findings = find_all_types(documents, types, settings, cache, progress, workers)
    return replace(findings, detector=None, predictions=[])
