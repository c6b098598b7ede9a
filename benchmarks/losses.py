"""Would another loss find misses better? The whole finder with each, on train and dev.

Usage: python -m benchmarks.losses CACHE_FOLDER CORPUS_FOLDER...
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from unittest.mock import patch

import pandas as pd

from benchmarks.corpora import documents_of
from benchmarks.trials import trial_on
from ed_assist.baselines.negative_sampling import sampled_loss
from ed_assist.baselines.token_classifier import softmax_loss
from ed_assist.corpus import Split
from ed_assist.localize import finder
from ed_assist.localize.loss import margin_loss
from ed_assist.localize.settings import Settings
from ed_assist.localize.training import Objective, train
from ed_assist.progress import Progress

SEEDS = (0, 1, 2)
LOSSES: dict[str, tuple[Objective, Settings]] = {
    "ours": (margin_loss, Settings()),
    "wide-negative-margin": (margin_loss, Settings(negative_margin=4)),
    "negspl": (sampled_loss, Settings()),
    "token-classifier": (softmax_loss, Settings()),
}


def measure(corpus: Path, seed: int, cache: Path) -> dict[str, float | None]:
    seen = [each for each in documents_of(corpus) if each.split is not Split.TEST]
    trial = trial_on([replace(each, split=Split.TRAIN) for each in seen], seed, split=Split.TRAIN)
    figures = {}
    for name, (objective, settings) in LOSSES.items():
        with patch.object(finder, "train", partial(train, objective=objective)):
            found = finder.find_misses(
                trial.given, replace(settings, seed=seed), cache, Progress(), with_detector=False
            )
        figures[name] = trial.ap(found.ranking())
        print(corpus.name, seed, name, figures[name], file=sys.stderr, flush=True)
    return figures


if __name__ == "__main__":
    cache, *corpora = map(Path, sys.argv[1:])
    runs = [pd.DataFrame({x.name: measure(x, seed, cache) for x in corpora}) for seed in SEEDS]
    table = pd.concat(runs).groupby(level=0, sort=False).mean()
    print(table.assign(mean=table.apply(geometric_mean, axis=1)).round(1).to_string())
