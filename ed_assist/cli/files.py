"""The commands that import a corpus, arrange its splits, and export its revision."""

from pathlib import Path
from typing import Annotated

import typer

from ed_assist.cli.terminal import Encoding, Folder, OnlySplit, Overwrite, SkipBad, tell
from ed_assist.core.corpus import Split
from ed_assist.formats import FORMATS
from ed_assist.formats.support.gathering import load_source
from ed_assist.formats.support.loading import parse_choice, read_paths, some_of
from ed_assist.project import Project
from ed_assist.runtime import output
from ed_assist.transfer import exporting, guidelines, importing, patches

app = typer.Typer()
patch_app = typer.Typer(no_args_is_help=True)
app.add_typer(patch_app, name="patch")
FORMAT_HELP = f"One of: {', '.join(FORMATS)}. Options follow a colon, as in doccano:types=A,B."
AdditionsOnly = Annotated[
    bool, typer.Option("--additions-only", help="Leave the files' own labels as they are.")
]


@app.command("import")
def import_(
    project: Folder,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, folders or archives.")
    ],
    split: Annotated[
        Split | None, typer.Option(help="By default, from a table's column or the file's name.")
    ] = None,
    format: Annotated[str | None, typer.Option(help=FORMAT_HELP)] = None,
    skip_bad_triggers: SkipBad = False,
    encoding: Encoding = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace earlier versions. Their verdicts follow.")
    ] = False,
) -> None:
    # Read first, so that a bad file leaves no empty project behind.
    files = read_paths(paths, split, format, skip_bad_triggers=skip_bad_triggers, encoding=encoding)
    report = Project(project, create=True).corpus.add(files, replace=replace)
    for file, _ in importing.grouped(report.files):
        print(f"{file.name}: {' and '.join(file.splits)}, {file.format}, {file.counts}")
    for warning in report.warnings:
        tell(warning)


@app.command()
def import_types(
    project: Folder,
    table: Annotated[
        Path, typer.Argument(help="CSV, TSV or Excel, with type, guideline and seed words.")
    ],
    encoding: Encoding = None,
) -> None:
    source = load_source(table, table.name).with_options(parse_choice(None, encoding).options)
    rows = guidelines.read_table(source)
    print(Project(project, create=True).event_types.import_table(rows))


@app.command()
def set_split(project: Folder, file: str, split: Split) -> None:
    Project(project).set_split(file, split)
    print(f"{file}: {split}")


@app.command()
def assign_splits(
    project: Folder,
    lists: Annotated[
        list[Path],
        typer.Argument(metavar="LIST...", help="Document ids, in files named after a split."),
    ],
) -> None:
    sources = [load_source(path, path.as_posix()) for path in lists]
    result = Project(project).corpus.split_by_lists(sources)
    print(result)
    for warning in result.warnings:
        tell(warning)


@app.command()
def draw_splits(
    project: Folder,
    dev: Annotated[float, typer.Option(help="Dev's share of the documents.")] = 0.1,
    test: Annotated[float, typer.Option(help="Test's share of the documents.")] = 0.1,
    seed: int = 0,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to the splits before.")] = False,
) -> None:
    corpus = Project(project).corpus
    print(corpus.undo_draws() if undo else corpus.split_by_draw(dev, test, seed))
    if not undo:
        tell("Scan again, since earlier scores are on the old splits. --undo brings those back.")


@app.command()
def withdraw(
    project: Folder, files: Annotated[list[str], typer.Argument(metavar="FILE...")]
) -> None:
    print(f"Withdrew {some_of(Project(project).withdraw(*files))}.")
    tell(
        "Scan again, so that the model forgets them. Verdicts come back if you import a file again."
    )


@app.command()
def export_splits(project: Folder, out_dir: Path, overwrite: Overwrite = False) -> None:
    lists = Project(project).exports.id_lists()
    print(*output.write_all(lists, out_dir, overwrite=overwrite), sep="\n")


@app.command()
def export(
    project: Folder,
    out_dir: Path,
    split: OnlySplit = None,
    format: Annotated[str | None, typer.Option(help="By default, each file's own.")] = None,
    overwrite: Overwrite = False,
    additions_only: AdditionsOnly = False,
) -> None:
    opened = Project(project)
    paths = opened.export(
        out_dir, split=split, format=format, overwrite=overwrite, additions_only=additions_only
    )
    print(*paths, sep="\n")
    if on_links := opened.links.verdict_summary():
        tell(on_links)
    counts = [status for name, status in opened.status().items() if split in (None, name)]
    if unsettled := sum(status.unsettled for status in counts):
        tell(f"Unsettled suggestions, not exported: {unsettled}. Settle them from the Export page.")
    labels = sum(status.labels.unsettled for status in counts)
    if labels and not additions_only:
        tell(f"Unsettled labels, left as they came: {labels}. Settle them from the Export page.")


@app.command()
def export_suggestions(
    project: Folder, out_dir: Path, split: OnlySplit = None, overwrite: Overwrite = False
) -> None:
    exports = Project(project).exports
    files = {
        "label-studio-tasks.json": exports.label_studio_tasks([split] if split else []),
        "label-studio-config.xml": exports.label_studio_config(),
    }
    print(*output.write_all(files, out_dir, overwrite=overwrite), sep="\n")


@app.command()
def export_verdicts(
    project: Folder, file: Path, split: OnlySplit = None, overwrite: Overwrite = False
) -> None:
    table = Project(project).exports.verdicts_csv([split] if split else list(Split))
    print(*output.write_all({file.name: table}, file.parent, overwrite=overwrite))


@patch_app.command()
def create(
    project: Folder, file: Path, overwrite: Overwrite = False, additions_only: AdditionsOnly = False
) -> None:
    """Write the added triggers and links, and the corrections, as positions and checksums."""
    patch = Project(project).exports.patch(additions_only=additions_only)
    print(*output.write_all({file.name: patch}, file.parent, overwrite=overwrite))


@patch_app.command()
def apply(
    file: Annotated[Path, typer.Argument(help="The patch.")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="The original corpus.")],
    out: Annotated[Path, typer.Option(help="The folder for the revised files.")],
    overwrite: Overwrite = False,
) -> None:
    """Write the revised files, from the originals and a patch."""
    for path in exporting.write_files(patches.apply(file, paths), out, overwrite=overwrite):
        print(path)
