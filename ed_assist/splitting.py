"""Puts documents into splits: by lists of their ids, or by a draw."""

import csv
import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from ed_assist.corpus import Split
from ed_assist.errors import FormatError, ProjectError
from ed_assist.formats.base import Source
from ed_assist.formats.files import SPLIT_WORDS, some_of, splits_in
from ed_assist.store import files
from ed_assist.store.database import Database
from ed_assist.store.files import StoredDocument


@dataclass(frozen=True)
class Splitting:
    documents: dict[Split, int]  # afterwards, in the whole project
    warnings: list[str]

    def __str__(self) -> str:
        return "Documents: " + ", ".join(f"{n:,} in {s}" for s, n in self.documents.items()) + "."


@dataclass(frozen=True)
class Listed:
    place: str
    id: str
    split: Split


def by_lists(database: Database, lists: Sequence[Source]) -> Splitting:
    entries = [entry for each in lists for entry in entries_of(each)]
    with database.write() as connection:
        documents = files.documents(connection)
        known = _by_any_name(documents, {each.id: each.name for each in files.listed(connection)})
        chosen: dict[int, Listed] = {}
        unknown = []
        for entry in entries:
            found = next((known[name] for name in _tails(entry.id) if name in known), [])
            if not found:
                unknown.append(entry.id)
            for document in found:
                if (first := chosen.setdefault(document, entry)).split is not entry.split:
                    raise FormatError(
                        f'{entry.place}: "{entry.id}" is put in {entry.split}, but in '
                        f"{first.split} by {first.place}. Take it off one of the lists."
                    )
        if not chosen:
            raise FormatError(
                f"{entries[0].place}: no id on the lists is that of a document in the project. "
                f"Those look like: {some_of([each.name for each in documents[:3]]) or 'none yet'}."
            )
        splits = {document: entry.split for document, entry in chosen.items()}
        files.set_document_splits(connection, splits)
    unlisted = [each.name for each in documents if each.id not in chosen]
    problems = {
        "Listed, but not in the project": unknown,
        "On no list, and left in their split": unlisted,
    }
    warnings = [f"{what} ({len(x):,}): {some_of(x)}." for what, x in problems.items() if x]
    return Splitting(_counted(documents, splits), warnings)


def entries_of(source: Source) -> Iterator[Listed]:
    """A line is an id, of the split that the file is named after, or has a split beside its id."""
    named = splits_in(source.path.name)
    lines = [line.strip("\ufeff \t") for line in source.text.splitlines()]
    filled = [(f"{source.name}, line {n}", line) for n, line in enumerate(lines, 1) if line]
    if not filled:
        raise FormatError(f"{source.name} is empty. List a document's id on each line.")
    pairs = [(place, _pair(line)) for place, line in filled]
    if any(pair for _, pair in pairs):
        for place, pair in pairs:
            if pair:
                yield Listed(place, *pair)
            elif place != filled[0][0]:  # the first may be a header
                raise FormatError(f'{place}: this is not a split and an id, as in "dev,doc-7".')
    elif named:
        yield from (Listed(place, line, named[-1]) for place, line in filled)
    else:
        raise FormatError(
            f"{source.name} does not say which split it lists. Put train, dev or test in its "
            'name, or beside each id, as in "dev,doc-7".'
        )


def _pair(line: str) -> tuple[str, Split] | None:
    for delimiter in ",\t;":
        if delimiter in line and len(line) < csv.field_size_limit():
            [cells] = csv.reader([line], delimiter=delimiter)
            for word, name in (cells, cells[::-1]) if len(cells) == 2 else ():
                if split := SPLIT_WORDS.get(word.strip().lower()):
                    return name.strip(), split
    return None


def _tails(path: str) -> list[str]:
    """The path, and then without its first folder, its first two, and so on."""
    parts = path.replace("\\", "/").split("/")
    return [path, *("/".join(parts[at:]) for at in range(len(parts)))]


def _by_any_name(
    documents: Sequence[StoredDocument], file_names: Mapping[int, str]
) -> dict[str, list[int]]:
    """A document is known by its id and, where it fills a file, by that file's path."""
    by_id, by_path = defaultdict(list), defaultdict(list)
    sizes = Counter(each.source_id for each in documents)
    for each in documents:
        by_id[each.name].append(each.id)
        if sizes[each.source_id] == 1:
            path = PurePosixPath(file_names[each.source_id])
            for name in {*_tails(str(path)), *_tails(str(path.with_suffix("")))}:
                by_path[name].append(each.id)
    return by_path | by_id


def by_draw(database: Database, dev: float, test: float, seed: int) -> Splitting:
    """Draws these shares of the documents. Those with one id stay together."""
    if not (dev >= 0 and test >= 0 and 0 < dev + test < 1):
        raise ProjectError("The shares of dev and test must together lie between 0 and 100%.")
    with database.write() as connection:
        documents = files.documents(connection)
        names = sorted({each.name for each in documents})
        sizes = [max(round(share * len(names)), math.ceil(share)) for share in (dev, test)]
        if sum(sizes) >= len(names):
            raise ProjectError(
                f"The project has too few documents to draw these splits from: {len(names)}. "
                "Import more, or give the sentences their documents' ids."
            )
        random.Random(seed).shuffle(names)
        drawn = dict(zip(names, [Split.DEV] * sizes[0] + [Split.TEST] * sizes[1], strict=False))
        splits = {each.id: drawn.get(each.name, Split.TRAIN) for each in documents}
        files.set_document_splits(connection, splits)
    return Splitting(_counted(documents, splits), [])


def _counted(documents: Sequence[StoredDocument], new: Mapping[int, Split]) -> dict[Split, int]:
    counts = Counter(new.get(each.id, each.split) for each in documents)
    return {split: counts[split] for split in Split}


def id_lists(database: Database) -> dict[str, bytes]:
    """A file for each split, which `by_lists` reads back."""
    with database.read() as connection:
        documents = files.documents(connection)
    names: dict[Split, dict[str, None]] = defaultdict(dict)
    for each in documents:
        names[each.split][each.name] = None
    return {f"{split}.ids": "".join(f"{x}\n" for x in own).encode() for split, own in names.items()}
