"""Each mode's detector learns from train, with 30% hidden, and then scans dev and test.

Usage: python -m benchmarks.modes CORPUS_FOLDER MODE... [--small]
"""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import typer

from benchmarks.corpora import documents_of
from benchmarks.trials import trial_on
from ed_assist.core.corpus import Document, Sentence, Split, Trigger, sentences_of
from ed_assist.models.triggers.config import ModelConfig
from ed_assist.models.triggers.data import Examples, Partition
from ed_assist.models.triggers.detector import Detector
from ed_assist.models.triggers.finder import find_with
from ed_assist.models.triggers.model import EncodedCorpus
from ed_assist.models.triggers.settings import Mode, Settings, updated_settings
from ed_assist.models.triggers.training import TrainingPlan, train
from ed_assist.research.hide_and_find import Trial
from ed_assist.runtime.progress import Progress

SMALL_TYPES = 10
SMALL_SENTENCES = {Split.TRAIN: 1000, Split.DEV: 250, Split.TEST: 250}


def cut_down(documents: list[Document]) -> list[Document]:
    """The first documents of each split, with only the labels of train's commonest types."""
    subset, sizes = [], Counter[Split]()
    for document in documents:
        room = SMALL_SENTENCES[document.split] - sizes[document.split]
        if room > 0:
            subset.append(replace(document, sentences=document.sentences[:room]))
            sizes[document.split] += len(subset[-1].sentences)
    in_train = sentences_of(document for document in subset if document.split is Split.TRAIN)
    types = dict(Counter(x.type for s in in_train for x in s.triggers).most_common(SMALL_TYPES))

    def narrowed(sentence: Sentence) -> Sentence:
        return replace(sentence, triggers=tuple(x for x in sentence.triggers if x.type in types))

    return [
        replace(document, sentences=tuple(map(narrowed, document.sentences))) for document in subset
    ]


def trained(trial: Trial, settings: Settings, cache: Path) -> Detector:
    partition = Partition(
        [document for document in trial.given if document.split is Split.TRAIN], settings
    )
    config = ModelConfig.from_labels(partition.sentences, settings, {})
    examples = Examples(partition.sentences, config.types)
    scorer = EncodedCorpus(settings).load(partition.sentences, cache, Progress()).new_scorer(config)
    train(
        scorer,
        examples,
        TrainingPlan.from_scratch(examples, partition.nonempty, settings),
        Progress(),
    )
    return Detector(config, scorer.weights())


def measure(trial: Trial, detector: Detector, cache: Path) -> dict[str, float | None]:
    scanned = [document for document in trial.given if document.split is trial.split]
    findings = find_with(detector, scanned, cache, Progress())
    indexes = [index for index, split in enumerate(trial.splits) if split is trial.split]

    def placed(ranking: list[tuple[int, Trigger]]) -> list[tuple[int, Trigger]]:
        return [(indexes[index], trigger) for index, trigger in ranking]

    return {
        "hidden": len(trial.hidden),
        "ap": trial.ap(placed(findings.ranking())),
        "ap_model_alone": trial.ap(placed(findings.by_model_alone())),
        "f1": trial.detection(placed(findings.predictions)).f1,
    }


def main(corpus: Path, modes: list[Mode], small: bool = False) -> None:
    documents = cut_down(documents_of(corpus)) if small else documents_of(corpus)
    trials = [trial_on(documents, split=split) for split in (Split.DEV, Split.TEST)]
    for mode in modes:
        with TemporaryDirectory() as cache:
            started = perf_counter()
            detector = trained(
                trials[0], updated_settings(Settings(), None, {"mode": mode}), Path(cache)
            )
            about = {"corpus": corpus.name, "mode": mode, "training": perf_counter() - started}
            for trial in trials:
                figures = measure(trial, detector, Path(cache))
                print(json.dumps(about | {"split": trial.split} | figures), flush=True)


if __name__ == "__main__":
    typer.run(main)
