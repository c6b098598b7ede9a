"""A token classifier's probabilities, ranked by a scan and by cleanlab, on real misses.

Usage: python -m benchmarks.own_model CACHE_FOLDER CORPUS_FOLDER... [--seeds N]
"""

from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import typer

from benchmarks.reviewer import SPLIT, encoder_for, second_pass_of
from ed_assist import Project
from ed_assist.core.corpus import Split, Trigger, splits_of
from ed_assist.models.baselines.token_classifier import classify
from ed_assist.models.triggers.settings import Settings
from ed_assist.runtime.progress import Progress

SOURCES = ("own", "both")


def measure(corpus: Path, seed: int, cache: Path) -> dict[str, float]:
    second = second_pass_of(corpus)
    settings = Settings(seed=seed, encoder=encoder_for(second))
    everything = np.arange(len(second.sentences))
    classified = classify(second.documents, everything, settings, cache, Progress())
    in_order = classified.probabilities[np.argsort(classified.rows)]
    arrays = np.split(in_order, classified.examples.starts[1:])
    by_split: dict[str, list[np.ndarray]] = {split: [] for split in Split}
    for split, array in zip(splits_of(second.documents), arrays, strict=True):
        by_split[split].append(array)
    labels = ["O", *(f"B-{name}" for name in classified.examples.types)]

    figures = {"cleanlab": second.ap(classified.by_cleanlab())}
    places = [(x.split, x.id, at) for x in second.documents for at in range(len(x.sentences))]
    index_of = {place: index for index, place in enumerate(places)}
    with TemporaryDirectory() as scratch:
        project = Project(scratch, create=True)
        project.database.cache.symlink_to(cache.resolve())
        project.import_files(corpus / "first")
        for source in SOURCES:
            project.scan(
                probabilities=by_split,
                labels=labels,
                suggest_from=source,
                seed=seed,
                encoder=settings.encoder,
            )
            ranking = [
                (index_of[x.split, x.doc, x.sentence], Trigger(x.start, x.end, x.type))
                for x in project.suggestions(SPLIT)
            ]
            figures[source] = second.ap(ranking)
    return figures


def main(cache: Path, corpora: list[Path], seeds: int = 3) -> None:
    runs = {}
    for seed in range(seeds):
        for corpus in corpora:
            runs[corpus.name, seed] = measure(corpus, seed, cache / corpus.name)
            print(corpus.name, seed, runs[corpus.name, seed], flush=True)
    means = pd.DataFrame(runs).T.groupby(level=0, sort=False).mean()
    print(means.T.round(1).to_string())
    for source in SOURCES:
        lead = means[source] / means["cleanlab"]
        print(f"AP of {source} over cleanlab: {lead.round(3).to_dict()}")
        print(f"  as a geometric mean: {geometric_mean(lead):.3f}")


if __name__ == "__main__":
    typer.run(main)
