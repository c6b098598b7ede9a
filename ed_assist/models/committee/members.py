"""The committee's members. This module imports no torch, so the web process can use it."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import product


class Kind(StrEnum):
    FEED_FORWARD = "feed-forward"
    CONVOLUTIONAL = "convolutional"
    RECURRENT = "recurrent"
    GRAPH = "graph-convolutional"
    TRANSFORMER = "transformer"


class View(StrEnum):
    """The features that a member reads. Members with the same features would vote alike."""

    DEEP = "deep layer"
    SHALLOW = "shallow layer"
    BOTH = "both layers"
    WORDS = "own word vectors"  # together with half of the deep layer


@dataclass(frozen=True)
class Member:
    kind: Kind
    view: View
    depth: int
    seed: int

    @property
    def name(self) -> str:
        return f"committee: {self.kind}, {self.view}, depth {self.depth}"


#: The first five members have every kind and every view. The paper varies the depth too.
MEMBERS = [
    Member(
        kind, list(View)[(cycle + position) % len(View)], (1, 2, 1, 3)[cycle], 5 * cycle + position
    )
    for cycle, (position, kind) in product(range(len(View)), enumerate(Kind))
]
DEFAULT_SIZE = 10
