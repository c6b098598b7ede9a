from math import exp, log

import pytest
import torch

from ed_assist.models.triggers.loss import Targets, margin_loss
from ed_assist.models.triggers.settings import Gaussian, Settings

SCORES = [2.0, -1.0, 12.0]


def loss(
    triggers=(), rejections=(), weights=(1, 1, 1), sentence_of=(0, 0, 0), scores=SCORES, **settings
):
    def pairs(rows):
        return torch.tensor(rows, dtype=torch.long), torch.zeros(len(rows), dtype=torch.long)

    places = torch.tensor(sentence_of), torch.arange(3)
    targets = Targets(*places, pairs(triggers), pairs(rejections), torch.tensor(weights).float())
    return margin_loss(torch.tensor(scores)[:, None], targets, Settings(**settings)).item()


def minus_log_share(own, *others):
    return -log(exp(own) / (exp(own) + sum(map(exp, others))))


def test_a_labelled_trigger_follows_equation_1():
    assert loss([2]) == pytest.approx(minus_log_share(12 - 10, 0, 2, -1))


def test_a_sentence_without_the_type_follows_equation_3():
    assert loss() == pytest.approx(minus_log_share(0 + 1, 2, -1, 12))


def test_two_triggers_of_a_type_do_not_compete():
    expected = minus_log_share(2 - 10, 0, -1) + minus_log_share(12 - 10, 0, -1)
    assert loss([0, 2]) == pytest.approx(expected)


def test_the_softmax_stops_at_the_end_of_the_sentence():
    expected = minus_log_share(1, 2, -1) + minus_log_share(2, 0)
    assert loss([2], sentence_of=(0, 0, 1)) == pytest.approx(expected)


def test_a_rejected_word_costs_more_than_an_unlabelled_one():
    assert loss(rejections=[0]) - loss() == pytest.approx(minus_log_share(-1, 2), rel=1e-4)


def test_an_unsettled_word_teaches_nothing():
    assert loss(weights=(1, 1, 0)) == pytest.approx(minus_log_share(1, 2, -1))


def test_a_word_that_stands_for_three_counts_three_times():
    assert loss([2], weights=(3, 1, 1)) == pytest.approx(minus_log_share(2, 0, 2, 2, 2, -1))


def test_the_gaussian_follows_equation_2_or_weighs_the_rivals():
    at_0, at_1, at_2 = 0.398942, 0.241971, 0.053991
    as_written = minus_log_share(12 * at_0 - 10, 0, 2 * at_2, -1 * at_1)
    assert loss([2], gaussian=Gaussian.SCORES) == pytest.approx(as_written, rel=1e-4)
    as_weights = minus_log_share(12 - 10, 0, 2 + log(at_2), -1 + log(at_1))
    assert loss([2], gaussian=Gaussian.WEIGHTS) == pytest.approx(as_weights, rel=1e-4)


def test_huge_scores_leave_the_loss_finite():
    assert loss([0], scores=[500.0, 400.0, -500.0]) == pytest.approx(0)
