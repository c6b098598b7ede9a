"""Ning et al.'s experiment, on a folder of TimeML files with a table of links and its splits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ed_assist.core.arrays import Floats
from ed_assist.core.corpus import Split
from ed_assist.core.link import LinkedDocument
from ed_assist.encoding.encoder import Encoder
from ed_assist.errors import FormatError
from ed_assist.formats import timeml
from ed_assist.formats.support.gathering import from_paths
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.splits import entries_of
from ed_assist.formats.timeml.links import is_link_table, read_link_table, tabled_links
from ed_assist.models.links import evaluation
from ed_assist.models.links.features import PairFeatures, pair_features
from ed_assist.runtime.progress import Progress

VIEWS = ("same_sentence", "nearby", "overall", "awareness")
#: The full documents by their split, and the partial ones under None.
Parts = dict[Split | None, list[PairFeatures]]


def load(paths: Sequence[Path], encoder: str, cache: Path) -> Parts:
    """Reads the benchmark's documents, and computes their features."""
    sources = [source for batch in from_paths(paths) for source in batch.sources]
    documents = _documents(sources)
    if not all(documents[split] for split in (*Split, None)):
        raise FormatError(
            f"{paths[0]} lacks part of what the benchmark needs: TimeML files, a table of links "
            "for some of them, and a splits.tsv that puts those into train, dev and test."
        )
    everything = [document for part in documents.values() for document in part]
    features = iter(pair_features(everything, Encoder(encoder), cache, Progress()))
    return {split: [next(features) for _ in part] for split, part in documents.items()}


def _documents(sources: Sequence[Source]) -> dict[Split | None, list[LinkedDocument]]:
    table = {k: v for x in filter(is_link_table, sources) for k, v in read_link_table(x).items()}
    lists = (source for source in sources if source.path.stem.lower() == "splits")
    splits = {entry.id: entry.split for source in lists for entry in entries_of(source)}
    parts: dict[Split | None, list[LinkedDocument]] = defaultdict(list)
    # Platinum is TempEval-3's test set, which the paper leaves out.
    for source in (x for x in sources if timeml.recognises(x) and "platinum" not in x.path.parts):
        document, placed = timeml.read_links(source, timeml.read(source).documents[0])
        if document.name not in table:
            parts[None] += [document] if document.pairs else []
        elif document.name in splits:
            links = tabled_links(table[document.name], placed)[0]
            asked = list({link.pair for link in links})
            parts[splits[document.name]].append(replace(document, links=links, asked=asked))
    return parts


def run(parts: Parts) -> Iterator[dict[str, Any]]:
    """Yields each system's scores, with 95% intervals from resampling the test documents."""
    first: Floats | None = None
    trained = evaluation.train_systems(parts[Split.TRAIN], parts[Split.DEV], parts[None])
    for number, (name, tuned) in enumerate(trained, 1):
        counts = evaluation.document_counts(tuned.model, parts[Split.TEST])
        first = counts if first is None else first
        figures, draws = evaluation.scores(counts.sum(axis=0)), evaluation.bootstrap_scores(counts)
        row: dict[str, Any] = {"system": number, "training": name, "dev_f": tuned.dev_f1}
        row |= {"c": tuned.inverse_regularization, "vague_weight": tuned.model.vague}
        for at, view in enumerate(VIEWS):
            row[view] = dict(zip("prf", figures[at].tolist(), strict=True))
            row[view]["f_interval"] = _interval(draws[:, at, 2])
        row["gain"] = float(figures[2, 2] - evaluation.scores(first.sum(axis=0))[2, 2])
        gains = (draws - evaluation.bootstrap_scores(first))[:, 2, 2]
        yield row | {"gain_interval": _interval(gains)}


def _interval(draws: Floats) -> list[float]:
    return list(np.percentile(draws, [2.5, 97.5]).tolist())
