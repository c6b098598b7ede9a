"""The detector: one trained model that predicts triggers, and can be saved for other text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from scipy.special import logit
from torch import Tensor

from ed_assist.core.arrays import Indexes
from ed_assist.core.corpus import Sentence, Trigger
from ed_assist.errors import ScanError
from ed_assist.models.triggers.config import ModelConfig, detector_header, read_detector_config
from ed_assist.models.triggers.data import Batch, Examples
from ed_assist.models.triggers.model import EncodedCorpus, Scorer
from ed_assist.models.triggers.sampling import map_batches, uniform_thresholds
from ed_assist.models.triggers.settings import Settings, Threshold
from ed_assist.runtime.devices import out_of_memory_as_scan_error
from ed_assist.runtime.progress import Progress

#: Tuning considers thresholds down to this far below the model's own.
TUNING_SLACK = 6.0


class Detection(NamedTuple):
    sentence: int  # its index
    trigger: Trigger
    confidence: float  # the sigmoid of the score's margin over the threshold


def detect(
    scorer: Scorer, examples: Examples, indexes: Indexes, progress: Progress, slack: float = 0
) -> list[Detection]:
    """Predicts the triggers of these sentences, in the order of the text.

    Each word that passes the threshold, lowered by `slack`, is predicted with its best type. Of
    triggers that overlap, only the best is kept.
    """
    config = scorer.config
    tuned = config.tuned_threshold if config.settings.threshold is Threshold.TUNED else 0
    is_uniform = config.settings.threshold is Threshold.UNIFORM or not config.has_slot

    def detect_in(batch: Batch) -> list[Detection]:
        output = scorer(batch)
        [scores] = output.scores.cpu()
        margins = scores - tuned - (uniform_thresholds(scores, batch) if is_uniform else 0)
        passing = margins + slack > 0
        best, types = (x.numpy() for x in scores.masked_fill(~passing, -torch.inf).max(dim=1))
        words = np.flatnonzero(np.isfinite(best))
        lengths = (output.length_logits(words, types[words]).argmax(dim=1) + 1).tolist()
        detections, covered = [], set[int]()
        for word, length in sorted(zip(words, lengths, strict=True), key=lambda x: -best[x[0]]):
            if covered.isdisjoint(range(word, word + length)):
                covered.update(range(word, word + length))
                index, start = batch.sentences[batch.sentence_of[word]], int(batch.tokens[word])
                trigger = Trigger(start, start + length, examples.types[types[word]])
                confidence = float(margins[word, types[word]].double().sigmoid())
                detections.append(Detection(int(index), trigger, confidence))
        return detections

    by_batch = map_batches(scorer, examples, indexes, detect_in, progress)
    return sorted(detection for detections in by_batch for detection in detections)


def tune_threshold(scorer: Scorer, examples: Examples, unseen: Indexes) -> float:
    """The score above which the scorer predicts best, in sentences that it was not trained on."""
    annotated = unseen[[examples.sentences[index].annotated for index in unseen]]
    detections = detect(scorer, examples, annotated, Progress(), TUNING_SLACK)
    confidence, _ = best_threshold(detections, examples.sentences)
    return float(logit(min(confidence, 1 - 1e-9)))


def best_threshold(
    detections: Sequence[Detection], sentences: Sequence[Sentence]
) -> tuple[float, float]:
    """The best confidence at which to cut off the detections, and its quality.

    The sentences' labels may be incomplete, and F1 on such labels would favour precision. So the
    quality is correct² / predicted, which follows precision times recall however few of the
    triggers are labelled (Lee and Liu, 2003). A standard error is taken off the correct count, or
    on little text a few lucky hits would win.
    """
    ranked = sorted(detections, key=lambda x: -x.confidence)
    correct = np.cumsum([x.trigger in sentences[x.sentence].triggers for x in ranked])
    if not len(correct) or correct[-1] < 2:
        return 0.5, 0.0
    qualities = (correct - np.sqrt(correct)) ** 2 / np.arange(1, len(ranked) + 1)
    return ranked[qualities.argmax()].confidence, float(qualities.max())


@dataclass(frozen=True)
class Detector:
    """A trained model's configuration and weights, as a detector file holds them."""

    config: ModelConfig
    weights: dict[str, Tensor]

    @classmethod
    def load(cls, path: Path, settings: Settings) -> "Detector":
        config = replace(read_detector_config(path), settings=settings)
        return cls(config, safetensors.torch.load(path.read_bytes()))

    def to_safetensors(self) -> bytes:
        arrays = (self.weights[name].numpy() for name in sorted(self.weights))
        return safetensors.torch.save(self.weights, detector_header(self.config, arrays))

    def scorer(self, corpus: EncodedCorpus) -> Scorer:
        """A scorer with these weights, whose input is the corpus."""
        scorer = corpus.new_scorer(self.config)
        if not scorer.fits(self.weights):
            raise ScanError(
                f'The detector does not fit the encoder "{self.config.settings.encoder}". '
                "Name the encoder that it was trained with."
            )
        scorer.load_state_dict(self.weights, strict=False)
        return scorer


class Predictor:
    """Runs a saved detector on text that belongs to no project."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._detector = Detector.load(path, settings)
        self._corpus = EncodedCorpus(settings, legacy=self._detector.config.legacy_features)
        self._scorer: Scorer | None = None

    @out_of_memory_as_scan_error()
    def detect(self, sentences: Sequence[Sentence]) -> list[Detection]:
        if not sentences:
            return []
        examples = Examples(sentences, self._detector.config.types)
        with TemporaryDirectory(ignore_cleanup_errors=True) as cache:
            self._corpus.load(sentences, Path(cache), Progress())
            self._scorer = self._scorer or self._detector.scorer(self._corpus)
            return detect(self._scorer, examples, np.arange(len(sentences)), Progress())
