"""The command that prints a project's counts. Scripts call it often, so it imports little."""

import json
from collections.abc import Mapping
from dataclasses import asdict

import typer
from rich.console import Console
from rich.table import Table

from ed_assist.cli.terminal import AsJson, Folder, tell
from ed_assist.core.corpus import Split
from ed_assist.project import Project, ScanStage
from ed_assist.review.status import EARLY_CARDS, OUTDATED_SCAN, PARTIAL_SCAN
from ed_assist.study.tables import figure

app = typer.Typer()


@app.command()
def status(project: Folder, as_json: AsJson = False) -> None:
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
    mention_an_unfit_scan(opened)


def _print_table(title: str, splits: Mapping[Split, Mapping[str, object]]) -> None:
    table = Table(title, *next(iter(splits.values())), box=None)
    for split, counts in splits.items():
        table.add_row(split, *map(str, counts.values()))
    Console(width=120).print(table)


def mention_an_unfit_scan(project: Project) -> None:
    """Says so if the suggestions come from an earlier release, or from a part of the corpus."""
    if project.scans.is_outdated():
        tell(OUTDATED_SCAN)
    partial = {ScanStage.EARLY: EARLY_CARDS, ScanStage.STOPPED: PARTIAL_SCAN}
    if text := partial.get(project.scans.stage()):
        tell(text)
