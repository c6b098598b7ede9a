"""Exports the imported files with the settled edits, in their own format or in another."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path, PurePosixPath

import pandas as pd

from ed_assist.core.corpus import Document, Sentence, Split
from ed_assist.core.edit import Edit, edited_labels
from ed_assist.core.link import Link
from ed_assist.errors import ProjectError
from ed_assist.formats import FORMATS, format_named
from ed_assist.formats.support.base import Format
from ed_assist.formats.support.documents import Documents
from ed_assist.formats.support.revision import Revision, TriggerEdit
from ed_assist.formats.support.source import Source
from ed_assist.review import revisions
from ed_assist.review.revisions import Change, FileChanges
from ed_assist.runtime.output import write_all
from ed_assist.runtime.spool import Content, parts_of
from ed_assist.store import corpus
from ed_assist.store import files as stored_files
from ed_assist.store.database import Database
from ed_assist.store.files import StoredFile
from ed_assist.transfer.converting import Names, NewFile, convert, new_files
from ed_assist.transfer.export_losses import loss_notes

_log = logging.getLogger("ed_assist.exporting")  # a public name


@dataclass(frozen=True)
class AddedLink:
    """A link that a file has gained. A moved event is known by its original first token."""

    file: str
    split: Split
    doc: str
    sentence: int
    start: int
    to_sentence: int
    to_start: int
    event: str
    relation: str
    to_event: str
    sentence_text: str
    to_sentence_text: str


@dataclass(frozen=True)
class RevisedFile:
    name: str
    split: Split
    content: Content
    changes: Sequence[Change] = ()
    #: Messages about what the format could not hold, and what went with removed triggers.
    notes: Sequence[str] = ()
    links: Sequence[AddedLink] = ()
    #: The changes of triggers that its format could not hold.
    left_out: Sequence[Change] = ()

    @property
    def data(self) -> bytes:
        return b"".join(parts_of(self.content))


@dataclass(frozen=True)
class PlannedFile:
    """A file to write: its revision, and what to say about it afterwards."""

    revision: Revision
    split: Split
    #: The changes to report, unless the writer leaves their edit out. A conversion's edit is None.
    changes: Sequence[tuple[TriggerEdit | None, Change]] = ()
    notes: Sequence[str] = ()
    #: If the file is to be cut into one for each split: that part's name, and its documents.
    parts: Mapping[Split, tuple[str, Sequence[bool]]] = field(default_factory=dict)


def revised_files(
    database: Database,
    splits: Collection[Split],
    format: str | None = None,
    *,
    apart: bool = False,
    additions_only: bool = False,
    marked: bool = False,
) -> list[RevisedFile]:
    """The files of these splits with their edits, in `format` or else as they came in.

    A file of several splits is cut into one for each. It stays whole only if all of its splits are
    asked for, with neither a format nor `apart`. A single part then keeps the file's name.
    With `marked`, files that keep their format have a mark on each new trigger, if they can.
    """
    target = None if format is None else format_named(format)
    with database.read() as connection:
        files = stored_files.listed(connection)
        types = corpus.event_type_names(connection)
    changes = revisions.changes_by_file(database, files, additions_only=additions_only)
    links = revisions.link_edits(database, additions_only=additions_only)
    by_format, to_convert = defaultdict(list), []
    for file in files:
        if target is None or file.format == target.name:
            by_format[FORMATS[file.format]].append(file)
        elif set(file.splits) & set(splits):
            to_convert.append(file)
    revised: list[RevisedFile] = []
    for own_format, members in by_format.items():
        # Every split is revised, so that a new id is the same whichever of them are exported.
        if any(set(file.splits) & set(splits) for file in members):
            cut = apart or bool(target)
            planned = list(_in_place(database, members, splits, changes, links, cut))
            own_files = written(own_format, planned, types, marked=marked)
            revised += (x for x in own_files if x.split in splits)
    if target:
        names = Names([file.name for file in revised])
        planned = _converted(database, target, to_convert, splits, changes, names)
        revised += written(target, planned, types)
    return sorted(revised, key=lambda file: list(Split).index(file.split))


def _in_place(
    database: Database,
    files: Sequence[StoredFile],
    splits: Collection[Split],
    changes: FileChanges,
    links: Mapping[int, Sequence[Edit[Link]]],
    apart: bool,
) -> Iterator[PlannedFile]:
    """Plans to edit the stored files themselves."""
    for file in files:
        revision = revisions.revision_of(database, file, changes[file.id], links.get(file.id, ()))
        plan = PlannedFile(revision, file.split, list(changes[file.id].items()))
        wanted = [split for split in file.splits if split in splits]
        if len(file.splits) == 1:
            yield plan
        elif apart or len(wanted) < len(file.splits):
            with database.read() as connection:
                splits_in_file = corpus.document_splits(connection, file.id)
            parts = {}
            for split in wanted:
                name = _name_of_part(file.name, split) if apart or len(wanted) > 1 else file.name
                parts[split] = name, [x == split for x in splits_in_file]
            yield replace(plan, parts=parts)
        else:
            note = (
                f"{file.name} holds {' and '.join(file.splits)}, and goes out whole. "
                "Export one split for a file with only its documents."
            )
            yield replace(plan, notes=[note])


def _name_of_part(name: str, split: Split) -> str:
    path = PurePosixPath(name)
    return str(path.with_stem(f"{path.stem}.{split}"))


def _cut(
    format: Format, plan: PlannedFile, revised: Source
) -> Iterator[tuple[PlannedFile, Source]]:
    """Yields the revised file whole or, if the plan has parts, each part with its own plan."""
    if not plan.parts:
        yield plan, revised
    for split, (name, wanted) in plan.parts.items():
        left_out = {x: why for x, why in plan.revision.left_out.items() if wanted[x.document]}
        dropped = [x for x in plan.revision.dropped if any(wanted[y.document] for y in x.causes)]
        changes = [(edit, change) for edit, change in plan.changes if change.split is split]
        part = replace(format.keep(revised, wanted), name=name)
        revision = replace(plan.revision, left_out=left_out, dropped=dropped)
        yield PlannedFile(revision, split, changes), part


def _converted(
    database: Database,
    target: Format,
    files: Sequence[StoredFile],
    splits: Collection[Split],
    changes: FileChanges,
    names: Names,
) -> list[PlannedFile]:
    """New files in the target format, which hold the documents with their edited labels."""
    groups: dict[tuple[str, Split], tuple[Documents, list[Change]]] = {}
    for file in files:
        by_split = {}
        for split in (split for split in file.splits if split in splits):
            name = file.name
            if FORMATS[file.format].per_document:
                name = str(split)  # files of one document each are gathered into one
            elif len(file.splits) > 1:
                name = _name_of_part(name, split)
            by_split[split], rows = groups.setdefault((name, split), (Documents(), []))
            rows += [change for change in changes[file.id].values() if change.split is split]
        for document, sentences in _edited_documents(database, file, changes[file.id]):
            if document.split in by_split:
                by_split[document.split].add(document.id, sentences, document.split)
    to_write: list[NewFile] = []
    reports = []
    for (name, split), (documents, rows) in groups.items():
        notes = [
            f"Files converted to {target.name} hold only their tokens and triggers: no entities, "
            "arguments, relations or other fields, and not the original spacing."
        ]
        if not documents.annotated:
            notes.append("Once converted, unlabelled text looks like text without events.")
        for new in new_files(name, split, documents, target, names):
            to_write.append(new)
            reports.append((split, rows, notes))
            rows, notes = [], []  # the group's first file reports for all of them
    return [
        PlannedFile(revision, split, [(None, change) for change in rows], notes)
        for revision, (split, rows, notes) in zip(convert(to_write, target), reports, strict=True)
    ]


def _edited_documents(
    database: Database, file: StoredFile, edits: Iterable[TriggerEdit]
) -> Iterator[tuple[Document, Iterator[Sentence]]]:
    """Yields each of a file's documents as imported, with its sentences as edited."""
    by_sentence = defaultdict(list)
    for edit in edits:
        by_sentence[edit.document, edit.sentence].append(edit)

    def edited(number: int, document: Document) -> Iterator[Sentence]:
        for at, sentence in enumerate(document.sentences):
            if its_edits := by_sentence.get((number, at)):
                yield replace(sentence, triggers=edited_labels(sentence.triggers, its_edits))
            else:
                yield sentence

    for number, document in stored_files.imported_documents(database, file.id).items():
        yield document, edited(number, document)


