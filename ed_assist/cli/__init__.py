"""The command line. Results go to standard output; progress and messages to standard error."""

import io
import sys
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup, TyperOption

from ed_assist.cli import experiments, files, hosting, models, reviewing, study, temporal
from ed_assist.cli.terminal import tell
from ed_assist.errors import EdAssistError

#: How --help lists the commands.
PANELS = {
    "The main job": ["demo", "import", "scan", "serve", "export"],
    "Review from a script": ["status", "suggestions", "decide"],
    "Files and splits": ["import-types", "set-split", "assign-splits", "draw-splits", "withdraw"],
    "Other exports": ["patch", "export-splits", "export-suggestions", "export-verdicts"],
    "Saved detectors": ["save-detector", "predict"],
    "A study with a team": ["invite", "committee", "add-system", "release", "report"],
    "Temporal links and research": ["temporal", "evaluate", "experiment"],
    "Backups and upkeep": ["backup", "restore", "check", "move-database"],
}


class Commands(TyperGroup):
    """All the commands, sorted into the panels of --help."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        commands: dict[str, Any] = dict(self.commands)
        for panel, names in PANELS.items():
            for name in names:
                commands[name] = commands.pop(name)  # moves it to the end
                commands[name].rich_help_panel = panel
        self.commands = commands
        _hide_types_of_flags(self)


def _hide_types_of_flags(command: Any) -> None:
    """Typer would print <bool> after each flag, as if it took a value."""
    for parameter in command.get_params(typer.Context(command)):
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _hide_types_of_flags(subcommand)


app = typer.Typer(
    cls=Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for module in (hosting, files, models, reviewing, study):
    app.add_typer(module.app)
app.add_typer(files.patch_app, name="patch")
app.add_typer(study.release_app, name="release")
app.add_typer(temporal.app, name="temporal")
app.add_typer(experiments.app, name="experiment")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"ed-assist {version('ed-assist')}")
        raise typer.Exit


@app.callback()
def common_options(
    _version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Find the events that a corpus's annotators missed."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name the console cannot show
    try:
        app(prog_name="ed-assist")
    except EdAssistError as error:
        tell(f"Error: {error}")
        sys.exit(1)
