"""Plans a conversion to another format: a file without labels, and the edits that add them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import PurePosixPath

from ed_assist.core.corpus import Document, Sentence
from ed_assist.formats.support.base import JSON_SUFFIXES, Format
from ed_assist.formats.support.revision import Revision, TriggerEdit
from ed_assist.formats.support.source import READER_VERSION

MAX_STEM_BYTES = 150
_RESERVED = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)")


class Names:
    """Hands out names that differ even where case is ignored."""

    def __init__(self, taken: Sequence[str] = ()) -> None:
        self._taken = {name.casefold() for name in taken}
        self._numbers: dict[str, Iterator[int]] = {}

    def free(self, stem: str, suffix: str = "") -> str:
        name, numbers = stem + suffix, self._numbers.setdefault(stem.casefold(), count(2))
        while name.casefold() in self._taken:
            name = f"{stem}-{next(numbers)}{suffix}"
        self._taken.add(name.casefold())
        return name


def file_stem(document_id: str) -> str:
    """A document's id as a file name that is harmless on every system."""
    stem = re.sub(r"[^\w.-]", "_", document_id).encode()[:MAX_STEM_BYTES].decode(errors="ignore")
    stem = stem.strip(".") or "document"
    return f"_{stem}" if _RESERVED.match(stem) else stem


def conversions(
    name: str, folder: str, documents: Sequence[Document], target: Format, names: Names
) -> list[Revision]:
    """The revisions that write documents: one file like `name`, or one each in `folder`."""
    # Several formats have no way to write an empty sentence, or to keep equal ids apart.
    ids = Names()
    writable = [
        replace(document, id=ids.free(document.id or "document"), sentences=sentences)
        for document in documents
        if (sentences := tuple(x for x in document.sentences if x.tokens))
    ]
    if target.per_document:
        stems = [f"{folder}/{file_stem(document.id)}" for document in writable]
        files = [names.free(stem, target.suffixes[0]) for stem in stems]
        return [
            _revision(file, [document], target)
            for file, document in zip(files, writable, strict=True)
        ]
    path = PurePosixPath(name)
    fits = path.suffix.lower() in set(JSON_SUFFIXES) & set(target.suffixes)
    file = names.free(str(path.with_suffix("")), path.suffix if fits else target.suffixes[0])
    return [_revision(file, writable, target)] if writable else []


def _revision(name: str, documents: Sequence[Document], target: Format) -> Revision:
    bare = [
        replace(document, sentences=tuple(Sentence(x.tokens) for x in document.sentences))
        for document in documents
    ]
    additions = [
        TriggerEdit(None, trigger, number, position)
        for number, document in enumerate(documents)
        for position, sentence in enumerate(document.sentences)
        for trigger in sentence.triggers
    ]
    source = target.blank(name, bare).with_options(READER_VERSION)
    return Revision(source, additions, dict(enumerate(bare)))
