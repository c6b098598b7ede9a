"""The ranking of wrong labels against cleanlab, and the time that it adds to a scan.

Usage: python -m benchmarks.wrong_labels ranking CACHE_FOLDER CORPUS_FOLDER... [--seeds N]
       python -m benchmarks.wrong_labels time CACHE_FOLDER CORPUS_FOLDER

A corpus with a `revised/` folder is measured on the labels that its second pass retyped or removed.
In any other, 5% of the labels are corrupted, and the ranking is measured on train and dev, and on
test.
"""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import permutations, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import typer

from benchmarks.corpora import documents_of
from benchmarks.reviewer import encoder_for, second_pass_of
from ed_assist import Project
from ed_assist.core.corpus import Document, Sentence, Split, Trigger, sentences_of, splits_of
from ed_assist.jobs import scan_results
from ed_assist.models.baselines.token_classifier import classify
from ed_assist.models.triggers import finder, sampling
from ed_assist.models.triggers.data import IndexedTrigger
from ed_assist.models.triggers.settings import Settings
from ed_assist.research.second_pass import wrong_label_ap
from ed_assist.runtime.progress import Progress

CORRUPTED_SHARE = 0.05
#: cleanlab's scores for a label's quality. The first is its default.
CLEANLAB_METHODS = ("self_confidence", "normalized_margin", "confidence_weighted_entropy")
#: For each corrupted label, the correction that mends it.
Mends = dict[IndexedTrigger, Trigger | None]

app = typer.Typer()


def confusable_types(sentences: Sequence[Sentence]) -> dict[str, Counter[str]]:
    """For each type, how many trigger words it shares with each other type."""
    types_of = defaultdict(set)
    for sentence in sentences:
        for label in sentence.triggers:
            types_of[sentence.text(label.start, label.end).lower()].add(label.type)
    shared = defaultdict[str, Counter[str]](Counter)
    for types in types_of.values():
        for one, other in permutations(sorted(types), 2):
            shared[one][other] += 1
    return shared


def corrupted(documents: Sequence[Document], seed: int) -> tuple[list[Document], Mends]:
    """Retypes labels, shifts them by a word, or moves them to an unlabelled word further away."""
    rng, sentences, mends = random.Random(seed), sentences_of(documents), Mends()
    confusable = confusable_types(sentences)
    labels = sorted({(index, x) for index, each in enumerate(sentences) for x in each.triggers})
    for index, old in rng.sample(labels, len(labels)):
        if len(mends) >= CORRUPTED_SHARE * len(labels):
            break
        sentence = sentences[index]
        others = [x for x in sentence.triggers if x != old]
        words = (at for at, token in enumerate(sentence.tokens) if token.isalpha())
        retypes = [replace(old, type=name) for name in confusable[old.type].elements()]
        shifts = [old.shifted(-1), old.shifted(1)]
        strays = [
            Trigger(at, at + 1, old.type) for at in words if not old.start - 1 <= at <= old.end
        ]
        way = rng.choice([x for x in (retypes, shifts, strays) if x])
        inside = (x for x in way if x.start >= 0 and x.end <= len(sentence.tokens))
        if free := [x for x in inside if not any(map(x.overlaps, others))]:
            new = rng.choice(free)
            sentences[index] = replace(sentence, triggers=tuple(sorted([*others, new])))
            mends[index, new] = None if way is strays else old
    rest = iter(sentences)
    return [replace(x, sentences=tuple(next(rest) for _ in x.sentences)) for x in documents], mends


def measure(corpus: Path, seed: int, cache: Path) -> Iterator[dict[str, Any]]:
    settings, mends = Settings(seed=seed), Mends()
    if (corpus / "revised").is_dir():
        second = second_pass_of(corpus)
        documents, parts = second.documents, {"dev": second.is_wrong}
        settings = replace(settings, encoder=encoder_for(second))
    else:
        documents, mends = corrupted(documents_of(corpus), seed)
        parts = {"train and dev": {}, "test": {}}
        splits = splits_of(documents)
        for index, sentence in enumerate(sentences_of(documents)):
            part = parts["test" if splits[index] is Split.TEST else "train and dev"]
            part.update(((index, x), (index, x) in mends) for x in sentence.triggers)
    findings = finder.find_misses(documents, settings, cache, Progress(), with_detector=False)
    everything = np.arange(len(sentences_of(documents)))
    classified = classify(documents, everything, settings, cache, Progress())
    by_cleanlab = {method: classified.labels_by_cleanlab(method) for method in CLEANLAB_METHODS}
    proposed = {(x.sentence, x.correction.before): x.correction.after for x in findings.doubts}
    for name, is_wrong in parts.items():
        mended = [proposed[label] == mend for label, mend in mends.items() if label in is_wrong]
        yield {
            "corpus": corpus.name,
            "part": name,
            "wrong": sum(is_wrong.values()),
            "random": 100 * sum(is_wrong.values()) / len(is_wrong),
            "ap": wrong_label_ap(findings.doubtful_labels(), is_wrong),
            **{method: wrong_label_ap(x, is_wrong) for method, x in by_cleanlab.items()},
            "mended": 100 * np.mean(mended) if mended else np.nan,
        }


@app.command()
def ranking(cache: Path, corpora: list[Path], seeds: int = 3) -> None:
    runs = []
    for seed, corpus in product(range(seeds), corpora):
        for run in measure(corpus, seed, cache):
            runs.append(run)
            print(seed, run, flush=True)
    print(pd.DataFrame(runs).groupby(["corpus", "part"], sort=False).mean().round(1).to_string())


@app.command("time")
def added_time(cache: Path, corpus: Path) -> None:
    """Times the steps that only the labels need, within a first scan and a retraining.

    If the cache has the corpus's features, the first scan is shorter and their share larger.
    """
    spent = np.zeros(2)

    def clocks() -> np.ndarray:
        return np.array([time.perf_counter(), time.process_time()])

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started, result = clocks(), function(*arguments)
            spent[:] += clocks() - started
            return result

        return call

    steps = (sampling, "_label_scores"), (finder, "doubt_labels"), (scan_results, "_store_doubts")
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        for module, name in steps:
            stack.enter_context(patch.object(module, name, timed(getattr(module, name))))
        project = Project(Path(scratch) / "project", create=True)
        project.import_files(corpus)
        project.database.cache.mkdir(exist_ok=True)
        for features in cache.glob("features-*"):
            (project.database.cache / features.name).symlink_to(features.resolve())
        for name in ("first scan", "retraining"):
            spent[:], started = 0, clocks()
            project.scan()
            rest = clocks() - started - spent
            for clock, added, others in zip(("wall", "processor"), spent, rest, strict=True):
                print(f"{name}, {clock}: {added:.1f} s on {others:.1f} s, {added / others:.1%}")
            accepted = project.suggestions(limit=100)[::2]
            project.decide(((x.id, "accept") for x in accepted), reviewer="simulated")


if __name__ == "__main__":
    app()
