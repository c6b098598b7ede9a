"""Simulated annotators, signed in to the real server, each deciding twice a second during a scan.

Usage: python -m benchmarks.team SCANNED_PROJECT PEOPLE sqlite|postgresql [RELEASE ITS_PROJECT]

It works on a copy. The project needs 300 cards for each person. RELEASE is the source folder of an
earlier release. Its own benchmark follows as the yardstick, on a project that it has scanned.
"""

import gc
import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.tabs import Tab, verdict_on
from ed_assist import Project
from ed_assist.core.corpus import Split
from ed_assist.errors import ProjectError
from ed_assist.jobs import queue
from ed_assist.jobs.requests import submit_scan
from ed_assist.store import project_settings, verdicts
from ed_assist.store.jobs import JobState
from ed_assist.web import workspace

KEY_SECONDS = 0.5
SECONDS = 90
ACCEPTED_SHARE = 0.2
#: As in the card's server.js, and the timer of its fragment.
KEYS_UNSENT, SPARE_CARDS, PAUSE_SECONDS, TIMER_SECONDS = 15, 20, 0.25, 20
WITHOUT_COLLECTIONS = (
    "import gc, runpy; gc.disable(); runpy.run_module('benchmarks.team', run_name='__main__')"
)


class Annotator:
    """Does what the card's scripts do: keys on one thread, requests for cards on another."""

    def __init__(self, tab: Tab, seed: int, over: threading.Event) -> None:
        self._tab, self._random, self._over = tab, random.Random(seed), over
        self._cards: dict[str, Any] = {}
        self._decided: set[tuple[int, int]] = set()
        self._outbox: dict[str, Any] = {}
        self._wanted = threading.Event()
        self.waits: dict[str, float] = {}  # from the key until the verdict was acknowledged
        self.troubles: list[str] = []
        self.keys_without_a_card = 0

    def press_keys(self) -> None:
        due = time.monotonic() + self._random.uniform(0, KEY_SECONDS)
        while not self._over.wait(max(0, due - time.monotonic())):
            made = {}
            while due <= time.monotonic():  # a slow answer does not slow the keys
                if entry := self._decide():
                    made[entry["uid"]] = due, entry
                due += KEY_SECONDS
            saved = self._tab.post([entry for _, entry in made.values()]) if made else []
            self.waits |= {uid: time.monotonic() - made[uid][0] for uid in saved}
            self.troubles += ["refused"] * (len(made) - len(saved))

    def _decide(self) -> dict[str, Any] | None:
        for card in self._cards.values():
            word = card["sentence_id"], card["offers"][0]["trigger"]["start"]
            if word not in self._decided:
                self._decided.add(word)
                entry = verdict_on(card, accept=self._random.random() < ACCEPTED_SHARE)
                self._outbox[entry["uid"]] = entry
                at_rest = len(self._cards) - SPARE_CARDS if self._tab.data["rest"] else 0
                if len(self._outbox) >= max(KEYS_UNSENT, at_rest):
                    self._wanted.set()
                return entry
        self.keys_without_a_card += 1
        return None

    def ask_for_cards(self) -> None:
        pause = self._random.uniform(0, self._tab.data["rest"] / 1000)
        timer = time.monotonic() + self._random.uniform(0, TIMER_SECONDS)
        while not self._over.is_set():
            self._wanted.wait(max(PAUSE_SECONDS, pause))
            request = self.ask()
            if time.monotonic() > timer:
                self._tab.run(request)
                timer += TIMER_SECONDS
            pause = self._tab.data["rest"] / 1000

    def ask(self) -> dict[str, Any]:
        have = [*self._cards, self._tab.data["setupRevision"]]
        request = {"number": time.time_ns(), "outbox": list(self._outbox.values()), "have": have}
        self._tab.run(request)
        data = self._tab.data
        if trouble := data.get("trouble"):
            self.troubles.append(trouble)
            data["rest"] = 0
        else:
            self._cards = {key: data["cards"].get(key) or self._cards[key] for key in data["order"]}
        for uid in [*data["saved"], *data["refused"]]:
            del self._outbox[uid]
        self._wanted.clear()
        return request


def scan_for_a_while(project: Project) -> int:
    """Runs one retraining after another, and returns how many finished."""
    until, ended = time.monotonic() + SECONDS, set()
    while time.monotonic() < until:
        if (job := queue.latest(project.database)) and not job.active:
            if job.state is not JobState.DONE:
                raise RuntimeError(f"The scan failed: {job}")
            ended.add(job.id)
            with suppress(ProjectError):  # the app has just started one by itself
                queue.start_worker(project.database, submit_scan(project.database, {}))
        time.sleep(1)
    if (job := queue.latest(project.database)) and job.active:
        queue.cancel(project.database, job.id)
    return len(ended) - 1  # the first had ended before


def main(scanned: Path, people: int, store: str) -> None:
    parts: dict[str, Any] = {
        x: import_module(f"tests.{x}") for x in ("browser", "postgres", "studies")
    }
    with ExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory()))
        project = Project(shutil.copytree(scanned, home / "project"))
        if store == "postgresql":
            project.database.move_to(
                stack.enter_context(parts["postgres"].Postgres()).new_database()
            )
        with project.database.write() as connection:
            project_settings.set_revised_splits(connection, list(Split))
            earlier = len(verdicts.log(connection))
        parts["studies"].enrol(project, "lead", parts["studies"].Role.LEAD)
        tokens = [parts["studies"].enrol(project, f"simulated {n}") for n in range(people)]
        server = stack.enter_context(parts["browser"].Server(home, project.folder))
        team, over = [], threading.Event()
        for seed, token in enumerate(tokens):
            tab = Tab(server.port, f"{workspace.cookie_of(project)}={token}", "review")
            stack.enter_context(closing(tab)).run()
            team.append(Annotator(tab, seed, over))
        for member in team:
            member.ask()
        with ThreadPoolExecutor(2 * people) as threads:
            work = [
                threads.submit(x)
                for member in team
                for x in (member.press_keys, member.ask_for_cards)
            ]
            try:
                ended = scan_for_a_while(project)
            finally:
                over.set()
        while (job := queue.latest(project.database)) and job.active:
            time.sleep(1)
        troubles = [repr(x.exception()) for x in work if x.exception()]
        with project.database.read() as connection:
            stored = Counter(logged.verdict.uid for logged in verdicts.log(connection)[earlier:])
    waits = {uid: 1000 * wait for member in team for uid, wait in member.waits.items()}
    figures = {
        "people": people,
        "store": store,
        "scans_ended": ended,
        "verdicts": len(waits),
        "keys_without_a_card": sum(member.keys_without_a_card for member in team),
        "lost": len(waits.keys() - stored.keys()),
        "doubled": stored.total() - len(stored),
        "troubles": Counter(troubles + [x for member in team for x in member.troubles]),
        "saving_ms": {p: round(np.percentile([*waits.values()], p)) for p in (50, 95, 99, 100)},
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    gc.disable()  # a collection here would stop all the annotators at once, for up to a second
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
    if sys.argv[4:]:
        release, its_project = (str(Path(x).resolve()) for x in sys.argv[4:])
        print(f"The release in {release}:", flush=True)
        command = [sys.executable, "-c", WITHOUT_COLLECTIONS, its_project, *sys.argv[2:4]]
        environment = os.environ | {"PYTHONPATH": release}
        subprocess.run(command, cwd=release, env=environment, check=True)
