"""Finds the corpus files among paths or uploads, and gives each its companions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path, PurePosixPath

from ed_assist.errors import FormatError
from ed_assist.formats import FORMATS, ace_apf, uima, webanno
from ed_assist.formats.support import archives
from ed_assist.formats.support.archives import (
    Unpacker,
    check_size,
    folder_of,
    is_archive,
    uncompressed_name,
)
from ed_assist.formats.support.inception import INCEPTION_STAGES, exported_document
from ed_assist.formats.support.source import Source
from ed_assist.runtime.spool import parts_in, spooled

#: For the ending of each companion, such as `.ann`, the ending of its document's text.
_TEXT_ENDINGS = {end: x.suffixes[0] for x in FORMATS.values() for end in x.companions}
_SHARED = {name for format in FORMATS.values() for name in format.shared}
SUFFIXES = sorted({end for x in FORMATS.values() for end in x.suffixes} | {*archives.SUFFIXES})
_STREAMED = {end for x in FORMATS.values() if x.streams for end in x.suffixes}
_LONGEST_FIRST_LINE = 2**22
_NOT_CORPUS = re.compile(
    r"(?i)(readme|licen[cs]e|copying)(\.txt|\.md)?|~\$.*|exportedproject\d*\.json"
    r"|revision\.(patch\.json|(changes|links|splits)\.csv)"  # these come with a release
)
#: The folders in which LDC keeps a copy of each ACE document, the final one first.
ACE_STAGES = ("timex2norm", "adj", "fp1", "fp2")


@dataclass(frozen=True)
class Batch:
    """The files from one folder or archive, or those that the user named."""

    place: str
    sources: Sequence[Source]
    #: Whether the user named them. In a folder or an archive, some may be no corpus.
    named: bool
    #: The folder above their names, which may tell their split.
    folder: str = ""


def load_source(path: Path, name: str) -> Source:
    try:
        with path.open("rb") as file:
            first = file.read(_LONGEST_FIRST_LINE)
            # Only lines can be streamed. Any other file that is too large is not even copied.
            if path.suffix.lower() not in _STREAMED or b"\n" not in first:
                check_size(path, path.stat().st_size)
            return Source(name, spooled(chain([first], parts_in(file))))
    except OSError as error:
        raise FormatError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def _wanted(name: str) -> bool:
    """Whether a file in a folder or an archive may be part of a corpus, by its name."""
    path = PurePosixPath(name)
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in path.parts)
    known = name.lower().endswith((*SUFFIXES, *_TEXT_ENDINGS)) or path.name.lower() in _SHARED
    return known and not hidden and not _NOT_CORPUS.fullmatch(path.name)


def _document(name: str) -> str:
    """The lower-case name of the text that a file belongs to, which may be the file itself."""
    name = uncompressed_name(name.lower())
    end = next((end for end in _TEXT_ENDINGS if name.endswith(end)), None)
    return name.removesuffix(end) + _TEXT_ENDINGS[end] if end else name


def from_paths(paths: Iterable[Path]) -> Iterator[Batch]:
    """Loads files, folders and archives, with each document's files bundled."""
    unpacker = Unpacker(_wanted)
    by_folder = defaultdict(list)
    for path in paths:
        by_folder[(path, True) if path.is_dir() else (path.parent, False)].append(path.name)
    for (folder, whole), names in by_folder.items():
        if whole:
            listed = sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*"))
            loaded = (
                load_source(folder / x, x) for x in listed if _wanted(x) and (folder / x).is_file()
            )
            files = [file for source in loaded for file in unpacker.files(source)]
            yield Batch(str(folder), _bundled(files), named=False, folder=folder.name)
        else:
            sources = [load_source(folder / name, name) for name in dict.fromkeys(names)]
            sources += (load_source(folder / name, name) for name in _beside(folder, names))
            yield from _from_named(sources, unpacker, folder.name)


def _beside(folder: Path, names: list[str]) -> list[str]:
    """The other files of the named documents, and the files that serve their whole folder."""
    documents, named = {_document(x) for x in names}, {uncompressed_name(x.lower()) for x in names}
    siblings = sorted(
        file.name for file in folder.glob("*") if uncompressed_name(file.name.lower()) not in named
    )
    return [
        name
        for name in siblings
        if name.lower() in _SHARED
        or (
            _document(name) in documents and _document(name).endswith(tuple(_TEXT_ENDINGS.values()))
        )
    ]


def from_uploads(sources: Sequence[Source]) -> Iterator[Batch]:
    return _from_named(sources, Unpacker(_wanted), "")


def _from_named(sources: Sequence[Source], unpacker: Unpacker, folder: str) -> Iterator[Batch]:
    packed = [source for source in sources if is_archive(source.name)]
    loose = [x for source in sources if not is_archive(source.name) for x in unpacker.files(source)]
    # A shell's `*` brings the licence along.
    corpus = [source for source in loose if not _NOT_CORPUS.fullmatch(source.name)]
    if bundles := _bundled(corpus if corpus or packed else loose):
        yield Batch(sources[0].name, bundles, named=True, folder=folder)
    elif not packed:
        raise FormatError(f"{sources[0].name} only describes a corpus. Add its documents too.")
    for source in packed:
        # Like a folder that is named, the archive is no part of its files' names.
        inside = f"{folder_of(source)}/"
        files = [replace(x, name=x.name.removeprefix(inside)) for x in unpacker.files(source)]
        yield Batch(source.name, _bundled(files), named=False, folder=source.name)


def _bundled(files: Sequence[Source]) -> list[Source]:
    """The texts among the files, each with its companions and its folder's shared files."""
    texts, companions, shared = [], defaultdict(list), defaultdict(list)
    for file in files:
        if file.path.name.lower() in _SHARED:
            shared[file.path.parent].append(file)
        elif file.name.lower().endswith(tuple(_TEXT_ENDINGS)):
            companions[_document(file.name)].append(file)
        else:
            texts.append(file)
    for missing in sorted(companions.keys() - {text.name.lower() for text in texts}):
        raise FormatError(
            f"{companions[missing][0].name} has no {PurePosixPath(missing).suffix} file of the "
            "same name beside it, to hold its text. Add that file too."
        )
    return [
        replace(
            text,
            companions=tuple(companions.get(text.name.lower(), ())),
            shared=tuple(shared[text.path.parent]),
        )
        for text in texts
    ]


def spare_copies(sources: Iterable[Source]) -> set[str]:
    """The names of all but the most final copy of documents that are kept at several stages."""
    copies = defaultdict(list)
    for source in sources:
        if staged := _document_and_stage(source):
            copies[staged[0]].append((staged[1], source.name))
    return {name for ranked in copies.values() for _, name in sorted(ranked)[1:]}


def _document_and_stage(source: Source) -> tuple[PurePosixPath, int] | None:
    """The path of a file's document without the stage's folder, and the stage's rank."""
    folder = source.path.parent
    if ace_apf.recognises(source) and folder.name.lower() in ACE_STAGES:
        return folder.parent / source.path.name, ACE_STAGES.index(folder.name.lower())
    if exported_document(source) and (webanno.recognises(source) or uima.recognises(source)):
        is_unlabelled = source.path.stem == "INITIAL_CAS"
        rank = INCEPTION_STAGES.index(folder.parent.name) + is_unlabelled
        return folder.parent.parent / folder.name, rank
    return None
