"""Kills the server, the worker and the command line at seeded random moments.

Usage: python -m tests.kills 200

After each kill the project must open and pass `check`, and be as it was before the step or as it
is after it. The victims are forked with their libraries loaded, so that the kills fall in the work
and not in the imports.
"""

import json
import os
import random
import shutil
import socket
import sys
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.tabs import Tab, verdict_on
from ed_assist import Project, demo
from ed_assist.core.corpus import Split
from ed_assist.formats import oneie
from ed_assist.jobs import queue, worker
from ed_assist.jobs.requests import submit_scan
from ed_assist.store import verdicts
from ed_assist.transfer import backups
from tests.browser import free_port
from tests.postgres import Postgres
from tests.processes import FORKS
from tests.studies import send


def command_line(*arguments):
    from ed_assist.cli import main

    sys.argv = ["ed-assist", *map(str, arguments)]
    with open(os.devnull, "w") as sys.stdout, open(os.devnull, "w") as sys.stderr:
        main()


def scan_as_the_worker(folder):
    database = Project(folder).database
    worker.run(database, submit_scan(database, {}))


def rejections(suggestions, folder):
    lines = [json.dumps({"id": each.id, "verdict": "reject"}) for each in suggestions]
    (path := folder / "decisions.txt").write_text("\n".join(lines))
    return path


def logged(project):
    with project.database.read() as connection:
        return [each.verdict for each in verdicts.log(connection)]


def state_of(folder):
    project = Project(folder)
    assert backups.problems(project.database) == []
    job = queue.latest(project.database)
    assert job is None or job.state != "running"
    return project.status(), project.suggestions(), [replace(x, uid="") for x in logged(project)]


def started(work, *arguments):
    """Returns once the process has loaded what it needs."""
    ready = FORKS.Event()
    (process := FORKS.Process(target=when_ready, args=(ready, work, arguments))).start()
    assert ready.wait(300)
    return process


def when_ready(ready, work, arguments):
    ready.set()
    work(*arguments)


class Step:
    """`prepare` makes the project in a scratch folder, and gives the work and its arguments."""

    def __init__(self, prepare, written=lambda scratch: {}):
        self._prepare, self._written, self._seconds = prepare, written, None

    def kill_once(self, chance):
        """False when the step was over before the kill."""
        if self._seconds is None:
            self._rehearse()
        with TemporaryDirectory() as name:
            scratch = Path(name)
            process = started(*self._prepare(scratch))
            process.join(chance.uniform(0, self._seconds))
            process.kill()
            process.join()
            if process.exitcode == 0:
                return False
            assert process.exitcode == -9
            state = state_of(scratch / "project")
            assert state in (self._before, self._after)
            for own, content in self._written(scratch).items():
                assert content == self._files[own]
        return True

    def _rehearse(self):
        with TemporaryDirectory() as one, TemporaryDirectory() as other:
            self._prepare(Path(one))
            self._before = state_of(Path(one) / "project")
            process, began = started(*self._prepare(Path(other))), time.monotonic()
            process.join()
            assert process.exitcode == 0
            self._seconds = time.monotonic() - began
            self._after, self._files = state_of(Path(other) / "project"), self._written(Path(other))


