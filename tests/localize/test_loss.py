from math import exp, log

import pytest
import torch

from ed_assist.localize.loss import Targets, margin_loss

SCORES = [2.0, -1.0, 12.0]


def loss(triggers=(), rejections=(), ignored=(), sentence_of=(0, 0, 0), scores=SCORES):
    def pairs(rows):
        return torch.tensor(rows, dtype=torch.long), torch.zeros(len(rows), dtype=torch.long)

    mask = torch.tensor([row in ignored for row in range(3)])
    targets = Targets(pairs(triggers), pairs(rejections), mask)
    column = torch.tensor(scores)[:, None]
    return margin_loss(column, torch.tensor(sentence_of), targets, 10, 1).item()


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
    assert loss(ignored=[2]) == pytest.approx(minus_log_share(1, 2, -1))


def test_huge_scores_leave_the_loss_finite():
    assert loss([0], scores=[500.0, 400.0, -500.0]) == pytest.approx(0)
