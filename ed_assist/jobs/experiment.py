"""The experiment job: runs the cells that are not finished, and keeps each as it ends."""

import hashlib
import time
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from ed_assist.corpus import Document, Sentence, Split, sentences_of
from ed_assist.errors import ScanError
from ed_assist.experiments.cell import run_cell
from ed_assist.experiments.conditions import Annotations, condition
from ed_assist.experiments.plan import METHODS, Cell, Plan, Result, Setting
from ed_assist.formats.files import read_paths
from ed_assist.jobs.labelled import documents_of
from ed_assist.localize.encoder import Encoder
from ed_assist.localize.features import load_features
from ed_assist.localize.workers import Workers
from ed_assist.progress import Progress
from ed_assist.review.labels import all_sentences
from ed_assist.store import cells, event_types, verdicts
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
    documents, people = _documents(database), _annotations(plan)
    labels = _checksum(documents)

    def key_of(cell: Cell) -> str:
        described = guidelines if "prompt" in METHODS[cell.method].changes else None
        return _checksum([labels, cell, described, {x: [*y.items()] for x, y in people.items()}])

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
    for result, cell in zip(workers.each(tasks), waiting, strict=True):
        with database.write() as connection:
            cells.put(connection, cells.Finished(keys[cell], labels, cell, result))
    return (
        f"Cells run: {size:,}, in {time.monotonic() - started:.0f} s. "
        f"Kept from before: {len(keys) - size:,}."
    )


def _documents(database: Database) -> list[Document]:
    """With the accepted triggers, and nothing else of the verdicts."""
    with database.read() as connection:
        outcomes = verdicts.outcomes(connection)
    found = [
        Document(
            each.id,
            tuple(Sentence(x.tokens, x.triggers, annotated=x.annotated) for x in each.sentences),
            each.split,
        )
        for each in documents_of(database, list(all_sentences(database)), outcomes)
    ]
    labelled = {each.split for each in found if any(x.triggers for x in each.sentences)}
    if missing := [split for split in Split if split not in labelled]:
        raise ScanError(
            f"An experiment needs labels in train, dev and test, and {missing[0]} has none. "
            "Import it, or draw the splits on the Corpus page."
        )
    return found


def _annotations(plan: Plan) -> Annotations:
    return {
        path: {
            sentence.tokens: sentence.triggers
            for file in read_paths([Path(path)])
            for sentence in sentences_of(file.documents)
        }
        for path in plan.annotators
    }


def _checksum(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()
