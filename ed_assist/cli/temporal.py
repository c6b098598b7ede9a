"""The commands for temporal links."""

import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from ed_assist.cli.terminal import AsJson, Encoding, Folder, progress_bar, tell
from ed_assist.errors import FormatError
from ed_assist.formats.support.gathering import load_source
from ed_assist.formats.support.loading import parse_choice
from ed_assist.models.links import SOLVER_SECONDS
from ed_assist.models.triggers.settings import SMALL_ENCODER
from ed_assist.project import Project
from ed_assist.review.link_documents import TableError

app = typer.Typer()
temporal_app = typer.Typer(no_args_is_help=True)
app.add_typer(temporal_app, name="temporal")
TITLES = ("Same sentence", "Nearby", "Overall", "Awareness")


@temporal_app.command()
def add_table(
    project: Folder,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    skip_unknown: Annotated[
        bool, typer.Option("--skip-unknown", help="Leave out links to unknown events.")
    ] = False,
    encoding: Encoding = None,
    overwrite: Annotated[
        bool, typer.Option("--replace", help="Discard these documents' earlier tables.")
    ] = False,
) -> None:
    """Take documents' links from a table like TimeBank-Dense's, and mark them as full."""
    options = parse_choice(None, encoding).options
    sources = [replace(load_source(path, str(path)), options=options) for path in files]
    links = Project(project).links
    try:
        summary, *warnings = links.add_tables(
            sources, skip_unknown=skip_unknown, overwrite=overwrite
        )
    except TableError as error:
        raise FormatError(f"{error} The option for that is {error.option}.") from error
    print(summary)
    for warning in warnings:
        tell(warning)


@temporal_app.command()
def mark(
    project: Folder,
    documents: Annotated[list[str], typer.Argument(metavar="DOCUMENT...")],
    full: Annotated[bool, typer.Option("--full/--partial")] = True,
) -> None:
    """Say whether every nearby pair of a document's events has been judged."""
    links = Project(project).links
    if full and (warning := links.vague_pairs_warning(documents)):
        tell(f"{warning} If they were never judged, take this back with --partial.")
    links.mark(documents, is_full=full)
    print(f"Marked as {'fully' if full else 'partly'} annotated: {len(set(documents)):,}.")


@temporal_app.command()
def scan(
    project: Folder,
    seconds: Annotated[
        float, typer.Option(min=0, help="The solver's time for one document.")
    ] = SOLVER_SECONDS,
) -> None:
    """Learn from the links, and suggest the missing ones."""
    opened = Project(project)
    opened.links.require_documents()
    with progress_bar() as listener:
        message = opened.jobs.run(opened.links.submit_scan(seconds), listener)
    print(message)


@temporal_app.command()
def suggestions(project: Folder) -> None:
    """Print the undecided links as JSON Lines."""
    for row in Project(project).links.suggestions():
        print(json.dumps(row))


@temporal_app.command()
def contradictions(project: Folder) -> None:
    """List the sets of links that cannot all be true."""
    chains = Project(project).links.overview()[1]
    for name, chain in chains:
        print(name, *chain, sep="\n  ")
    tell(f"Contradictions: {len(chains):,}.")


@temporal_app.command()
def benchmark(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="TimeML files, the dense table and splits.tsv."),
    ],
    encoder: str = SMALL_ENCODER,
    as_json: AsJson = False,
) -> None:
    """Train and test the nine systems of Ning et al. (2018)."""
    from ed_assist.research import link_benchmark

    with TemporaryDirectory() as cache:
        parts = link_benchmark.load(paths, encoder, Path(cache))
    for split, examples in parts.items():
        pairs = sum(len(example.document.pairs) for example in examples)
        tell(f"{split or 'partial'}: {len(examples):,} documents, {pairs:,} pairs")
    if not as_json:
        titles = "".join(f"{title + ' P R F':<30}" for title in TITLES)
        print(f"{'':<26}{titles}Overall F over system 1")
    for row in link_benchmark.run(parts):
        print(
            json.dumps(row) if as_json else _benchmark_line(row, link_benchmark.VIEWS), flush=True
        )


def _benchmark_line(row: dict[str, Any], views: tuple[str, ...]) -> str:
    cell = "{p:4.1f} {r:4.1f} {f:4.1f} ({f_interval[0]:4.1f}–{f_interval[1]:4.1f})"
    cells = "".join(f"{cell.format(**row[view]):<30}" for view in views)
    gain = "{gain:+.1f} ({gain_interval[0]:+.1f} to {gain_interval[1]:+.1f})".format(**row)
    return f"{row['system']} {row['training']:<24}{cells}{gain}"
