"""A first scan against cleanlab on a cross-validated, fine-tuned token classifier: time and AP.

Usage: python -m benchmarks.against_cleanlab CORPUS_FOLDER
"""

import json
import sys
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.corpora import documents_of
from benchmarks.trials import imported, trial_on
from ed_assist.core.corpus import Trigger
from ed_assist.models.baselines.token_classifier import classify
from ed_assist.models.triggers.settings import Mode, Settings, updated_settings
from ed_assist.runtime.progress import Progress


def clocks() -> np.ndarray:
    """Wall-clock time and processor time. They agree unless other work disturbs the run."""
    return np.array([time.perf_counter(), time.process_time()])


def main(corpus: Path, scratch: Path) -> None:
    for library in ("ed_assist.jobs.scan", "cleanlab"):
        import_module(library)
    trial = trial_on(documents_of(corpus))
    project = imported(trial, scratch / "project")
    places = [(d.split, d.id, at) for d in trial.given for at in range(len(d.sentences))]
    index_of = {place: index for index, place in enumerate(places)}

    started = clocks()
    project.scan()
    scan_seconds = clocks() - started
    ranking = [
        (index_of[x.split, x.doc, x.sentence], Trigger(x.start, x.end, x.type))
        for x in project.suggestions()
    ]
    figures = {"scan_seconds": scan_seconds.tolist(), "scan_ap": trial.ap(ranking)}
    print(json.dumps(figures), flush=True)

    started = clocks()
    fine_tuning = updated_settings(Settings(), None, {"mode": Mode.FULL})
    everything = np.arange(len(trial.sentences))
    classified = classify(trial.given, everything, fine_tuning, scratch, Progress())
    ranking = classified.by_cleanlab()
    seconds = clocks() - started
    figures = {
        "cleanlab_seconds": seconds.tolist(),
        "cleanlab_ap": trial.ap(ranking),
        "classifier_ap": trial.ap(classified.ranking()),
        "times_faster": (seconds / scan_seconds).tolist(),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
