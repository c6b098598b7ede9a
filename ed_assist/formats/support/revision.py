"""The edits to make in a file."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from ed_assist.core.corpus import Document, Trigger
from ed_assist.core.link import Link
from ed_assist.formats.support.source import Source

Part = TypeVar("Part")


@dataclass(frozen=True)
class Addition:
    """An accepted trigger. `document` and `sentence` are positions in what the reader gave."""

    document: int
    sentence: int
    trigger: Trigger


@dataclass(frozen=True)
class Revision:
    """What to add to a file. Its writer notes here what the format could not take as it was."""

    source: Source
    additions: Sequence[Addition]
    #: The documents that gain a trigger, by position, with the tokens fixed at import.
    documents: Mapping[int, Document] = field(default_factory=dict)
    #: Accepted links, for a format whose file is one document.
    links: Sequence[Link] = ()
    links_left_out: list[Link] = field(default_factory=list)
    left_out: dict[Addition, str] = field(default_factory=dict)
    respelled: dict[str, str] = field(default_factory=dict)

    @cached_property
    def by_document(self) -> dict[int, list[Addition]]:
        groups = defaultdict(list)
        for addition in self.additions:
            groups[addition.document].append(addition)
        return dict(groups)

    @cached_property
    def by_sentence(self) -> dict[tuple[int, int], list[Addition]]:
        groups = defaultdict(list)
        for addition in self.additions:
            groups[addition.document, addition.sentence].append(addition)
        return dict(groups)

    def changing(self, documents: Iterable[Part]) -> dict[int, Part]:
        """Of a reader's documents, those that gain a trigger, by position."""
        return {at: each for at, each in enumerate(documents) if at in self.by_document}

    def spell(self, name: str, forbidden: str) -> str:
        """An event type's name, with `_` for the characters that the format forbids."""
        spelled = re.sub(forbidden, "_", name)
        if spelled != name:
            self.respelled[name] = spelled
        return spelled


def one_by_one(
    revise: Callable[[Revision], Source],
) -> Callable[[Sequence[Revision]], list[Source]]:
    """For a format whose files share nothing."""
    return lambda revisions: [revise(x) if x.additions or x.links else x.source for x in revisions]
