"""A whole scan: trains a model for each fold, scores the corpus, and selects the suggestions."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress, islice
from pathlib import Path

import numpy as np

from ed_assist.core.arrays import Flags, Floats, Indexes
from ed_assist.core.corpus import Document, Sentence, Split, Trigger
from ed_assist.core.evidence import Evidence, Signals
from ed_assist.models.triggers.combining import BUILT_IN, Combination, ModelScores
from ed_assist.models.triggers.config import ModelConfig
from ed_assist.models.triggers.data import Examples, Fold, IndexedTrigger, Partition
from ed_assist.models.triggers.detector import Detection, Detector, detect, tune_threshold
from ed_assist.models.triggers.doubts import Doubt, doubt_labels
from ed_assist.models.triggers.model import EncodedCorpus, Scorer
from ed_assist.models.triggers.own_model import NO_VOTES, OwnModel
from ed_assist.models.triggers.ranking import FITTED_MARGIN, LabelCounts, rank, reasons
from ed_assist.models.triggers.sampling import Candidates, Sampled, sample_candidates
from ed_assist.models.triggers.settings import MIN_TRIGGERS, LearnFrom, Mode, Settings, Threshold
from ed_assist.models.triggers.training import TrainingPlan, train, train_from_checkpoint
from ed_assist.runtime.devices import out_of_memory_as_scan_error
from ed_assist.runtime.disk import read_cache_file, write_cache_file
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.threads import on_threads, without_blas_threads
from ed_assist.runtime.workers import LOCAL, Task, Workers

#: Shares of a first scan's time, for the progress bar.
ENCODING_SHARE = 0.55
TRAINING_SHARE_OF_FOLD = 0.65
RANKING_FROM = 0.92
#: At the usual depth, a split's queue holds its words with at least this chance of being a miss,
#: but no more than this share of its unlabelled words.
MIN_CHANCE = 0.001
MAX_QUEUE_SHARE = 0.25

#: A candidate's position in `Candidates`, its sentence's index, and its trigger.
Selected = tuple[int, int, Trigger]


@dataclass(frozen=True, slots=True)
class Suggested:
    """A trigger that the finder suggests, with the evidence for it."""

    sentence: int  # its index
    trigger: Trigger
    evidence: Evidence


@dataclass(frozen=True)
class Findings:
    """The result of a scan. Sentences are identified by their index in `sentences_of`."""

    suggestions: list[Suggested]  # best first
    doubts: list[Doubt]  # one for each label that nobody has corrected, in the corpus's order
    examples: Examples
    candidates: Candidates  # every sampled word and type, labelled or not
    detector: Detector | None  # None when train has too few labels
    predictions: list[IndexedTrigger]  # the detector's, on dev and test
    encoded: int  # the number of sentences whose features were not in the cache
    #: For each type with few labels, the trained model's share in its chances.
    model_shares: Mapping[str, float] = field(default_factory=dict)
    trained: bool = True  # False when the labels were too few to train the model

    def ranking(self) -> list[IndexedTrigger]:
        return [(x.sentence, x.trigger) for x in self.suggestions]

    def doubtful_labels(self) -> list[IndexedTrigger]:
        """The labels, the most doubtful first."""
        doubts = sorted(self.doubts, key=lambda x: -x.evidence.score)
        return [(x.sentence, x.correction.before) for x in doubts]

    def by_model_alone(self) -> list[IndexedTrigger]:
        """A ranking as long as `ranking`, chosen and ordered by the model's margin alone."""
        order = np.argsort(-self.candidates.margin, kind="stable")
        best = _select(self.candidates, order, self.examples)
        return [(index, trigger) for _, index, trigger in islice(best, len(self.suggestions))]

    def token_scores(self) -> dict[int, list[tuple[int, str, float]]]:
        """The heat map: each sentence's (token, type, confidence), where that is 2% or more."""
        cells = defaultdict(list)
        shares = np.array([self.model_shares.get(name, 1) for name in self.examples.types])
        confidences = (self.candidates.confidence * shares[self.candidates.types]).round(2)
        shown = np.flatnonzero(confidences >= 0.02)
        indexes, tokens = self.examples.places(self.candidates.rows[shown])
        columns = indexes, tokens, self.candidates.types[shown], confidences[shown]
        for index, token, type_id, confidence in zip(*(x.tolist() for x in columns), strict=True):
            cells[index].append((token, self.examples.types[type_id], confidence))
        return cells


