"""How long `--help` and `status` take, beside an earlier release's in the same run.

Usage: python -m benchmarks.start_up PROJECT RELEASE

RELEASE is the earlier release's source folder. Each side works on a copy of the project, which the
release must be able to open. The figures are medians of wall time, with the sides taking turns.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from ed_assist.runtime.paths import APP_FOLDER, CACHE_FOLDER, DATABASE_FILE

RUNS = 5


def seconds(source: Path, *arguments: str | Path) -> float:
    # Python keeps its compiled modules, as it does for a user.
    environment = os.environ | {"PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-P", "-m", "ed_assist", *map(str, arguments)]
    started = time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def change(project: Path) -> None:
    """Commits to the database, as a verdict would."""
    with closing(sqlite3.connect(project / DATABASE_FILE)) as connection, connection:
        connection.execute("UPDATE project SET rounds_only = NOT coalesce(rounds_only, 0)")


def main(project: Path, release: Path) -> None:
    sources = {"now": APP_FOLDER, "release": release.resolve()}
    times = defaultdict[tuple[str, str], list[float]](list)
    with TemporaryDirectory() as scratch:
        for side in sources:
            ignored = shutil.ignore_patterns(CACHE_FOLDER)
            shutil.copytree(project, Path(scratch, side), ignore=ignored)
        for _ in range(1 + RUNS):  # the first fills the caches, and is not counted
            for side, source in sources.items():
                change(copy := Path(scratch, side))
                times["--help", side].append(seconds(source, "--help"))
                times["status after a change", side].append(seconds(source, "status", copy))
                times["status again", side].append(seconds(source, "status", copy))
    for name in dict.fromkeys(name for name, _ in times):
        now, before = (median(times[name, side][1:]) for side in sources)
        figures = {"seconds": now, "release_seconds": before, "ratio": now / before}
        print(json.dumps({"command": name} | {key: round(x, 2) for key, x in figures.items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
