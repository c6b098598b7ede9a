"""Works out which columns of a CoNLL file hold its words, its tags and its ids."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ed_assist.formats.support.tags import Scheme, has_letter, looks_like_tag, outside_tags

#: Tags of these types are chunks or named entities, which often stand beside the events.
_NOT_EVENTS = re.compile(r"NP|VP|PP|PER|PERSON|ORG|LOC|GPE|MISC")

#: The cells of a sentence's lines.
Block = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Columns:
    """The roles of a file's columns, counted from 0, as a sample of its lines shows them."""

    token: int
    #: The columns that hold tags, and those among them with labels that may be events.
    tags: tuple[int, ...]
    labelled: frozenset[int]
    #: A column whose value changes with each sentence, or with each document.
    sentence: int | None
    document: int | None
    #: A column that numbers the words of each sentence, where no blank line follows a sentence.
    position: int | None


def holds_tags(cells: Sequence[str]) -> bool:
    """Whether a column holds tags. Bare types look like any word, but most tokens have none."""
    counts = Counter(cells)
    tags = set(filter(looks_like_tag, counts))
    lettered, outside = set(filter(has_letter, counts)), outside_tags(counts)
    if lettered and outside:
        tags |= lettered | outside
    return bool(tags) and 3 * sum(counts[tag] for tag in tags) >= len(cells)


def survey(blocks: Sequence[Block], width: int) -> Columns:
    """Guesses the role of each column from the sentences of a sample."""
    columns = [[cells[at] for block in blocks for cells in block] for at in range(width)]
    tags = [at for at in range(width) if holds_tags(columns[at])]
    last = width - 1
    if not tags or (last not in tags and _is_sparse(columns[last]) and width - len(tags) > 1):
        tags.append(last)
    others = [at for at in range(width) if at not in tags]
    if not others:
        others, tags = [0], tags[1:]
    repeating = [at for at in others if _repeats(blocks, at)]
    words = [at for at in others if at not in repeating and not _has_digits(columns[at])]
    # Parts of speech can come before the words, but there are far fewer different ones.
    variety = {at: len(set(columns[at])) for at in words}
    token = next((at for at in words if 2 * variety[at] > max(variety.values())), None)
    if token is None:
        token = next((at for at in others if not all(map(str.isdecimal, columns[at]))), others[0])
    ids = [at for at in repeating if at < token and len(set(columns[at])) > 1]
    sentence = ids[-1] if ids and any(_changes(block, ids[-1]) for block in blocks) else None
    document = ids[0] if ids and _names_documents(blocks, ids, sentence) else None
    position = next((at for at in range(token) if _restarts(blocks, at)), None)
    labelled = frozenset(at for at in tags if _may_hold_events(columns[at]))
    return Columns(token, tuple(tags), labelled, sentence, document, position)


def tag_column(tags: Sequence[int], labelled: Collection[int]) -> int:
    """The last of the tag columns that has events, or else the last one."""
    return max(tags, key=lambda at: (at in labelled, at))


def _is_sparse(cells: Sequence[str]) -> bool:
    """Whether a column is like `_ Attack _`, and not like CoNLL-U's `_ SpaceAfter=No _`."""
    outside = outside_tags(Counter(cells))
    return 2 * sum(x in outside for x in cells) > len(cells) and "=" not in "".join(cells)


def _may_hold_events(cells: Sequence[str]) -> bool:
    types = {trigger.type for trigger in Scheme.of(cells).triggers_in(cells)}
    return bool(types) and not any(map(_NOT_EVENTS.fullmatch, types))


def _has_digits(cells: Sequence[str]) -> bool:
    return sum(bool(re.search(r"\d", cell)) for cell in cells) > 0.9 * len(cells)


def _repeats(blocks: Sequence[Block], column: int) -> bool:
    """Whether a line mostly has the same value as the line before it, as a sentence's id does."""
    same = [a[column] == b[column] for block in blocks for a, b in pairwise(block)]
    return 2 * sum(same) > len(same)


def _changes(block: Block, column: int) -> bool:
    """Whether a column's value changes within a block of lines."""
    return any(a[column] != b[column] for a, b in pairwise(block))


def _restarts(blocks: Sequence[Block], column: int) -> bool:
    """Whether a file without blank lines has numbers that count up and then start again."""
    numbers = [cells[column] for block in blocks for cells in block]
    if len(blocks) != 1 or not all(x.isdecimal() and len(x) < 6 for x in numbers):
        return False
    steps = [(int(before), int(number)) for before, number in pairwise(numbers)]
    restarts = [number for before, number in steps if number != before + 1]
    return 0 < 2 * len(restarts) < len(steps) and set(restarts) in ({0}, {1})


def _names_documents(blocks: Sequence[Block], ids: Sequence[int], sentence: int | None) -> bool:
    """Whether the first id column keeps its value over several sentences."""
    if sentence is not None:
        return len(ids) > 1
    return any(a[0][ids[0]] == b[0][ids[0]] for a, b in pairwise(blocks))
