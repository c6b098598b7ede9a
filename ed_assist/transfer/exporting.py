"""Revised files: the imported ones, with the accepted triggers added."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path, PurePosixPath

import pandas as pd

from ed_assist.core.corpus import Document, Split
from ed_assist.errors import ProjectError
from ed_assist.formats import FORMATS, format_named
from ed_assist.formats.support.base import Format
from ed_assist.formats.support.loading import some_of
from ed_assist.formats.support.revision import Addition, Revision
from ed_assist.formats.support.source import Source
from ed_assist.review.linked import accepted_links
from ed_assist.review.revisions import Accepted, Change, accepted_in, documents_of, revision_of
from ed_assist.runtime.output import write_all
from ed_assist.store import files as stored_files
from ed_assist.store.database import Database
from ed_assist.store.files import StoredFile
from ed_assist.transfer.converting import Names, conversions

_log = logging.getLogger("ed_assist.exporting")  # a public name


@dataclass(frozen=True)
class RevisedFile:
    name: str
    split: Split
    data: bytes
    changes: Sequence[Change] = ()
    #: What its format could not carry.
    notes: Sequence[str] = ()
    links: int = 0  # added


def revised_files(
    database: Database, splits: Collection[Split], format: str | None = None
) -> list[RevisedFile]:
    target = None if format is None else format_named(format)
    with database.read() as connection:
        files = stored_files.listed(connection)
    accepted = accepted_in(database, files)
    by_format, converted = defaultdict(list), []
    for file in files:
        # A file of several splits is cut into one for each when a format is asked for.
        if target is None or (file.format == target.name and len(file.splits) == 1):
            by_format[FORMATS[file.format]].append(file)
        elif set(file.splits) & set(splits):
            converted.append(file)
    revised = [
        result
        for own, members in by_format.items()
        for result in _from_store(database, own, members, splits, accepted)
    ]
    if target:
        names = Names([each.name for each in revised])
        revised += _converted(database, target, converted, splits, accepted, names)
    return sorted(revised, key=lambda file: list(Split).index(file.split))


def _from_store(
    database: Database,
    own: Format,
    files: Sequence[StoredFile],
    splits: Collection[Split],
    accepted: Accepted,
) -> Iterator[RevisedFile]:
    under = {x.name: next((s for s in x.splits if s in splits), x.split) for x in files}
    if not set(under.values()) & set(splits):
        return
    # Every split is revised, so that a new id is the same whichever of them are exported.
    links = accepted_links(database)
    planned = [
        (revision_of(database, x, accepted[x.id], links[x.id]), under[x.name], accepted[x.id])
        for x in files
    ]
    notes = {
        each.name: [
            f"{each.name} holds {' and '.join(each.splits)}, and goes out whole. For a file for "
            "each split, export it in a named format."
        ]
        for each in files
        if len(each.splits) > 1
    }
    for each in in_own_format(own, planned):
        if each.split in splits:
            yield replace(each, notes=[*notes.get(each.name, []), *each.notes])


def in_own_format(
    own: Format, planned: Sequence[tuple[Revision, Split, Mapping[Addition, Change]]]
) -> Iterator[RevisedFile]:
    revisions = [revision for revision, _, _ in planned]
    untouched = not any(each.additions or each.links for each in revisions)
    sources = [each.source for each in revisions] if untouched else own.revise(revisions)
    shared: set[tuple[str, bytes, Split]] = set()
    for (revision, split, accepted), source in zip(planned, sources, strict=True):
        changes = [x for key, x in accepted.items() if key not in revision.left_out]
        first, *companions = _parts(source, split, changes, _losses(own, revision))
        yield replace(first, links=len(revision.links) - len(revision.links_left_out))
        yield from companions
        for each in source.shared:
            if (each.name, each.data, split) not in shared:
                shared.add((each.name, each.data, split))
                yield RevisedFile(each.name, split, each.data)


def _parts(
    source: Source, split: Split, changes: Sequence[Change], notes: Sequence[str]
) -> list[RevisedFile]:
    companions = [RevisedFile(each.name, split, each.data) for each in source.companions]
    return [RevisedFile(source.name, split, source.data, changes, notes), *companions]


def _losses(format: Format, revision: Revision) -> list[str]:
    by_reason = defaultdict(list)
    for addition, reason in revision.left_out.items():
        document, trigger = revision.documents[addition.document], addition.trigger
        words = document.sentences[addition.sentence].text(trigger.start, trigger.end)
        where = f"{trigger.type}; {document.id}, sentence {addition.sentence}"
        by_reason[reason].append(f'"{words}" ({where})')
    links = [
        f"{revision.source.name} lacks {len(revision.links_left_out):,} of the links, since it "
        "lacks one of their events, or its eid."
    ] * bool(revision.links_left_out)
    return (
        links
        + [
            f"{revision.source.name} lacks {len(lost):,} of the triggers, since in "
            f"{format.name} {reason}: {some_of(lost)}. An export as oneie holds them all."
            for reason, lost in by_reason.items()
        ]
        + [
            f'In {format.name}, the type "{name}" is written {spelled}.'
            for name, spelled in revision.respelled.items()
        ]
    )


def _converted(
    database: Database,
    target: Format,
    files: Sequence[StoredFile],
    splits: Collection[Split],
    accepted: Accepted,
    names: Names,
) -> Iterator[RevisedFile]:
    groups: dict[tuple[str, Split], tuple[list[Document], list[Change]]] = {}
    for file in files:
        labelled = _labelled(database, file, accepted[file.id])
        for split in (each for each in file.splits if each in splits):
            name = file.name
            if FORMATS[file.format].per_document:
                name = str(split)  # files of one document each are gathered into one
            elif len(file.splits) > 1:
                name = str(PurePosixPath(name).with_stem(f"{PurePosixPath(name).stem}.{split}"))
            documents, changes = groups.setdefault((name, split), ([], []))
            documents += [each for each in labelled if each.split is split]
            changes += [each for each in accepted[file.id].values() if each.split is split]
    planned: list[tuple[Revision, Split, list[Change], list[str]]] = []
    for (name, split), (documents, changes) in groups.items():
        notes = [
            f"Files converted to {target.name} hold only their tokens and triggers: no entities, "
            "arguments, relations or other fields, and not the original spacing."
        ]
        if not all(each.annotated for document in documents for each in document.sentences):
            notes.append("Once converted, unlabelled text looks like text without events.")
        for revision in conversions(name, split, documents, target, names):
            planned.append((revision, split, changes, notes))
            changes, notes = [], []
    sources = target.revise([revision for revision, *_ in planned])
    for (revision, split, changes, notes), source in zip(planned, sources, strict=True):
        yield from _parts(source, split, changes, notes + _losses(target, revision))


def _labelled(
    database: Database, file: StoredFile, additions: Iterable[Addition]
) -> list[Document]:
    added = defaultdict(list)
    for each in additions:
        added[each.document, each.sentence].append(each.trigger)
    return [
        replace(
            document,
            sentences=tuple(
                replace(each, triggers=(*each.triggers, *added[number, at]))
                if (number, at) in added
                else each
                for at, each in enumerate(document.sentences)
            ),
        )
        for number, document in documents_of(database, file).items()
    ]


def notes_on(files: Iterable[RevisedFile]) -> list[str]:
    return list(dict.fromkeys(note for file in files for note in file.notes))


def by_name(files: Iterable[RevisedFile]) -> dict[str, bytes]:
    """A folder's own files, such as `annotation.conf`, come with each of its splits."""
    found: dict[str, RevisedFile] = {}
    for file in files:
        if Path(file.name).anchor or ".." in Path(file.name).parts:
            raise ProjectError(
                f'"{file.name}" would be written outside the folder. '
                "Rename the file, and import it into a new project."
            )
        name = file.name
        # Two imports can bring different ones under one name. Neither may be lost.
        while found.setdefault(name.casefold(), replace(file, name=name)).data != file.data:
            name = f"{file.split}/{name}"
    return {file.name: file.data for file in found.values()}


def write_files(files: Sequence[RevisedFile], folder: Path, *, overwrite: bool) -> list[Path]:
    """Logs a warning for what could not be carried. By default, that goes to standard error."""
    written = write_all(by_name(files), folder, overwrite=overwrite)
    for note in notes_on(files):
        _log.warning("%s", note)
    return written


def changes_table(files: Sequence[RevisedFile]) -> pd.DataFrame:
    rows = [asdict(change) for file in files for change in file.changes]
    return pd.DataFrame(rows, columns=[field.name for field in fields(Change)])
