"""The command that prints a project's counts.

Scripts call it often, and importing the libraries takes far longer than counting. So the answer is
cached, and given again without them for as long as an SQLite database has not changed.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import typer
from rich.console import Console
from rich.table import Table

from ed_assist.cli.terminal import AsJson, Folder, tell
from ed_assist.runtime.disk import read_cache_file, write_cache_file
from ed_assist.runtime.paths import CACHE_FOLDER, DATABASE_FILE, URL_FILE

app = typer.Typer()
#: An SQLite file starts with these bytes, which include a count of its commits.
HEADER_BYTES = 100

_BySplit = Mapping[str, Mapping[str, Any]]


class Answer(NamedTuple):
    splits: _BySplit  # as --json prints them
    tables: dict[str, _BySplit]  # by the title of the first column
    caveat: str | None


@app.command()
def status(project: Folder, as_json: AsJson = False) -> None:
    answer = _answer(project)
    if as_json:
        print(json.dumps({"splits": answer.splits}))
    elif not answer.splits:
        print("The project has no corpus yet.")
    else:
        for number, (title, splits) in enumerate(answer.tables.items()):
            print(end="\n" * bool(number))
            _print_table(title, splits)
    if answer.caveat:
        tell(answer.caveat)


def _answer(folder: Path) -> Answer:
    path, version = folder / CACHE_FOLDER / "status", _version(folder)
    if version and (cached := read_cache_file(path, version)):
        return Answer(*json.loads(bytes(cached)))
    answer = _count(folder)
    if version and not answer.caveat:  # that can change as a job's process dies
        with suppress(OSError):  # a full or read-only disk costs only time
            write_cache_file(path, json.dumps(answer).encode(), version)
    return answer


def _version(folder: Path) -> str | None:
    """A text that changes with the database and with the code. None if that cannot be told."""
    database = folder / DATABASE_FILE
    if (folder / URL_FILE).exists():
        return None
    try:
        with database.open("rb") as file:
            header, facts = file.read(HEADER_BYTES), database.stat()
        code = max(path.stat().st_mtime_ns for path in Path(__file__).parents[1].rglob("*.py"))
    except (OSError, ValueError):
        return None
    return repr((header, facts.st_size, facts.st_mtime_ns, code))


def _count(folder: Path) -> Answer:
    from ed_assist.project import Project
    from ed_assist.study.tables import figure

    project = Project(folder)
    by_split = project.status()
    counts, on_labels, on_links = {}, {}, {}
    for split, x in by_split.items():
        left = figure(x.left.estimate, ",.0f", (x.left.low, x.left.high)) if x.left else "–"
        row: dict[str, Any] = asdict(x) | {"left": left}
        counts[split.value] = row
        on_labels[split.value], on_links[split.value] = row.pop("labels"), row.pop("links")
    tables: dict[str, _BySplit] = {"split": counts}
    if any(x.labels.judged for x in by_split.values()):
        tables["labels in"] = on_labels
    if any(any(x.values()) for x in on_links.values()):
        tables["links in"] = on_links
    splits = {split.value: asdict(x) for split, x in by_split.items()}
    return Answer(splits, tables, project.scans.caveat())


def _print_table(title: str, splits: _BySplit) -> None:
    table = Table(title, *next(iter(splits.values())), box=None)
    for split, counts in splits.items():
        table.add_row(split, *map(str, counts.values()))
    Console(width=120).print(table)
