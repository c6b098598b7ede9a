"""A scan and a retraining in plain encoder passes, a scan's memory, and the wait for a card.

Usage: python -m benchmarks.speed CORPUS_FOLDER
"""

import json
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.corpora import documents_of
from benchmarks.memory import peak_gigabytes
from ed_assist import Project
from ed_assist.core.corpus import sentences_of
from ed_assist.models.triggers.settings import DEFAULT_ENCODER

VERDICTS = 100
KEY_PRESSES = 200
# From the key's own time stamp until the frame with the next card has been painted.
TIME_EACH_KEY = """() => {
  const root = [...document.querySelectorAll("*")]
    .map((node) => node.shadowRoot).find((each) => each?.querySelector("article"));
  const shown = () => root.querySelector("article[data-card]")?.dataset.card;
  window.waits = [];
  window.pressed = (time) => {
    const before = shown();
    const check = () => shown() && shown() !== before
      ? setTimeout(() => waits.push(performance.now() - time)) : requestAnimationFrame(check);
    requestAnimationFrame(check);
  };
}"""
HEAR_KEYS_FIRST = 'addEventListener("keydown", (e) => window.pressed?.(e.timeStamp), true)'


def plain_pass(corpus: Path) -> float:
    """Times the baseline: one encoder pass in float32, in length-sorted batches of 32."""
    for name in ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT"):  # ours must not slow the baseline
        os.environ.pop(name, None)
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_ENCODER)
    model = AutoModel.from_pretrained(DEFAULT_ENCODER).eval()
    words = [list(sentence.tokens) for sentence in sentences_of(documents_of(corpus))]
    started = time.perf_counter()
    pieces = tokenizer(words, is_split_into_words=True, truncation=True)["input_ids"]
    pieces.sort(key=len)
    with torch.no_grad():
        for first in range(0, len(pieces), 32):
            model(**tokenizer.pad({"input_ids": pieces[first : first + 32]}, return_tensors="pt"))
    return time.perf_counter() - started


def scan(folder: Path) -> tuple[float, float]:
    """A scan's seconds, not counting imports, and the process's peak memory in GB."""
    import_module("ed_assist.jobs.scan")
    started = time.perf_counter()
    Project(folder).scan()
    return time.perf_counter() - started, peak_gigabytes()


def card_waits(folder: Path) -> list[float]:
    from playwright.sync_api import sync_playwright

    browser: Any = import_module("tests.browser")
    with browser.Server(folder.parent, folder) as server, sync_playwright() as playwright:
        page = browser.launch_chromium(playwright).new_page()
        page.add_init_script(HEAR_KEYS_FIRST)
        browser.start_reviewing(page, server.url, "simulated")
        page.evaluate(TIME_EACH_KEY)
        for count in range(1, KEY_PRESSES + 1):
            page.keyboard.press("ax"[count % 2])
            page.wait_for_function(f"waits.length === {count}")
            page.wait_for_timeout(100)
        browser.wait_until_saved(page)
        return list(page.evaluate("waits"))


def main(corpus: Path) -> None:
    spawn = multiprocessing.get_context("spawn")
    with (
        TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh,
    ):
        project = Project(Path(scratch) / "project", create=True)
        project.import_files(corpus)
        yardstick = fresh.submit(plain_pass, corpus).result()
        first, memory = fresh.submit(scan, project.folder).result()
        best = project.suggestions(limit=VERDICTS)
        project.decide([(x.id, "accept") for x in best[::2]], reviewer="simulated")
        project.decide([(x.id, "reject") for x in best[1::2]], reviewer="simulated")
        again, _ = fresh.submit(scan, project.folder).result()
        waits = card_waits(project.folder)
    figures = {
        "plain_pass_seconds": yardstick,
        "first_scan_passes": first / yardstick,
        "first_scan_gigabytes": memory,
        "retraining_passes": again / yardstick,
        "next_card_ms_median": np.median(waits),
        "next_card_ms_p95": np.percentile(waits, 95),
    }
    print(json.dumps({name: round(float(value), 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
