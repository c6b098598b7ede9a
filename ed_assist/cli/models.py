"""The commands that train, use and measure a model."""

import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from ed_assist.cli.terminal import (
    AsJson,
    Encoding,
    Folder,
    Overwrite,
    Scheduler,
    SkipBad,
    progress_bar,
)
from ed_assist.corpus import Split, sentences_of
from ed_assist.detector import Detector
from ed_assist.errors import EdAssistError
from ed_assist.evaluation import hide_and_find
from ed_assist.evaluation.hide_and_find import Method, Trial
from ed_assist.evaluation.hiding import Hiding
from ed_assist.formats.files import read_paths
from ed_assist.localize.settings import LearnFrom, Mode, Preset, Settings, chosen
from ed_assist.progress import Progress
from ed_assist.project import Project

app = typer.Typer()

EncoderName = Annotated[str | None, typer.Option(help="A Hugging Face name or a local folder.")]
PresetName = Annotated[Preset | None, typer.Option(help="Start from these settings.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a setting.")
]


@app.command()
def scan(
    project: Folder,
    mode: Mode | None = None,
    encoder: EncoderName = None,
    learn_from: LearnFrom | None = None,
    seed: int | None = None,
    preset: PresetName = None,
    changes: Changes = None,
    detector: Annotated[Path | None, typer.Option(help="Use this one; train nothing.")] = None,
    scheduler: Scheduler = None,
) -> None:
    """Train on the current labels and suggest. Run again, it retrains with the same settings."""
    settings = _settings(changes, mode=mode, encoder=encoder, learn_from=learn_from, seed=seed)
    with progress_bar() as listener:
        summary = Project(project).scan(
            preset=preset,
            settings=settings,
            detector=detector,
            on_progress=listener,
            scheduler=scheduler,
        )
    print(summary)


@app.command()
def save_detector(project: Folder, file: Path, overwrite: Overwrite = False) -> None:
    """Write the last scan's detector, which has learned from train alone, as one file."""
    print(Project(project).save_detector(file, overwrite=overwrite))


@app.command()
def predict(
    detector: Annotated[Path, typer.Argument(help="A file from save-detector.")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Text or corpus files.")],
    format: Annotated[str | None, typer.Option(help="By default, recognised.")] = None,
    encoder: EncoderName = None,
    encoding: Encoding = None,
) -> None:
    """Print the triggers that a saved detector finds, as a JSON line for each sentence."""
    files = read_paths(paths, None, format, skip_bad_triggers=True, encoding=encoding)
    lines = [
        {"doc": document.id, "sentence": position, "tokens": sentence.tokens}
        for file in files
        for document in file.documents
        for position, sentence in enumerate(document.sentences)
    ]
    sentences = sentences_of(document for file in files for document in file.documents)
    found = Detector(detector, encoder=encoder).predict(each.tokens for each in sentences)
    for line, triggers in zip(lines, found, strict=True):
        print(json.dumps(line | {"triggers": [asdict(trigger) for trigger in triggers]}))


@app.command()
def evaluate(
    folder: Annotated[Path, typer.Argument(help="A folder with a file for each split.")],
    detector: Annotated[Method | None, typer.Option(help="By default, quick.")] = None,
    hide: Annotated[float, typer.Option(min=0, max=1, help="The share to hide.")] = 0.3,
    hiding: Annotated[Hiding, typer.Option(help="Which triggers go first.")] = Hiding.RANDOM,
    seed: int | None = None,
    split: Annotated[Split, typer.Option(help="Where to measure. Tune on dev.")] = Split.TEST,
    encoder: EncoderName = None,
    learn_from: LearnFrom | None = None,
    preset: PresetName = None,
    changes: Changes = None,
    cache: Annotated[Path | None, typer.Option(help="Keep features here between runs.")] = None,
    skip_bad_triggers: SkipBad = False,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Hide a share of the triggers, and measure how well they are found again."""
    mode = detector if detector and detector.name in Mode.__members__ else None
    wanted = _settings(changes, mode=mode, encoder=encoder, learn_from=learn_from, seed=seed)
    settings = chosen(Settings(), preset, wanted)
    files = read_paths([folder], skip_bad_triggers=skip_bad_triggers, encoding=encoding)
    documents = [document for file in files for document in file.documents]
    trial = Trial(documents, hide, settings.seed, hiding, split)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, progress_bar() as listener:
        result = hide_and_find.evaluate(
            trial,
            detector or Method(settings.mode),
            settings,
            cache or Path(scratch),
            Progress(listener),
        )
    figures = {k: round(v, 2) if isinstance(v, float) else v for k, v in asdict(result).items()}
    if as_json:
        print(json.dumps(figures))
    else:
        print("\n".join(f"{k:<17} {'-' if v is None else v}" for k, v in figures.items()))


def _settings(changes: list[str] | None, **named: object) -> dict[str, object]:
    settings: dict[str, object] = {}
    for change in changes or []:
        name, sign, value = change.partition("=")
        if not sign:
            raise EdAssistError(f'--set {change} has no value. Write it as in "--set epochs=5".')
        settings[name.strip().replace("-", "_")] = value.strip()
    return settings | {name: value for name, value in named.items() if value not in (None, "")}
