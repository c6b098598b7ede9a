"""What the default committee adds to the finder's recall, by hide and find on dev and test.

Usage: python -m benchmarks.committee CORPUS_FOLDER PROJECT_FOLDER

The project is kept, and is not trained again.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.corpora import documents_of
from benchmarks.trials import imported, trial_on
from ed_assist.core.corpus import Document, Split, sentences_of
from ed_assist.jobs import worker
from ed_assist.jobs.requests import submit_committee
from ed_assist.models.committee.members import DEFAULT_SIZE
from ed_assist.project import Project
from ed_assist.review import order
from ed_assist.review.labels import all_sentences
from ed_assist.store.database import Database
from ed_assist.store.engines import is_project
from ed_assist.store.review_queue import CardFilter, Word
from ed_assist.store.study import Origin
from ed_assist.study.candidates import FINDER, pool

SPLITS = (Split.DEV, Split.TEST)


def main(corpus: Path, folder: Path) -> None:
    documents = sorted(documents_of(corpus), key=lambda document: list(Split).index(document.split))
    if not is_project(folder):
        project = imported(trial_on(documents), folder)
        project.scan()
        database = project.database
        print(worker.run(database, submit_committee(database, DEFAULT_SIZE, on_train=False)))
    for split in SPLITS:
        print(json.dumps(measure(Project(folder).database, documents, split)))


def measure(database: Database, documents: Sequence[Document], split: Split) -> dict[str, Any]:
    hidden = {
        (stored.id, x.start)
        for stored, full in zip(all_sentences(database), sentences_of(documents), strict=True)
        for x in set(full.triggers) - set(stored.sentence.triggers)
        if stored.split is split
    }
    figures: dict[str, Any] = {"split": split, "hidden": len(hidden)}
    with database.read() as connection:
        candidates = pool(connection, [split])
        cards = candidates.of(Origin.CHALLENGE) + candidates.of(Origin.CONTROL)
        queue = order.best_first(connection, CardFilter([split]))
    ranked = list(dict.fromkeys(zip(queue["sentence_id"], queue["start"], strict=True)))

    def counted(words: Sequence[Word]) -> dict[str, int]:
        return {"cards": len(words), "found": len(hidden.intersection(words))}

    figures["finder_votes"] = counted([x.word for x in cards if FINDER in x.sources])
    figures["all_votes"] = counted([card.word for card in cards])
    figures["finder_with_as_many_cards"] = counted(ranked[: len(cards)])
    for origin in (Origin.CHALLENGE, Origin.CONTROL):
        figures[origin] = counted([card.word for card in candidates.of(origin)])
    return figures


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