@out_of_memory_as_scan_error()
@without_blas_threads()
def find_misses(
    documents: Sequence[Document],
    settings: Settings,
    cache: Path,
    progress: Progress,
    descriptions: Mapping[str, str] | None = None,
    *,
    warm: bool = False,
    with_detector: bool = True,
    workers: Workers = LOCAL,
    beside: Sequence[OwnModel] = (),
) -> Findings:
    """Scans the documents for missed triggers, each with a model that was not trained on it.

    The detector is one more model, trained on train alone. With `warm`, each model's weights are
    saved in the cache, and a later scan may start from them. The scores of the user's models
    `beside` it are ranked together with its own.
    """
    partition, cache = Partition(documents, settings), cache.resolve()
    partition.require_labels()
    corpus = EncodedCorpus(settings)
    modelling = _encode(corpus, partition, settings, cache, progress, workers)

    def config_for(indexes: Indexes) -> ModelConfig:
        sentences = partition.sentences_at(indexes)
        return ModelConfig.from_labels(sentences, settings, descriptions or {})

    def fit(
        name: str, config: ModelConfig, examples: Examples, indexes: Indexes, part: Progress
    ) -> tuple[Scorer, str | None]:
        """A trained scorer and, if it has a checkpoint, that checkpoint's key."""
        scorer, part = corpus.new_scorer(config), part.part(0, TRAINING_SHARE_OF_FOLD)
        scorer.allow_bfloat16(allowed=True)
        if not warm:
            train(scorer, examples, TrainingPlan.from_scratch(examples, indexes, settings), part)
            return scorer, None
        path = cache / f"{settings.mode}-{name.lower().replace(' ', '-')}.safetensors"
        fingerprint = corpus.encoder.fingerprint
        return scorer, train_from_checkpoint(scorer, examples, indexes, path, fingerprint, part)

    finder_config = config_for(partition.learnable).for_finder()
    examples = Examples(partition.sentences, finder_config.types)
    labels = LabelCounts(examples, partition.learnable, partition.document_of)
    known_types = labels.known_types()

    def score_fold(name: str, fold: Fold, part: Progress) -> Sampled:
        training, scored = fold
        scorer, _ = fit(name, finder_config, examples, training, part)
        sampling = part.part(TRAINING_SHARE_OF_FOLD, 1)
        return sample_candidates(scorer, examples, scored, known_types, sampling)

    def make_detector(part: Progress) -> tuple[Detector, list[Detection]]:
        config = config_for(partition.train)
        if is_tuned := settings.threshold is Threshold.TUNED:
            config = config.for_finder()
        has_all_types = config.types == finder_config.types
        data = examples if has_all_types else Examples(partition.sentences, config.types)
        scorer, key = fit("detector", config, data, partition.train, part.part(0, 0.55))
        training, unseen = partition.folds(partition.train)[0]
        if is_tuned and partition.label_count(training) >= MIN_TRIGGERS:
            path = cache / f"{settings.mode}-threshold"
            if key and (saved := read_cache_file(path, key)):  # a warm start keeps its threshold
                threshold = float(saved)
            else:
                # The finder's folds cannot serve here, since they have learned from dev and test.
                tuning = part.part(0.55, 0.95, "Detector's threshold")
                second, _ = fit("threshold", config, data, training, tuning)
                threshold = tune_threshold(second, data, unseen)
                if key:
                    write_cache_file(path, str(threshold).encode(), key)
            scorer.config = replace(config, tuned_threshold=threshold)
        scorer.allow_bfloat16(allowed=False)  # it must predict what it will once it is saved
        detections = detect(scorer, data, partition.held_out, part.part(0.95, 1))
        return Detector(scorer.config, scorer.weights()), detections

    folds = partition.scoring_folds()
    models = len(folds) + 1
    tasks: list[Task[Sampled | tuple[Detector, list[Detection]]]] = []
    # The longest task comes first, so that the cores finish together.
    if with_detector and partition.label_count(partition.train) >= MIN_TRIGGERS:
        tasks.append((make_detector, modelling.part(0, 1 / models, "Detector")))
    for number, fold in enumerate(folds, 1):
        stage = f"Fold {number} of {len(folds)}"
        part = modelling.part(number / models, (number + 1) / models, stage)
        tasks.append((partial(score_fold, stage, fold), part))
    # Fine-tuning draws from torch's random numbers, and its operations are large enough to share.
    results = (on_threads(workers) if settings.mode is Mode.QUICK else workers).run(tasks)
    sampled = Sampled.concatenate([x for x in results if isinstance(x, Sampled)])
    detector, detections = results[0] if isinstance(results[0], tuple) else (None, [])

    progress.part(RANKING_FROM, 1, "Ranking")(0)
    return _findings(
        sampled,
        labels,
        partition,
        finder_config.settings,
        detector,
        detections,
        corpus.encoded,
        beside,
    )


