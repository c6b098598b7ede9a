"""Import and export of 500,000 and of 1,000,000 sentences: time and peak memory.

Usage: python -m benchmarks.files CORPUS_FOLDER [FORMAT]... [--sizes N...] [--convert-to FORMAT]

The corpus is repeated under new ids. One sentence in a hundred gains a trigger before the export.
Each step has a process of its own. There are two yardsticks: `empty` only creates a project, and
`whole` only holds the file's lines, each parsed as JSON or split at its tabs.
"""

import argparse
import gc
import json
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpora import documents_of
from benchmarks.memory import peak_gigabytes
from ed_assist import Project
from ed_assist.core.corpus import Document, Trigger, sentences_of
from ed_assist.core.verdict import Decision, Verdict
from ed_assist.formats import FORMATS
from ed_assist.review import ledger
from ed_assist.store import columns
from ed_assist.store import corpus as stored_corpus
from ed_assist.store.database import in_parts
from ed_assist.transfer.converting import NewFile, convert

REVISED_ONE_IN = 100
#: Stands in the ids for the number of the copy.
COPY = "<copy>"


def write_corpus(corpus: Path, format: str, size: int, folder: Path) -> None:
    """Writes copies of the corpus one after another, which suits any format of lines."""
    target, original = FORMATS[format], documents_of(corpus)
    name, length = "train" + target.suffixes[0], len(sentences_of(original))

    @cache
    def first(sentences: int) -> bytes:
        documents = []
        for number, document in enumerate(original):
            if kept := document.sentences[:sentences]:
                documents.append(Document(f"{COPY}-{number}", kept))
                sentences -= len(kept)
        return convert([NewFile(name, documents)], target)[0].source.data

    folder.mkdir(exist_ok=True)
    with (folder / name).open("wb") as file:
        for start in range(0, size, length):
            file.write(first(min(length, size - start)).replace(COPY.encode(), b"%d" % start))


def accept_some(folder: Path) -> None:
    database = Project(folder).database
    with database.read() as connection:
        ids, triggers = columns.sentences(connection)["id"], columns.triggers(connection)
    bare = ids[~ids.isin(triggers["sentence_id"])].tolist()
    with database.write() as connection:
        trigger = Trigger(0, 1, min(stored_corpus.event_type_ids(connection)))
        for part in in_parts(bare[:: len(bare) * REVISED_ONE_IN // bare[-1]]):
            verdicts = (Verdict("simulated", x, trigger, Decision.ACCEPT, trigger) for x in part)
            ledger.record(connection, *verdicts)


def hold_whole(file: Path) -> list[object]:
    gc.disable()  # collections would take most of the time
    with file.open(encoding="utf-8") as lines:
        return [json.loads(x) if x.startswith('{"') else x.split("\t") for x in lines]


def measured(step: str, folder: Path, target: str | None = None) -> dict[str, float]:
    """A step's seconds of processor time and of the clock, and its peak memory."""
    started, started_working = time.perf_counter(), time.process_time()
    if step == "whole":
        hold_whole(*(folder / "in").iterdir())
    else:
        project = Project(folder / "project", create=True)
        if step == "import":
            project.import_files(folder / "in")
        elif step != "empty":
            project.export(folder / step, format=target)
    return {
        "gigabytes": round(peak_gigabytes(), 3),
        "seconds": round(time.perf_counter() - started, 1),
        "processor_seconds": round(time.process_time() - started_working, 1),
    }


def main(corpus: Path, format: str, size: int, target: str | None) -> None:
    with (
        TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as new,
    ):
        folder = Path(scratch)
        new.submit(write_corpus, corpus, format, size, folder / "in").result()
        steps = {x: new.submit(measured, x, folder).result() for x in ("empty", "whole", "import")}
        new.submit(accept_some, folder / "project").result()
        steps["export"] = new.submit(measured, "export", folder).result()
        if target:
            steps["convert"] = new.submit(measured, "convert", folder, target).result()
        megabytes = round(sum(file.stat().st_size for file in (folder / "in").iterdir()) / 1e6)
    print(json.dumps({"format": format, "size": size, "megabytes": megabytes} | steps), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("formats", nargs="*", default=["oneie"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[500_000, 1_000_000])
    parser.add_argument("--convert-to", choices=FORMATS)
    given = parser.parse_args()
    for name in given.formats:
        for sentences in given.sizes:
            main(given.corpus, name, sentences, given.convert_to)
