from itertools import product

import pytest
import torch

from ed_assist import demo
from ed_assist.core.corpus import Split
from ed_assist.core.metrics import Scores
from ed_assist.models.baselines import crf, self_pu
from ed_assist.models.baselines.token_classifier import softmax_loss
from ed_assist.models.triggers.loss import Targets
from ed_assist.research.experiments import cell
from ed_assist.research.experiments.conditions import make_condition
from ed_assist.research.experiments.plan import ABLATIONS, BASELINES, FROZEN, Cell, Setting
from ed_assist.runtime.progress import Progress

#: An ablation that only changes a setting is tested with that setting.
WITH_CODE = [
    *BASELINES,
    *(name for name, x in ABLATIONS.items() if x.module not in ("localizer", "token_classifier")),
]


def test_the_chain_sums_over_every_sequence():
    torch.manual_seed(0)
    emissions, transitions = torch.randn(5, 3), torch.randn(3, 3)
    owners = torch.tensor([0, 0, 1, 1, 1])
    paths = torch.tensor(list(product(range(3), repeat=5)))
    scores = emissions[range(5), paths].sum(dim=1)
    scores += sum(transitions[paths[:, at], paths[:, at + 1]] for at in (0, 2, 3))
    assert crf.log_partition(emissions, transitions, owners).isclose(scores.logsumexp(0))
    third = [scores.softmax(0)[paths[:, 3] == label].sum().item() for label in range(3)]
    assert crf.marginals(emissions, transitions, owners)[3].tolist() == pytest.approx(third, 1e-4)


def test_the_pu_risk_forgives_as_many_unlabelled_words_as_are_missing():
    none = torch.zeros(0, dtype=torch.long)
    first = torch.tensor([0])
    targets = Targets(torch.zeros(3), torch.arange(3), (first, first), (none, none), torch.ones(3))
    scores = torch.tensor([[2.0], [2.0], [-1.0]])  # the second word is a masked trigger
    cost = torch.nn.functional.softplus(torch.tensor([-2.0, -1.0]))
    assert self_pu.risk(scores, targets, 0.5, 1).isclose(2 * cost[0] + cost[1])
    assert self_pu.risk(scores, targets, 1, 1).isclose(softmax_loss(scores, targets, None))


@pytest.mark.parametrize("method", WITH_CODE)
def test_each_method_learns(method, tmp_path_factory, monkeypatch):
    monkeypatch.setitem(FROZEN, "min_steps", 60)
    own = Cell(method, Setting.FULL, 1, 0)
    data = make_condition([each for split in Split for each in demo.documents(split)], own, {})
    result = cell.run_cell(own, data, {}, tmp_path_factory.getbasetemp() / "cells", Progress())
    assert Scores.from_counts(*map(sum, zip(*result.tuned, strict=True))).f1 > 25
