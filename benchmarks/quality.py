"""Hide and find on test: the finder against its baselines, and then a simulated review.

Usage: python -m benchmarks.quality RESULTS_FOLDER CORPUS_FOLDER...

Each run is kept in RESULTS_FOLDER as it ends, and is not run again. Its cards are kept too, so
that a change to the use of verdicts is measured without training.
"""

import json
import sys
from dataclasses import asdict
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

from benchmarks.corpora import documents_of
from benchmarks.reviewer import cards_of, simulate
from benchmarks.trials import by_cleanlab, trial_on
from ed_assist.baselines.token_classifier import classify
from ed_assist.evaluation.hiding import Hiding
from ed_assist.localize.finder import find_misses
from ed_assist.localize.settings import Settings
from ed_assist.progress import Progress

SEEDS = (0, 1, 2)
BASELINES = ["ap_word_list", "ap_token_classifier", "ap_cleanlab"]
RANKING = ["ap", "ap_model_alone", *BASELINES, "ap_exact_span", "recall_at_2n", "f1"]
REVIEW = [
    "feedback_gain",
    "calibration_error",
    "calibration_error_as_shown",
    "brier",
    "brier_of_running_rate",
]


def run(
    corpus: Path, hiding: Hiding, seed: int, cache: Path
) -> tuple[dict[str, object], pd.DataFrame]:
    documents, settings = documents_of(corpus), Settings(seed=seed)
    trial = trial_on(documents, seed, hiding)
    with_detector = hiding is Hiding.RANDOM
    found = find_misses(trial.given, settings, cache, Progress(), with_detector=with_detector)
    predictions = found.predictions if with_detector else None
    tuned = Settings(seed=seed, epochs=4, weight_decay=0.5)  # the classifier's best on dev
    classified = classify(trial.given, np.array(sorted(trial.scored)), tuned, cache, Progress())
    cards, hidden = cards_of(documents, trial.given, found.suggestions)
    figures = {
        "corpus": corpus.name,
        "hiding": hiding,
        **asdict(trial.figures(found.ranking(), found.by_model_alone(), predictions)),
        "ap_token_classifier": trial.ap(classified.ranking()),
        "ap_cleanlab": trial.ap(by_cleanlab(classified)),
        "hidden_in_all_splits": hidden,
    }
    return figures, cards


def report(runs: pd.DataFrame) -> None:
    runs["feedback_gain"] = runs["found_with_feedback"] / runs["found_without"]
    for hiding, own in runs.groupby("hiding", sort=False):
        by_corpus = own.groupby("corpus", sort=False)
        means = by_corpus[RANKING + REVIEW].mean()
        means["ap_deviation"] = by_corpus["ap"].std()
        means["over_best_baseline"] = means["ap"] / means[BASELINES].max(axis=1)
        print(f"Hiding: {hiding}\n{means.T.astype(float).round(3).to_string()}")
        for name in ("over_best_baseline", "feedback_gain"):
            print(f"Geometric mean of {name}: {geometric_mean(means[name]):.3f}")


def main(results: Path, corpora: list[Path]) -> None:
    results.mkdir(parents=True, exist_ok=True)
    runs = []
    plan = sorted(product(SEEDS, Hiding), key=lambda each: each[1] is not Hiding.RANDOM)
    for (seed, hiding), corpus in product(plan, corpora):
        kept = results / f"{corpus.name}-{hiding}-{seed}.json"
        kept_cards = kept.with_suffix(".parquet")
        if not kept.exists():
            figures, cards = run(corpus, hiding, seed, results / "cache")
            cards.to_parquet(kept_cards)
            kept.write_text(json.dumps(figures), encoding="utf-8")
            print(seed, corpus.name, hiding, file=sys.stderr, flush=True)
        stored = json.loads(kept.read_text(encoding="utf-8"))
        review = simulate(pd.read_parquet(kept_cards), stored["hidden_in_all_splits"])
        runs.append(stored | asdict(review))
    report(pd.DataFrame(runs))


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(argument) for argument in sys.argv[2:]])
