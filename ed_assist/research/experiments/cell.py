"""One method in one condition with one seed: trained, tuned on dev, and scored on test."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from ed_assist.core.arrays import Indexes
from ed_assist.core.corpus import Sentence, Split, sentences_of
from ed_assist.core.metrics import average_precision
from ed_assist.errors import ScanError
from ed_assist.models.baselines.lesson import Lesson
from ed_assist.models.triggers.blueprint import Blueprint
from ed_assist.models.triggers.detector import SLACK, Detected, best_threshold, detect
from ed_assist.models.triggers.examples import Batch, Examples
from ed_assist.models.triggers.sampling import each_batch, sample
from ed_assist.models.triggers.scorers import Corpus, Scorer
from ed_assist.research.experiments.conditions import Condition
from ed_assist.research.experiments.plan import BINS, METHODS, Cell, Counts, Result
from ed_assist.runtime.devices import refusing_out_of_memory
from ed_assist.runtime.progress import Progress

CONFIDENT_VOTES = 0.9
LOCALIZERS = ("localizer", "direct_prediction", "boost_learn")


@refusing_out_of_memory()
def run_cell(
    cell: Cell, data: Condition, descriptions: Mapping[str, str], cache: Path, progress: Progress
) -> Result:
    method, settings = METHODS[cell.method], cell.settings
    given, true = sentences_of(data.given), sentences_of(data.true)
    owners = np.repeat(np.arange(len(data.given)), [len(each.sentences) for each in data.given])
    train, dev, test = (_used(data, given, owners, split) for split in Split)
    if not any(given[at].triggers for at in train):
        raise ScanError(f"With {cell.kept:.0%} kept, train has no label left. Keep a larger share.")
    if not any(true[at].triggers for at in test):
        raise ScanError("Test has no label of the types in use. Use more types or sentences.")
    corpus = Corpus(settings).read(given, cache, progress.part(0, 0.1))
    blueprint = Blueprint.for_labels((given[at] for at in train), settings, descriptions)
    if method.module not in LOCALIZERS:  # a classifier learns "no event" from the other words
        blueprint = replace(blueprint, has_slot=True)
    examples = Examples(given, blueprint.types)

    def found(scorer: Scorer, indexes: Indexes, slack: float = SLACK) -> list[Detected]:
        return detect(scorer, examples, indexes, Progress(), slack)

    def merit(scorer: Scorer) -> float:
        return best_threshold(found(scorer, dev), given)[1]

    learning = progress.part(0.1, 0.9)
    lesson = Lesson(corpus, blueprint, examples, train, data.kept, cache, learning, merit)
    scorer = import_module(f"ed_assist.models.baselines.{method.module}").fit(lesson)
    on_dev = found(scorer, dev)
    threshold = best_threshold(on_dev, given)[0]
    own = counted(found(scorer, test, slack=0), true)[test]
    tuned = counted([each for each in found(scorer, test) if each[2] >= threshold], true)[test]
    by_document = (
        [_total(table[owners[test] == each]) for each in np.unique(owners[test])]
        for table in (own, tuned)
    )
    return Result(
        next(by_document),
        next(by_document),
        threshold,
        _total(tuned[tuned[:, 2] == 1]),
        _total(tuned[tuned[:, 2] > 1]),
        _histograms(scorer, examples, test),
        _confident(scorer, examples, test) if method.module == "localizer" else None,
        _miss_ap(on_dev, given, true, dev),
        data.kept,
        len(train),
        blueprint.types[0] * (len(blueprint.types) == 1),
    )


def _used(data: Condition, given: Sequence[Sentence], owners: Indexes, split: Split) -> Indexes:
    placed = zip(given, owners, strict=True)
    return np.flatnonzero(
        [x.annotated and bool(x.tokens) and data.given[at].split is split for x, at in placed]
    )


def counted(found: Sequence[Detected], true: Sequence[Sentence]) -> Indexes:
    """[sentence, counts]. A trigger is right when its span and its type are."""
    table = np.array([(0, 0, len(set(each.triggers))) for each in true])
    for at, trigger, _ in found:
        table[at] += trigger in true[at].triggers, 1, 0
    return table


def _total(table: Indexes) -> Counts:
    right, predicted, gold = table.sum(axis=0).tolist()
    return right, predicted, gold


def _histograms(scorer: Scorer, examples: Examples, test: Indexes) -> tuple[list[int], list[int]]:
    def best(batch: Batch) -> tuple[Indexes, np.ndarray]:
        return batch.rows, scorer(batch).scores[0].amax(dim=1).sigmoid().cpu().numpy()

    parts = zip(*each_batch(scorer, examples, test, best, Progress()), strict=True)
    rows, chances = map(np.concatenate, parts)
    starts = np.isin(rows, examples.triggers[0])
    triggers, others = (np.histogram(chances[own], BINS)[0].tolist() for own in (starts, ~starts))
    return triggers, others


def _confident(scorer: Scorer, examples: Examples, test: Indexes) -> tuple[int, int] | None:
    if not scorer.pays_for_words:
        return None  # twenty passes of the encoder would take longer than the training
    voted = sample(scorer, examples, test, np.zeros((2, 0), dtype=np.int64), Progress())
    sure = voted.votes > CONFIDENT_VOTES * scorer.blueprint.settings.samples
    labels = set(zip(*examples.triggers[:2].tolist(), strict=True))
    said = zip(voted.rows[sure].tolist(), voted.types[sure].tolist(), strict=True)
    return sum(each in labels for each in said), int(sure.sum())


def _miss_ap(
    found: Sequence[Detected], given: Sequence[Sentence], true: Sequence[Sentence], dev: Indexes
) -> float | None:
    hidden = {
        (at, x.start, x.type)
        for at in dev
        for x in true[at].triggers
        if x not in given[at].triggers
    }
    hits = [
        (at, trigger.start, trigger.type) in hidden
        for at, trigger, _ in sorted(found, key=lambda each: -each[2])
        if not any(each.overlaps(trigger) for each in given[at].triggers)
    ]
    return average_precision(hits, len(hidden)) if hidden else None
