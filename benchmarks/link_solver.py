"""Inference over the partial documents, against the same program with every triple written out.

Usage: python -m benchmarks.link_solver TEMPORAL_FOLDER
"""

import json
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ed_assist.core.corpus import Split
from ed_assist.models.links import learning, solver
from ed_assist.models.links.suggesting import INVERSE_REGULARIZATION
from ed_assist.models.triggers.settings import SMALL_ENCODER
from ed_assist.research.link_benchmark import load

#: What dev chooses for the model that labels the first round.
VAGUE_WEIGHT = 0.1


def main(folder: Path) -> None:
    with TemporaryDirectory() as cache:
        parts = load([folder], SMALL_ENCODER, Path(cache))
    model = learning.learn(
        [(x, x.document.given) for x in parts[Split.TRAIN]], [], INVERSE_REGULARIZATION
    )
    model, seconds = replace(model, vague=VAGUE_WEIGHT), {True: 0.0, False: 0.0}
    counts = Counter[str]()
    for features in parts[None]:
        scores, totals = learning.scores_of(model, features, learning.with_implied(features)), []
        for lazily in seconds:
            started = time.process_time()
            chosen = solver.solve(features.document.pairs, scores, float("inf"), lazily=lazily)
            seconds[lazily] += time.process_time() - started
            totals.append(sum(scores[at, solver.RELATIONS.index(x)] for at, x in enumerate(chosen)))
        counts.update(documents=1, other_optimum=int(abs(totals[0] - totals[1]) > 1e-4))
    times = {"lazy_seconds": seconds[True], "written_out_seconds": seconds[False]}
    print(json.dumps({**counts, **times, "share": seconds[True] / seconds[False]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
