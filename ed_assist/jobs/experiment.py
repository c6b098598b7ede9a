"""The experiment job: runs the cells that are not finished, and stores each as it ends."""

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
from ed_assist.research.experiments.conditions import effective_plan, make_condition
from ed_assist.research.experiments.plan import METHODS, Cell, Plan, Result, Setting
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.workers import Workers
from ed_assist.store import corpus, jobs
from ed_assist.store.database import Database


def run_experiment(
    database: Database, arguments: dict[str, Any], progress: Progress, workers: Workers
) -> str:
    started = time.monotonic()
    cache = database.cache.resolve()
    with database.read() as connection:
        finished = jobs.cells_by_key(connection)
        guidelines = {x.name: x.guideline for x in corpus.event_types(connection)}
    _require_labels(documents := settled_documents(database))
    plan = effective_plan(msgspec.convert(arguments, Plan), documents)
    people = {path: _annotators_labels(path, guidelines) for path in plan.annotators}
    labels, by_people = checksum(documents), checksum({x: [*y.items()] for x, y in people.items()})

    def key_of(cell: Cell) -> str:
        """A checksum of all that the cell's result depends on. Finished cells are stored by it."""
        described = guidelines if "prompt" in METHODS[cell.method].changes else None
        return checksum([labels, cell, cell.settings, described, by_people])

    def work(cell: Cell, part: Progress) -> Result:
        return run_cell(cell, make_condition(documents, cell, people), guidelines, cache, part)

    keys = {cell: key_of(cell) for cell in plan.cells()}
    if not any(guidelines.values()) and any(x.method == "prompt-description" for x in keys):
        raise ScanError("No type has a description. Write guidelines on the Event types page.")
    waiting = [cell for cell, key in keys.items() if key not in finished]
    if waiting and not plan.sentences and plan.setting is not Setting.SANITY:
        reading = progress.part(0, 0.1, "Reading the corpus with the encoder")
        load_features(sentences_of(documents), Encoder(plan.encoder), cache, reading, workers)
    with database.write() as connection:  # stored again, to count as the latest results
        for key in filter(finished.__contains__, keys.values()):
            jobs.put_cell(connection, finished[key])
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
            jobs.put_cell(connection, jobs.FinishedCell(keys[cell], labels, cell, result))
    return (
        f"Cells run: {size:,}, in {time.monotonic() - started:.0f} s. "
        f"Kept from before: {len(keys) - size:,}."
    )


def _require_labels(documents: Sequence[Document]) -> None:
    labelled = {d.split for d in documents if any(x.triggers for x in d.sentences)}
    if missing := [split for split in Split if split not in labelled]:
        raise ScanError(
            f"An experiment needs labels in train, dev and test, and {missing[0]} has none. "
            "Import it, or draw the splits on the Corpus page."
        )


def _annotators_labels(
    path: str, types: Collection[str]
) -> dict[tuple[str, ...], tuple[Trigger, ...]]:
    """One annotator's triggers, by the sentence's tokens, from a file or a folder."""
    labels: dict[tuple[str, ...], tuple[Trigger, ...]] = {}
    for file in read_paths([Path(path)]):
        if unknown := sorted(file.labels().difference(types)):
            raise ScanError(
                f"{path} has event types that the project lacks: {some_of(unknown)}. "
                "Spell them as the project does."
            )
        in_file = {x.tokens: x.triggers for x in sentences_of(file.documents)}
        # A short sentence can be in two files by chance.
        if 2 * len(in_file.keys() & labels.keys()) > min(len(in_file), len(labels)):
            raise ScanError(
                f"{file.source.name} has the same sentences as another file in {path}, which "
                "counts as one person. Name each person's file or folder separately."
            )
        labels |= in_file
    return labels
