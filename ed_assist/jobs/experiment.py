"""The experiment job: runs the cells that are not finished, and keeps each as it ends."""

import time
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from ed_assist.core.corpus import Document, Split, Trigger, sentences_of
from ed_assist.encoding.encoder import Encoder
from ed_assist.encoding.features import load_features
from ed_assist.errors import ScanError
from ed_assist.formats.support.loading import read_paths, some_of
from ed_assist.jobs.labelled import checksum, settled_documents
from ed_assist.research.experiments.cell import run_cell
from ed_assist.research.experiments.conditions import condition
from ed_assist.research.experiments.plan import METHODS, Cell, Plan, Result, Setting
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.workers import Workers
from ed_assist.store import cells, event_types
from ed_assist.store.database import Database


def run_experiment(
    database: Database, arguments: dict[str, Any], progress: Progress, workers: Workers
) -> str:
    started, plan, cache = (
        time.monotonic(),
        msgspec.convert(arguments, Plan),
        database.cache.resolve(),
    )
    with database.read() as connection:
        finished = cells.by_key(connection)
        guidelines = {each.name: each.guideline for each in event_types.listed(connection)}
    _require_labels(documents := settled_documents(database))
    people = {path: _labels_of(path, guidelines) for path in plan.annotators}
    labels, by_people = checksum(documents), checksum({x: [*y.items()] for x, y in people.items()})

    def key_of(cell: Cell) -> str:
        described = guidelines if "prompt" in METHODS[cell.method].changes else None
        return checksum([labels, cell, cell.settings, described, by_people])

    def work(cell: Cell, stretch: Progress) -> Result:
        return run_cell(cell, condition(documents, cell, people), guidelines, cache, stretch)

    keys = {each: key_of(each) for each in plan.cells()}
    if not any(guidelines.values()) and any(x.method == "prompt-description" for x in keys):
        raise ScanError("No type has a description. Write guidelines on the Event types page.")
    waiting = [cell for cell, key in keys.items() if key not in finished]
    if waiting and not plan.sentences and plan.setting is not Setting.SANITY:
        reading = progress.part(0, 0.1, "Reading the corpus with the encoder")
        load_features(sentences_of(documents), Encoder(plan.encoder), cache, reading, workers)
    with database.write() as connection:  # so that these count as the latest
        for key in (each for each in keys.values() if each in finished):
            cells.put(connection, finished[key])
    size = len(waiting)
    tasks = [
        (
            partial(work, cell),
            progress.part(0.1, 1).part(at / size, (at + 1) / size, f"Cell {at + 1} of {size}"),
        )
        for at, cell in enumerate(waiting)
    ]
    for result, cell in zip(workers.results(tasks), waiting, strict=True):
        with database.write() as connection:
            cells.put(connection, cells.Finished(keys[cell], labels, cell, result))
    return (
        f"Cells run: {size:,}, in {time.monotonic() - started:.0f} s. "
        f"Kept from before: {len(keys) - size:,}."
    )


def _require_labels(documents: Sequence[Document]) -> None:
    labelled = {each.split for each in documents if any(x.triggers for x in each.sentences)}
    if missing := [split for split in Split if split not in labelled]:
        raise ScanError(
            f"An experiment needs labels in train, dev and test, and {missing[0]} has none. "
            "Import it, or draw the splits on the Corpus page."
        )


def _labels_of(path: str, types: Collection[str]) -> dict[tuple[str, ...], tuple[Trigger, ...]]:
    """One person's."""
    found: dict[tuple[str, ...], tuple[Trigger, ...]] = {}
    for file in read_paths([Path(path)]):
        if unknown := sorted(file.labels().difference(types)):
            raise ScanError(
                f"{path} has event types that the project lacks: {some_of(unknown)}. "
                "Spell them as the project does."
            )
        own = {each.tokens: each.triggers for each in sentences_of(file.documents)}
        # A short sentence can stand in two files by chance.
        if 2 * len(own.keys() & found.keys()) > min(len(own), len(found)):
            raise ScanError(
                f"{file.source.name} has the same sentences as another file in {path}, which "
                "counts as one person. Name each person's labels with an --annotator of their own."
            )
        found |= own
    return found
