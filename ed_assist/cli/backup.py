"""The commands that keep a project safe."""

from pathlib import Path
from typing import Annotated

import typer

from ed_assist.cli.terminal import Folder, Overwrite
from ed_assist.project import Project
from ed_assist.transfer import backups

app = typer.Typer()


@app.command()
def backup(project: Folder, file: Path, overwrite: Overwrite = False) -> None:
    """Write the project as one zip. People can go on working meanwhile."""
    Project(project).backups.write(file, overwrite=overwrite)
    print(file)


@app.command()
def restore(file: Path, project: Folder) -> None:
    """Make a new project folder from a backup."""
    backups.restore(file, project)
    print(project)


@app.command()
def check(
    project: Folder,
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild labels from the log.")] = False,
) -> None:
    """Verify the database, the imported files, the labels and the releases."""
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
    url: Annotated[str, typer.Argument(help="Of an empty one: postgresql://user@host/name")],
) -> None:
    """Move the project's database to PostgreSQL. Its folder keeps the models and the cache."""
    backup_file = Project(project).backups.move_database(url)
    print(f"The project is now in PostgreSQL. As it was before, it is in {backup_file}.")
