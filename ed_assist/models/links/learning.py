"""Classifiers of the relation between two events, and local and global inference with them."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ed_assist.core.link import Pair, Relation
from ed_assist.models.links import SOLVER_SECONDS, graph, solver
from ed_assist.models.links.features import PairFeatures
from ed_assist.models.links.solver import RELATION_COUNT, RELATIONS, Floats

Labels = Mapping[Pair, Relation]
Labelled = Sequence[tuple[PairFeatures, Labels]]
#: The rounds of the paper's algorithm 1, each of which labels the partial documents and retrains.
ROUNDS = 2
#: The bonus for keeping a given link. A hard constraint would fail on contradictory documents.
GIVEN_SCORE = 1000.0


@dataclass(frozen=True)
class Model:
    """A classifier for pairs in one sentence, and one for pairs across two."""

    weights: Floats  # [sentences apart, feature, relation]
    biases: Floats
    #: Multiplies the chance of vague. Below 1, more links are proposed.
    vague: float = 1.0

    def probabilities(self, features: PairFeatures) -> Floats:
        """The probability of each relation for each of the document's pairs: [pair, relation]."""
        apart = _apart(features.document.pairs)
        both = np.array(
            [features.rows @ w + b for w, b in zip(self.weights, self.biases, strict=True)]
        )
        scores = both[apart, np.arange(len(apart))]
        odds: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
        odds[:, RELATIONS.index(Relation.VAGUE)] *= self.vague
        odds /= odds.sum(axis=1, keepdims=True)
        return odds


def learn(full: Labelled, partial: Labelled, inverse_regularization: float) -> Model:
    """Fits the classifiers to the labelled pairs of fully and of partially annotated documents.

    The partial documents together weigh no more than the full ones, if there are any.
    """
    rows, pairs, answers, sizes = [], list[Pair](), [], list[int]()
    for group in (full, partial):
        for features, labels in group:
            known = {at: pair for at, pair in enumerate(features.document.pairs) if pair in labels}
            rows.append(features.rows[list(known)])
            pairs += known.values()
            answers += [RELATIONS.index(labels[pair]) for pair in known.values()]
        sizes.append(len(pairs) - sum(sizes))
    sample_weights = np.repeat([1.0, min(1, sizes[0] / sizes[1]) if all(sizes) else 1.0], sizes)
    matrix, relations, apart = sparse.vstack(rows, "csr"), np.array(answers), _apart(pairs)
    weights = np.zeros((2, matrix.shape[1], RELATION_COUNT))
    biases = np.full((2, RELATION_COUNT), -30.0)  # rules out a relation that is never seen
    for distance in (0, 1):
        chosen = np.flatnonzero(apart == distance)
        seen = np.unique(relations[chosen])
        biases[distance, seen if len(seen) else RELATIONS.index(Relation.VAGUE)] = 0
        if len(seen) > 1:
            inputs = matrix[chosen]
            used = np.unique(inputs.indices)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                fitted = LogisticRegression(C=inverse_regularization, tol=1e-3)
                fitted.fit(inputs[:, used], relations[chosen], sample_weights[chosen])
            columns = seen[-len(fitted.coef_) :]  # of two relations, it scores only the second
            weights[distance][np.ix_(used, columns)] = fitted.coef_.T
            biases[distance, columns] = fitted.intercept_
    return Model(weights, biases)


def with_implied(features: PairFeatures) -> Labels:
    """The document's given relations, with those that they imply."""
    document = features.document
    implied = graph.consistent_timeline(document.links).implied(document.pairs)
    return {link.pair: link.relation for link in implied} | document.given


def scores_of(model: Model, features: PairFeatures, given: Labels) -> Floats:
    """The solver's scores: the model's probabilities, with a bonus for the given relations."""
    scores = model.probabilities(features)
    for at, pair in enumerate(features.document.pairs):
        if pair in given:
            scores[at, RELATIONS.index(given[pair])] += GIVEN_SCORE
    return scores


def infer_locally(model: Model, features: PairFeatures, given: Labels) -> Labels:
    """Each pair's best relation, whether or not the relations are transitive."""
    best = scores_of(model, features, given).argmax(axis=1)
    return {pair: RELATIONS[at] for pair, at in zip(features.document.pairs, best, strict=True)}


def infer(
    model: Model, features: PairFeatures, given: Labels, seconds: float = SOLVER_SECONDS
) -> Labels:
    """The best transitive relations for the document's pairs."""
    pairs = features.document.pairs
    return dict(
        zip(pairs, solver.solve(pairs, scores_of(model, features, given), seconds), strict=True)
    )


def _apart(pairs: Iterable[Pair]) -> np.ndarray:
    """For each pair, 0 if its events are in one sentence, and 1 if they are in different ones."""
    return np.array([second[0] > first[0] for first, second in pairs], dtype=int)
