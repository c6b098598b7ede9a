"""`Detector`: a saved model, used on text outside any project."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ed_assist.core.corpus import Sentence
from ed_assist.formats.support.segmenting import tokens, word_edges
from ed_assist.models.triggers.config import detector_settings, read_detector_config


@dataclass(frozen=True)
class Prediction:
    """A trigger that a detector found."""

    start: int  # in characters if the sentence was a string, and otherwise in tokens
    end: int
    text: str
    type: str
    confidence: float


class Detector:
    """Finds triggers in new text, with a model from `Project.save_detector`."""

    def __init__(self, file: str | PathLike[str], *, encoder: str | None = None) -> None:
        """Loads a saved detector. Give `encoder` if the one it was trained with has moved."""
        path = Path(file).expanduser()
        settings = detector_settings(path, {"encoder": encoder} if encoder else {})
        self.types = list(read_detector_config(path).types)
        # Imported here because it loads torch, which takes seconds.
        from ed_assist.models.triggers.detector import Predictor

        self._predictor = Predictor(path, settings)

    def predict(self, sentences: Iterable[str | Sequence[str]]) -> list[list[Prediction]]:
        """The triggers of each sentence, which is a string or a list of tokens."""
        given = [sentences] if isinstance(sentences, str) else list(sentences)
        tokenized, offsets = [], []  # offsets: each token's characters, for a string
        for sentence in given:
            if isinstance(sentence, str):
                offsets.append(tokens(sentence, word_edges(sentence)))
                tokenized.append(Sentence(tuple(sentence[a:b] for a, b in offsets[-1])))
            else:
                offsets.append([])
                tokenized.append(Sentence(tuple(sentence)))
        predictions: list[list[Prediction]] = [[] for _ in given]
        for index, trigger, confidence in self._predictor.detect(tokenized):
            sentence, start, end = given[index], trigger.start, trigger.end
            text = tokenized[index].text(start, end)
            if isinstance(sentence, str):
                start, end = offsets[index][start][0], offsets[index][end - 1][1]
                text = sentence[start:end]
            predictions[index].append(Prediction(start, end, text, trigger.type, confidence))
        return predictions
