"""The wait for the first cards of a first scan and their precision, in a corpus and a larger one.

Usage: python -m benchmarks.first_cards TWICE_LABELLED_CORPUS [--copies N]... [--encoder NAME]

The wait runs from the start of the scan's process until Review shows a card, so it includes the
start-up that a plain pass leaves out. The larger corpus has shuffled copies of all the documents in
train, so that no shard of features is found in the cache.
"""

import json
import multiprocessing
import random
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import psutil
import typer
from playwright.sync_api import sync_playwright

from benchmarks.reviewer import SPLIT, Reviewer, best_cards, second_pass_of
from benchmarks.speed import plain_pass
from ed_assist import Project
from ed_assist.core.corpus import Split
from ed_assist.formats import oneie
from ed_assist.models.triggers.settings import SMALL_ENCODER
from ed_assist.research.second_pass import SecondPass

CARDS = 20
#: The page reruns with the new encoder within this time.
SETTLING_MS = 3000


def enlarged(corpus: Path, second: SecondPass, copies: int, folder: Path) -> Project:
    project = Project(folder / "project", create=True)
    project.import_files(corpus / "first")
    if more := [replace(x, id=f"{x.id}-{n}") for n in range(1, copies) for x in second.documents]:
        random.Random(0).shuffle(more)
        (folder / "train-copies.jsonl").write_bytes(oneie.write(more))
        project.import_files(folder / "train-copies.jsonl", split=Split.TRAIN)
    project.corpus.set_revised_splits([SPLIT])
    return project


def precision(project: Project, second: SecondPass) -> float:
    """The share of misses among the best cards, of those that the second pass has judged."""
    reviewer, judged = Reviewer(second), list[object]()
    for card, *_ in best_cards(project, 10 * CARDS):
        if len(judged) < CARDS and reviewer.can_judge(card):
            judged.append(miss := reviewer.miss(card))
            reviewer.found.update(filter(None, [miss]))
    return sum(map(bool, judged)) / CARDS


def first_scan(project: Project, second: SecondPass, encoder: str) -> dict[str, float]:
    browser: Any = import_module("tests.browser")
    with browser.Server(project.folder.parent, project.folder) as server, sync_playwright() as play:
        page = browser.launch_chromium(play).new_page()
        page.goto(f"{server.url}/train")
        browser.click_text(page, "Settings", exact=True)
        page.get_by_role("textbox", name="Encoder").fill(encoder)
        page.keyboard.press("Enter")
        page.wait_for_timeout(SETTLING_MS)
        browser.press(page, "Start scan")
        started = time.perf_counter()
        page.get_by_role("button", name="Go to Review").click(timeout=0)
        browser.give_name(page, "simulated")
        figures = {"wait_seconds": time.perf_counter() - started}
        figures["early_scan_seconds"] = project.scans.last_summary().seconds
        figures["early_precision"], peak = precision(project, second), 0
        while (job := project.jobs.latest()) and job.active and job.worker:
            with suppress(psutil.Error):
                peak = max(peak, psutil.Process(job.worker["pid"]).memory_info().rss)
            time.sleep(0.5)
    if not job or job.state != "done" or job.arguments["encoder"] != encoder:
        raise RuntimeError(f"The scan did not finish as asked: {job}")
    return figures | {
        "finished_precision": precision(project, second),
        "scan_seconds": project.scans.last_summary().seconds,
        "gigabytes": peak / 1e9,
        "disk_gigabytes": sum(x.stat().st_size for x in project.folder.rglob("*")) / 1e9,
    }


def main(
    corpus: Path,
    copies: Annotated[list[int] | None, typer.Option()] = None,
    encoder: str = SMALL_ENCODER,
) -> None:
    second = second_pass_of(corpus)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        yardstick = fresh.submit(plain_pass, corpus / "first").result()
    print(json.dumps({"plain_pass_seconds": round(yardstick, 1)}), flush=True)
    for count in copies or (1, 10):
        with TemporaryDirectory() as scratch:
            figures = first_scan(enlarged(corpus, second, count, Path(scratch)), second, encoder)
        figures |= {"sentences": count * len(second.sentences)}
        figures |= {"wait_passes": figures["wait_seconds"] / yardstick}
        print(json.dumps({name: round(x, 2) for name, x in figures.items()}), flush=True)


if __name__ == "__main__":
    typer.run(main)
