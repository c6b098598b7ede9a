from collections import defaultdict
from itertools import combinations, permutations, product

import numpy as np
import pytest

from ed_assist.core.link import Link, Relation
from ed_assist.models.links import evaluation, solver
from ed_assist.models.links.graph import Timeline, consistent_timeline, reduced
from ed_assist.models.links.solver import TRANSITIVITY

BEFORE, AFTER, INCLUDES, INCLUDED, SAME, VAGUE = Relation
A, B, C, D = PLACES = [(0, n) for n in range(4)]


def how(one, other):
    (a, b), (c, d) = one, other
    cases = b < c, d < a, a < c and d < b, c < a and b < d, (a, b) == (c, d), True
    return list(Relation)[cases.index(True)]


def intervals(random, count):
    return [tuple(sorted(random.choice(9, 2, replace=False))) for _ in range(count)]


def test_the_transitivity_table_is_what_random_intervals_do():
    random, seen = np.random.default_rng(0), defaultdict(set)
    for a, b, c in permutations(intervals(random, 70), 3):
        seen[how(a, b), how(b, c)].add(how(a, c))
    for (one, other), possible in TRANSITIVITY.items():
        assert possible == (set(Relation) if VAGUE in (one, other) else seen[one, other])


@pytest.mark.parametrize("seed", range(30))
def test_true_links_never_contradict_and_imply_only_true_ones(seed):
    random = np.random.default_rng(seed)
    times = {(0, n): each for n, each in enumerate(intervals(random, 8))}
    true = [Link(a, b, how(times[a], times[b])) for a, b in combinations(times, 2)]
    timeline = Timeline(each for each in true if random.random() < 0.6)
    assert timeline.contradictions() == []
    implied = timeline.implied(combinations(times, 2))
    assert implied
    for link in implied:
        assert link in true
        assert Timeline(timeline.chain(link)).holds(link)


def test_a_contradiction_is_listed_once_and_implies_nothing():
    circle = [Link(A, B, BEFORE), Link(B, C, SAME), Link(A, C, INCLUDES)]
    links = [*circle, Link(C, D, BEFORE)]
    assert list(map(set, Timeline(links).contradictions())) == [set(circle)]
    assert consistent_timeline(links).implied(combinations(PLACES, 2)) == [Link(C, D, BEFORE)]


def is_transitive(labels):
    both = labels | {(b, a): x.inverse for (a, b), x in labels.items()}
    return all(
        both[a, c] in TRANSITIVITY[both[a, b], both[b, c]]
        for a, b, c in permutations(PLACES, 3)
        if {(a, b), (b, c), (a, c)} <= both.keys()
    )


@pytest.mark.parametrize("missing", [[], [(A, D)]])
def test_the_solver_finds_what_brute_force_does(missing):
    pairs = [each for each in combinations(PLACES, 2) if each not in missing]
    every = product(range(6), repeat=len(pairs))
    named = np.array(solver.RELATIONS, dtype=object)
    allowed = np.array(
        [x for x in every if is_transitive(dict(zip(pairs, named[[*x]], strict=True)))]
    )
    random, hard = np.random.default_rng(0), 0
    for _ in range(40):
        scores = random.random((len(pairs), 6)) * [1, 1, 1, 1, 1, 0.2]
        best = allowed[scores[range(len(pairs)), allowed].sum(axis=1).argmax()]
        hard += (best != scores.argmax(axis=1)).any()
        for lazily in (True, False):
            assert solver.solve(pairs, scores, lazily=lazily) == list(named[best])
    assert hard > 20


def test_a_solver_without_time_says_so():
    with pytest.raises(solver.OutOfTimeError):
        solver.solve([(A, B), (B, C), (A, C)], np.eye(6)[[0, 0, 1]], seconds=0)


def test_scores_worked_out_by_hand():
    gold = {(A, B): BEFORE, (B, C): BEFORE, (A, C): BEFORE, (C, D): VAGUE, (D, (1, 0)): AFTER}
    said = {(A, B): BEFORE, (B, C): VAGUE, (A, C): BEFORE, (C, D): AFTER, (D, (1, 0)): VAGUE}
    assert evaluation.pair_counts(gold, said).tolist() == [[2, 3, 2, 3], [0, 0, 0, 1], [2, 3, 2, 4]]
    assert evaluation.scores(evaluation.pair_counts(gold, said))[2] == pytest.approx(
        [200 / 3, 50, 400 / 7]
    )
    assert len(reduced(Link(*pair, x) for pair, x in gold.items())) == 3
    assert evaluation.awareness_counts(gold, said).tolist() == [2, 3, 1, 3]
