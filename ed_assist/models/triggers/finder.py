"""A whole scan: cross-fitted models and the detector, or a saved detector alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ed_assist.core.arrays import Indexes
from ed_assist.core.corpus import Document
from ed_assist.models.triggers import warm_start
from ed_assist.models.triggers.blueprint import Blueprint
from ed_assist.models.triggers.candidates import Candidates
from ed_assist.models.triggers.detector import Detected, Detector, detect, tuned_threshold
from ed_assist.models.triggers.examples import Examples
from ed_assist.models.triggers.findings import Findings, conclude
from ed_assist.models.triggers.layout import Layout
from ed_assist.models.triggers.ranking import Labels
from ed_assist.models.triggers.sampling import sample
from ed_assist.models.triggers.scorers import Corpus, Scorer
from ed_assist.models.triggers.settings import MIN_TRIGGERS, LearnFrom, Mode, Settings, Threshold
from ed_assist.models.triggers.training import Course, train
from ed_assist.runtime.devices import refusing_out_of_memory
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.workers import ALONE, Task, Workers

#: Shares of a first scan's time, for the progress bar.
ENCODING_SHARE = 0.55
TRAINING_SHARE_OF_FOLD = 0.65
RANKING_FROM = 0.92


@dataclass(frozen=True)
class _Found:
    """By one model."""

    candidates: Candidates | None
    detector: Detector | None = None
    detected: list[Detected] = field(default_factory=list)


@refusing_out_of_memory()
def find_misses(
    documents: Sequence[Document],
    settings: Settings,
    cache: Path,
    progress: Progress,
    descriptions: Mapping[str, str] | None = None,
    *,
    warm: bool = False,
    with_detector: bool = True,
    workers: Workers = ALONE,
) -> Findings:
    """With `warm`, the models are kept in the cache, and those found there may be trained on."""
    layout = Layout(documents, settings)
    layout.require_labels()
    cache = cache.resolve()
    corpus, learning = _read(layout, settings, cache, progress, workers)

    def trained(
        name: str, blueprint: Blueprint, seen: Examples, indexes: Indexes, part: Progress
    ) -> Scorer:
        scorer = corpus.new_scorer(blueprint)
        training = part.part(0, TRAINING_SHARE_OF_FOLD)
        if warm:
            kept = cache / f"{settings.mode}-{name.lower().replace(' ', '-')}.safetensors"
            warm_start.fit(scorer, seen, indexes, kept, corpus.encoder.fingerprint, training)
        else:
            train(scorer, seen, Course.whole(seen, indexes, settings), training)
        return scorer

    blueprint = Blueprint.for_labels(layout.at(layout.learned), settings, descriptions or {})
    blueprint = blueprint.for_finder()
    examples = Examples(layout.sentences, blueprint.types)
    labels = Labels(examples, layout.learned, layout.document_of)
    listed = labels.listed()

    def score_fold(name: str, rest: Indexes, fold: Indexes, part: Progress) -> _Found:
        scorer = trained(name, blueprint, examples, rest, part)
        return _Found(sample(scorer, examples, fold, listed, part.part(TRAINING_SHARE_OF_FOLD, 1)))

    def make_detector(part: Progress) -> _Found:
        own = Blueprint.for_labels(layout.at(layout.in_train), settings, descriptions or {})
        if is_tuned := settings.threshold is Threshold.TUNED:
            own = own.for_finder()
        seen = examples if own.types == blueprint.types else Examples(layout.sentences, own.types)
        scorer = trained("detector", own, seen, layout.in_train, part.part(0, 0.55))
        rest, fold = layout.folds(layout.in_train)[0]
        if is_tuned and layout.label_count(rest) >= MIN_TRIGGERS:
            # The finder's folds cannot serve here, since they have learned from dev and test.
            tuning = part.part(0.55, 0.95, "Detector's threshold")
            threshold = tuned_threshold(trained("threshold", own, seen, rest, tuning), seen, fold)
            scorer.blueprint = replace(own, tuned_threshold=threshold)
        detected = detect(scorer, seen, layout.held_out, part.part(0.95, 1))
        return _Found(None, Detector(scorer.blueprint, scorer.weights()), detected)

    folds = layout.scoring_folds()
    models = len(folds) + 1
    tasks: list[Task[_Found]] = []
    for number, (rest, fold) in enumerate(folds):
        stage = f"Fold {number + 1} of {len(folds)}"
        part = learning.part(number / models, (number + 1) / models, stage)
        tasks.append((partial(score_fold, stage, rest, fold), part))
    if with_detector and layout.label_count(layout.in_train) >= MIN_TRIGGERS:
        tasks.append((make_detector, learning.part(len(folds) / models, 1, "Detector")))
    *_, last = found = workers.run(tasks)

    progress.part(RANKING_FROM, 1, "Ranking")(0)
    candidates = Candidates.joined([x.candidates for x in found if x.candidates is not None])
    return conclude(
        candidates, labels, layout, blueprint.settings, last.detector, last.detected, corpus.encoded
    )


@refusing_out_of_memory()
def find_with(
    detector: Detector,
    documents: Sequence[Document],
    cache: Path,
    progress: Progress,
    workers: Workers = ALONE,
) -> Findings:
    """Trains no model. The corpus's own labels, if it has any, still shape the order."""
    settings = detector.blueprint.settings
    layout = Layout(documents, replace(settings, learn_from=LearnFrom.ALL))
    corpus, scoring = _read(layout, settings, cache, progress, workers)
    scorer = detector.scorer(corpus)
    examples = Examples(layout.sentences, detector.blueprint.types)
    labels = Labels(examples, layout.readable, layout.document_of)
    part = scoring.part(0, 1, "Scoring with the saved detector")
    detected = detect(scorer, examples, layout.held_out, part.part(0, 0.1))
    candidates = sample(scorer, examples, layout.readable, labels.listed(), part.part(0.1, 1))
    progress.part(RANKING_FROM, 1, "Ranking")(0)
    return conclude(candidates, labels, layout, settings, detector, detected, corpus.encoded)


def _read(
    layout: Layout, settings: Settings, cache: Path, progress: Progress, workers: Workers
) -> tuple[Corpus, Progress]:
    """The corpus, and the stretch of the progress bar that is left for the models."""
    encoding = progress.part(0, ENCODING_SHARE, "Reading the corpus with the encoder")
    corpus = Corpus(settings).read(layout.sentences, cache, encoding, workers)
    spent = ENCODING_SHARE if settings.mode is Mode.QUICK and corpus.encoded else 0
    return corpus, progress.part(spent, RANKING_FROM)
