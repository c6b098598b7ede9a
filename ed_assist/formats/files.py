"""From paths or uploads to documents in their splits, before anything is stored."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from ed_assist.corpus import Document, Split
from ed_assist.errors import BadTriggerError, FormatError
from ed_assist.formats import format_of
from ed_assist.formats.base import Source

MAX_FILE_MEGABYTES = 500
SUFFIXES = (".json", ".jsonl", ".ndjson")
SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], Split.TRAIN),
    **dict.fromkeys(["dev", "devel", "development", "val", "valid", "validation"], Split.DEV),
    **dict.fromkeys(["test", "testing"], Split.TEST),
}


@dataclass(frozen=True)
class CorpusFile:
    source: Source
    format: str
    split: Split
    documents: tuple[Document, ...]
    bad_triggers: tuple[str, ...]

    def in_split(self, split: Split) -> "CorpusFile":
        documents = tuple(replace(document, split=split) for document in self.documents)
        return replace(self, split=split, documents=documents)


def split_in_name(name: str) -> Split:
    """The last split word in a file's name or, failing that, its folders. Train if none."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
    found = [SPLIT_WORDS[word.lower()] for word in words if word.lower() in SPLIT_WORDS]
    return found[-1] if found else Split.TRAIN


def read_source(
    source: Source, split: Split | None = None, format: str | None = None
) -> CorpusFile:
    chosen = format_of(source, format)
    reading = chosen.read(source)
    file = CorpusFile(
        source, chosen.name, Split.TRAIN, tuple(reading.documents), tuple(reading.bad_triggers)
    )
    return file.in_split(split or split_in_name(source.name))


def read_paths(
    paths: Iterable[Path],
    split: Split | None = None,
    format: str | None = None,
    *,
    skip_bad_triggers: bool = False,
) -> list[CorpusFile]:
    files = []
    for path, name in _named_files(paths):
        # Only a folder called just "dev" counts: one called "test_run" says nothing.
        folder = path.parent.name if path.parent.name.lower() in SPLIT_WORDS else ""
        source = load_source(path, name)
        files.append(read_source(source, split or split_in_name(f"{folder}/{name}"), format))
    bad = [message for file in files for message in file.bad_triggers]
    if bad and not skip_bad_triggers:
        others = f"\n{len(bad) - 1} more triggers do not fit either." if len(bad) > 1 else ""
        raise BadTriggerError(
            f"{bad[0]}{others}\nMend the file, or go on without them with --skip-bad-triggers."
        )
    return files


def _named_files(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    for path in paths:
        if not path.is_dir():
            yield path, path.name
            continue
        names = sorted(PurePosixPath(file.relative_to(path).as_posix()) for file in path.rglob("*"))
        wanted = [
            name
            for name in names
            if name.suffix.lower() in SUFFIXES
            and not any(part.startswith(".") or part == "__MACOSX" for part in name.parts)
            and (path / name).is_file()
        ]
        if not wanted:
            raise FormatError(
                f"{path} holds no {', '.join(SUFFIXES)} file. Name the corpus files themselves."
            )
        yield from ((path / name, str(name)) for name in wanted)


def load_source(path: Path, name: str) -> Source:
    try:
        if path.stat().st_size > MAX_FILE_MEGABYTES * 2**20:
            raise FormatError(
                f"{path} is over the limit of {MAX_FILE_MEGABYTES} MB. Split it into several files."
            )
        return Source(name, path.read_bytes())
    except OSError as error:
        raise FormatError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
