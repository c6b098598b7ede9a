"""The command line. Results go to standard output; progress and messages to standard error."""

import io
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from ed_assist.errors import EdAssistError

#: The panels of --help. Each command has its name, the module whose `app` has it, and its help,
#: which stands here so that listing the commands imports none of them.
PANELS = {
    "The main job": [
        ("demo", "hosting", "Try the web app on a small demo project."),
        ("import", "files", "Add corpus files to a project, which is created if need be."),
        (
            "scan",
            "models",
            "Train on the labels and suggest missed triggers.\n\n"
            "Run again, it retrains with the same settings and learns from the verdicts.",
        ),
        ("serve", "hosting", "Run the web app, where people review the suggestions."),
        (
            "export",
            "files",
            "Write the imported files with the accepted triggers added, "
            "and wrong labels corrected.",
        ),
    ],
    "Review from a script": [
        ("status", "status", "Print the counts of each split."),
        ("suggestions", "reviewing", "Print the undecided suggestions as JSON Lines, best first."),
        ("decide", "reviewing", "Record verdicts from a JSON Lines file: all of them, or none."),
    ],
    "Files and splits": [
        (
            "import-types",
            "files",
            "Add event types, or set their guidelines and seed words, from a table.",
        ),
        ("set-split", "files", "Move an imported file to another split."),
        ("assign-splits", "files", "Put documents into splits by lists of their ids."),
        (
            "draw-splits",
            "files",
            "Draw dev and test at random from all the documents. The rest are train.",
        ),
        (
            "withdraw",
            "files",
            "Take imported files, or folders of them, out again. Their verdicts stay in the log.",
        ),
    ],
    "Other exports": [
        ("patch", "files", "Share a revision without the corpus's text."),
        ("export-splits", "files", "Write a list of document ids for each split."),
        (
            "export-suggestions",
            "files",
            "Write the likely suggestions as Label Studio tasks, with a labelling config.",
        ),
        ("export-verdicts", "files", "Write the log of verdicts as CSV."),
    ],
    "Saved detectors": [
        (
            "save-detector",
            "models",
            "Write the last scan's detector, which has learned from train alone, as one file.",
        ),
        (
            "predict",
            "models",
            "Print the triggers that a saved detector finds, as a JSON line for each sentence.",
        ),
    ],
    "A study with a team": [
        ("invite", "study", "Print a one-time link that makes an account, or sets a new password."),
        (
            "committee",
            "study",
            "Train detectors of five kinds, whose votes make a round's candidates.",
        ),
        (
            "add-system",
            "study",
            "Add another system's predictions, to be scored and to join the committee.",
        ),
        ("release", "study", "Freeze a revision under a name, and compare releases."),
        ("report", "study", "Print the study's figures."),
    ],
    "Temporal links and research": [
        ("temporal", "temporal", "Find missed temporal links in TimeML files."),
        (
            "evaluate",
            "models",
            "Measure the finder on the misses that a second pass found, "
            "or else on hidden triggers.",
        ),
        ("experiment", "experiments", "Measure how much missing labels hurt each method."),
    ],
    "Backups and upkeep": [
        ("backup", "hosting", "Write the project as one zip. People can go on working meanwhile."),
        ("restore", "hosting", "Make a new project folder from a backup."),
        (
            "check",
            "hosting",
            "Verify the database, the imported files, the labels and the releases.",
        ),
        (
            "move-database",
            "hosting",
            "Move the project's database to PostgreSQL. Its folder keeps the models and the cache.",
        ),
    ],
}
_MODULES = {name: module for panel in PANELS.values() for name, module, _ in panel}


class Commands(TyperGroup):
    """Lists the commands of `PANELS`, and imports only the one that is run."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for panel, commands in PANELS.items():
            for name, _, text in commands:
                self.add_command(TyperCommand(name, help=text, rich_help_panel=panel))
        _hide_types_of_flags(self)

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, listed, rest = super().resolve_command(ctx, args)
        if name is None or listed is None:
            return name, listed, rest
        module = import_module(f"{__name__}.{_MODULES[name]}")
        command = typer.main.get_group(module.app).commands[name]
        command.help = listed.help
        _hide_types_of_flags(command)
        return name, command, rest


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


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version  # slow to import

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
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
