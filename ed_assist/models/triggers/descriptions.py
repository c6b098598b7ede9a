"""What the encoder makes of the event types' names, guidelines and seed words.

A guideline names the event and its participants alike, as in "A vendor fixes a flaw". A small
classifier, trained on the sentences below, tells which words are the events.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from ed_assist.core.arrays import Floats
from ed_assist.core.corpus import Sentence
from ed_assist.formats.support import segmenting
from ed_assist.models.triggers.config import name_as_words

#: Model-written sentences on many subjects. A star marks a word that expresses an event.
EVENT_EXAMPLES = """
The company *hired two engineers after the *merger with its rival was *approved .
She *wrote a long letter to her brother , who *lives in a small town near the coast .
Heavy rain *delayed the *arrival of the ship , and the cargo was *unloaded on Monday .
The protein *binds to the receptor and *inhibits the *growth of tumour cells .
Officials *denied that the *collapse of the bridge had been *caused by poor steel .
A patient *developed a fever after *taking the drug , and *recovered within a week .
The bank 's shares *fell sharply when its chief executive *resigned .
Users who *install the program can *delete their files from the server .
Soldiers *crossed the river at night , *burning several villages during the *invasion .
The old man *opened the door , *looked at the children and *laughed .
Voters *elected a new president , whose *victory *surprised the government and the army .
The *removal of the statue *angered many people in the city .
Farmers are *selling their land because the price of water has *risen .
A judge *rejected the *appeal , and the woman 's lawyer *left the court .
Researchers *measured the temperature of the samples and *published their results .
The team *won the cup in 1998 , a year before the *closure of its stadium .
Thieves *broke into a house and *took money , a computer and some personal documents .
The two countries *signed a treaty after months of *negotiations .
Workers *repaired the machine , which is an important part of the system .
His *departure was *followed by a *celebration that the whole family *attended .
"""
#: A longer guideline is cut here. Its later sentences have almost no weight anyway.
MAX_GUIDELINE_CHARACTERS = 1000
PARENT_WEIGHT = 0.3


@dataclass(frozen=True)
class TypeDescription:
    """What a project says about an event type, apart from its labels."""

    name: str
    guideline: str = ""
    seed_words: Sequence[str] = ()

    def seed_phrases(self) -> list[tuple[str, ...]]:
        """The tokens of each seed word or phrase, in lower case."""
        return [tokens for x in self.seed_words if (tokens := _tokens(x.lower().rstrip("*")))]

    def own_name(self) -> tuple[str, ...]:
        """The tokens of the name's last part, in lower case: "phishing" for Attack.Phishing."""
        return _tokens(name_as_words(self.name.replace(":", ".").rpartition(".")[2]).lower())

    def seed_forms(self) -> set[tuple[str, ...]]:
        """The phrases to look for. A corpus may keep "spear-phishing" as one token, or cut it."""
        uncut = (tuple(x.lower().rstrip("*").split()) for x in self.seed_words)
        return {*self.seed_phrases(), *filter(None, uncut)}


@dataclass(frozen=True)
class Terms:
    """The words that describe one type. Each field has one entry for each word."""

    words: list[str]
    origins: list[str]  # "name", "guideline" or "seed words"
    vectors: Floats
    weights: Floats  # how far each says what the type's triggers are like


class EventWords:
    """Tells the words that express an event, of whatever type, from all others."""

    def __init__(self, encode: Callable[[Sequence[Sentence]], Floats]) -> None:
        """`encode` gives a vector for each token of some sentences."""
        marked = [line.split() for line in EVENT_EXAMPLES.strip().splitlines()]
        self.examples = encode([Sentence(tuple(x.lstrip("*") for x in line)) for line in marked])
        is_event = [word.startswith("*") for line in marked for word in line]
        model = LogisticRegression(C=0.01).fit(self.examples, is_event)
        self._weights, self._bias = model.coef_[0].astype(np.float32), float(model.intercept_[0])
        unit = normalize(self.examples - self.examples.mean(axis=0))
        #: How widely cosines vary under this encoder, measured against the mean event word.
        self.cosine_spread = float((unit @ normalize([unit[is_event].mean(axis=0)])[0]).std())

    def log_odds(self, vectors: Floats) -> Floats:
        log_odds: Floats = vectors @ self._weights + self._bias
        return log_odds


def terms_of(
    types: Sequence[TypeDescription],
    encode: Callable[[Sequence[Sentence]], Floats],
    event_words: EventWords,
) -> list[Terms]:
    """Encodes each type's description as one text, in which its parts explain each other."""
    texts = [list(_described(x)) for x in types]
    encoded = encode([Sentence(tuple(word for word, _, _ in text)) for text in texts])
    by_type = np.split(encoded, np.cumsum([len(text) for text in texts[:-1]], dtype=int))
    terms = []
    for text, vectors in zip(texts, by_type, strict=True):
        words, origins, weights = map(list, zip(*text, strict=True))
        # A name or a seed word counts even if it is a noun such as "ransom".
        least = 0.5 * np.not_equal(origins, "guideline")
        as_event = np.maximum(expit(event_words.log_odds(vectors) + 1), least)
        has_letters = [any(map(str.isalpha, word)) for word in words]
        terms.append(Terms(words, origins, vectors, as_event * weights * has_letters))
    return terms


def _described(description: TypeDescription) -> Iterator[tuple[str, str, float]]:
    """Yields each token of a description with its origin, and the weight that its place gives it.

    The first part of a name like Conflict.Attack is shared with other types, and a guideline's
    later sentences tend to say what does not count. So both weigh less.
    """
    parent, _, own = description.name.replace(":", ".").rpartition(".")
    for part, weight in ((parent, PARENT_WEIGHT), (own, 1.0)):
        yield from ((word, "name", weight) for word in _tokens(name_as_words(part).lower()))
    yield ":", "name", 0.0
    for phrase in description.seed_phrases():
        yield from ((word, "seed words", 1 / len(phrase)) for word in phrase)
        yield ",", "seed words", 0.0
    guideline = description.guideline[:MAX_GUIDELINE_CHARACTERS]
    if spans := segmenting.tokens(guideline, segmenting.word_edges(guideline)):
        starts = list(segmenting.sentence_starts(guideline, spans, wrapped=True))
        for at, (start, end) in enumerate(spans):
            yield (
                guideline[start:end],
                "guideline",
                1 / np.searchsorted(starts, at, "right") ** 2,
            )


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(text[a:b] for a, b in segmenting.tokens(text, segmenting.word_edges(text)))
