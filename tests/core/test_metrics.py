import numpy as np
import pytest

from ed_assist.core.metrics import Scores, precision_recall_f1


def test_scores_of_counts_worked_out_by_hand():
    assert Scores.from_counts(3, 4, 6) == Scores(75, 50, 60)
    assert Scores.from_counts(0, 0, 5) == Scores.from_counts(0, 0, 0) == Scores(0, 0, 0)


def test_arrays_of_counts_are_scored_one_by_one():
    scores = precision_recall_f1(np.array([3, 0]), np.array([4, 2]), 6)
    assert np.stack(scores).tolist() == [[75, 0], [50, 0], [60, 0]]


def test_f1_is_the_harmonic_mean_when_recall_has_a_count_of_its_own():
    assert precision_recall_f1(1, 2, 4, recalled=1) == pytest.approx((50, 25, 100 / 3))
    assert precision_recall_f1(1, 2, 4, recalled=4) == pytest.approx((50, 100, 200 / 3))
