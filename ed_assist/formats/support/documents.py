"""A file's documents, which wait in a spool between their reader and the database."""

import pickle
import sys
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cache, lru_cache
from itertools import accumulate, chain, islice

import numpy as np

from ed_assist.core.corpus import Document, Sentence, Split, Trigger
from ed_assist.runtime import spool
from ed_assist.runtime.spool import LazySequence, Spool, SpooledList


def interned(tokens: Iterable[str]) -> tuple[str, ...]:
    """The tokens with one string object for each word, which saves most of a corpus's memory."""
    return tuple(map(sys.intern, tokens))


def _packed(sentences: Iterable[Sentence]) -> bytes:
    # Plain tuples pickle several times as fast as the classes do.
    return pickle.dumps(
        [(x.tokens, [(y.start, y.end, y.type) for y in x.triggers], x.annotated) for x in sentences]
    )


def _unpacked(block: bytes) -> list[Sentence]:
    return [
        Sentence(interned(tokens), tuple([Trigger(*x) for x in triggers]), annotated=annotated)
        for tokens, triggers, annotated in pickle.loads(block)
    ]


class _Sentences(LazySequence[Sentence]):
    """A long document's sentences, of which one block at a time is in memory."""

    def __init__(self, packed: Spool, blocks: Sequence[int], sizes: Iterable[int]) -> None:
        self._spool, self._blocks, self._starts = packed, blocks, [0, *accumulate(sizes)]
        self._latest: tuple[int, list[Sentence]] = -1, []

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Sentence]:
        return chain.from_iterable(_unpacked(self._spool[block]) for block in self._blocks)

    def _item(self, at: int) -> Sentence:
        number, latest = bisect_right(self._starts, at) - 1, self._latest
        if latest[0] != number:
            latest = self._latest = number, _unpacked(self._spool[self._blocks[number]])
        return latest[1][at - self._starts[number]]

    def __reduce__(self) -> tuple[type, tuple[tuple[Sentence, ...]]]:
        """A worker in another process gets the sentences themselves."""
        return tuple, (tuple(self),)


class Documents(LazySequence[Document]):
    """A growing list of documents, with totals that spare reading them again.

    Sentences can be added to any of them, since a file may mix the lines of its documents.
    """

    def __init__(self, documents: Iterable[Document] = ()) -> None:
        self.names = SpooledList[str]()
        self.splits: list[Split] = []
        self.types: set[str] = set()
        self.sentence_count = self.trigger_count = 0
        #: Whether every sentence is annotated.
        self.annotated = True
        self._spool = Spool()
        # Each document's last block, and each block's predecessor in its document, or else -1.
        self._last, self._previous, self._sizes = array("i"), array("i"), array("i")
        for document in documents:
            self.append(document)

    def append(self, document: Document) -> None:
        self.add(document.id, document.sentences, document.split)

    def add(self, name: str, sentences: Iterable[Sentence], split: Split = Split.TRAIN) -> None:
        """Adds a document whose sentences come one by one."""
        self.extend(self.start(name, split), sentences)

    def start(self, name: str, split: Split = Split.TRAIN) -> int:
        """Adds a document that has no sentences yet, and returns its position."""
        self.names.append(name)
        self.splits.append(split)
        self._last.append(-1)
        return len(self) - 1

    def extend(self, position: int, sentences: Iterable[Sentence]) -> None:
        """Adds sentences at the end of the document at this position."""
        rest = iter(sentences)
        while block := list(islice(rest, spool.BLOCK_ITEMS)):
            self._previous.append(self._last[position])
            self._last[position] = len(self._spool)
            self._sizes.append(len(block))
            self._spool.append(_packed(block))
            types = [trigger.type for sentence in block for trigger in sentence.triggers]
            self.types.update(types)
            self.sentence_count += len(block)
            self.trigger_count += len(types)
            self.annotated &= all(sentence.annotated for sentence in block)

    def joined_by_name(self) -> "Documents":
        """The documents, with those that share a name joined at the place of the first."""
        # A dictionary of all the names would take ten times the memory of their hashes.
        hashes = np.sort(np.fromiter(map(hash, self.names), np.int64))
        if not (repeated := set(hashes[1:][hashes[1:] == hashes[:-1]].tolist())):
            return self
        joined, positions = Documents(), dict[str, int]()
        for document in self:
            if (position := positions.get(document.id)) is None:
                position = joined.start(document.id, document.split)
                if hash(document.id) in repeated:
                    positions[document.id] = position
            joined.extend(position, document.sentences)
        return joined

    def in_splits(self, splits: Iterable[Split]) -> "Documents":
        """The same documents, with a split for each. Neither set may grow afterwards."""
        moved = copy(self)
        moved.splits = list(splits)
        return moved

    def sentences(self) -> Iterator[Sentence]:
        return chain.from_iterable(document.sentences for document in self)

    def __len__(self) -> int:
        return len(self.splits)

    def _item(self, at: int) -> Document:
        blocks, block = array("q"), self._last[at]
        while block >= 0:
            blocks.append(block)
            block = self._previous[block]
        blocks.reverse()
        sentences = _Sentences(self._spool, blocks, (self._sizes[block] for block in blocks))
        is_long = len(sentences) > spool.BLOCK_ITEMS
        return Document(self.names[at], sentences if is_long else tuple(sentences), self.splits[at])


class ByPosition(Mapping[int, Document]):
    """Some of a file's documents. On first use, `read` gives their positions in order, and them."""

    def __init__(self, read: Callable[[], tuple[Sequence[int], Sequence[Document]]]) -> None:
        self._read = read_once = cache(read)
        self._document = lru_cache(1)(lambda at: read_once()[1][at])

    def __getitem__(self, position: int) -> Document:
        positions = self._read()[0]
        if position not in positions[(at := bisect_left(positions, position)) : at + 1]:
            raise KeyError(position)
        document: Document = self._document(at)
        return document

    def __iter__(self) -> Iterator[int]:
        return iter(self._read()[0])

    def __len__(self) -> int:
        return len(self._read()[0])
