"""The detector: one trained model, which can be saved and used on other text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
import safetensors.torch
import torch
from scipy.special import logit
from torch import Tensor

from ed_assist.core.arrays import Indexes
from ed_assist.core.corpus import Sentence, Trigger
from ed_assist.errors import ScanError
from ed_assist.models.triggers.blueprint import Blueprint
from ed_assist.models.triggers.detector_file import FORMAT, checksum, read_blueprint
from ed_assist.models.triggers.examples import Batch, Examples
from ed_assist.models.triggers.sampling import each_batch, uniform_floors
from ed_assist.models.triggers.scorers import Corpus, Scorer
from ed_assist.models.triggers.settings import Settings, Threshold
from ed_assist.runtime.devices import refusing_out_of_memory
from ed_assist.runtime.progress import Progress

#: The sentence's index, the trigger, and the sigmoid of its margin over the threshold.
Detected = tuple[int, Trigger, float]
#: A tuned threshold can be this far below a model's own.
SLACK = 6.0


@dataclass(frozen=True)
class Detector:
    blueprint: Blueprint
    weights: dict[str, Tensor]

    @classmethod
    def load(cls, path: Path, settings: Settings) -> "Detector":
        blueprint = replace(read_blueprint(path), settings=settings)
        return cls(blueprint, safetensors.torch.load(path.read_bytes()))

    def to_safetensors(self) -> bytes:
        blueprint = msgspec.json.encode(self.blueprint).decode()
        weights = (self.weights[name].numpy() for name in sorted(self.weights))
        about = {"format": FORMAT, "blueprint": blueprint, "checksum": checksum(blueprint, weights)}
        return safetensors.torch.save(self.weights, about)

    def scorer(self, corpus: Corpus) -> Scorer:
        scorer = corpus.new_scorer(self.blueprint)
        if not scorer.fits(self.weights):
            raise ScanError(
                f'The detector does not fit the encoder "{self.blueprint.settings.encoder}". '
                "Name the encoder that it was trained with."
            )
        scorer.load_state_dict(self.weights, strict=False)
        return scorer


class Predictor:
    """A saved detector, for text that belongs to no project."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._detector, self._corpus = Detector.load(path, settings), Corpus(settings)
        self._scorer: Scorer | None = None

    @refusing_out_of_memory()
    def detect(self, sentences: Sequence[Sentence]) -> list[Detected]:
        if not sentences:
            return []
        examples = Examples(sentences, self._detector.blueprint.types)
        with TemporaryDirectory(ignore_cleanup_errors=True) as cache:
            self._corpus.read(sentences, Path(cache), Progress())
            self._scorer = self._scorer or self._detector.scorer(self._corpus)
            return detect(self._scorer, examples, np.arange(len(sentences)), Progress())


def detect(
    scorer: Scorer, examples: Examples, indexes: Indexes, progress: Progress, slack: float = 0
) -> list[Detected]:
    """Each word that passes the threshold, with its best type. Of overlapping ones, the best.

    `slack` lowers the threshold.
    """
    blueprint = scorer.blueprint
    tuned = blueprint.tuned_threshold if blueprint.settings.threshold is Threshold.TUNED else 0
    is_uniform = blueprint.settings.threshold is Threshold.UNIFORM or not blueprint.has_slot

    def in_batch(batch: Batch) -> list[Detected]:
        scored = scorer(batch)
        [scores] = scored.scores.cpu()
        margins = scores - tuned - (uniform_floors(scores, batch) if is_uniform else 0)
        passing = margins + slack > 0
        best, types = (x.numpy() for x in scores.masked_fill(~passing, -torch.inf).max(dim=1))
        words = np.flatnonzero(np.isfinite(best))
        lengths = (scored.length_logits(words, types[words]).argmax(dim=1) + 1).tolist()
        found, covered = [], set[int]()
        for word, length in sorted(zip(words, lengths, strict=True), key=lambda x: -best[x[0]]):
            if covered.isdisjoint(range(word, word + length)):
                covered.update(range(word, word + length))
                start = int(batch.tokens[word])
                trigger = Trigger(start, start + length, examples.types[types[word]])
                confidence = float(margins[word, types[word]].double().sigmoid())
                found.append((int(batch.sentences[batch.sentence_of[word]]), trigger, confidence))
        return found

    return sorted(
        x for part in each_batch(scorer, examples, indexes, in_batch, progress) for x in part
    )


def tuned_threshold(scorer: Scorer, examples: Examples, unseen: Indexes) -> float:
    """The margin above which a scorer predicts best, in sentences that it has not learned from."""
    annotated = unseen[[examples.sentences[index].annotated for index in unseen]]
    found = detect(scorer, examples, annotated, Progress(), SLACK)
    return float(logit(min(best_threshold(found, examples.sentences)[0], 1 - 1e-9)))


def best_threshold(found: Sequence[Detected], given: Sequence[Sentence]) -> tuple[float, float]:
    """The confidence from which to keep predictions, chosen on incomplete labels, and its merit.

    The merit is right² / predicted, which follows precision times recall however few of the
    triggers are labelled (Lee and Liu, 2003). F1 on such labels would favour precision. A standard
    error is taken off `right`, or on little text a few lucky hits would win.
    """
    ranked = sorted(found, key=lambda each: -each[2])
    right = np.cumsum([trigger in given[at].triggers for at, trigger, _ in ranked])
    if not len(right) or right[-1] < 2:
        return 0.5, 0.0
    merits = (right - np.sqrt(right)) ** 2 / np.arange(1, len(ranked) + 1)
    return ranked[merits.argmax()][2], float(merits.max())
