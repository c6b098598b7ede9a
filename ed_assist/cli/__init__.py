"""The command line. Results go to standard output; progress and messages to standard error."""

import io
import sys

import typer

from ed_assist.cli import (
    backup,
    experiments,
    files,
    models,
    patches,
    reviewing,
    serving,
    study,
    temporal,
)
from ed_assist.cli.terminal import tell
from ed_assist.errors import EdAssistError

app = typer.Typer(
    help="Find the events that a corpus's annotators missed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (serving, files, models, reviewing, study, backup):
    app.add_typer(commands.app)
app.add_typer(patches.app, name="patch")
app.add_typer(study.release_app, name="release")
app.add_typer(temporal.app, name="temporal")
app.add_typer(experiments.app, name="experiment")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name the console cannot show
    try:
        app(prog_name="ed-assist")
    except EdAssistError as error:
        tell(f"Error: {error}")
        sys.exit(1)
