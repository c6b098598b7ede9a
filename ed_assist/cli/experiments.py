"""The commands that run the paper's experiments."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ed_assist.cli.terminal import AsJson, Folder, Overwrite, Scheduler, progress_bar, tell
from ed_assist.errors import ProjectError
from ed_assist.models.triggers.settings import SMALL_ENCODER, Settings, updated_settings
from ed_assist.project import Project
from ed_assist.research.experiments.plan import (
    GROUPS,
    MAX_SEEDS,
    METHODS,
    MIN_SENTENCES,
    USUAL_METHODS,
    Plan,
    Setting,
)
from ed_assist.runtime import output
from ed_assist.study import experiments

app = typer.Typer()
experiment_app = typer.Typer(no_args_is_help=True)
app.add_typer(experiment_app, name="experiment")
METHOD_HELP = f"Repeat the option for several: {', '.join([*METHODS, *GROUPS])}."


@experiment_app.command()
def run(
    project: Folder,
    corpus: Annotated[list[Path] | None, typer.Argument(help="Files to import first.")] = None,
    method: Annotated[list[str] | None, typer.Option(help=METHOD_HELP)] = None,
    setting: Annotated[Setting | None, typer.Option(help="By default, masking.")] = None,
    kept: Annotated[
        list[float] | None, typer.Option(help="The share of labels to keep, such as 0.3.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=MAX_SEEDS)] = 3,
    types: Annotated[
        int | None, typer.Option(min=1, help="Use only this many of the commonest types.")
    ] = None,
    sentences: Annotated[
        int | None, typer.Option(min=MIN_SENTENCES, help="Use only this many train sentences.")
    ] = None,
    annotator: Annotated[
        list[Path] | None, typer.Option(help="A file with one annotator's labels.")
    ] = None,
    encoder: str = SMALL_ENCODER,
    scheduler: Scheduler = None,
) -> None:
    """Train each method at each share of the labels. Finished cells are not run again."""
    encoder = updated_settings(Settings(), None, {"encoder": encoder}).encoder
    annotator_files = [str(path.resolve()) for path in annotator or ()]
    setting = setting or (Setting.ANNOTATORS if annotator_files else Setting.MASKING)
    plan = Plan(
        method or USUAL_METHODS,
        setting,
        kept or (),
        seeds,
        encoder,
        types,
        sentences,
        annotator_files,
    )
    count = len(plan.cells())  # a refusal comes before the import
    opened = Project(project, create=bool(corpus))
    if corpus:
        opened.import_files(*corpus)
    tell(f"Cells: {count:,}. Each is kept as it ends, so a stopped run can go on.")
    try:
        with progress_bar(quiet_seconds=0) as listener:
            message = opened.jobs.run(opened.experiments.submit(plan), listener, scheduler)
    finally:
        if unfinished := opened.experiments.unfinished_note():
            tell(unfinished)
    tell(message)
    results(project)


@experiment_app.command()
def results(
    project: Folder,
    out: Annotated[Path | None, typer.Option(help="Write CSV and LaTeX to this folder.")] = None,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
) -> None:
    """Print the tables of the finished cells."""
    opened = Project(project)
    if not (rows := opened.experiments.rows()):
        raise ProjectError("No experiment has finished a cell. Start one with: experiment run")
    if out:
        files = opened.experiments.table_files()
        print(*output.write_all(files, out, overwrite=overwrite), sep="\n")
    elif as_json:
        print(*map(json.dumps, rows), sep="\n")
    else:
        tables = [experiments.scores(*group) for group in experiments.by_setting(rows).items()]
        tables += opened.experiments.other_systems_tables()
        print(*(f"{x.title}\n{x.rows.to_string(index=False)}" for x in tables), sep="\n\n")
        tell(f"{experiments.NOTE} For more figures, use --out or --json.")
    if rows[0]["outdated"]:
        tell(experiments.OUTDATED)
    if unfinished := opened.experiments.unfinished_note():
        tell(unfinished)
