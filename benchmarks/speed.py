"""A scan and a retraining in plain encoder passes, a scan's memory, and the wait for a card.

Usage: python -m benchmarks.speed CORPUS_FOLDER [--release SOURCE_FOLDER] [--busy] [--encoder NAME]

The scans use the small encoder, as the plain pass does, and one more first scan uses the default
or the named one. The other options add the scans of an earlier release's checkout, and a first scan
beside another process that wants a whole core.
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
import typer

from benchmarks.corpora import documents_of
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
        return list(page.evaluate("waits"))


def main(
    corpus: Path, release: Path | None = None, *, busy: bool = False, encoder: str = DEFAULT_ENCODER
) -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        yardstick = fresh.submit(plain_pass, corpus).result()

    def show(name: str, figures: dict[str, float]) -> None:
        passes = {"passes": figures["seconds"] / yardstick} if "seconds" in figures else {}
        rounded = {key: round(float(x), 3) for key, x in (passes | figures).items()}
        print(f"{name}: {json.dumps(rounded)}", flush=True)

    show("plain pass", {"seconds": yardstick})
    with TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        show("first scan", timed_scan(HERE.parent, project, corpus))
        show("retraining", timed_scan(HERE.parent, project))
        figures = timed_scan(HERE.parent, Path(scratch, "other"), corpus, encoder)
        show(f"first scan with {encoder}", figures)
        if release:
            show("the release's first scan", timed_scan(release, Path(scratch, "earlier"), corpus))
            show("the release's retraining", timed_scan(release, Path(scratch, "earlier")))
        if busy:
            with another_busy_process():
                show("first scan when busy", timed_scan(HERE.parent, Path(scratch, "busy"), corpus))
        waits = card_waits(project)
    show("next card", {"median_ms": np.median(waits), "p95_ms": np.percentile(waits, 95)})


if __name__ == "__main__":
    typer.run(main)
