"""A whole scan: features, cross-fitted heads, MC-Dropout, the ranking, and the detector."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import torch

from ed_assist.baselines.word_list import WordList
from ed_assist.corpus import Document, Sentence, Split, Trigger, sentences_of
from ed_assist.errors import ScanError
from ed_assist.localize.detector import Detector
from ed_assist.localize.encoder import Encoder
from ed_assist.localize.features import load_features
from ed_assist.localize.folds import make_folds
from ed_assist.localize.ranking import Suggested, blend, select
from ed_assist.localize.sampling import Candidate, sample
from ed_assist.localize.settings import MIN_TRIGGERS, LearnFrom, Settings
from ed_assist.localize.training import Examples, train
from ed_assist.progress import Progress

SUGGESTIONS_PER_LABEL = 2
MIN_SUGGESTIONS = 200
#: Shares of a first scan's time, for the progress bar.
ENCODING_SHARE = 0.4
TRAINING_SHARE_OF_FOLD = 0.8


@dataclass(frozen=True)
class Findings:
    """Sentences are named by their index in `sentences_of(documents)`."""

    suggestions: list[Suggested]  # best first
    candidates: list[Candidate]  # every scored word and type, labelled or not
    detector: Detector | None  # None when train has too few labels
    predictions: list[tuple[int, Trigger]]  # the detector's, on dev and test
    encoded: int  # sentences whose features were not in the cache


def find_misses(
    documents: Sequence[Document], settings: Settings, cache: Path, progress: Progress
) -> Findings:
    sentences = sentences_of(documents)
    numbers = count()
    members = [[next(numbers) for _ in document.sentences] for document in documents]
    document_of = [number for number, indexes in enumerate(members) for _ in indexes]
    readable = [index for index, sentence in enumerate(sentences) if sentence.tokens]
    in_train = [i for i in readable if documents[document_of[i]].split is Split.TRAIN]
    held_out = sorted(set(readable) - set(in_train))
    learned = set(readable if settings.learn_from is LearnFrom.ALL else in_train)
    _require_labels([sentences[index] for index in learned], settings)

    # Tiny weights, which the margins produce, make a CPU's arithmetic many times slower.
    torch.set_flush_denormal(True)
    encoding = progress.part(0, ENCODING_SHARE, "Reading the corpus with the encoder")
    features = load_features(sentences, Encoder(settings.encoder), cache, encoding)
    learning = progress.part(ENCODING_SHARE if features.encoded else 0, 0.97)

    examples = Examples.learning_from(sentences, features, sorted(learned))
    words = WordList(sentences[index] for index in sorted(learned))
    by_document = [[index for index in indexes if index in learned] for indexes in members]
    folds = make_folds(by_document, settings.folds, settings.seed)
    models = len(folds) + 1
    candidates = []
    for number, fold in enumerate(folds):
        stage = f"Fold {number + 1} of {len(folds)}"
        part = learning.part(number / models, (number + 1) / models, stage)
        rest = sorted(learned.difference(fold))
        head = train(examples, rest, settings, part.part(0, TRAINING_SHARE_OF_FOLD))
        sampling = part.part(TRAINING_SHARE_OF_FOLD, 1)
        candidates += sample(head, examples, fold, words, settings.samples, sampling)

    detector, predictions = None, []
    if _label_count([sentences[index] for index in in_train]) >= MIN_TRIGGERS:
        part = learning.part(len(folds) / models, 1, "Detector")
        own = Examples.learning_from(sentences, features, in_train)
        head = train(own, in_train, settings, part.part(0, TRAINING_SHARE_OF_FOLD))
        detector = Detector(head, list(own.types), settings)
        predictions = detector.predict(own, held_out)
        if settings.learn_from is LearnFrom.TRAIN:
            sampling = part.part(TRAINING_SHARE_OF_FOLD, 1)
            candidates += sample(head, own, held_out, words, settings.samples, sampling)

    progress.part(0.97, 1, "Ranking")(0)
    scores = blend(candidates, sentences, document_of, learned, words)
    ranked = select(candidates, scores, sentences)
    budget = _budget(sentences)
    kept = ranked[:budget] + [each for each in ranked[budget:] if each.confidence > 0.5]
    return Findings(kept, candidates, detector, predictions, features.encoded)


def token_scores(candidates: Sequence[Candidate]) -> dict[int, list[tuple[int, str, float]]]:
    """For the heat map: each sentence's (token, type, confidence) that does not round to 0%."""
    cells = defaultdict(list)
    for each in candidates:
        if confidence := round(each.confidence, 2):
            cells[each.sentence].append((each.trigger.start, each.trigger.type, confidence))
    return cells


def _label_count(sentences: Sequence[Sentence]) -> int:
    return sum(len(sentence.triggers) for sentence in sentences)


def _require_labels(sentences: Sequence[Sentence], settings: Settings) -> None:
    labels = _label_count(sentences)
    if labels < MIN_TRIGGERS:
        only_train = settings.learn_from is LearnFrom.TRAIN
        raise ScanError(
            f"{'The train split' if only_train else 'The corpus'} has too few labels to learn "
            f"from: {labels}, and a scan needs at least {MIN_TRIGGERS}. Import more labelled "
            f"sentences{', or learn from all splits' if only_train else ''}."
        )
    if sum(sentence.annotated for sentence in sentences) < settings.folds:
        raise ScanError(
            f"A scan needs at least {settings.folds} labelled sentences, so that each can be "
            "scored by a model that has not seen it. Import more."
        )


def _budget(sentences: Sequence[Sentence]) -> int:
    """Text that nobody has labelled is expected to hold triggers as densely as the rest."""
    annotated = sum(len(sentence.tokens) for sentence in sentences if sentence.annotated)
    expected = _label_count(sentences) * sum(len(s.tokens) for s in sentences) / annotated
    return max(MIN_SUGGESTIONS, round(SUGGESTIONS_PER_LABEL * expected))
