"""What the nearest uses add to a batch of cards, in a corpus and in one ten times as large.

Usage: python -m benchmarks.evidence CORPUS_FOLDER WORK_FOLDER SENTENCES

The projects are those of `benchmarks.pages`. Times are medians, in milliseconds of the CPU.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.pages import projects
from ed_assist import Project
from ed_assist.project import CardFilter
from ed_assist.project.cards import Request
from ed_assist.review import cards, nearest

REPEATS = 15


def milliseconds(action: Callable[[], object]) -> float:
    started = time.process_time()
    action()
    return 1000 * (time.process_time() - started)


def main(corpus: Path, work: Path, sentences: int) -> None:
    sizes = sentences // 10, sentences
    for size, folder in zip(sizes, projects(corpus, work, sizes), strict=True):
        project = Project(folder)
        deal = partial(project.cards.source("simulated", Request(), 1).queue, CardFilter())
        asked = [(x.sentence_id, x.offers[0].trigger) for x in deal()["cards"].values()]
        hands = [asked[at : at + cards.UPCOMING_CARDS] for at in range(REPEATS)]
        uses = median(
            milliseconds(partial(nearest.to_triggers, project.database, x)) for x in hands
        )
        batch = median(milliseconds(deal) for _ in range(REPEATS))
        figures = {
            "sentences": size,
            "nearest uses": round(uses, 1),
            "whole batch": round(batch, 1),
        }
        print(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
