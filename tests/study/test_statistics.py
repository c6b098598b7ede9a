from itertools import product

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from ed_assist.study import agreement, statistics


def answers(people, items, seed, gaps=0.0):
    random = np.random.default_rng(seed)
    truth = random.choice(3, items, p=[0.5, 0.4, 0.1])
    given = np.where(random.random((people, items)) < 0.7, truth, random.choice(3, (people, items)))
    return np.where(random.random(given.shape) < gaps, np.nan, given)


def measured(table):
    items = [{f"p{n}": int(x) for n, x in enumerate(own) if x == x} for own in table.T]
    return agreement.measure([each for each in items if len(each) > 1])


@pytest.mark.parametrize("seed", range(5))
def test_kappa_and_alpha_match_the_libraries(seed):
    two, four = answers(2, 60, seed), answers(4, 60, seed, gaps=0.4)
    assert measured(two).kappa == pytest.approx(cohen_kappa_score(*two))
    for table in (two, four):
        expected = krippendorff.alpha(table, level_of_measurement="nominal")
        assert measured(table).alpha == pytest.approx(expected)


def test_kappas_interval_holds_the_truth_about_95_times_in_100():
    truth = cohen_kappa_score(*answers(2, 200_000, 0))
    intervals = [measured(answers(2, 100, seed)).kappa_interval for seed in range(1, 201)]
    assert 0.9 <= np.mean([low <= truth <= high for low, high in intervals]) <= 0.99


def test_agreement_is_not_made_up_where_it_is_undefined():
    unanimous, perfect = measured(np.zeros((2, 5))), measured(np.array([[0, 1, 1], [0, 1, 1]]))
    assert (unanimous.observed, unanimous.kappa, unanimous.alpha) == (1, None, None)
    assert (perfect.kappa, perfect.kappa_interval) == (1, None)


def test_the_paired_test_matches_every_swap_written_out():
    random = np.random.default_rng(0)
    right = random.integers(0, 5, (2, 8, 1)) + np.array([0, 1])[:, None, None]
    one, other = np.concatenate([right, right + random.integers(0, 3, (2, 8, 1))], axis=2) * 1.0

    def gap(swapped):
        own = np.where(np.array(swapped)[:, None], other, one).sum(axis=0)
        rest = one.sum(axis=0) + other.sum(axis=0) - own
        return abs(2 * own[0] / (own[1] + 50) - 2 * rest[0] / (rest[1] + 50))

    gaps = np.array([gap(each) for each in product([False, True], repeat=8)])
    exact = (gaps >= gaps[0] - 1e-12).mean()
    assert statistics.paired_p(one, other, 50) == pytest.approx(exact, abs=0.015)
    assert statistics.paired_p(one, one, 50) == 1


@pytest.mark.parametrize(("rate", "clump"), [(0.002, 1), (0.01, 1), (0.01, 3), (0.1, 2), (1, 2)])
@pytest.mark.parametrize("read", [50, 300, 900])
def test_the_audits_interval_holds_the_truth_also_when_few_remain(rate, clump, read):
    random = np.random.default_rng(read)
    misses = (random.random(1000) < rate) * (1 + random.poisson(clump - 1, 1000))
    held = 0
    for _ in range(500):
        found = random.choice(misses, read, replace=False)
        _, (low, high) = statistics.remaining(found.tolist(), 1000)
        held += low <= misses.sum() - found.sum() <= high
    assert held >= 0.93 * 500


def test_reading_everything_leaves_nothing_and_finding_nothing_bounds_the_rest():
    assert statistics.remaining([0, 2, 1], 3) == (0, (0, 0))
    estimate, (low, high) = statistics.remaining([0] * 100, 10_000)
    assert (estimate, low) == (0, 0)
    assert high == pytest.approx(3.69 * 99, rel=0.01)  # the Poisson bound for no event


def test_the_planned_number_of_sentences_gives_the_precision():
    random = np.random.default_rng(0)
    misses = random.poisson(0.05, 5000)
    needed = statistics.sentences_needed(5000, 250, 1.05, margin=60)
    samples = (random.choice(misses, needed, replace=False).tolist() for _ in range(100))
    widths = [np.diff(statistics.remaining(each, 5000)[1]) / 2 for each in samples]
    assert np.median(widths) == pytest.approx(60, rel=0.15)
