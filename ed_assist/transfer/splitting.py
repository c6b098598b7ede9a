"""Puts documents into splits: by lists of their ids, or by a draw."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.errors import FormatError, ProjectError
from ed_assist.formats.support.loading import some_of
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.splits import Listed, entries_of
from ed_assist.store import files
from ed_assist.store.database import Database
from ed_assist.store.files import StoredDocument


@dataclass(frozen=True)
class Splitting:
    """The outcome of assigning splits: how many documents each has, and any warnings."""

    documents: dict[Split, int]  # afterwards, in the whole project
    warnings: list[str]

    def __str__(self) -> str:
        return "Documents: " + ", ".join(f"{n:,} in {s}" for s, n in self.documents.items()) + "."


def by_lists(database: Database, lists: Sequence[Source]) -> Splitting:
    """Puts documents into the splits that lists of their ids give. Others keep their split."""
    entries = [entry for x in lists for entry in entries_of(x)]
    with database.write() as connection:
        documents = files.documents(connection)
        known = _by_any_name(documents, files.names(connection))
        chosen: dict[int, Listed] = {}
        unknown = []
        for entry in entries:
            named = next((known[name] for name in _tails(entry.id) if name in known), [])
            if not named:
                unknown.append(entry.id)
            for document in named:
                if (first := chosen.setdefault(document, entry)).split is not entry.split:
                    raise FormatError(
                        f'{entry.place}: "{entry.id}" is put in {entry.split}, but in '
                        f"{first.split} by {first.place}. Take it off one of the lists."
                    )
        if not chosen:
            raise FormatError(
                f"{entries[0].place}: no id on the lists is that of a document in the project. "
                f"Those look like: {some_of([x.name for x in documents[:3]]) or 'none yet'}."
            )
        splits = {document: entry.split for document, entry in chosen.items()}
        files.set_document_splits(connection, splits)
    unlisted = [x.name for x in documents if x.id not in chosen]
    problems = {
        "Listed, but not in the project": unknown,
        "On no list, and left in their split": unlisted,
    }
    warnings = [f"{what} ({len(x):,}): {some_of(x)}." for what, x in problems.items() if x]
    return Splitting(_counted(documents, splits), warnings)


def _tails(path: str) -> list[str]:
    """The path, and then without its first folder, its first two, and so on."""
    parts = path.replace("\\", "/").split("/")
    return [path, *("/".join(parts[at:]) for at in range(len(parts)))]


def _by_any_name(
    documents: Sequence[StoredDocument], file_names: Mapping[int, str]
) -> dict[str, list[int]]:
    """Documents by each name that a list may use: the id, or the path of a file that is one."""
    by_id, by_path = defaultdict(list), defaultdict(list)
    sizes = Counter(document.source_id for document in documents)
    for document in documents:
        by_id[document.name].append(document.id)
        if sizes[document.source_id] == 1:
            path = PurePosixPath(file_names[document.source_id])
            for name in {*_tails(str(path)), *_tails(str(path.with_suffix("")))}:
                by_path[name].append(document.id)
    return by_path | by_id


def by_draw(database: Database, dev: float, test: float, seed: int) -> Splitting:
    """Draws these shares of the documents for dev and test. Those with one id stay together."""
    if not (dev >= 0 and test >= 0 and 0 < dev + test < 1):
        raise ProjectError("The shares of dev and test must together lie between 0 and 100%.")
    with database.write() as connection:
        documents = files.documents(connection)
        names = sorted({x.name for x in documents})
        sizes = [max(round(share * len(names)), math.ceil(share)) for share in (dev, test)]
        if sum(sizes) >= len(names):
            raise ProjectError(
                f"The project has too few documents to draw these splits from: {len(names)}. "
                "Import more, or give the sentences their documents' ids."
            )
        random.Random(seed).shuffle(names)
        drawn = dict(zip(names, [Split.DEV] * sizes[0] + [Split.TEST] * sizes[1], strict=False))
        splits = {x.id: drawn.get(x.name, Split.TRAIN) for x in documents}
        before = {x.id: x.split for x in documents} | before_draws(connection)
        files.set_last_draw(connection, {x: (before[x], splits[x]) for x in splits})
        files.set_document_splits(connection, splits)
    return Splitting(_counted(documents, splits), [])


def before_draws(connection: Connection) -> dict[int, Split]:
    """The split to give back to each document that draws have moved, and nothing has since."""
    draw = files.last_draw(connection)
    return {
        x.id: draw[x.id][0]
        for x in (files.documents(connection) if draw else ())
        if x.id in draw and draw[x.id][0] is not x.split and draw[x.id][1] is x.split
    }


def undo_draws(database: Database) -> Splitting:
    """Gives the documents the splits that they had before one draw, or several in a row."""
    with database.write() as connection:
        if not (splits := before_draws(connection)):
            raise ProjectError("No draw has moved a document, so there is nothing to undo.")
        files.set_document_splits(connection, splits)
        files.set_last_draw(connection, {})
        return Splitting(_counted(files.documents(connection), {}), [])


def _counted(documents: Sequence[StoredDocument], new: Mapping[int, Split]) -> dict[Split, int]:
    counts = Counter(new.get(x.id, x.split) for x in documents)
    return {split: counts[split] for split in Split}


def id_lists(database: Database) -> dict[str, bytes]:
    """A list of document ids for each split, by file name, as `by_lists` reads them."""
    with database.read() as connection:
        documents = files.documents(connection)
    names: dict[Split, dict[str, None]] = defaultdict(dict)
    for document in documents:
        names[document.split][document.name] = None
    return {f"{split}.ids": "".join(f"{x}\n" for x in ids).encode() for split, ids in names.items()}