@out_of_memory_as_scan_error()
@without_blas_threads()
def find_with(
    detector: Detector,
    documents: Sequence[Document],
    cache: Path,
    progress: Progress,
    workers: Workers = LOCAL,
    beside: Sequence[OwnModel] = (),
) -> Findings:
    """Scans with a saved detector, without training. The corpus's labels still shape the order."""
    settings = detector.config.settings
    partition = Partition(documents, replace(settings, learn_from=LearnFrom.ALL))
    corpus = EncodedCorpus(settings, legacy=detector.config.legacy_features)
    modelling = _encode(corpus, partition, settings, cache, progress, workers)
    scorer = detector.scorer(corpus)
    examples = Examples(partition.sentences, detector.config.types)
    labels = LabelCounts(examples, partition.nonempty, partition.document_of)
    scoring = modelling.part(0, 1, "Scoring with the saved detector")
    detections = detect(scorer, examples, partition.held_out, scoring.part(0, 0.1))
    sampled = sample_candidates(
        scorer, examples, partition.nonempty, labels.known_types(), scoring.part(0.1, 1)
    )
    progress.part(RANKING_FROM, 1, "Ranking")(0)
    return _findings(
        sampled, labels, partition, settings, detector, detections, corpus.encoded, beside
    )


@without_blas_threads()
def find_from(
    models: Sequence[OwnModel], documents: Sequence[Document], settings: Settings
) -> Findings:
    """Ranks the scores of the user's models alone. Nothing is encoded or trained."""
    partition = Partition(documents, settings)
    labelled = sorted({x.type for sentence in partition.sentences for x in sentence.triggers})
    labels = _counts_with_types(labelled, models, partition)
    combination = Combination([ModelScores.of_own(x, labels.examples) for x in models], labels)
    doubts = doubt_labels(combination.label_scores(), labels, FITTED_MARGIN)
    return Findings(
        _suggestions(combination.candidates, labels, partition, settings, combination),
        list(compress(doubts, combination.can_judge_labels())),
        labels.examples,
        combination.candidates,
        detector=None,
        predictions=[],
        encoded=0,
    )


def _counts_with_types(
    types: Sequence[str], models: Sequence[OwnModel], partition: Partition
) -> LabelCounts:
    """The counts of the labels of these types and, after them, of the models' other types."""
    others = sorted({name for model in models for name in model.types if name}.difference(types))
    examples = Examples(partition.sentences, (*types, *others))
    return LabelCounts(examples, partition.learnable, partition.document_of)


def _findings(
    sampled: Sampled,
    labels: LabelCounts,
    partition: Partition,
    settings: Settings,
    detector: Detector | None,
    detections: Iterable[Detection],
    encoded: int,
    beside: Sequence[OwnModel],
) -> Findings:
    """Ranks both queues. `settings` are those of the model that scored."""
    margin, candidates, combination = settings.positive_margin, sampled.candidates, None
    doubts = doubt_labels(sampled.labels, labels, margin)
    if beside:
        types = labels.examples.types
        labels = _counts_with_types(types, beside, partition)
        models = [ModelScores.of_built_in(candidates, margin, len(types), labels.examples)]
        models += [ModelScores.of_own(model, labels.examples) for model in beside]
        combination = Combination(models, labels)
        candidates = combination.candidates
    return Findings(
        _suggestions(candidates, labels, partition, settings, combination),
        doubts,
        labels.examples,
        candidates,
        detector,
        [(x.sentence, x.trigger) for x in detections],
        encoded,
    )


def _encode(
    corpus: EncodedCorpus,
    partition: Partition,
    settings: Settings,
    cache: Path,
    progress: Progress,
    workers: Workers,
) -> Progress:
    """Loads the corpus. Returns the part of the progress bar that is left for the models."""
    encoding = progress.part(0, ENCODING_SHARE, "Reading the corpus with the encoder")
    corpus.load(partition.sentences, cache, encoding, workers)
    spent = ENCODING_SHARE if settings.mode is Mode.QUICK and corpus.encoded else 0
    return progress.part(spent, RANKING_FROM)


