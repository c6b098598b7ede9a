"""The command line. Results go to standard output; progress and messages to standard error."""

import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import msgspec
import typer
from rich import progress as bars
from rich.console import Console
from rich.table import Table

from ed_assist import importing
from ed_assist.corpus import Split
from ed_assist.demo import open_demo
from ed_assist.errors import EdAssistError, FormatError, UnknownSuggestionError
from ed_assist.evaluation import hide_and_find
from ed_assist.evaluation.hide_and_find import Method
from ed_assist.formats import FORMATS
from ed_assist.formats.files import load_source, read_paths
from ed_assist.formats.json_records import records
from ed_assist.jobs import queue
from ed_assist.localize.settings import DEFAULT_ENCODER, MAX_SEED, LearnFrom, Mode, Settings
from ed_assist.progress import Progress, Update
from ed_assist.project import Project
from ed_assist.review.tally import tally
from ed_assist.store import corpus
from ed_assist.web import server

app = typer.Typer(
    help="Find the events that a corpus's annotators missed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Folder = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")]
Port = Annotated[int, typer.Option(min=1, max=65535)]
OnlySplit = Annotated[Split | None, typer.Option(help="Only this split.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SkipBad = Annotated[
    bool,
    typer.Option("--skip-bad-triggers", help="Leave out triggers that do not fit their sentence."),
]
OpenBrowser = Annotated[bool, typer.Option(help="Open the app in a browser.")]
ENCODER_HELP = "A Hugging Face name or a local folder."


@app.command()
def demo(port: Port = server.DEFAULT_PORT, browser: OpenBrowser = True) -> None:
    """Create the demo project if need be, scan it, and serve it."""
    server.require_free_port(server.LOOPBACK, port)
    project = open_demo()
    job = queue.latest(project.database)
    if not tally(project.database).scanned and not (job and job.active):
        with _progress_bar() as listener:
            summary = project.scan(on_progress=listener)
        _tell(str(summary))
    server.serve(project, server.LOOPBACK, port, open_browser=browser)


@app.command()
def serve(
    project: Annotated[Path | None, typer.Argument(help="The project to open first.")] = None,
    port: Port = server.DEFAULT_PORT,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = server.LOOPBACK,
    browser: OpenBrowser = True,
) -> None:
    """Run the web app."""
    server.serve(None if project is None else Project(project), host, port, open_browser=browser)


@app.command("import")
def import_(
    project: Folder,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders.")],
    split: Annotated[Split | None, typer.Option(help="By default, from each name.")] = None,
    format: Annotated[str | None, typer.Option(help=f"One of: {', '.join(FORMATS)}.")] = None,
    skip_bad_triggers: SkipBad = False,
) -> None:
    """Add corpus files to a project, which is created if need be."""
    # Read first, so that a bad file leaves no empty project behind.
    files = read_paths(paths, split, format, skip_bad_triggers=skip_bad_triggers)
    report = importing.store_files(Project(project, create=True).database, files)
    for file in report.files:
        print(f"{file.name}: {file.split}, {file.format}, {file.counts}")
    for warning in report.warnings:
        _tell(warning)


@app.command()
def set_split(project: Folder, file: str, split: Split) -> None:
    """Move an imported file to another split."""
    Project(project).set_split(file, split)
    print(f"{file}: {split}")


@app.command()
def scan(
    project: Folder,
    mode: Mode | None = None,
    encoder: Annotated[str | None, typer.Option(help=ENCODER_HELP)] = None,
    learn_from: LearnFrom | None = None,
    seed: int | None = None,
) -> None:
    """Train on the current labels and suggest. Run again, it retrains with the same settings."""
    with _progress_bar() as listener:
        summary = Project(project).scan(
            mode=mode, encoder=encoder, learn_from=learn_from, seed=seed, on_progress=listener
        )
    print(summary)


@app.command()
def suggestions(
    project: Folder,
    split: OnlySplit = None,
    limit: Annotated[int | None, typer.Option(min=0, max=2**31)] = None,
) -> None:
    """Print the undecided suggestions as JSON Lines, best first."""
    opened = Project(project)
    found = opened.suggestions(split, limit)
    for suggestion in found:
        print(json.dumps(asdict(suggestion)))
    if not found and not tally(opened.database).scanned:
        _tell("There are no suggestions yet. They come from ed-assist scan.")


class VerdictLine(msgspec.Struct):
    id: int
    verdict: Literal["accept", "reject"]


@app.command()
def decide(
    project: Folder,
    file: Annotated[Path, typer.Argument(help='Lines of {"id": 7, "verdict": "accept"}.')],
    reviewer: Annotated[str, typer.Option("--as", help="The reviewer's name.")],
) -> None:
    """Record verdicts from a JSON Lines file: all of them, or none."""
    opened = Project(project)
    lines = [
        (record.place, record.as_a(VerdictLine, 'an "id" with a "verdict" of accept or reject'))
        for record in records(load_source(file, str(file)))
    ]
    try:
        opened.decide([(line.id, line.verdict) for _, line in lines], reviewer=reviewer)
    except UnknownSuggestionError as error:
        place = next(place for place, line in lines if line.id == error.suggestion_id)
        raise FormatError(f"{place}: {error}") from error
    print(f"Recorded {len(lines)} verdicts.")


@app.command()
def export(
    project: Folder,
    out_dir: Path,
    split: OnlySplit = None,
    format: Annotated[str | None, typer.Option(help="By default, each file's own.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
) -> None:
    """Write the imported files with the accepted triggers added."""
    opened = Project(project)
    for path in opened.export(out_dir, split=split, format=format, overwrite=overwrite):
        print(path)
    with opened.database.read() as connection:
        files = [file for file in corpus.files(connection) if split in (None, file.split)]
    if format and any(file.format != format for file in files):
        _tell(f"Files converted to {format} hold only their tokens and triggers.")
    counts = [each for name, each in opened.status().items() if split in (None, name)]
    if unsettled := sum(each.unsettled for each in counts):
        _tell(
            f"Unsettled suggestions, not exported: {unsettled}. Settle them on the Verdicts page."
        )


@app.command()
def status(project: Folder, as_json: AsJson = False) -> None:
    """Print the counts of each split."""
    splits = {split: asdict(counts) for split, counts in Project(project).status().items()}
    if as_json:
        print(json.dumps({"splits": splits}))
    elif not splits:
        print("The project has no corpus yet.")
    else:
        table = Table("split", *next(iter(splits.values())), box=None)
        for split, counts in splits.items():
            table.add_row(split, *map(str, counts.values()))
        Console(width=120).print(table)


@app.command()
def evaluate(
    folder: Annotated[Path, typer.Argument(help="A folder with a file for each split.")],
    detector: Method = Method.QUICK,
    hide: Annotated[float, typer.Option(min=0, max=1, help="The share to hide.")] = 0.3,
    seed: Annotated[int, typer.Option(min=0, max=MAX_SEED)] = 0,
    split: Annotated[Split, typer.Option(help="Where to measure. Tune on dev.")] = Split.TEST,
    encoder: Annotated[str, typer.Option(help=ENCODER_HELP)] = DEFAULT_ENCODER,
    learn_from: LearnFrom = LearnFrom.ALL,
    cache: Annotated[Path | None, typer.Option(help="Keep features here between runs.")] = None,
    skip_bad_triggers: SkipBad = False,
    as_json: AsJson = False,
) -> None:
    """Hide a share of the triggers, and measure how well they are found again."""
    files = read_paths([folder], skip_bad_triggers=skip_bad_triggers)
    documents = [document for file in files for document in file.documents]
    settings = Settings(encoder=encoder, learn_from=learn_from, seed=seed)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, _progress_bar() as listener:
        result = hide_and_find.evaluate(
            documents, detector, hide, split, settings, cache or Path(scratch), Progress(listener)
        )
    figures = {k: round(v, 2) if isinstance(v, float) else v for k, v in asdict(result).items()}
    if as_json:
        print(json.dumps(figures))
    else:
        print("\n".join(f"{k:<17} {'-' if v is None else v}" for k, v in figures.items()))


@contextmanager
def _progress_bar() -> Iterator[Callable[[Update], None]]:
    console = Console(stderr=True)
    columns = (*bars.Progress.get_default_columns()[:3], bars.TimeElapsedColumn())
    with bars.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda update: bar.update(task, description=update.stage, completed=update.done)


def _tell(message: str) -> None:
    print(message, file=sys.stderr)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name the console cannot show
    try:
        app(prog_name="ed-assist")
    except EdAssistError as error:
        _tell(f"Error: {error}")
        sys.exit(1)
