"""What the commands share: options, messages and the progress bar."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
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
Encoding = Annotated[str | None, typer.Option(help="The files' encoding, if not UTF-8.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")]


#: Without a terminal, a job that is over within this time prints no progress.
QUIET_SECONDS = 15
#: Without a terminal, a line is printed for each tenth of a job, and otherwise this often.
SECONDS_BETWEEN_LINES = 60


class ProgressLines:
    """Reports progress as occasional plain lines, for a pipe or a log file."""

    def __init__(self, quiet_seconds: float) -> None:
        self._quiet_seconds = quiet_seconds
        self._started_at = self._last_line_at = time.monotonic()
        self._last_tenth = -1

    def __call__(self, update: Update) -> None:
        now, tenth = time.monotonic(), int(update.done * 10)
        is_due = tenth > self._last_tenth or now - self._last_line_at >= SECONDS_BETWEEN_LINES
        if is_due and now - self._started_at >= self._quiet_seconds:
            self._last_tenth, self._last_line_at = tenth, now
            elapsed = timedelta(seconds=round(now - self._started_at))
            tell(f"{update.done:4.0%}  {elapsed}  {update.stage}".rstrip())


@contextmanager
def progress_bar(quiet_seconds: float = QUIET_SECONDS) -> Iterator[Callable[[Update], None]]:
    """Yields a listener that shows a job's progress on standard error."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield ProgressLines(quiet_seconds)
        return
    columns = (*bars.Progress.get_default_columns()[:3], bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda update: bar.update(task, description=update.stage, completed=update.done)


def tell(message: str) -> None:
    """Prints a message to standard error, which keeps standard output for results."""
    print(message, file=sys.stderr)
