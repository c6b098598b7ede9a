"""Converts to another format: makes a file without labels, and has its writer add them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import PurePosixPath

from ed_assist.core.corpus import Document, Sentence
from ed_assist.formats.support.base import JSON_SUFFIXES, Format
from ed_assist.formats.support.documents import ByPosition, Documents
from ed_assist.formats.support.revision import Revision, TriggerEdit
from ed_assist.formats.support.source import READER_VERSION, Source
from ed_assist.runtime import spool
from ed_assist.runtime.spool import LazySequence, spooled

MAX_STEM_BYTES = 150
_RESERVED = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)")


class Names:
    """Hands out names that differ even where case is ignored."""

    def __init__(self, taken: Sequence[str] = ()) -> None:
        self._taken = {name.casefold() for name in taken}
        self._numbers: dict[str, Iterator[int]] = {}

    def free(self, stem: str, suffix: str = "") -> str:
        name = stem + suffix
        while name.casefold() in self._taken:
            name = f"{stem}-{next(self._numbers.setdefault(stem.casefold(), count(2)))}{suffix}"
        self._taken.add(name.casefold())
        return name


def file_stem(document_id: str) -> str:
    """A document's id as a file name that is harmless on every system."""
    stem = re.sub(r"[^\w.-]", "_", document_id).encode()[:MAX_STEM_BYTES].decode(errors="ignore")
    stem = stem.strip(".") or "document"
    return f"_{stem}" if _RESERVED.match(stem) else stem


@dataclass(frozen=True)
class NewFile:
    """A file that a conversion is to write."""

    name: str
    documents: Sequence[Document]


def new_files(
    name: str, folder: str, documents: Iterable[Document], target: Format, names: Names
) -> list[NewFile]:
    """The files for these documents: one file like `name`, or one each in `folder`."""
    # Several formats have no way to write an empty sentence, or to keep equal ids apart.
    ids, writable = Names(), Documents()
    for document in documents:
        if any(x.tokens for x in document.sentences):
            sentences = (x for x in document.sentences if x.tokens)
            writable.add(ids.free(document.id or "document"), sentences, document.split)
    if target.per_document:
        return [
            NewFile(names.free(f"{folder}/{file_stem(x.id)}", target.suffixes[0]), [x])
            for x in writable
        ]
    path = PurePosixPath(name)
    fits = path.suffix.lower() in set(JSON_SUFFIXES) & set(target.suffixes)
    file = names.free(str(path.with_suffix("")), path.suffix if fits else target.suffixes[0])
    return [NewFile(file, writable)] if writable else []


def convert(files: Sequence[NewFile], target: Format) -> list[Revision]:
    """Writes the files. Each result has its file as the source, and no edit still to make.

    Where a file is just one line after another, it is written in parts, which are then joined.
    """
    in_parts = target.streams and not target.blank("", []).size
    parts = [list(_parts(file, target, in_parts=in_parts)) for file in files]
    # The writer takes all the parts together, so that they share ids and type numbers.
    revisions = _Additions(list(chain.from_iterable(parts)))
    written = iter(target.revise(revisions) if revisions else [])
    return [_joined(its_parts, [next(written) for _ in its_parts]) for its_parts in parts]


@dataclass(frozen=True)
class _Part:
    """Some of a new file's documents, and a revision whose source has their text."""

    file: NewFile
    positions: range
    blank: Revision


def _parts(file: NewFile, target: Format, *, in_parts: bool) -> Iterator[_Part]:
    documents, size = [], 0
    for stop, document in enumerate(file.documents, 1):
        documents.append(_without_labels(document))
        size += len(document.sentences)
        if stop == len(file.documents) or (in_parts and size >= spool.BLOCK_ITEMS):
            source = target.blank(file.name, documents).with_options(READER_VERSION)
            source = replace(source, content=spooled(source.parts))
            yield _Part(file, range(stop - len(documents), stop), Revision(source, ()))
            documents, size = [], 0


def _without_labels(document: Document) -> Document:
    return replace(document, sentences=tuple(Sentence(x.tokens) for x in document.sentences))


class _Additions(LazySequence[Revision]):
    """Each part's revision with the edits that add its labels, made only when it is needed."""

    def __init__(self, parts: Sequence[_Part]) -> None:
        self._parts = parts

    def __len__(self) -> int:
        return len(self._parts)

    def _item(self, at: int) -> Revision:
        part = self._parts[at]
        documents = [part.file.documents[position] for position in part.positions]
        additions = [
            TriggerEdit(None, trigger, number, position)
            for number, document in enumerate(documents)
            for position, sentence in enumerate(document.sentences)
            for trigger in sentence.triggers
        ]
        bare = ByPosition(lambda: (range(len(documents)), [*map(_without_labels, documents)]))
        # What the writer cannot hold is recorded in the fields that this shares with `blank`.
        return replace(part.blank, edits=additions, documents=bare, new_ids={})


def _joined(parts: Sequence[_Part], written: Sequence[Source]) -> Revision:
    documents = parts[0].file.documents
    content = spooled(chain.from_iterable(source.parts for source in written))
    return Revision(
        replace(written[0], content=content),
        edits=(),
        documents=ByPosition(lambda: (range(len(documents)), documents)),
        left_out={
            replace(edit, document=part.positions[edit.document]): reason
            for part in parts
            for edit, reason in part.blank.left_out.items()
        },
        respelled={name: x for part in parts for name, x in part.blank.respelled.items()},
    )
