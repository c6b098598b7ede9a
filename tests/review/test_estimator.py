import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ed_assist.review.estimator import Estimate, Frame, Sample, draw, draw_probabilities

CHANCES = np.geomspace(0.7, 0.002, 1500)


def sample_of(misses, size, random, chances=CHANCES):
    probabilities = draw_probabilities(chances, size)
    places = draw(probabilities, random)
    cards = [(chances[at], probabilities[at], misses[at]) for at in places]
    return Sample(Frame.of(chances, probabilities), cards, int(misses[places].sum()))


@given(
    st.lists(st.floats(0, 1, allow_subnormal=False), min_size=1, max_size=60), st.integers(1, 70)
)
def test_a_draw_has_its_size_and_can_take_any_card(chances, size):
    probabilities = draw_probabilities(np.array(chances), size)
    assert 0 < probabilities.min() <= probabilities.max() <= 1
    assert (np.diff(probabilities[np.argsort(chances)]) >= -1e-12).all()
    assert len(draw(probabilities, np.random.default_rng(0))) == min(size, len(chances))


def test_cards_come_up_as_often_as_their_probabilities_say():
    probabilities, random = draw_probabilities(CHANCES[::150], 4), np.random.default_rng(0)
    counts = np.bincount(np.concatenate([draw(probabilities, random) for _ in range(5000)]))
    assert counts / 5000 == pytest.approx(probabilities, abs=0.02)


def test_an_estimate_worked_out_by_hand():
    sample = Sample(Frame(30, 1, 9), [(0.5, 0.25, True), (0.1, 0.1, False)], 4, [(3, 1)])
    estimate = Estimate.from_samples([sample], 100)
    assert estimate.total == pytest.approx(30 + 0.5 / 0.25 - 0.1 / 0.1 - 4 + 3 - 1)
    assert estimate.variance == pytest.approx(2**2 * 0.75 + 1**2 * 0.9 + (3 + 9) + (1 + 1))


@pytest.mark.parametrize(
    "truth",
    [CHANCES, CHANCES / 10, np.sqrt(CHANCES), np.full(1500, 0.02), np.zeros(1500)],
    ids=["right", "too high", "too low", "no use", "no misses"],
)
def test_the_interval_holds_however_wrong_the_chances_are(truth):
    random = np.random.default_rng(0)
    misses, held = random.random(len(truth)) < truth, []
    for _ in range(400):
        sample = sample_of(misses, 100, random)
        left = Estimate.from_samples([sample], 1400).left()
        held.append(left.low <= misses.sum() - sample.found_since <= left.high)
    assert np.mean(held) >= 0.93


def test_with_no_miss_drawn_the_interval_stays_open_and_a_goal_is_not_reached():
    chances, misses = np.full(1000, 0.001), np.zeros(1000, dtype=bool)
    sample = sample_of(misses, 100, np.random.default_rng(0), chances)
    estimate = Estimate.from_samples([sample], 900)
    assert estimate.left().estimate == pytest.approx(0, abs=1e-9)
    assert estimate.left().high == pytest.approx(3.84 * 9, abs=0.5)
    assert not estimate.reaches(0.9, found=300)
    assert estimate.reaches(0.9, found=600)


def test_drawing_every_card_leaves_no_doubt():
    sample = sample_of(CHANCES > 0.3, 1500, np.random.default_rng(0))
    assert vars(Estimate.from_samples([sample], 0).left()) == {"estimate": 0, "low": 0, "high": 0}
