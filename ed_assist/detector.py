"""`Detector`: a saved model, used on text outside any project."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ed_assist.core.corpus import Sentence
from ed_assist.formats.support.segmenting import tokens, word_edges
from ed_assist.models.triggers.detector_file import read_blueprint, settings_for_use


@dataclass(frozen=True)
class Prediction:
    start: int  # in the characters or the tokens that were given
    end: int
    text: str
    type: str
    confidence: float


class Detector:
    def __init__(self, file: str | PathLike[str], *, encoder: str | None = None) -> None:
        """`encoder` says where the encoder that it was trained with is, if that has moved."""
        path = Path(file).expanduser()
        settings = settings_for_use(path, {"encoder": encoder} if encoder else {})
        self.types = list(read_blueprint(path).types)
        # Imported here: it loads torch, which takes seconds.
        from ed_assist.models.triggers.detector import Predictor

        self._predictor = Predictor(path, settings)

    def predict(self, sentences: Iterable[str | Sequence[str]]) -> list[list[Prediction]]:
        """The triggers of each sentence, which is a string or a list of tokens."""
        given = [sentences] if isinstance(sentences, str) else list(sentences)
        spans = [tokens(s, word_edges(s)) if isinstance(s, str) else [] for s in given]
        split = [
            Sentence(tuple(each[a:b] for a, b in own) if isinstance(each, str) else tuple(each))
            for each, own in zip(given, spans, strict=True)
        ]
        found: list[list[Prediction]] = [[] for _ in given]
        for index, trigger, confidence in self._predictor.detect(split):
            sentence, start, end = given[index], trigger.start, trigger.end
            text = split[index].text(start, end)
            if isinstance(sentence, str):
                start, end = spans[index][start][0], spans[index][end - 1][1]
                text = sentence[start:end]
            found[index].append(Prediction(start, end, text, trigger.type, confidence))
        return found
