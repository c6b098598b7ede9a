"""The commands of a study. Its rounds and audits are run in the browser."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ed_assist.cli.terminal import AsJson, Folder, Overwrite, Scheduler, progress_bar, tell
from ed_assist.formats.support.gathering import load_source
from ed_assist.models.committee.members import DEFAULT_SIZE, MEMBERS
from ed_assist.project import Project, Role
from ed_assist.runtime import output
from ed_assist.study import differences, releases, rendering, tables
from ed_assist.web import workspace

app = typer.Typer()
release_app = typer.Typer(no_args_is_help=True)
app.add_typer(release_app, name="release")


@app.command()
def invite(
    project: Folder,
    name: str,
    role: Annotated[Role | None, typer.Option(help="By default their own, or annotator.")] = None,
) -> None:
    opened = Project(project)
    print(workspace.invitation_path(opened, opened.people.invite(name, role)))
    tell("Put the app's address before it. It works once, within a week.")


@app.command()
def committee(
    project: Folder,
    members: Annotated[int, typer.Option(min=1, max=len(MEMBERS))] = DEFAULT_SIZE,
    on_train: Annotated[bool, typer.Option("--on-train", help="Vote on train too.")] = False,
    scheduler: Scheduler = None,
) -> None:
    opened = Project(project)
    with progress_bar() as listener:
        job_id = opened.committee.submit(members, on_train=on_train)
        message = opened.jobs.run(job_id, listener, scheduler)
    print(message)


@app.command()
def add_system(
    project: Folder,
    name: str,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="The system's predictions.")
    ],
    vote: Annotated[
        bool, typer.Option(help="Let it propose candidates, in rounds and from the next scan on.")
    ] = True,
) -> None:
    sources = [load_source(path, path.name) for path in files]
    for warning in Project(project).committee.add_system(name, sources, votes=vote):
        tell(warning)
    print(f"Added {name}." + " The next scan also suggests what it predicts." * vote)


@app.command()
def report(
    project: Folder,
    as_json: AsJson = False,
    out: Annotated[Path | None, typer.Option(help="Write HTML, JSON, LaTeX and CSV here.")] = None,
    release: Annotated[
        str | None, typer.Option(help="Use the report frozen with this release.")
    ] = None,
    pseudonyms: Annotated[bool, typer.Option("--pseudonyms", help="Hide people's names.")] = False,
    overwrite: Overwrite = False,
) -> None:
    opened = Project(project)
    figures = opened.study.report(release, pseudonyms=pseudonyms)
    if out:
        # Scripts rely on these names. The folder's name can say which release they are of.
        files = {
            "report.html": rendering.html(figures, opened.folder.name),
            "report.json": rendering.as_json(figures),
            **rendering.files_of(tables.tables_of(figures)),
        }
        print(*output.write_all(files, out, overwrite=overwrite), sep="\n")
    elif as_json:
        print(json.dumps(figures))
    else:
        print(figures["methods"])
        for table in tables.tables_of(figures):
            print(f"\n{table.title}\n{table.rows.to_string(index=False)}")


@release_app.command()
def create(
    project: Folder,
    name: str,
    title: Annotated[str | None, typer.Option(help="The corpus's name.")] = None,
    source: Annotated[str | None, typer.Option(help="Where the original is from.")] = None,
    licence: Annotated[str | None, typer.Option("--licence", "--license")] = None,
    citation: Annotated[str | None, typer.Option(help="For the corpus, such as BibTeX.")] = None,
    mark: Annotated[
        bool | None, typer.Option("--mark/--no-mark", help="Mark the added triggers in the files.")
    ] = None,
) -> None:
    """Freeze the revised corpus with its data card, patch and report, and print the checksum.

    An option that is left out is as in the last release.
    """
    release = Project(project).releases.create(
        name, title=title, source=source, licence=licence, citation=citation, marked=mark
    )
    print(release.checksum)
    tell(f"{release.name}: {releases.summary(release)}.")
    for caution in releases.cautions(release):
        tell(caution)


@release_app.command("list")
def list_(project: Folder, as_json: AsJson = False) -> None:
    """Print each release's name, date, triggers added and checksum. JSON has corrections too."""
    for release in Project(project).releases.listed():
        date, counts = f"{release.made_at:%Y-%m-%d}", releases.counts(release)
        if as_json:
            about = {"name": release.name, "date": date, "checksum": release.checksum}
            print(json.dumps(about | counts))
        else:
            print(release.name, date, release.triggers_added, release.checksum)


@release_app.command()
def export(project: Folder, name: str, out_dir: Path, overwrite: Overwrite = False) -> None:
    """Write a release as a zip, and its patch beside it."""
    project_releases = Project(project).releases
    files = project_releases.files(project_releases.named(name))
    print(*output.write_all(files, out_dir, overwrite=overwrite), sep="\n")


@release_app.command()
def diff(project: Folder, first: str, second: str) -> None:
    """Print the triggers and links that the second release has added or dropped, as JSON Lines."""
    project_releases = Project(project).releases
    difference = differences.difference(*map(project_releases.named, (first, second)))
    for rows in (difference.triggers, difference.links):
        for row in [] if rows is None else rows.to_dict("records"):
            print(json.dumps(row))
    tell(f"From {first} to {second}: {difference.summary}.")
    tell(f"Files that differ: {', '.join(difference.files) or 'none'}.")
