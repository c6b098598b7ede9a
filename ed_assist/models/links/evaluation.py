"""The nine systems of Ning et al. (2018), each tuned alike on dev, and the scores of their links.

Vague is the null class. Counts are (correct, predicted, recalled, gold).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ed_assist.core.arrays import Floats
from ed_assist.core.link import Link, Relation
from ed_assist.core.metrics import precision_recall_f1
from ed_assist.models.links import learning
from ed_assist.models.links.features import PairFeatures
from ed_assist.models.links.graph import Timeline, reduced
from ed_assist.models.links.learning import Labelled, Labels, Model

INVERSE_REGULARIZATIONS = (0.03, 0.1, 0.3)
VAGUE_WEIGHTS = (0.03, 0.1, 0.2, 0.35, 0.6, 1.0, 3.0)
RESAMPLES = 2000
Inference = Callable[[Model, PairFeatures, Labels], Labels]


@dataclass(frozen=True)
class TunedModel:
    model: Model
    inverse_regularization: float
    dev_f1: float


def train_systems(
    train: Sequence[PairFeatures], dev: Sequence[PairFeatures], partial: Sequence[PairFeatures]
) -> Iterator[tuple[str, TunedModel]]:
    """Yields the named systems in the paper's order. F is `train`, and P is `partial`."""
    full = [(x, x.document.given) for x in train]
    given = [(x, learning.with_implied(x)) for x in partial]
    filled = [
        (x, {**dict.fromkeys(x.document.pairs, Relation.VAGUE), **labels}) for x, labels in given
    ]
    yield "F", (first := _tune(full, [], dev))
    yield "P, gaps as vague", _tune([], filled, dev)
    yield "P", _tune([], given, dev)
    yield "F + P, gaps as vague", _tune(full, filled, dev)
    yield "F + P", _tune(full, given, dev)
    emptied: Labelled = [(x, {}) for x in partial]
    inferences: dict[str, Inference] = {"local": learning.infer_locally, "global": learning.infer}
    for (name, known), scope in product([("F + P emptied", emptied), ("F + P", given)], inferences):
        tuned = first
        for _ in range(learning.ROUNDS):
            labelled = [(x, inferences[scope](tuned.model, x, labels)) for x, labels in known]
            tuned = _tune(full, labelled, dev)
        yield f"{name}, {scope}", tuned


def _tune(full: Labelled, partial: Labelled, dev: Sequence[PairFeatures]) -> TunedModel:
    """The model with the regularization and the weight of vague that do best on dev."""

    def on_dev(model: Model, inverse_regularization: float) -> TunedModel:
        counts = [pair_counts(x.document.given, learning.infer(model, x, {})) for x in dev]
        overall_f1 = scores(np.sum(counts, axis=0))[2, 2]
        return TunedModel(model, inverse_regularization, float(overall_f1))

    models = {c: learning.learn(full, partial, c) for c in INVERSE_REGULARIZATIONS}
    grid = product(models.items(), VAGUE_WEIGHTS)
    tried = (on_dev(replace(model, vague=weight), c) for (c, model), weight in grid)
    return max(tried, key=lambda tuned: tuned.dev_f1)


def document_counts(model: Model, documents: Sequence[PairFeatures]) -> Floats:
    """Global inference's [document, view, counts]: the views of `pair_counts`, then awareness."""
    labels = ((x.document.given, learning.infer(model, x, {})) for x in documents)
    return np.array([[*pair_counts(*both), awareness_counts(*both)] for both in labels])


def pair_counts(gold: Labels, predicted: Labels) -> Floats:
    """[view, counts] for the pairs within a sentence, across sentences, and overall."""
    counts = np.zeros((3, 4))
    for pair, truth in gold.items():
        is_gold, is_predicted = truth is not Relation.VAGUE, predicted[pair] is not Relation.VAGUE
        correct = is_gold and predicted[pair] is truth
        counts[[int(pair[1][0] > pair[0][0]), 2]] += correct, is_predicted, correct, is_gold
    return counts


def awareness_counts(gold: Labels, predicted: Labels) -> Floats:
    """Temporal awareness (UzZaman and Allen, 2011): each reduced graph in the other's closure."""
    gold_links, predictions = ([Link(*pair, x[pair]) for pair in gold] for x in (gold, predicted))
    counts = []
    for links, others in (predictions, gold_links), (gold_links, predictions):
        needed = reduced(links)
        counts += [sum(map(Timeline(others).holds, needed)), len(needed)]
    return np.array(counts, dtype=float)


def scores(counts: Floats) -> Floats:
    """Turns [..., counts] into [..., precision, recall and F1]."""
    correct, predicted, recalled, gold = np.moveaxis(counts, -1, 0)
    return np.stack(precision_recall_f1(correct, predicted, gold, recalled), axis=-1)


def bootstrap_scores(by_document: Floats) -> Floats:
    """The scores of each resample of the documents. Every system gets the same resamples."""
    size = len(by_document)
    resamples = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), RESAMPLES)
    return scores(np.tensordot(resamples, by_document, 1))
