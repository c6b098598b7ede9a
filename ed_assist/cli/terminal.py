"""What the commands share: options, messages and the progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich import progress as bars
from rich.console import Console

from ed_assist.core.corpus import Split
from ed_assist.runtime.progress import Update

Folder = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")]
OnlySplit = Annotated[Split | None, typer.Option(help="Only this split.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SkipBad = Annotated[
    bool,
    typer.Option("--skip-bad-triggers", help="Leave out triggers that do not fit their sentence."),
]
Encoding = Annotated[str | None, typer.Option(help="Of the text files, if not UTF-8.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")]


@contextmanager
def progress_bar() -> Iterator[Callable[[Update], None]]:
    console = Console(stderr=True)
    columns = (*bars.Progress.get_default_columns()[:3], bars.TimeElapsedColumn())
    with bars.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda update: bar.update(task, description=update.stage, completed=update.done)


def tell(message: str) -> None:
    print(message, file=sys.stderr)
