"""Patches: a project's edits as positions and checksums, without any of the corpus's text."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ed_assist.core.corpus import Document, Split, Trigger, sentences_of
from ed_assist.core.edit import Edit
from ed_assist.core.link import Link
from ed_assist.errors import FormatError, ProjectError
from ed_assist.formats import FORMATS, format_named
from ed_assist.formats.support.gathering import from_paths, load_source
from ed_assist.formats.support.revision import Revision, TriggerEdit, additions
from ed_assist.formats.support.source import Source
from ed_assist.review import revisions
from ed_assist.runtime.spool import checksum_of
from ed_assist.store import files
from ed_assist.store.database import Database
from ed_assist.store.files import StoredFile
from ed_assist.transfer import exporting
from ed_assist.transfer.exporting import PlannedFile, RevisedFile

Position = Annotated[int, Meta(ge=0)]


class Added(Struct):
    document: Position
    sentence: Position
    start: Position
    end: Position
    type: Annotated[str, Meta(pattern=r"\S")]


class Corrected(Struct):
    """A trigger that is retyped or moved or, with no `after`, removed."""

    document: Position
    sentence: Position
    before: Trigger
    after: Trigger | None


class PatchedFile(Struct, omit_defaults=True):
    name: str
    split: Split
    format: str
    options: dict[str, str]
    #: SHA-256 of the file's bytes, and of its tokens and triggers alone.
    checksum: str
    content: str
    added: list[Added]
    links: list[Link] = []
    corrected: list[Corrected] = []


class Patch(Struct, omit_defaults=True):
    #: Version 2 has links, 3 corrections and 4 marks, which an older reader would drop in silence.
    patch: Literal["ed-assist 1", "ed-assist 2", "ed-assist 3", "ed-assist 4"]
    files: list[PatchedFile]
    marked: bool = False  # whether the new triggers get a mark in the files


def create(database: Database, *, additions_only: bool = False, marked: bool = False) -> bytes:
    """The project's settled edits as a patch, in the oldest version that holds them."""
    with database.read() as connection:
        stored = files.listed(connection)
    if not stored:
        raise ProjectError("The project has no corpus to make a patch of. Import one first.")
    changes = revisions.changes_by_file(database, stored, additions_only=additions_only)
    links = revisions.link_edits(database, additions_only=additions_only)
    listed = [
        _patched(
            file, revisions.revision_of(database, file, changes[file.id], links.get(file.id, ()))
        )
        for file in stored
    ]
    patch = Patch("ed-assist 2" if links else "ed-assist 1", listed)
    if any(file.corrected for file in listed):
        patch.patch = "ed-assist 3"
    if marked and any(file.added and FORMATS[file.format].mark for file in listed):
        patch.patch, patch.marked = "ed-assist 4", True
    return msgspec.json.format(msgspec.json.encode(patch)) + b"\n"


def _patched(file: StoredFile, revision: Revision) -> PatchedFile:
    # Read afresh, as whoever applies the patch will: the project may keep only some labels.
    documents = FORMATS[file.format].read(revision.source).documents
    for position, stored in revision.documents.items():
        if _tokens(stored) != _tokens(documents[position]):
            raise ProjectError(
                f"This version splits {file.name} into other tokens than the one that imported "
                "it, so a patch would not apply. Make it with that version, or export instead."
            )
    edits, links = revision.edits, revision.links
    return PatchedFile(
        file.name,
        file.split,
        file.format,
        dict(file.options),
        _checksum(revision.source),
        _content(documents),
        [Added(x.document, x.sentence, *astuple(trigger)) for x, trigger in additions(edits)],
        [x.label for x in links],
        [Corrected(x.document, x.sentence, x.before, x.after) for x in edits if x.before],
    )


