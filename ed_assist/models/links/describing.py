"""A row of features for each pair of events: simple ones, and the encoder's."""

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
from ed_assist.runtime.workers import ALONE, Workers

COMPONENTS = 96
#: Of an event's vector, beside simple features of 1.
LENGTH = 1.5
WORDS_BEFORE = 3
NEAR = 8


@dataclass(frozen=True, eq=False)
class Described:
    document: LinkedDocument
    rows: sparse.csr_array  # one for each of its pairs


def describe(
    documents: Sequence[LinkedDocument],
    encoder: Encoder,
    cache: Path,
    progress: Progress,
    workers: Workers = ALONE,
) -> list[Described]:
    """No label has a say in it. At least one document has a pair."""
    sentences = [each for document in documents for each in document.sentences]
    vectors = _event_vectors(documents, load_features(sentences, encoder, cache, progress, workers))
    pairs = [(at, each, pair) for at, each in enumerate(documents) for pair in each.pairs]
    counter = CountVectorizer(analyzer=lambda x: _simple(*x[1:]), binary=True, dtype=np.float32)
    simple = counter.fit_transform(pairs)
    dense = np.array([[vectors[at, place] for place in pair] for at, _, pair in pairs])
    rows = sparse.csr_array(sparse.hstack([simple, dense.reshape(len(pairs), -1)], format="csr"))
    ends = np.cumsum([len(each.pairs) for each in documents])
    return [
        Described(x, rows[end - len(x.pairs) : end]) for x, end in zip(documents, ends, strict=True)
    ]


def _event_vectors(
    documents: Sequence[LinkedDocument], features: Features
) -> dict[tuple[int, Place], np.ndarray]:
    found, first = dict[tuple[int, Place], np.ndarray](), 0
    for at, document in enumerate(documents):
        rows, starts = features.read(np.arange(first, first := first + len(document.sentences)))
        found |= {(at, x): rows[starts[x[0]] + 1 + x[1]].astype("float32") for x in document.events}
    vectors = np.array(list(found.values()))
    vectors = PCA(min(COMPONENTS, *vectors.shape), random_state=0).fit_transform(vectors)
    vectors *= LENGTH / max(np.linalg.norm(vectors, axis=1).mean(), 1e-6)
    return dict(zip(found, vectors, strict=True))


def _simple(document: LinkedDocument, pair: Pair) -> Iterator[str]:
    one, other = (_about(document, place) for place in pair)
    for name in one.keys() | other.keys():
        own, others = one.get(name), other.get(name)
        yield from (f"1 {name} {own}", f"2 {name} {others}")
        if not name.startswith("word"):
            yield f"both {name} {own} {others}"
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


def _about(document: LinkedDocument, place: Place) -> dict[str, str]:
    event, tokens = document.events[place], document.sentences[place[0]].tokens
    tense, aspect = (event.traits.get(each) for each in ("tense", "aspect"))
    return {
        **event.traits,
        "type": event.type,
        "form": f"{tense} {aspect}",
        "type and tense": f"{event.type} {tense}",
        "word": document.text(place).lower(),
        "word before": tokens[place[1] - 1].lower() if place[1] else "",
        "word after": " ".join(tokens[event.end : event.end + 1]).lower(),
    }