class Review:
    """Verdicts go to the server by both ways, as fast as it takes them."""

    def __init__(self, copy):
        self._copy = copy

    def kill_once(self, chance):
        with TemporaryDirectory() as name:
            folder, port = self._copy(Path(name)), free_port()
            earlier = len(logged(Project(folder)))
            server = started(command_line, "serve", folder, "--port", port)
            try:
                sent, acknowledged = self._review(server, port, chance)
            finally:
                server.kill()
                server.join()
            state_of(folder)
            stored = [each.uid for each in logged(Project(folder))[earlier:]]
            assert acknowledged <= set(stored)
            assert send(Project(folder), "Ann", *sent) == []  # as the browser does afterwards
            assert [x.uid for x in logged(Project(folder))[earlier:]] == [x["uid"] for x in sent]
        return True

    def _review(self, server, port, chance):
        while server.is_alive():
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        sent, acknowledged = [], set()
        with closing(Tab(port, "ed_assist_reviewer=Ann", "review")) as tab:
            tab.run()
            cards = list(tab.data["cards"].values())
            threading.Timer(chance.uniform(0, 1), server.kill).start()
            own = random.Random(chance.random())
            with suppress(*Tab.GONE):
                while True:
                    sent.append(verdict_on(own.choice(cards), accept=own.random() < 0.5))
                    if own.random() < 0.8:
                        acknowledged.update(tab.post(sent[-2:]))
                    else:
                        tab.run({"number": len(sent), "outbox": sent[-2:]})
                        acknowledged.update(tab.data["saved"])
        return sent, acknowledged


def steps(scanned, postgres):
    """`scanned` is a project with a scan and some verdicts."""

    def copy(scratch):
        return shutil.copytree(scanned.folder, scratch / "project")

    def importing(scratch):
        for split in Split:
            documents = [
                replace(x, id=f"{x.id}-{n}") for n in range(10) for x in demo.documents(split)
            ]
            (scratch / f"more-{split}.jsonl").write_bytes(oneie.write(documents))
        return command_line, "import", copy(scratch), *sorted(scratch.glob("*.jsonl"))

    def first_scan(scratch):
        shutil.rmtree((folder := copy(scratch)) / "cache")
        return scan_as_the_worker, folder

    def deciding(scratch):
        file = rejections(scanned.suggestions(limit=40), scratch)
        return command_line, "decide", copy(scratch), file, "--as", "Bo"

    def exported(scratch):
        return {x.name: x.read_bytes() for x in (scratch / "out").glob("[!.]*")}

    def migrating(scratch):
        (folder := scratch / "project").mkdir()
        shutil.copytree(scanned.folder / "models", folder / "models")  # the stored one has none
        shutil.copy(Path(__file__).parent / "store/format-0001.sqlite", folder / "project.sqlite")
        return command_line, "status", folder

    def restored(scratch):
        if not (scratch / "backup.zip").exists():
            return {}
        backups.restore(scratch / "backup.zip", scratch / "restored")
        return {"backup": state_of(scratch / "restored")}

    def on_postgres(scratch):
        Project(folder := copy(scratch)).database.move_to(postgres.new_database())
        return folder

    return {
        "import": Step(importing),
        "retraining": Step(lambda x: (scan_as_the_worker, copy(x))),
        "review": Review(copy),
        "export": Step(lambda x: (command_line, "export", copy(x), x / "out"), exported),
        "migration": Step(migrating),
        "decide": Step(deciding),
        "backup": Step(lambda x: (command_line, "backup", copy(x), x / "backup.zip"), restored),
        "move": Step(lambda x: (command_line, "move-database", copy(x), postgres.new_database())),
        "review on PostgreSQL": Review(on_postgres),
        "first scan": Step(first_scan),
    }


def kill(chosen, times, seed=0):
    """Takes the steps in turn, and counts only the kills that met a living process."""
    chance, done = random.Random(seed), Counter()
    for number in range(times):
        name = list(chosen)[number % len(chosen)]
        while not chosen[name].kill_once(chance):
            pass
        done[name] += 1
    return done


def with_verdicts(project):
    best = project.suggestions(limit=10)
    project.decide([(x.id, ("accept", "reject")[x.id % 2]) for x in best], reviewer="Ann")
    project.retraining.switch(on=False)  # its worker would outlive the server
    return project


if __name__ == "__main__":
    with TemporaryDirectory() as home, Postgres() as server:
        os.environ["ED_ASSIST_HOME"] = home
        (opened := demo.open_demo()).scan()
        print(json.dumps(kill(steps(with_verdicts(opened), server), int(sys.argv[1]))))
