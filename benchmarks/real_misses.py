"""The finder against its baselines on corpora that were labelled twice, and a simulated review.

Usage: python -m benchmarks.real_misses CACHE_FOLDER CORPUS_FOLDER... [--encoder NAME] [--seeds N]

With --encoder, only the ranking is measured.
"""

from dataclasses import asdict
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import typer

from benchmarks.reviewer import Reviewer, best_cards, encoder_for, scanned, second_pass_of
from ed_assist import Project
from ed_assist.models.baselines.token_classifier import classify
from ed_assist.models.triggers.data import IndexedTrigger
from ed_assist.models.triggers.settings import Settings
from ed_assist.research.hide_and_find import Method, word_list_ranking
from ed_assist.research.second_pass import SecondPass, evaluate
from ed_assist.runtime.progress import Progress

#: The cards read before each reordering and retraining. The app reorders after every verdict.
REORDER_AFTER, RETRAIN_AFTER = 25, 100
BASELINES = ("word_list", "token_classifier", "cleanlab")


def found_in_order(second: SecondPass, ranking: list[IndexedTrigger]) -> int:
    """How many misses the top N cards find, for N misses in all. A doubtful word costs a card."""
    by_word = {(index, x.start): (index, x) for index, x in reversed(ranking)}
    words = dict.fromkeys((index, x.start) for index, x in ranking if index in second.reread)
    cards = [by_word[word] for word in list(words)[: second.miss_count]]
    return sum(miss is not None for miss in second.finds(second.cards(cards)))


def review(project: Project, second: SecondPass) -> dict[str, float]:
    """Reads as many cards as there are misses, and at least 200."""
    untaught = Reviewer(second)
    for card in best_cards(project, second.miss_count):
        untaught.found.update(filter(None, [untaught.miss(card[0])]))
    figures: dict[str, float] = {"found_without_verdicts": len(untaught.found)}
    reviewer, done = Reviewer(second), 0
    for stop in sorted(
        {*range(REORDER_AFTER, second.miss_count, REORDER_AFTER), second.miss_count}
    ):
        reviewer.decide(project, best_cards(project, stop - done))
        if (done := stop) == 100:
            upcoming = [card[0] for card in best_cards(project, 100)]
            figures["promised_of_next_100"] = sum(card.accept_probability for card in upcoming)
            figures["accepted_of_next_100"] = len({*map(reviewer.miss, upcoming)} - {None})
        if done % RETRAIN_AFTER == 0:
            project.scan()
    return figures | {"found": len(reviewer.found)}


def measure(corpus: Path, seed: int, encoder: str | None, cache: Path) -> dict[str, float]:
    second = second_pass_of(corpus)
    settings = Settings(seed=seed, encoder=encoder or encoder_for(second))
    figures = asdict(evaluate(second, Method.QUICK, settings, cache, Progress()))
    if encoder:
        return figures
    wanted = np.array(sorted(second.reread))
    classified = classify(second.documents, wanted, settings, cache, Progress())
    rankings = word_list_ranking(second.sentences, seed), classified.ranking()
    for name, ranking in zip(BASELINES, (*rankings, classified.by_cleanlab()), strict=True):
        figures[f"found_{name}"] = found_in_order(second, ranking)
    with TemporaryDirectory() as scratch:
        return figures | review(scanned(corpus, second, seed, Path(scratch), cache), second)


def main(cache: Path, corpora: list[Path], encoder: str | None = None, seeds: int = 3) -> None:
    runs = {}
    for seed in range(seeds):
        for corpus in corpora:
            runs[corpus.name, seed] = measure(corpus, seed, encoder, cache / corpus.name)
            print(corpus.name, seed, runs[corpus.name, seed], flush=True)
    means = pd.DataFrame(runs).T.astype(float).groupby(level=0, sort=False).mean()
    print(means.T.round(1).to_string())
    for name in ("ap",) if encoder else ("ap", "found"):
        lead = means[name] / means[[f"{name}_{baseline}" for baseline in BASELINES]].max(axis=1)
        print(f"{name} over the best baseline: {lead.round(3).to_dict()}")
        print(f"  as a geometric mean: {geometric_mean(lead):.3f}")


if __name__ == "__main__":
    typer.run(main)
