"""Import and export of 50,000 and of 500,000 sentences: time and peak memory.

Usage: python -m benchmarks.files CORPUS_FOLDER [FORMAT]...

The corpus is repeated under new ids. One sentence in a hundred gains a trigger before the export.
"""

import json
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpora import documents_of
from benchmarks.memory import peak_gigabytes
from ed_assist import Project
from ed_assist.core.corpus import Document, Trigger
from ed_assist.core.verdict import Decision, Verdict
from ed_assist.formats import FORMATS
from ed_assist.review import labels, ledger
from ed_assist.store import corpus as stored_corpus
from ed_assist.transfer.converting import Names, conversions

SIZES = (50_000, 500_000)
REVISED_ONE_IN = 100


def write_corpus(corpus: Path, format: str, size: int, folder: Path) -> None:
    original, documents = documents_of(corpus), list[Document]()
    copies = (replace(document, id=f"{document.id}-{n}") for n in count() for document in original)
    while size:
        document = next(copies)
        documents.append(replace(document, sentences=document.sentences[:size]))
        size -= len(documents[-1].sentences)
    planned = conversions("train", ".", documents, FORMATS[format], Names())
    for source in FORMATS[format].revise(planned):
        for part in (source, *source.companions):
            (folder / part.name).write_bytes(part.data)


def accept_some(folder: Path) -> None:
    database = Project(folder).database
    bare = [x.id for x in labels.all_sentences(database) if not x.sentence.triggers]
    with database.write() as connection:
        trigger = Trigger(0, 1, min(stored_corpus.event_type_ids(connection)))
        for sentence_id in bare[:: len(bare) * REVISED_ONE_IN // bare[-1]]:
            verdict = Verdict("simulated", sentence_id, trigger, Decision.ACCEPT, trigger)
            ledger.record(connection, verdict)


def timed(step: str, folder: Path) -> tuple[float, float]:
    started = time.perf_counter()
    project = Project(folder / "project", create=True)
    if step == "import":
        project.import_files(folder / "in")
    else:
        project.export(folder / "out")
    return time.perf_counter() - started, peak_gigabytes()


def main(corpus: Path, format: str) -> None:
    spawn, totals = multiprocessing.get_context("spawn"), []
    for size in SIZES:
        with (
            TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh,
        ):
            folder = Path(scratch)
            (folder / "in").mkdir()
            fresh.submit(write_corpus, corpus, format, size, folder / "in").result()
            importing = fresh.submit(timed, "import", folder).result()
            fresh.submit(accept_some, folder / "project").result()
            exporting = fresh.submit(timed, "export", folder).result()
            megabytes = sum(file.stat().st_size for file in (folder / "in").iterdir()) / 1e6
        totals.append(importing[0] + exporting[0])
        figures = {"seconds_and_gigabytes": {"import": importing, "export": exporting}}
        print(json.dumps({"format": format, "size": size, "megabytes": megabytes} | figures))
    print(json.dumps({"format": format, "times_as_long": totals[1] / totals[0]}), flush=True)


if __name__ == "__main__":
    for name in sys.argv[2:] or ["oneie"]:
        main(Path(sys.argv[1]), name)