def written(
    format: Format, planned: Sequence[PlannedFile], types: Collection[str], *, marked: bool = False
) -> Iterator[RevisedFile]:
    """Runs a format's writer, and yields each file with its companions and its folder's files.

    `types` are the corpus's event types, among which the format may spell two alike.
    """
    if marked and format.mark:
        planned = [replace(x, revision=replace(x.revision, marked=True)) for x in planned]
    to_write = [plan.revision for plan in planned]
    has_edits = any(revision.edits or revision.links for revision in to_write)
    sources = format.revise(to_write) if has_edits else [x.source for x in to_write]
    parts = [x for pair in zip(planned, sources, strict=True) for x in _cut(format, *pair)]
    all_losses = loss_notes(format, [plan.revision for plan, _ in parts], types)
    shared: set[tuple[str, bytes, Split]] = set()
    for (plan, source), losses in zip(parts, all_losses, strict=True):
        revision, split = plan.revision, plan.split
        went_with = revision.went_with()
        changes = [
            replace(
                change,
                went_with="; ".join(went_with.get(edit, ())),
                id=str(revision.new_ids.get(edit, "")),
            )
            if edit
            else change
            for edit, change in plan.changes
            if edit not in revision.left_out
        ]
        links = [_added_link(plan, edit.label) for edit in revision.links_made]
        left_out = [change for edit, change in plan.changes if edit in revision.left_out]
        notes = [*plan.notes, *losses]
        yield RevisedFile(source.name, split, source.content, changes, notes, links, left_out)
        yield from (RevisedFile(file.name, split, file.content) for file in source.companions)
        for file in source.shared:
            if (file.name, file.data, split) not in shared:
                shared.add((file.name, file.data, split))
                yield RevisedFile(file.name, split, file.data)


