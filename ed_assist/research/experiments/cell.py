"""Runs one cell of an experiment: trains its method, tunes it on dev, and scores it on test."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from ed_assist.core.arrays import Indexes
from ed_assist.core.corpus import Sentence, Split, sentences_of, splits_of
from ed_assist.core.metrics import average_precision
from ed_assist.errors import ScanError
from ed_assist.models.baselines.base import TrainingRun
from ed_assist.models.triggers.config import ModelConfig
from ed_assist.models.triggers.data import Batch, Examples
from ed_assist.models.triggers.detector import TUNING_SLACK, Detection, best_threshold, detect
from ed_assist.models.triggers.model import EncodedCorpus, Scorer
from ed_assist.models.triggers.sampling import map_batches, sample_candidates
from ed_assist.research.experiments.conditions import Condition
from ed_assist.research.experiments.plan import BINS, METHODS, Cell, Counts, Result
from ed_assist.runtime.devices import out_of_memory_as_scan_error
from ed_assist.runtime.progress import Progress

CONFIDENT_VOTES = 0.9
#: The methods that score words against the sentence's no-event slot.
LOCALIZERS = ("localizer", "direct_prediction", "boost_learn")


@out_of_memory_as_scan_error()
def run_cell(
    cell: Cell, data: Condition, descriptions: Mapping[str, str], cache: Path, progress: Progress
) -> Result:
    method, settings = METHODS[cell.method], cell.settings
    given, true = sentences_of(data.given), sentences_of(data.true)
    is_used = np.array([x.annotated and bool(x.tokens) for x in given], dtype=bool)
    split_of = np.array(splits_of(data.given))
    train, dev, test = (np.flatnonzero(is_used & (split_of == split)) for split in Split)
    if not any(given[index].triggers for index in train):
        raise ScanError(f"With {cell.kept:.0%} kept, train has no label left. Keep a larger share.")
    if not any(true[index].triggers for index in test):
        raise ScanError("Test has no label of the types in use. Use more types or sentences.")
    corpus = EncodedCorpus(settings).load(given, cache, progress.part(0, 0.1))
    config = ModelConfig.from_labels((given[index] for index in train), settings, descriptions)
    if method.module not in LOCALIZERS:  # a classifier learns "no event" from the other words
        config = replace(config, has_slot=True)
    examples = Examples(given, config.types)

    def predict(scorer: Scorer, indexes: Indexes, slack: float = TUNING_SLACK) -> list[Detection]:
        return detect(scorer, examples, indexes, Progress(), slack)

    def validate(scorer: Scorer) -> float:
        return best_threshold(predict(scorer, dev), given)[1]

    training = progress.part(0.1, 0.9)
    run = TrainingRun(corpus, config, examples, train, data.kept, cache, training, validate)
    scorer = import_module(f"ed_assist.models.baselines.{method.module}").fit(run)
    on_dev = predict(scorer, dev)
    threshold, _ = best_threshold(on_dev, given)
    untuned = _sentence_counts(predict(scorer, test, slack=0), true)[test]
    above = [x for x in predict(scorer, test) if x.confidence >= threshold]
    tuned = _sentence_counts(above, true)[test]
    sizes = [len(document.sentences) for document in data.given]
    document_of = np.repeat(np.arange(len(sizes)), sizes)[test]
    return Result(
        own=[_total(untuned[document_of == document]) for document in np.unique(document_of)],
        tuned=[_total(tuned[document_of == document]) for document in np.unique(document_of)],
        threshold=threshold,
        one=_total(tuned[tuned[:, 2] == 1]),
        several=_total(tuned[tuned[:, 2] > 1]),
        histograms=_histograms(scorer, examples, test),
        confident=_confident(scorer, examples, test) if method.module == "localizer" else None,
        miss_ap=_miss_ap(on_dev, given, true, dev),
        kept=data.kept,
        sentences=len(train),
        only_type=config.types[0] if len(config.types) == 1 else "",
    )


def _sentence_counts(detections: Sequence[Detection], true: Sequence[Sentence]) -> Indexes:
    """Each sentence's `Counts`. A detection is correct when its span and its type are."""
    counts = np.array([(0, 0, len(set(sentence.triggers))) for sentence in true])
    for index, trigger, _ in detections:
        counts[index] += trigger in true[index].triggers, 1, 0
    return counts


def _total(counts: Indexes) -> Counts:
    correct, predicted, gold = counts.sum(axis=0).tolist()
    return correct, predicted, gold


def _histograms(scorer: Scorer, examples: Examples, test: Indexes) -> tuple[list[int], list[int]]:
    """Histograms of the best type's confidence: for the triggers, and for the other words."""

    def best(batch: Batch) -> tuple[Indexes, np.ndarray]:
        return batch.rows, scorer(batch).scores[0].amax(dim=1).sigmoid().cpu().numpy()

    parts = zip(*map_batches(scorer, examples, test, best, Progress()), strict=True)
    rows, confidences = map(np.concatenate, parts)
    starts = np.isin(rows, examples.triggers[0])
    triggers, others = (np.histogram(confidences[x], BINS)[0].tolist() for x in (starts, ~starts))
    return triggers, others


def _confident(scorer: Scorer, examples: Examples, test: Indexes) -> tuple[int, int] | None:
    """Of the predictions with nearly all MC-Dropout votes, the correct ones and the total."""
    if not scorer.can_skip_words:
        return None  # twenty passes of the encoder would take longer than the training
    no_known_types = np.zeros((2, 0), dtype=np.int64)
    candidates = sample_candidates(scorer, examples, test, no_known_types, Progress()).candidates
    sure = candidates.votes > CONFIDENT_VOTES * scorer.config.settings.samples
    labels = set(zip(*examples.triggers[:2].tolist(), strict=True))
    predicted = zip(candidates.rows[sure].tolist(), candidates.types[sure].tolist(), strict=True)
    return sum(prediction in labels for prediction in predicted), int(sure.sum())


def _miss_ap(
    detections: Sequence[Detection],
    given: Sequence[Sentence],
    true: Sequence[Sentence],
    dev: Indexes,
) -> float | None:
    """The average precision of finding dev's masked triggers, or None if none is masked."""
    masked = {
        (index, x.start, x.type)
        for index in dev
        for x in true[index].triggers
        if x not in given[index].triggers
    }
    hits = [
        (index, trigger.start, trigger.type) in masked
        for index, trigger, _ in sorted(detections, key=lambda x: -x.confidence)
        if not any(label.overlaps(trigger) for label in given[index].triggers)
    ]
    return average_precision(hits, len(masked)) if masked else None
