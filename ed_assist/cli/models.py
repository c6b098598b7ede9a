"""The commands that train, use and measure a model."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from ed_assist.cli.terminal import (
    AsJson,
    Encoding,
    Folder,
    Overwrite,
    Scheduler,
    SkipBad,
    progress_bar,
    tell,
)
from ed_assist.core.corpus import Split, sentences_of
from ed_assist.detector import Detector
from ed_assist.encoding.vocabulary import poor_fit
from ed_assist.errors import EdAssistError
from ed_assist.formats.support.loading import read_paths
from ed_assist.jobs.own_models import SuggestFrom
from ed_assist.models.triggers.settings import LearnFrom, Mode, Preset, Settings, updated_settings
from ed_assist.project import Project
from ed_assist.research import hide_and_find, second_pass
from ed_assist.research.hide_and_find import HIDDEN_SHARE, Hiding, Method, Trial
from ed_assist.research.second_pass import SecondPass
from ed_assist.runtime.progress import Progress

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
    detector: Annotated[
        str | None,
        typer.Option(
            help="Train nothing, and use a saved detector's file, or a Hugging Face token "
            "classifier by its name or folder."
        ),
    ] = None,
    suggest_from: Annotated[
        SuggestFrom | None,
        typer.Option(help="Your own models, the built-in one, or both. Later scans keep to it."),
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    settings = _settings(changes, mode=mode, encoder=encoder, learn_from=learn_from, seed=seed)
    with progress_bar() as listener:
        summary = Project(project).scan(
            preset=preset,
            settings=settings,
            detector=detector,
            suggest_from=suggest_from,
            on_progress=listener,
            scheduler=scheduler,
        )
    print(summary)


@app.command()
def save_detector(project: Folder, file: Path, overwrite: Overwrite = False) -> None:
    print(Project(project).save_detector(file, overwrite=overwrite))


@app.command()
def predict(
    detector: Annotated[Path, typer.Argument(help="A file from save-detector.")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Text or corpus files.")],
    format: Annotated[str | None, typer.Option(help="By default, it is detected.")] = None,
    encoder: EncoderName = None,
    encoding: Encoding = None,
) -> None:
    files = read_paths(paths, None, format, skip_bad_triggers=True, encoding=encoding)
    lines = [
        {"doc": document.id, "sentence": position, "tokens": sentence.tokens}
        for file in files
        for document in file.documents
        for position, sentence in enumerate(document.sentences)
    ]
    sentences = sentences_of(document for file in files for document in file.documents)
    predictions = Detector(detector, encoder=encoder).predict(
        sentence.tokens for sentence in sentences
    )
    for line, triggers in zip(lines, predictions, strict=True):
        print(json.dumps(line | {"triggers": [asdict(trigger) for trigger in triggers]}))


@app.command()
def evaluate(
    folder: Annotated[Path, typer.Argument(help="A folder with a file for each split.")],
    detector: Annotated[Method | None, typer.Option(help="By default, quick.")] = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="REVISED", help="A second pass over some of the same text."),
    ] = None,
    hide: Annotated[
        float | None, typer.Option(min=0, max=1, help="The share to hide. By default, 0.3.")
    ] = None,
    hiding: Annotated[Hiding | None, typer.Option(help="What to hide. By default, random.")] = None,
    seed: int | None = None,
    split: Annotated[
        Split | None, typer.Option(help="Where to measure. By default, test or all of REVISED.")
    ] = None,
    encoder: EncoderName = None,
    learn_from: LearnFrom | None = None,
    preset: PresetName = None,
    changes: Changes = None,
    cache: Annotated[Path | None, typer.Option(help="Keep features here between runs.")] = None,
    skip_bad_triggers: SkipBad = False,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    if against and (hide is not None or hiding):
        raise EdAssistError("--against measures real misses, so leave out --hide and --hiding.")
    mode = detector if detector and detector.name in Mode.__members__ else None
    overrides = _settings(changes, mode=mode, encoder=encoder, learn_from=learn_from, seed=seed)
    settings = updated_settings(Settings(), preset, overrides)
    method = detector or Method(settings.mode)
    read = partial(read_paths, skip_bad_triggers=skip_bad_triggers, encoding=encoding)
    documents = [document for file in read([folder]) for document in file.documents]
    measure: Callable[..., Any]
    if against:
        second = SecondPass(documents, read([against]), split)
        if second.warning:
            tell(f"{second.warning} They are left out.")
        measure = partial(second_pass.evaluate, second)
    else:
        share, hiding = HIDDEN_SHARE if hide is None else hide, hiding or Hiding.RANDOM
        trial = Trial(documents, share, settings.seed, hiding, split or Split.TEST)
        measure = partial(hide_and_find.evaluate, trial)
    if method is not Method.WORD_LIST and (
        warning := poor_fit(settings.encoder, sentences_of(documents))
    ):
        tell(warning)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, progress_bar() as listener:
        result = measure(method, settings, cache or Path(scratch), Progress(listener))
    figures = {k: round(v, 2) if isinstance(v, float) else v for k, v in asdict(result).items()}
    if as_json:
        print(json.dumps(figures))
    else:
        print("\n".join(f"{k:<24} {'-' if v is None else v}" for k, v in figures.items()))


def _settings(changes: list[str] | None, **named: object) -> dict[str, object]:
    """The settings from each --set, overridden by the options that have a flag of their own."""
    settings: dict[str, object] = {}
    for change in changes or []:
        name, sign, value = change.partition("=")
        if not sign:
            raise EdAssistError(f'--set {change} has no value. Write it as in "--set epochs=5".')
        settings[name.strip().replace("-", "_")] = value.strip()
    return settings | {name: value for name, value in named.items() if value not in (None, "")}
