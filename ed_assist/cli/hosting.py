"""The commands for whoever hosts a project: serving it, backing it up and checking it."""

from pathlib import Path
from typing import Annotated

import typer

from ed_assist.cli.terminal import Folder, Overwrite, progress_bar, tell
from ed_assist.demo import open_demo
from ed_assist.project import Project
from ed_assist.project.serving import DEFAULT_PORT, LOOPBACK
from ed_assist.transfer import backups
from ed_assist.web import server

app = typer.Typer()

Port = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]
OpenBrowser = Annotated[bool, typer.Option(help="Open the app in a browser.")]


@app.command()
def demo(port: Port = DEFAULT_PORT, browser: OpenBrowser = True) -> None:
    server.require_free_port(LOOPBACK, port)
    project = open_demo()
    job = project.jobs.latest()
    if not project.queue.status().scanned and not (job and job.active):
        with progress_bar() as listener:
            summary = project.scan(on_progress=listener)
        tell(str(summary))
    server.serve(project, LOOPBACK, port, open_browser=browser)


@app.command()
def serve(
    project: Annotated[Path | None, typer.Argument(help="The project to open first.")] = None,
    port: Port = DEFAULT_PORT,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = LOOPBACK,
    url: Annotated[str | None, typer.Option(help="The public address, behind a proxy.")] = None,
    browser: OpenBrowser = True,
) -> None:
    server.serve(
        None if project is None else Project(project), host, port, open_browser=browser, url=url
    )


@app.command()
def backup(project: Folder, file: Path, overwrite: Overwrite = False) -> None:
    Project(project).backups.write(file, overwrite=overwrite)
    print(file)


@app.command()
def restore(file: Path, project: Folder) -> None:
    backups.restore(file, project)
    print(project)


@app.command()
def check(
    project: Folder,
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild labels from the log.")] = False,
) -> None:
    project_backups = Project(project).backups
    if repair:
        project_backups.repair()
    problems = project_backups.problems()
    print(*problems or ["The project is whole."], sep="\n")
    if problems:
        raise typer.Exit(1)


@app.command()
def move_database(
    project: Folder,
    url: Annotated[str, typer.Argument(help="An empty database: postgresql://user@host/name")],
) -> None:
    backup_file = Project(project).backups.move_database(url)
    print(f"The project is now in PostgreSQL. As it was before, it is in {backup_file}.")
