"""A patch: a revision as positions and checksums, without any of the corpus's text."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ed_assist.core.corpus import Document, Split, Trigger
from ed_assist.core.link import Link
from ed_assist.errors import FormatError, ProjectError
from ed_assist.formats import FORMATS, format_named
from ed_assist.formats.support.gathering import from_paths, load_source
from ed_assist.formats.support.revision import Addition, Revision
from ed_assist.formats.support.source import Source
from ed_assist.review import revisions
from ed_assist.review.linked import accepted_links
from ed_assist.store import files
from ed_assist.store.database import Database
from ed_assist.transfer import exporting
from ed_assist.transfer.exporting import RevisedFile

Position = Annotated[int, Meta(ge=0)]


class Added(Struct):
    document: Position
    sentence: Position
    start: Position
    end: Position
    type: Annotated[str, Meta(pattern=r"\S")]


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


class Patch(Struct):
    #: The second has links, which a reader of the first would drop in silence.
    patch: Literal["ed-assist 1", "ed-assist 2"]
    files: list[PatchedFile]


def create(database: Database) -> bytes:
    with database.read() as connection:
        stored = files.listed(connection)
    if not stored:
        raise ProjectError("The project has no corpus to make a patch of. Import one first.")
    accepted, links = revisions.accepted_in(database, stored), accepted_links(database)
    listed = []
    for file in stored:
        with database.read() as connection:
            source = files.source(connection, file)
        # Read afresh, as whoever applies the patch will: the project may keep only some labels.
        documents = FORMATS[file.format].read(source).documents
        changed = {each.document for each in accepted[file.id]}
        changed |= {0} if links[file.id] else set()
        for position, own in revisions.documents_of(database, file, changed).items():
            if _tokens(own) != _tokens(documents[position]):
                raise ProjectError(
                    f"This version splits {file.name} into other tokens than the one that imported "
                    "it, so a patch would not apply. Make it with that version, or export instead."
                )
        added = [Added(x.document, x.sentence, *astuple(x.trigger)) for x in accepted[file.id]]
        about = file.name, file.split, file.format, dict(file.options)
        sums = _checksum(source), _content(documents)
        listed.append(PatchedFile(*about, *sums, added, links[file.id]))
    patch = Patch("ed-assist 2" if any(links.values()) else "ed-assist 1", listed)
    return msgspec.json.format(msgspec.json.encode(patch)) + b"\n"


def apply(patch_file: Path, paths: Iterable[Path]) -> list[RevisedFile]:
    try:
        text = load_source(patch_file, str(patch_file)).text.lstrip("\ufeff")
        patch = msgspec.json.decode(text, type=Patch)
    except (msgspec.DecodeError, RecursionError) as error:
        raise FormatError(
            f"{patch_file} is not a patch that this version can read: {error}. "
            "Name the patch first, and then the original corpus."
        ) from error
    given = defaultdict(list)
    for source in (each for batch in from_paths(paths) for each in batch.sources):
        given[source.path.name.casefold()].append(source)
        given[_checksum(source)].append(source)
    by_format = defaultdict(list)
    for file in patch.files:
        by_format[format_named(file.format)].append((_revision(file, given), file.split))
    return [
        revised
        for format, planned in by_format.items()
        for revised in exporting.in_own_format(format, [(*each, {}) for each in planned])
    ]


def _revision(file: PatchedFile, given: Mapping[str, Sequence[Source]]) -> Revision:
    """Finds the original by its name, or by its bytes if it has been renamed."""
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
    return Revision(source, _additions(file, documents), dict(enumerate(documents)), file.links)


def _as_in_patch(source: Source, file: PatchedFile) -> Source:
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
    return Source(file.name, source.data, tuple(companions), tuple(shared), file.options)


def _additions(file: PatchedFile, documents: Sequence[Document]) -> list[Addition]:
    for x in file.added:
        sentences = documents[x.document].sentences if x.document < len(documents) else ()
        if x.sentence >= len(sentences) or not x.start < x.end <= len(sentences[x.sentence].tokens):
            raise FormatError(
                f"The patch is damaged: it adds a trigger outside the text of {file.name} "
                f"(document {x.document}, sentence {x.sentence}). Get the patch again."
            )
    return [Addition(x.document, x.sentence, Trigger(x.start, x.end, x.type)) for x in file.added]


def _tokens(document: Document) -> list[tuple[str, ...]]:
    return [sentence.tokens for sentence in document.sentences]


def _checksum(source: Source) -> str:
    return hashlib.sha256(source.data).hexdigest()


def _content(documents: Sequence[Document]) -> str:
    digest = hashlib.sha256()
    for document in documents:
        labels = [sorted(map(astuple, sentence.triggers)) for sentence in document.sentences]
        digest.update(msgspec.json.encode([_tokens(document), labels]))
    return digest.hexdigest()
