"""A scan and a retraining in plain encoder passes, a scan's memory, and the wait for a card.

Usage: python -m benchmarks.speed CORPUS [--release SOURCE] [--busy] [--encoder NAME] [--rounds N]

The scans use the small encoder, as the plain pass does, and one more first scan uses the default or
the named one. `--release` adds the scans of an earlier release's checkout, and `--busy` a first
scan beside a process that wants a whole core. With several rounds, the figures are their medians.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import typer

from benchmarks.corpora import documents_of
from ed_assist import Project
from ed_assist.core.corpus import sentences_of
from ed_assist.models.triggers.settings import DEFAULT_ENCODER, SMALL_ENCODER

HERE = Path(__file__).resolve().parent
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

    tokenizer = AutoTokenizer.from_pretrained(SMALL_ENCODER)
    model = AutoModel.from_pretrained(SMALL_ENCODER).eval()
    words = [list(sentence.tokens) for sentence in sentences_of(documents_of(corpus))]
    started = time.perf_counter()
    pieces = tokenizer(words, is_split_into_words=True, truncation=True)["input_ids"]
    pieces.sort(key=len)
    with torch.no_grad():
        for first in range(0, len(pieces), 32):
            model(**tokenizer.pad({"input_ids": pieces[first : first + 32]}, return_tensors="pt"))
    return time.perf_counter() - started


def timed_scan(
    source: Path, project: Path, corpus: Path | str = "", encoder: str = SMALL_ENCODER
) -> dict[str, float]:
    """The figures of `timed_scan.py`, run with the ed-assist in this source folder."""
    command = [
        sys.executable,
        "-P",
        str(HERE / "timed_scan.py"),
        str(project),
        encoder,
        str(corpus),
    ]
    os.sync()  # or this scan would wait for the last one's files to reach the disk
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)})
    return dict(json.loads(output))


@contextmanager
def another_busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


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
        waits = list(page.evaluate("waits"))
    while (job := Project(folder).jobs.latest()) and job.active:  # an automatic retraining
        time.sleep(1)
    return waits


def one_round(
    corpus: Path, folder: Path, release: Path | None, encoder: str, *, busy: bool
) -> Iterator[tuple[str, dict[str, float]]]:
    """Yields the name and the figures of each measurement."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        yield "plain pass", {"seconds": fresh.submit(plain_pass, corpus).result()}
    yield "first scan", timed_scan(HERE.parent, folder / "project", corpus)
    yield "retraining", timed_scan(HERE.parent, folder / "project")
    if release:
        yield "the release's first scan", timed_scan(release, folder / "earlier", corpus)
        yield "the release's retraining", timed_scan(release, folder / "earlier")
    yield f"first scan with {encoder}", timed_scan(HERE.parent, folder / "other", corpus, encoder)
    if busy:
        with another_busy_process():
            yield "first scan when busy", timed_scan(HERE.parent, folder / "busy", corpus)


def main(
    corpus: Path,
    release: Path | None = None,
    *,
    busy: bool = False,
    encoder: str = DEFAULT_ENCODER,
    rounds: int = 1,
) -> None:
    rows = []
    for number in range(1, rounds + 1):
        with TemporaryDirectory() as scratch:
            for name, figures in one_round(corpus, Path(scratch), release, encoder, busy=busy):
                print(f"{name}: {figures['seconds']:.1f} s", flush=True)
                rows.append({"name": name, **figures})
            if number == rounds:
                waits = card_waits(Path(scratch, "project"))
    medians = pd.DataFrame(rows).groupby("name", sort=False).median()
    medians["passes"] = medians["seconds"] / medians["seconds"]["plain pass"]
    print(medians.round(3).to_string())
    print(f"next card: {np.median(waits):.0f} ms, and {np.percentile(waits, 95):.0f} ms at 95%")


if __name__ == "__main__":
    typer.run(main)
