"""Each page's time on the server with 500,000 sentences and 1,000,000 suggestions, and a tenth.

Usage: python -m benchmarks.pages CORPUS_FOLDER WORK_FOLDER

The corpus is repeated under new ids. Scores and predictions are drawn at random, and both projects
have the same number of simulated verdicts. The projects are kept in the work folder.
"""

import json
import random
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.files import write_corpus
from benchmarks.tabs import Tab
from ed_assist import Project
from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.evidence import Evidence
from ed_assist.jobs.summary import ScanSummary
from ed_assist.models.triggers.settings import Settings
from ed_assist.review.labels import all_sentences
from ed_assist.store import corpus as stored_corpus
from ed_assist.store import files, project_settings, scans, study, suggestions
from ed_assist.store.database import Database, in_parts
from ed_assist.store.tables import now
from ed_assist.transfer import splitting
from ed_assist.web.navigation import MENU
from ed_assist.web.session import NAME_COOKIE

SIZES = (50_000, 500_000)
SUGGESTIONS_A_SENTENCE = 2
PREDICTED_ONE_IN = 4
COMMITTEE = 5
VERDICTS = 1000
VISITS = 5


def build(corpus: Path, size: int, folder: Path) -> None:
    project = Project(folder, create=True)
    with TemporaryDirectory() as scratch:
        write_corpus(corpus, "oneie", size, Path(scratch))
        project.import_files(scratch)
    splitting.by_draw(project.database, 0.1, 0.1, 0)
    invent_a_scan(project.database, SUGGESTIONS_A_SENTENCE * size)
    best = project.suggestions("dev", VERDICTS)
    project.decide(
        [(suggestion.id, "reject" if at % 3 else "accept") for at, suggestion in enumerate(best)],
        reviewer="simulated",
    )


def invent_a_scan(database: Database, count: int) -> None:
    chance = random.Random(0)
    bare = [x for x in all_sentences(database) if x.sentence.tokens and not x.sentence.triggers]
    with database.write() as connection:
        types = list(stored_corpus.event_type_ids(connection))
        invented: dict[tuple[int, Trigger], None] = {}
        while len(invented) < count:
            start = chance.randrange(len((stored := chance.choice(bare)).sentence.tokens))
            invented[stored.id, Trigger(start, start + 1, chance.choice(types))] = None
        splits = scans.SplitSnapshot.of(files.documents(connection))
        scan_id = scans.begin(connection, asdict(Settings()), splits, 0)
        for part in in_parts(sorted(enumerate(invented), key=lambda pair: pair[1][0])):
            ids = suggestions.ensure(connection, [pair for _, pair in part])
            rows = [
                (rank, suggestion_id, Evidence(score, 5, score, "invented", False))
                for (rank, _), suggestion_id in zip(part, ids, strict=True)
                for score in [0.99 * (1 - rank / count) ** 12]
            ]
            scans.add_rankings(connection, scan_id, rows)
        predicted = list(invented)[: count // SUGGESTIONS_A_SENTENCE // PREDICTED_ONE_IN]
        scans.add_predictions(connection, scan_id, predicted)
        summary = ScanSummary(0, 0, 0, count, count, 0, 0, encoded=0, detector=True, seconds=1)
        scans.finish(connection, scan_id, asdict(summary), dict.fromkeys(Split, (0, 0)), now())
        seen = frozenset(stored.id for stored in bare if stored.split != "train")
        for number in range(COMMITTEE):
            votes = frozenset(x for x in predicted if x[0] in seen and chance.random() < 0.7)
            study.add_system(connection, study.System(f"member {number}", "cnn", True, seen, votes))
        project_settings.set_study(connection, on=True)


def projects(corpus: Path, work: Path, sizes: Sequence[int] = SIZES) -> list[Path]:
    """The folders of the small and the large project, which are built if they are not there."""
    for size in sizes:
        if not (work / str(size)).exists():
            build(corpus, size, work / "unfinished")
            (work / "unfinished").rename(work / str(size))
    return [work / str(size) for size in sizes]


def visit(port: int, page: str, title: str, address: str = "") -> float:
    with closing(Tab(port, f"{NAME_COOKIE}=simulated", page, address)) as tab:
        started = time.perf_counter()
        tab.run()
        if tab.title != title:
            raise RuntimeError(f"Asked for {title}, but was shown {tab.title}.")
        if address and not tab.data.get("lines"):
            raise RuntimeError(f"{address} found nothing.")
        return time.perf_counter() - started


def main(corpus: Path, work: Path) -> None:
    browser: Any = import_module("tests.browser")
    with ExitStack() as stack:
        servers = (browser.Server(work / "home", folder) for folder in projects(corpus, work))
        ports = [stack.enter_context(server).port for server in servers]
        for page in MENU:
            address = "" if page.name == "overview" else page.name
            first, *later = (
                [visit(x, address, page.title) for x in ports] for _ in range(VISITS + 1)
            )
            small, large = map(median, zip(*later, strict=True))
            figures = {"small": small, "large": large, "ratio": large / small, "first": first[1]}
            print(json.dumps({"page": page.title} | {k: round(v, 2) for k, v in figures.items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
