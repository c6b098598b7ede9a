"""Who sits on a committee. Kept free of torch so that the web process can import it."""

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
    """What a member reads. On one encoder, members that read the same would vote alike."""

    DEEP = "deep layer"
    SHALLOW = "shallow layer"
    BOTH = "both layers"
    WORDS = "own word vectors"  # beside half of the deep layer


@dataclass(frozen=True)
class Member:
    kind: Kind
    view: View
    depth: int
    seed: int

    @property
    def name(self) -> str:
        return f"committee: {self.kind}, {self.view}, depth {self.depth}"


#: Any first five have every kind and every view. The paper varies the depth of each kind too.
MEMBERS = [
    Member(kind, list(View)[(turn + place) % len(View)], (1, 2, 1, 3)[turn], 5 * turn + place)
    for turn, (place, kind) in product(range(len(View)), enumerate(Kind))
]
DEFAULT_SIZE = 10