def apply(patch_file: Path, paths: Iterable[Path]) -> list[RevisedFile]:
    """The files that a patch's project would export, made from the originals at `paths`."""
    try:
        text = load_source(patch_file, str(patch_file)).text.lstrip("\ufeff")
        patch = msgspec.json.decode(text, type=Patch)
    except (msgspec.DecodeError, RecursionError) as error:
        raise FormatError(
            f"{patch_file} is not a patch that this version can read: {error}. "
            "Name the patch first, and then the original corpus."
        ) from error
    given = defaultdict(list)
    for source in (source for batch in from_paths(paths) for source in batch.sources):
        given[source.path.name.casefold()].append(source)
        given[_checksum(source)].append(source)
    by_format = defaultdict(list)
    for file in patch.files:
        by_format[format_named(file.format)].append(PlannedFile(_revision(file, given), file.split))
    planned = [plan.revision for plans in by_format.values() for plan in plans]
    sentences = sentences_of(x for revision in planned for x in revision.documents.values())
    types = {trigger.type for sentence in sentences for trigger in sentence.triggers}
    types |= {edit.label.type for revision in planned for edit in revision.edits}
    return [
        x
        for format, plans in by_format.items()
        for x in exporting.written(format, plans, types, marked=patch.marked)
    ]


def _revision(file: PatchedFile, given: Mapping[str, Sequence[Source]]) -> Revision:
    """The patch's edits of an original, found by its name or, if renamed, by its bytes."""
    name = PurePosixPath(file.name).name.casefold()
    alike = [*given.get(name, ()), *given.get(file.checksum, ())]
    if not alike:
        raise FormatError(f"The patch needs {file.name}, which is not among the files. Add it.")
    for candidate in sorted(
        alike, key=lambda x: (_checksum(x) != file.checksum, x.name != file.name)
    ):
        source = _as_in_patch(candidate, file)
        with suppress(FormatError):  # what cannot be read in that format is another file
            documents = FORMATS[file.format].read(source).documents
            if _content(documents) == file.content:
                break
    else:
        raise FormatError(
            f"{alike[0].name} is not the version that the patch was made from: its tokens or "
            "triggers differ. Nothing was written. Use the unrevised original, and for raw text "
            "the same version of ed-assist."
        )
    links = [Edit(None, link) for link in file.links]
    return Revision(source, _edits(file, documents), dict(enumerate(documents)), links)


def _as_in_patch(source: Source, file: PatchedFile) -> Source:
    """An original under the name and with the options that it had in the patch's project."""
    path, wanted = PurePosixPath(file.name), FORMATS[file.format].shared
    stem = len(source.path.stem)
    companions = (
        replace(x, name=str(path.with_name(path.stem + x.path.name[stem:])))
        for x in source.companions
    )
    shared = (
        replace(x, name=str(path.with_name(x.path.name)))
        for x in source.shared
        if x.path.name.lower() in wanted
    )
    return Source(file.name, source.content, tuple(companions), tuple(shared), file.options)


def _edits(file: PatchedFile, documents: Sequence[Document]) -> list[TriggerEdit]:
    """The edits of a file's triggers, once they are known to lie within its text."""
    edits = [
        TriggerEdit(None, Trigger(x.start, x.end, x.type), x.document, x.sentence)
        for x in file.added
    ]
    edits += [TriggerEdit(x.before, x.after, x.document, x.sentence) for x in file.corrected]
    for edit in edits:
        sentences = documents[edit.document].sentences if edit.document < len(documents) else ()
        length = len(sentences[edit.sentence].tokens) if edit.sentence < len(sentences) else 0
        if not all(0 <= x.start < x.end <= length for x in (edit.before, edit.after) if x):
            raise FormatError(
                f"The patch is damaged: it {'changes' if edit.before else 'adds'} a trigger "
                f"outside the text of {file.name} (document {edit.document}, "
                f"sentence {edit.sentence}). Get the patch again."
            )
    return edits


def _tokens(document: Document) -> list[tuple[str, ...]]:
    return [sentence.tokens for sentence in document.sentences]


def _checksum(source: Source) -> str:
    return checksum_of(source.parts)


def _content(documents: Sequence[Document]) -> str:
    """A checksum of the tokens and triggers alone, whatever the line ends and other fields."""
    digest = hashlib.sha256()
    for document in documents:
        labels = [sorted(map(astuple, sentence.triggers)) for sentence in document.sentences]
        digest.update(msgspec.json.encode([_tokens(document), labels]))
    return digest.hexdigest()
