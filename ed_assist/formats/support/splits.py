"""Finds splits in the names of files, and reads lists that give each document's split."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ed_assist.core.corpus import Split
from ed_assist.errors import FormatError
from ed_assist.formats.support.source import Source

SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], Split.TRAIN),
    **dict.fromkeys(["dev", "devel", "development", "val", "valid", "validation"], Split.DEV),
    **dict.fromkeys(["test", "testing"], Split.TEST),
}


def splits_in(name: str) -> list[Split]:
    """The splits that the words of a name stand for, in their order."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
    return [SPLIT_WORDS[word.lower()] for word in words if word.lower() in SPLIT_WORDS]


def split_in_name(name: str) -> Split:
    """The last split word in a file's name or, failing that, its folders. Train if none."""
    return [Split.TRAIN, *splits_in(name)][-1]


def split_in_cell(cell: object) -> Split | None:
    """The split that a table's cell names, such as "Validation" or "test_2", if it names one."""
    splits = set(splits_in(str(cell)))
    return splits.pop() if len(splits) == 1 else None


@dataclass(frozen=True)
class Listed:
    """A document's id and its split, as one line of a list gives them."""

    place: str
    id: str
    split: Split


def entries_of(source: Source) -> Iterator[Listed]:
    """Reads a list. A line has an id and its split, or only an id if the file's name has it."""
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
    """The id and the split on a line such as "dev,doc-7", in either order, or None."""
    for delimiter in ",\t;":
        if delimiter in line and len(line) < csv.field_size_limit():
            [cells] = csv.reader([line], delimiter=delimiter)
            for word, name in (cells, cells[::-1]) if len(cells) == 2 else ():
                if split := SPLIT_WORDS.get(word.strip().lower()):
                    return name.strip(), split
    return None
