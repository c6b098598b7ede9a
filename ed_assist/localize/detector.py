"""The detector: one trained model, which can be saved and used on other text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from ed_assist.corpus import Sentence, Trigger
from ed_assist.errors import ScanError
from ed_assist.localize.blueprint import Blueprint
from ed_assist.localize.detector_file import FORMAT, checksum, read_blueprint
from ed_assist.localize.devices import refusing_out_of_memory
from ed_assist.localize.examples import Batch, Examples, Indexes
from ed_assist.localize.sampling import each_batch, uniform_floors
from ed_assist.localize.scorers import Corpus, Scorer
from ed_assist.localize.settings import Settings, Threshold
from ed_assist.progress import Progress

Detected = tuple[int, Trigger, float]  # the sentence's index, and the sigmoid of the margin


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
    is_uniform = blueprint.settings.threshold is Threshold.UNIFORM or not blueprint.has_slot

    def in_batch(batch: Batch) -> list[Detected]:
        scored = scorer(batch)
        [scores] = scored.scores.cpu()
        margins = scores - uniform_floors(scores, batch) if is_uniform else scores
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