def _added_link(plan: PlannedFile, link: Link) -> AddedLink:
    document = plan.revision.documents[0]
    sentences = [document.sentences[sentence] for sentence, _ in link.pair]
    event, to_event = (document.sentences[sentence].tokens[at] for sentence, at in link.pair)
    return AddedLink(
        *(plan.revision.source.name, plan.split, document.id, *link.first, *link.second),
        *(event, link.relation, to_event, sentences[0].text(), sentences[1].text()),
    )


def notes_on(files: Iterable[RevisedFile]) -> list[str]:
    """The files' notes, each only once."""
    return list(dict.fromkeys(note for file in files for note in file.notes))


def by_name(files: Iterable[RevisedFile]) -> dict[str, bytes]:
    """The files' contents by name, all in memory."""
    return {file.name: file.data for file in _distinct(files)}


def _distinct(files: Iterable[RevisedFile]) -> Iterable[RevisedFile]:
    """The files under names that differ. One that several splits share, unchanged, comes once."""
    named: dict[str, RevisedFile] = {}
    for file in files:
        if Path(file.name).anchor or ".." in Path(file.name).parts:
            raise ProjectError(
                f'"{file.name}" would be written outside the folder. '
                "Rename the file, and import it into a new project."
            )
        name = file.name
        # Two imports can each bring their own `annotation.conf`. Neither may be lost.
        while (other := named.get(name.casefold())) and other.data != file.data:
            name = f"{file.split}/{name}"
        named.setdefault(name.casefold(), replace(file, name=name))
    return named.values()


def write_files(files: Sequence[RevisedFile], folder: Path, *, overwrite: bool) -> list[Path]:
    """Writes the files, and logs their notes as warnings, by default to standard error."""
    paths = write_all({x.name: x.content for x in _distinct(files)}, folder, overwrite=overwrite)
    for note in notes_on(files):
        _log.warning("%s", note)
    return paths


def changes_table(files: Sequence[RevisedFile]) -> pd.DataFrame:
    rows = [asdict(change) for file in files for change in file.changes]
    table = pd.DataFrame(rows, columns=[column.name for column in fields(Change)])
    return table.astype({"was_start": "Int64", "was_end": "Int64"})
