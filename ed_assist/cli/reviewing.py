"""The commands with which a script reads suggestions and records verdicts."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from ed_assist.cli.terminal import AsJson, Folder, OnlySplit, tell
from ed_assist.core.corpus import Split
from ed_assist.formats.support.gathering import load_source
from ed_assist.formats.support.json_files import records
from ed_assist.project import Project, SuggestionKind
from ed_assist.project.decisions import Line
from ed_assist.project.suggestions import IN_DATA
from ed_assist.review.status import OUTDATED_SCAN
from ed_assist.study.tables import figure

app = typer.Typer()


@app.command()
def suggestions(
    project: Folder,
    split: OnlySplit = None,
    limit: Annotated[int | None, typer.Option(min=0, max=2**31)] = None,
    sample: Annotated[
        int | None,
        typer.Option(
            min=1, max=2**31, help="Draw this many random words, to estimate what is left."
        ),
    ] = None,
    kind: Annotated[
        SuggestionKind,
        typer.Option(help="Missed triggers, labels that may be wrong, or missed temporal links."),
    ] = SuggestionKind.TRIGGER,
) -> None:
    """Print the undecided suggestions as JSON Lines, best first."""
    opened = Project(project)
    undecided = opened.suggestions(split, limit, sample=sample, kind=kind)
    for suggestion in undecided:
        fields = {name: value for name, value in vars(suggestion).items() if name not in IN_DATA}
        print(json.dumps(fields, default=asdict))
    if kind is SuggestionKind.LINK:
        if not opened.links.any_suggestions():
            tell("There are no suggested links yet. They come from ed-assist temporal scan.")
        return
    if not undecided and not opened.queue.status().scanned:
        tell("There are no suggestions yet. They come from ed-assist scan.")
    _mention_an_outdated_scan(opened)


@app.command()
def decide(
    project: Folder,
    file: Annotated[Path, typer.Argument(help='Lines of {"id": 7, "verdict": "accept"}.')],
    reviewer: Annotated[str, typer.Option("--as", help="The reviewer's name.")],
) -> None:
    """Record verdicts from a JSON Lines file: all of them, or none."""
    opened = Project(project)
    source = load_source(file, str(file))
    lines = [Line.of(record.place, record.value) for record in records(source)]
    opened.queue.decide(lines, reviewer)
    print(f"Recorded {len(lines)} verdict{'s' * (len(lines) != 1)}.")
    for loss in opened.queue.export_losses():
        tell(loss.message)


@app.command()
def status(project: Folder, as_json: AsJson = False) -> None:
    """Print the counts of each split."""
    opened = Project(project)
    by_split = opened.status()
    splits = {split: asdict(counts) for split, counts in by_split.items()}
    if as_json:
        print(json.dumps({"splits": splits}))
    elif not splits:
        print("The project has no corpus yet.")
    else:
        on_labels, on_links = (
            {x: splits[x].pop(key) for x in splits} for key in ("labels", "links")
        )
        for counts in splits.values():
            left = counts["left"]
            counts["left"] = (
                figure(left["estimate"], ",.0f", (left["low"], left["high"])) if left else "–"
            )
        _print_table("split", splits)
        if any(counts.labels.judged for counts in by_split.values()):
            print()
            _print_table("labels in", on_labels)
        if any(any(counts.values()) for counts in on_links.values()):
            print()
            _print_table("links in", on_links)
    _mention_an_outdated_scan(opened)


def _print_table(title: str, splits: Mapping[Split, Mapping[str, object]]) -> None:
    table = Table(title, *next(iter(splits.values())), box=None)
    for split, counts in splits.items():
        table.add_row(split, *map(str, counts.values()))
    Console(width=120).print(table)


def _mention_an_outdated_scan(project: Project) -> None:
    if project.scans.is_outdated():
        tell(OUTDATED_SCAN)