def _suggestions(
    candidates: Candidates,
    labels: LabelCounts,
    partition: Partition,
    settings: Settings,
    combination: Combination | None,
) -> list[Suggested]:
    """The queue of all splits, best first. `combination` is given if the candidates are its."""
    if combination:
        ranking = rank(candidates, labels, partition, FITTED_MARGIN, combination.disagreement)
    else:
        ranking = rank(candidates, labels, partition, settings.positive_margin)
    chances = ranking.chances
    assured = combination.is_proposed if combination else np.zeros(len(chances), dtype=bool)
    queue = [
        selected
        for split in Split
        for selected in _split_queue(
            candidates, chances, assured, labels, partition, split, settings.depth
        )
    ]
    queue.sort(key=lambda selected: -chances[selected[0]])
    positions = np.array([position for position, _, _ in queue], dtype=np.int64)
    lengths = np.array([x.end - x.start for _, _, x in queue], dtype=np.int64)
    proposers = list(combination.proposers(positions)) if combination else [[BUILT_IN]] * len(queue)
    is_ours = np.array([BUILT_IN in names for names in proposers], dtype=bool)
    whys = reasons(
        labels, candidates.rows[positions], candidates.types[positions], lengths, is_ours
    )
    if combination:
        whys = map("proposed by {}; {}".format, map(" and ".join, proposers), whys)
    columns = (
        candidates.confidence[positions].tolist(),
        [None if votes == NO_VOTES else votes for votes in candidates.votes[positions].tolist()],
        chances[positions].tolist(),
        whys,
        ranking.new_word[positions].tolist(),
        map(Signals._make, ranking.signals[positions].tolist()),
    )
    return [
        Suggested(index, trigger, Evidence(*evidence))
        for (_, index, trigger), *evidence in zip(queue, *columns, strict=True)
    ]


def _split_queue(
    candidates: Candidates,
    chances: Floats,
    assured: Flags,
    labels: LabelCounts,
    partition: Partition,
    split: Split,
    depth: float,
) -> Iterator[Selected]:
    """The candidates that make up one split's queue, best first. The `assured` ones always do."""
    examples, rows = labels.examples, candidates.rows
    in_split = (partition.split_of == split)[examples.sentence_of]
    unlabelled = in_split & ~labels.covered
    likely = np.unique(rows[unlabelled[rows] & (chances >= MIN_CHANCE)])
    max_words = math.ceil(depth * min(len(likely), MAX_QUEUE_SHARE * unlabelled.sum() // 1))
    positions = np.flatnonzero(in_split[rows] & (chances > 0))
    best_first = positions[np.argsort(-chances[positions], kind="stable")]
    least_assured = chances[positions][assured[positions]].min(initial=np.inf)
    words: set[tuple[int, int]] = set()
    for position, index, trigger in _select(candidates, best_first, examples):
        words.add((index, trigger.start))
        if len(words) <= max_words or assured[position]:
            yield position, index, trigger
        elif chances[position] < least_assured:
            return


def _select(candidates: Candidates, positions: Indexes, examples: Examples) -> Iterator[Selected]:
    ranked = zip(positions.tolist(), candidates.triggers(positions, examples), strict=True)
    return without_overlaps(ranked, examples.sentences)


def without_overlaps(
    ranked: Iterable[tuple[int, IndexedTrigger]], sentences: Sequence[Sentence]
) -> Iterator[Selected]:
    """Shortens or drops triggers that overlap a label, a verdict, or a better one of their type.

    The triggers come best first, each with a number that is passed through.
    """
    # A labelled word is offered under a second type only where the corpus itself does that.
    compatible_types = {
        (one.type, other.type)
        for sentence in sentences
        for one in sentence.triggers
        for other in sentence.triggers
        if one.type != other.type and one.overlaps(other)
    }
    selected: defaultdict[int, list[Trigger]] = defaultdict(list)
    for number, (index, whole) in ranked:
        trigger = _shortened(whole, sentences[index], compatible_types)
        better = selected[index]
        if trigger and not any(x.type == trigger.type and x.overlaps(trigger) for x in better):
            better.append(trigger)
            yield number, index, trigger


def _shortened(
    trigger: Trigger, sentence: Sentence, compatible_types: Collection[tuple[str, str]]
) -> Trigger | None:
    """The part of the trigger before its first labelled, rejected or unsettled token, if any."""
    start, end, name = trigger.start, trigger.end, trigger.type
    for label in sentence.triggers:
        if label.end > start and label.start < end and (label.type, name) not in compatible_types:
            end = label.start
    for rejection in sentence.rejections:
        if rejection.end > start and rejection.type in (None, name):
            end = min(end, rejection.start)
    for token in sentence.unsettled:
        if start <= token < end:
            end = token
    if end == trigger.end:
        return trigger
    return Trigger(start, end, name) if end > start else None
