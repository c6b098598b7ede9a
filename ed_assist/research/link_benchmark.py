"""Ning et al.'s experiment, on a folder of TimeML files with a table of links and its splits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ed_assist.core.corpus import Split
from ed_assist.core.link import LinkedDocument
from ed_assist.encoding.encoder import Encoder
from ed_assist.errors import FormatError
from ed_assist.formats import timeml
from ed_assist.formats.support.gathering import from_paths
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.splits import entries_of
from ed_assist.formats.timeml.links import is_link_table, read_link_table, tabled_links
from ed_assist.models.links import scoring, systems
from ed_assist.models.links.describing import Described, describe
from ed_assist.runtime.progress import Progress

VIEWS = ("same_sentence", "nearby", "overall", "awareness")
#: The full documents by their split, and the partial ones under None.
Parts = dict[Split | None, list[Described]]


def load(paths: Sequence[Path], encoder: str, cache: Path) -> Parts:
    sources = [each for batch in from_paths(paths) for each in batch.sources]
    documents = _documents(sources)
    if not all(documents[each] for each in (*Split, None)):
        raise FormatError(
            f"{paths[0]} lacks part of what the benchmark needs: TimeML files, a table of links "
            "for some of them, and a splits.tsv that puts those into train, dev and test."
        )
    everything = [each for own in documents.values() for each in own]
    described = iter(describe(everything, Encoder(encoder), cache, Progress()))
    return {split: [next(described) for _ in own] for split, own in documents.items()}


def _documents(sources: Sequence[Source]) -> dict[Split | None, list[LinkedDocument]]:
    table = {k: v for x in filter(is_link_table, sources) for k, v in read_link_table(x).items()}
    lists = (each for each in sources if each.path.stem.lower() == "splits")
    splits = {entry.id: entry.split for each in lists for entry in entries_of(each)}
    found: dict[Split | None, list[LinkedDocument]] = defaultdict(list)
    # Platinum is TempEval-3's test set, which the poster leaves out.
    for source in (x for x in sources if timeml.recognises(x) and "platinum" not in x.path.parts):
        document, placed = timeml.read_links(source, timeml.read(source).documents[0])
        if document.name not in table:
            found[None] += [document] if document.pairs else []
        elif document.name in splits:
            links = tabled_links(table[document.name], placed)[0]
            asked = list({each.pair for each in links})
            found[splits[document.name]].append(replace(document, links=links, asked=asked))
    return found


def run(parts: Parts) -> Iterator[dict[str, Any]]:
    """A row for each system. Intervals are 95%, from resampling the test documents."""
    first: scoring.Counts | None = None
    trained = systems.trained(parts[Split.TRAIN], parts[Split.DEV], parts[None])
    for number, (name, tuned) in enumerate(trained, 1):
        counts = systems.counts(tuned.model, parts[Split.TEST])
        first = counts if first is None else first
        figures, draws = scoring.figures(counts.sum(axis=0)), scoring.resampled(counts)
        row: dict[str, Any] = {"system": number, "training": name, "dev_f": tuned.dev_f}
        row |= {"c": tuned.looseness, "vague_weight": tuned.model.vague}
        for at, view in enumerate(VIEWS):
            row[view] = dict(zip("prf", figures[at].tolist(), strict=True))
            row[view]["f_interval"] = _interval(draws[:, at, 2])
        row["gain"] = float(figures[2, 2] - scoring.figures(first.sum(axis=0))[2, 2])
        yield row | {"gain_interval": _interval((draws - scoring.resampled(first))[:, 2, 2])}


def _interval(draws: scoring.Counts) -> list[float]:
    return list(np.percentile(draws, [2.5, 97.5]).tolist())
