"""The commands of a study. Its rounds and audits are run in the browser."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ed_assist import accounts
from ed_assist.cli.terminal import AsJson, Folder, Overwrite, Scheduler, progress_bar, tell
from ed_assist.formats.support.gathering import load_source
from ed_assist.jobs import worker
from ed_assist.jobs.requests import submit_committee
from ed_assist.models.committee.members import DEFAULT_SIZE, MEMBERS
from ed_assist.project import Project
from ed_assist.runtime import output
from ed_assist.store import releases as stored_releases
from ed_assist.store.people import Role
from ed_assist.study import predictions, releases, rendering, tables
from ed_assist.study import report as reports
from ed_assist.web import workspace

app = typer.Typer()
release_app = typer.Typer(help="Named, frozen revisions.", no_args_is_help=True)


@app.command()
def invite(
    project: Folder,
    name: str,
    role: Annotated[Role | None, typer.Option(help="By default their own, or annotator.")] = None,
) -> None:
    """Print a one-time link that makes an account, or sets a new password."""
    opened = Project(project)
    print(workspace.invitation_path(opened, accounts.invite(opened.database, name, role)))
    tell("Put the app's address before it. It works once, within a week.")


@app.command()
def committee(
    project: Folder,
    members: Annotated[int, typer.Option(min=1, max=len(MEMBERS))] = DEFAULT_SIZE,
    on_train: Annotated[bool, typer.Option("--on-train", help="Vote on train too.")] = False,
    scheduler: Scheduler = None,
) -> None:
    """Train detectors of five kinds, whose votes make a round's candidates."""
    database = Project(project).database
    with progress_bar() as listener:
        message = worker.run(
            database, submit_committee(database, members, on_train=on_train), listener, scheduler
        )
    print(message)


@app.command()
def add_system(
    project: Folder,
    name: str,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Its predictions.")],
    vote: Annotated[bool, typer.Option(help="Let it propose candidates too.")] = True,
) -> None:
    """Add another system's predictions, to be scored and to join the committee."""
    sources = [load_source(path, path.name) for path in files]
    for warning in predictions.add(Project(project).database, name, sources, votes=vote):
        tell(warning)
    print(f"Added {name}.")


@app.command()
def report(
    project: Folder,
    as_json: AsJson = False,
    out: Annotated[Path | None, typer.Option(help="Write HTML, JSON, LaTeX and CSV here.")] = None,
    release: Annotated[str | None, typer.Option(help="As frozen with this release.")] = None,
    pseudonyms: Annotated[bool, typer.Option("--pseudonyms", help="Replace names.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Print the study's figures."""
    opened = Project(project)
    database = opened.database
    figures = releases.named(database, release).report if release else reports.build(database)
    if pseudonyms:
        figures = reports.with_pseudonyms(figures)
    if out:
        files = {"report.html": rendering.html(figures, opened.folder.name)}
        files |= {"report.json": rendering.as_json(figures), **rendering.table_files(figures)}
        print(*output.write_all(files, out, overwrite=overwrite), sep="\n")
    elif as_json:
        print(json.dumps(figures))
    else:
        print(figures["methods"])
        for each in tables.tables_of(figures):
            print(f"\n{each.title}\n{each.rows.to_string(index=False)}")


@release_app.command()
def create(project: Folder, name: str) -> None:
    """Freeze the revised corpus, its patch and its report, and print the checksum."""
    made = releases.create(Project(project).database, name)
    print(made.checksum)
    for caution in releases.cautions(made):
        tell(caution)


@release_app.command("list")
def list_(project: Folder) -> None:
    """Print each release's name, date, triggers added and checksum."""
    with Project(project).database.read() as connection:
        for each in stored_releases.listed(connection):
            print(each.name, f"{each.made_at:%Y-%m-%d}", len(each.changes), each.checksum)


@release_app.command()
def export(project: Folder, name: str, out_dir: Path, overwrite: Overwrite = False) -> None:
    """Write a release's corpus as a zip, and its patch."""
    database = Project(project).database
    files = releases.downloads(database, releases.named(database, name))
    print(*output.write_all(files, out_dir, overwrite=overwrite), sep="\n")


@release_app.command()
def diff(project: Folder, first: str, second: str) -> None:
    """Print the triggers that the second release has added or dropped, as JSON Lines."""
    database = Project(project).database
    found = releases.difference(*(releases.named(database, each) for each in (first, second)))
    for row in found.triggers.to_dict("records"):
        print(json.dumps(row))
    tell(f"Files that differ: {', '.join(found.files) or 'none'}.")
