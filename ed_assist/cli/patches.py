"""The commands that publish a revision without its corpus."""

from pathlib import Path
from typing import Annotated

import typer

from ed_assist.cli.terminal import Folder, Overwrite
from ed_assist.project import Project
from ed_assist.runtime import output
from ed_assist.transfer import exporting, patches

app = typer.Typer(help="A revision without the corpus's text, and back.", no_args_is_help=True)


@app.command()
def create(project: Folder, file: Path, overwrite: Overwrite = False) -> None:
    """Write the accepted triggers as positions and checksums."""
    patch = Project(project).exports.patch()
    print(*output.write_all({file.name: patch}, file.parent, overwrite=overwrite))


@app.command()
def apply(
    file: Annotated[Path, typer.Argument(help="The patch.")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="The original corpus.")],
    out: Annotated[Path, typer.Option(help="The folder for the revised files.")],
    overwrite: Overwrite = False,
) -> None:
    """Write the revised files, from the originals and a patch."""
    for path in exporting.write_files(patches.apply(file, paths), out, overwrite=overwrite):
        print(path)
