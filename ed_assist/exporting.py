"""Revised files: the imported ones, with the accepted triggers added."""

import os
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields, replace
from itertools import groupby
from pathlib import Path, PurePosixPath

import pandas as pd

from ed_assist.corpus import Document, Split
from ed_assist.errors import FormatError, ProjectError
from ed_assist.formats import FORMATS, format_named
from ed_assist.formats.base import Addition, Format, Revision, Source
from ed_assist.store import corpus, verdicts
from ed_assist.store.database import Database

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Change:
    file: str
    split: Split
    doc: str
    sentence: int
    start: int
    end: int
    text: str
    type: str
    reviewer: str
    reason: str
    comment: str


@dataclass(frozen=True)
class RevisedFile:
    name: str
    split: Split
    data: bytes
    changes: list[Change]


def revised_files(
    database: Database, splits: Collection[Split], format: str | None = None
) -> list[RevisedFile]:
    target = None if format is None else format_named(format)
    with database.read() as connection:
        files = corpus.files(connection)
        sources = {file.id: corpus.source(connection, file) for file in files}
        accepted = {
            (outcome.verdict.sentence_id, outcome.accepted): outcome.verdict
            for outcome in verdicts.outcomes(connection)
            if outcome.accepted
        }
        sentences = corpus.sentences_by_id(connection, (owner for owner, _ in accepted))

    additions: dict[int, list[Addition]] = {file.id: [] for file in files}
    changes: dict[int, list[Change]] = {file.id: [] for file in files}
    for (sentence_id, trigger), verdict in sorted(accepted.items(), key=lambda item: item[0]):
        at = sentences[sentence_id]
        additions[at.source_id].append(Addition(at.document_position, at.position, trigger))
        changes[at.source_id].append(
            Change(
                sources[at.source_id].name,
                at.split,
                at.document,
                at.position,
                trigger.start,
                trigger.end,
                at.sentence.text(trigger.start, trigger.end),
                trigger.type,
                verdict.reviewer,
                verdict.reason,
                verdict.comment,
            )
        )

    revised = []
    for name, group in groupby(sorted(files, key=lambda f: f.format), key=lambda f: f.format):
        own, members = FORMATS[name], list(group)
        contents = own.revise([Revision(sources[file.id], additions[file.id]) for file in members])
        for file, data in zip(members, contents, strict=True):
            if file.split in splits:
                result = RevisedFile(file.name, file.split, data, changes[file.id])
                revised.append(_convert(result, own, target) if target else result)
    return sorted(revised, key=lambda file: list(Split).index(file.split))


def _convert(file: RevisedFile, own: Format, target: Format) -> RevisedFile:
    if target is own:
        return file
    if target.write is None:
        writable = ", ".join(name for name, each in FORMATS.items() if each.write)
        raise FormatError(
            f"{file.name} is in the {own.name} format and cannot be converted to {target.name}. "
            f"Export it in its own format, or as {writable}."
        )
    documents: list[Document] = own.read(Source(file.name, file.data)).documents
    return replace(file, data=target.write(documents))


def write_files(files: Sequence[RevisedFile], folder: Path, *, overwrite: bool) -> list[Path]:
    targets = [folder.joinpath(*PurePosixPath(file.name).parts) for file in files]
    partials = [path.with_name(f".{path.name}.{os.getpid()}.partial") for path in targets]
    try:
        for file, target in zip(files, targets, strict=True):
            if not overwrite and target.exists() and target.read_bytes() != file.data:
                raise ProjectError(
                    f"{target} already exists, so nothing was written. "
                    "Choose another folder, or replace it with --overwrite."
                )
        # Every file is complete before the first one takes its name.
        for file, partial in zip(files, partials, strict=True):
            partial.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(file.data)
        for partial, target in zip(partials, targets, strict=True):
            partial.replace(target)
    except OSError as error:
        for partial in filter(os.path.exists, partials):
            partial.unlink()
        raise ProjectError(
            f"{folder} cannot be written to: {error.strerror}. Choose another folder."
        ) from error
    return targets


def changes_table(files: Sequence[RevisedFile]) -> pd.DataFrame:
    rows = [asdict(change) for file in files for change in file.changes]
    return pd.DataFrame(rows, columns=[field.name for field in fields(Change)])


def spreadsheet_csv(table: pd.DataFrame) -> bytes:
    """A CSV in which no cell is a formula, with the mark that tells Excel that it is UTF-8."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell

    return table.map(as_text).to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")
