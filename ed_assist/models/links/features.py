"""The features of each pair of events: indicators of words and attributes, and event vectors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer

from ed_assist.core.link import LinkedDocument, Pair, Place
from ed_assist.encoding.encoder import Encoder
from ed_assist.encoding.features import Features, load_features
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.workers import LOCAL, Workers

#: An event's vector is reduced to this many principal components.
COMPONENTS = 96
#: The mean length of those vectors, next to indicator features of 1.
VECTOR_NORM = 1.5
WORDS_BEFORE = 3
#: The words between two events are features if the events are at most this far apart.
NEAR = 8


@dataclass(frozen=True, eq=False)
class PairFeatures:
    """A document, with a row of features for each of its pairs."""

    document: LinkedDocument
    rows: sparse.csr_array


def pair_features(
    documents: Sequence[LinkedDocument],
    encoder: Encoder,
    cache: Path,
    progress: Progress,
    workers: Workers = LOCAL,
) -> list[PairFeatures]:
    """Computes the documents' features, without their links. Some document must have a pair."""
    sentences = [sentence for document in documents for sentence in document.sentences]
    vectors = _event_vectors(documents, load_features(sentences, encoder, cache, progress, workers))
    pairs = [(at, x, pair) for at, x in enumerate(documents) for pair in x.pairs]
    counter = CountVectorizer(analyzer=lambda x: _indicators(*x[1:]), binary=True, dtype=np.float32)
    indicators = counter.fit_transform(pairs)
    dense = np.array([[vectors[at, place] for place in pair] for at, _, pair in pairs])
    rows = sparse.csr_array(
        sparse.hstack([indicators, dense.reshape(len(pairs), -1)], format="csr")
    )
    ends = np.cumsum([len(document.pairs) for document in documents])
    return [
        PairFeatures(x, rows[end - len(x.pairs) : end])
        for x, end in zip(documents, ends, strict=True)
    ]


def _event_vectors(
    documents: Sequence[LinkedDocument], features: Features
) -> dict[tuple[int, Place], np.ndarray]:
    """The vector of each event's first word, by the document's position and the event's place."""
    raw, first = dict[tuple[int, Place], np.ndarray](), 0
    for at, document in enumerate(documents):
        rows, starts = features.read(np.arange(first, first := first + len(document.sentences)))
        for place, event in document.events.items():
            raw[at, place] = rows[starts[place[0]] + 1 + event.start].astype("float32")
    vectors = np.array(list(raw.values()))
    vectors = PCA(min(COMPONENTS, *vectors.shape), random_state=0).fit_transform(vectors)
    vectors *= VECTOR_NORM / max(np.linalg.norm(vectors, axis=1).mean(), 1e-6)
    return dict(zip(raw, vectors, strict=True))


def _indicators(document: LinkedDocument, pair: Pair) -> Iterator[str]:
    one, other = (_attributes(document, place) for place in pair)
    for name in one.keys() | other.keys():
        first, second = one.get(name), other.get(name)
        yield from (f"1 {name} {first}", f"2 {name} {second}")
        if not name.startswith("word"):
            yield f"both {name} {first} {second}"
    yield f"same word {one['word'] == other['word']}"
    for side, (sentence, start) in enumerate(pair):
        for word in document.sentences[sentence].tokens[max(0, start - WORDS_BEFORE) : start]:
            yield f"{side} follows {word.lower()}"
    (sentence, start), (later, end) = pair
    if sentence == later:
        yield f"distance {(end - start).bit_length()}"
        if end - start <= NEAR:
            for word in document.sentences[sentence].tokens[start + 1 : end]:
                yield f"between {word.lower()}"


def _attributes(document: LinkedDocument, place: Place) -> dict[str, str]:
    event, tokens = document.events[place], document.sentences[place[0]].tokens
    tense, aspect = (event.traits.get(name) for name in ("tense", "aspect"))
    return {
        **event.traits,
        "type": event.type,
        "form": f"{tense} {aspect}",
        "type and tense": f"{event.type} {tense}",
        "word": document.text(place).lower(),
        "word before": tokens[event.start - 1].lower() if event.start else "",
        "word after": " ".join(tokens[event.end : event.end + 1]).lower(),
    }
