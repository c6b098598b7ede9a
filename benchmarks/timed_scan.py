"""Times a first scan or a retraining, with whichever ed-assist is on the path.

Usage: python -P benchmarks/timed_scan.py PROJECT_FOLDER ENCODER [CORPUS_FOLDER]

With a corpus, the project is made and scanned, and a simulated reviewer gives it 100 verdicts.
Only the public API is used, so that `speed.py` can run this with an earlier release.
"""

import json
import sys
import time
from importlib import import_module

from benchmarks.memory import peak_gigabytes

VERDICTS = 100
#: Start-up is timed apart from the scan, as it is left out of a plain pass.
FOR_TRAINING = ("ed_assist.jobs.scan", "torch._dynamo")
FOR_ENCODING = tuple(
    f"transformers.models.{name}"
    for name in ("auto.modeling_auto", "auto.tokenization_auto", "bert.modeling_bert")
)


def main(folder: str, encoder: str, corpus: str = "") -> None:
    launched = time.perf_counter()
    for name in FOR_TRAINING + FOR_ENCODING * bool(corpus):
        import_module(name)
    start_up = time.perf_counter() - launched
    project = import_module("ed_assist").Project(folder, create=True)
    if corpus:
        project.import_files(corpus)
    started = time.perf_counter()
    project.scan(encoder=encoder)
    seconds = time.perf_counter() - started
    gigabytes = peak_gigabytes()
    if corpus:
        best = project.suggestions(limit=VERDICTS)
        project.decide([(x.id, "accept") for x in best[::2]], reviewer="simulated")
        project.decide([(x.id, "reject") for x in best[1::2]], reviewer="simulated")
    print(json.dumps({"seconds": seconds, "start_up_seconds": start_up, "gigabytes": gigabytes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
