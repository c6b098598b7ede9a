"""A first scan of a corpus and of ten times as much: time and peak memory.

Usage: python -m benchmarks.large_scan CORPUS_FOLDER

Each copy's documents are shuffled, so that no shard of features is found in the cache.
"""

import json
import multiprocessing
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpora import documents_of
from benchmarks.speed import scan
from ed_assist import Project
from ed_assist.core.corpus import Split
from ed_assist.formats import oneie

COPIES = (1, 10)


def repeated(corpus: Path, copies: int, folder: Path) -> None:
    original = documents_of(corpus)
    documents = [replace(x, id=f"{x.id}-{n}") for n in range(copies) for x in original]
    random.Random(0).shuffle(documents)
    for split in Split:
        (folder / f"{split}.jsonl").write_bytes(
            oneie.write([x for x in documents if x.split is split])
        )
    Project(folder / "project", create=True).import_files(*folder.glob("*.jsonl"))


def main(corpus: Path) -> None:
    spawn, times = multiprocessing.get_context("spawn"), []
    for copies in COPIES:
        with (
            TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh,
        ):
            fresh.submit(repeated, corpus, copies, Path(scratch)).result()
            seconds, gigabytes = fresh.submit(scan, Path(scratch) / "project").result()
        times.append(seconds)
        print(
            json.dumps({"copies": copies, "seconds": seconds, "gigabytes": gigabytes}), flush=True
        )
    print(json.dumps({"times_as_long": times[1] / times[0]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
