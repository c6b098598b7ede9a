"""Precision, recall and F of predicted links, with vague as the null class."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ed_assist.core.link import Link, Pair, Relation
from ed_assist.models.links.graph import Timeline, reduced

Counts = NDArray[np.float64]
RESAMPLES = 2000


def counts(gold: Mapping[Pair, Relation], predicted: Mapping[Pair, Relation]) -> Counts:
    """[same sentence, nearby, both; right, predicted, found, gold]"""
    table = np.zeros((3, 4))
    for pair, truth in gold.items():
        said, is_link = predicted[pair], truth is not Relation.VAGUE
        right = is_link and said is truth
        table[[int(pair[1][0] > pair[0][0]), 2]] += (
            right,
            said is not Relation.VAGUE,
            right,
            is_link,
        )
    return table


def awareness(gold: Mapping[Pair, Relation], predicted: Mapping[Pair, Relation]) -> Counts:
    """UzZaman and Allen's (2011): each graph's reduction against the other's closure."""
    truth, said = ([Link(*pair, own[pair]) for pair in gold] for own in (gold, predicted))
    found = []
    for own, other in (said, truth), (truth, said):
        needed = reduced(own)
        found += [sum(map(Timeline(other).holds, needed)), len(needed)]
    return np.array(found, dtype=float)


def figures(table: Counts) -> Counts:
    """From [..., counts] to [..., precision, recall and F], from 0 to 100."""
    precision, recall = (table[..., x] / table[..., x + 1].clip(min=1) for x in (0, 2))
    f = 2 * precision * recall / (precision + recall).clip(min=1e-12)
    found: Counts = 100 * np.stack([precision, recall, f], axis=-1)
    return found


def resampled(by_document: Counts) -> Counts:
    """The figures of each draw of documents. The draws are the same for every system."""
    size = len(by_document)
    drawn = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), RESAMPLES)
    return figures(np.tensordot(drawn, by_document, 1))
