"""The paper's algorithm 1: learn from full documents, label the partial ones, and learn again."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ed_assist.core.link import Pair, Relation
from ed_assist.models.links import SOLVER_SECONDS, graph, solver
from ed_assist.models.links.describing import Described
from ed_assist.models.links.solver import RELATIONS, WIDTH, Floats

Labels = Mapping[Pair, Relation]
Labelled = Sequence[tuple[Described, Labels]]
ROUNDS = 2
#: For keeping a given link. It is no hard constraint, since some documents contradict themselves.
GIVEN_SCORE = 1000.0


@dataclass(frozen=True)
class Model:
    """A classifier for pairs in one sentence, and one for those in two."""

    weights: Floats  # [sentences apart, feature, relation]
    biases: Floats
    #: Multiplies the chance of vague. Below 1, more links are proposed.
    vague: float = 1.0

    def chances(self, described: Described) -> Floats:
        """[pair, relation]"""
        apart = _apart(described.document.pairs)
        both = np.array(
            [described.rows @ w + b for w, b in zip(self.weights, self.biases, strict=True)]
        )
        scores = both[apart, np.arange(len(apart))]
        odds: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
        odds[:, RELATIONS.index(Relation.VAGUE)] *= self.vague
        odds /= odds.sum(axis=1, keepdims=True)
        return odds


def learn(full: Labelled, partial: Labelled, looseness: float) -> Model:
    """The partial documents together weigh no more than the full ones, if there are any."""
    rows, pairs, answers, sizes = [], [], [], list[int]()
    for group in (full, partial):
        for each, labels in group:
            own = [(at, pair) for at, pair in enumerate(each.document.pairs) if pair in labels]
            rows.append(each.rows[[at for at, _ in own]])
            pairs += [pair for _, pair in own]
            answers += [RELATIONS.index(labels[pair]) for _, pair in own]
        sizes.append(len(pairs) - sum(sizes))
    shares = np.repeat([1.0, min(1, sizes[0] / sizes[1]) if all(sizes) else 1.0], sizes)
    features, relations, apart = sparse.vstack(rows, "csr"), np.array(answers), _apart(pairs)
    weights, biases = np.zeros((2, features.shape[1], WIDTH)), np.full((2, WIDTH), -30.0)
    for kind in (0, 1):
        chosen = np.flatnonzero(apart == kind)
        seen = np.unique(relations[chosen])
        biases[kind, seen if len(seen) else RELATIONS.index(Relation.VAGUE)] = 0
        if len(seen) > 1:
            own = features[chosen]
            used = np.unique(own.indices)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                fitted = LogisticRegression(C=looseness, tol=1e-3)
                fitted.fit(own[:, used], relations[chosen], shares[chosen])
            columns = seen[-len(fitted.coef_) :]  # of two relations, it scores only the second
            weights[kind][np.ix_(used, columns)] = fitted.coef_.T
            biases[kind, columns] = fitted.intercept_
    return Model(weights, biases)


def with_implied(described: Described) -> Labels:
    document = described.document
    implied = graph.sound(document.links).implied(document.pairs)
    return {each.pair: each.relation for each in implied} | document.given


def scores_of(model: Model, described: Described, given: Labels) -> Floats:
    scores = model.chances(described)
    for at, pair in enumerate(described.document.pairs):
        if pair in given:
            scores[at, RELATIONS.index(given[pair])] += GIVEN_SCORE
    return scores


def infer_locally(model: Model, described: Described, given: Labels) -> Labels:
    best = scores_of(model, described, given).argmax(axis=1)
    return {pair: RELATIONS[at] for pair, at in zip(described.document.pairs, best, strict=True)}


def infer(
    model: Model, described: Described, given: Labels, seconds: float = SOLVER_SECONDS
) -> Labels:
    pairs = described.document.pairs
    return dict(
        zip(pairs, solver.solve(pairs, scores_of(model, described, given), seconds), strict=True)
    )


def _apart(pairs: Iterable[Pair]) -> np.ndarray:
    """A table's sentences may be longer than ours, so its neighbours can be further apart."""
    return np.array([second[0] > first[0] for first, second in pairs], dtype=int)
