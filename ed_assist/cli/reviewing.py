"""The commands with which a script reads suggestions and records verdicts."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ed_assist.cli.terminal import Folder, OnlySplit, tell
from ed_assist.formats.support.gathering import load_source
from ed_assist.formats.support.json_files import records
from ed_assist.project import Project, SuggestionKind
from ed_assist.project.decisions import Line
from ed_assist.project.suggestions import IN_DATA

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
    opened = Project(project)
    undecided = opened.suggestions(split, limit, sample=sample, kind=kind)
    for suggestion in undecided:
        fields = {name: value for name, value in vars(suggestion).items() if name not in IN_DATA}
        print(json.dumps(fields, default=asdict))
    if kind is SuggestionKind.LINK:
        if not opened.links.any_suggestions():
            tell("There are no suggested links yet. They come from ed-assist temporal scan.")
        return
    if caveat := opened.scans.caveat():
        tell(caveat)
    elif not undecided and not opened.queue.status().scanned:
        tell("There are no suggestions yet. They come from ed-assist scan.")


@app.command()
def decide(
    project: Folder,
    file: Annotated[Path, typer.Argument(help='Lines of {"id": 7, "verdict": "accept"}.')],
    reviewer: Annotated[str, typer.Option("--as", help="The reviewer's name.")],
) -> None:
    opened = Project(project)
    source = load_source(file, str(file))
    lines = [Line.of(record.place, record.value) for record in records(source)]
    opened.queue.decide(lines, reviewer)
    print(f"Recorded {len(lines)} verdict{'s' * (len(lines) != 1)}.")
    for loss in opened.queue.export_losses():
        tell(loss.message)
