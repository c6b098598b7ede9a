"""Hide and find on test: the finder against the word list, for each way of hiding 30%.

Usage: python -m benchmarks.hide_and_find CACHE_FOLDER CORPUS_FOLDER... [--hiding H]... [--seeds N]
"""

from dataclasses import asdict
from itertools import product
from pathlib import Path

import pandas as pd
import typer

from benchmarks.corpora import documents_of
from benchmarks.trials import trial_on
from ed_assist.models.triggers.settings import Settings
from ed_assist.research.hide_and_find import Hiding, Method, evaluate
from ed_assist.runtime.progress import Progress

FIGURES = ["ap", "ap_model_alone", "ap_word_list", "ap_exact_span", "recall_at_2n", "f1"]


def main(
    cache: Path, corpora: list[Path], hiding: list[Hiding] | None = None, seeds: int = 3
) -> None:
    runs = []
    for seed, way, corpus in product(range(seeds), hiding or Hiding, corpora):
        trial = trial_on(documents_of(corpus), seed, way)
        figures = evaluate(trial, Method.QUICK, Settings(seed=seed), cache, Progress())
        runs.append({"corpus": corpus.name, "hiding": str(way), **asdict(figures)})
        print(runs[-1], flush=True)
    means = pd.DataFrame(runs).groupby(["hiding", "corpus"], sort=False)[FIGURES].mean()
    print(means.round(1).to_string())


if __name__ == "__main__":
    typer.run(main)
