"""The poster's nine systems, each with the same tuning on dev."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ed_assist.core.link import Relation
from ed_assist.models.links import learning, scoring
from ed_assist.models.links.describing import Described
from ed_assist.models.links.learning import Labelled, Labels, Model

LOOSENESSES = (0.03, 0.1, 0.3)
VAGUE_WEIGHTS = (0.03, 0.1, 0.2, 0.35, 0.6, 1.0, 3.0)
Inference = Callable[[Model, Described, Labels], Labels]


@dataclass(frozen=True)
class Tuned:
    model: Model
    looseness: float
    dev_f: float


def trained(
    train: Sequence[Described], dev: Sequence[Described], partial: Sequence[Described]
) -> Iterator[tuple[str, Tuned]]:
    """In the poster's order. A full document's pairs are those that it labels."""
    full = [(each, each.document.given) for each in train]
    given = [(each, learning.with_implied(each)) for each in partial]
    filled = [(x, {**dict.fromkeys(x.document.pairs, Relation.VAGUE), **own}) for x, own in given]
    yield "F", (first := _tuned(full, [], dev))
    yield "P, gaps as vague", _tuned([], filled, dev)
    yield "P", _tuned([], given, dev)
    yield "F + P, gaps as vague", _tuned(full, filled, dev)
    yield "F + P", _tuned(full, given, dev)
    emptied: Labelled = [(each, {}) for each in partial]
    ways: dict[str, Inference] = {"local": learning.infer_locally, "global": learning.infer}
    for (name, known), way in product([("F + P emptied", emptied), ("F + P", given)], ways):
        best = first
        for _ in range(learning.ROUNDS):
            best = _tuned(full, [(x, ways[way](best.model, x, own)) for x, own in known], dev)
        yield f"{name}, {way}", best


def counts(model: Model, documents: Sequence[Described]) -> scoring.Counts:
    """[document; same sentence, nearby, overall, awareness; counts], by global inference."""
    both = ((each.document.given, learning.infer(model, each, {})) for each in documents)
    return np.array([[*scoring.counts(*each), scoring.awareness(*each)] for each in both])


def _tuned(full: Labelled, partial: Labelled, dev: Sequence[Described]) -> Tuned:
    def tried(model: Model, looseness: float) -> Tuned:
        found = [scoring.counts(x.document.given, learning.infer(model, x, {})) for x in dev]
        return Tuned(model, looseness, float(scoring.figures(np.sum(found, axis=0))[2, 2]))

    models = {each: learning.learn(full, partial, each) for each in LOOSENESSES}
    grid = product(models.items(), VAGUE_WEIGHTS)
    return max(
        (tried(replace(model, vague=x), own) for (own, model), x in grid), key=lambda x: x.dev_f
    )
