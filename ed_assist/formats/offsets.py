"""The ways in which files count characters, and which of them a file's own quotes bear out."""

from bisect import bisect_left
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from enum import Flag, auto
from itertools import accumulate

from ed_assist.formats.base import letters
from ed_assist.formats.segmenting import BLANKS, Span


class Counting(Flag):
    CHARACTERS = 0
    UTF16 = auto()  # an emoji is two
    WITHOUT_CR = auto()  # the line ends became CRLF after the labelling
    WITHOUT_BOM = auto()


#: What becomes of a text file in an editor or a checkout on Windows.
RESAVED = (
    Counting.CHARACTERS,
    Counting.WITHOUT_BOM,
    Counting.WITHOUT_CR,
    Counting.WITHOUT_BOM | Counting.WITHOUT_CR,
)


@dataclass(frozen=True)
class Mark:
    """A labelled span as its file gives it. Ends are exclusive."""

    place: str
    type: str
    #: More than one for a discontinuous span.
    spans: Sequence[Span]
    quoted: str | None = None


class Ruler:
    """Turns a file's offsets into positions in a Python string, and back."""

    def __init__(self, text: str, counting: Counting = Counting.CHARACTERS) -> None:
        self.text = text
        self._offsets: Sequence[int] = range(len(text) + 1)
        if counting:
            wide = Counting.UTF16 in counting
            widths = [2 if wide and character > "\uffff" else 1 for character in text]
            if Counting.WITHOUT_CR in counting:
                widths = [0 if text.startswith("\r\n", at) else n for at, n in enumerate(widths)]
            if Counting.WITHOUT_BOM in counting and text.startswith("\ufeff"):
                widths[0] = 0
            self._offsets = [0, *accumulate(widths)]

    def over(self, text: str) -> "Ruler":
        """The same offsets over another text of the same length."""
        ruler = copy(self)
        ruler.text = text
        return ruler

    def offset(self, position: int) -> int:
        return self._offsets[position]

    def position(self, offset: int) -> int:
        return bisect_left(self._offsets, offset)

    def holds(self, mark: Mark) -> bool:
        return all(0 <= start <= end <= self._offsets[-1] for start, end in mark.spans)

    def text_at(self, mark: Mark) -> str:
        return " ".join(self.text[self.position(a) : self.position(b)] for a, b in mark.spans)

    def confirms(self, mark: Mark) -> bool:
        if not self.holds(mark):
            return False
        found, quoted = self.text_at(mark), mark.quoted
        return quoted in (None, found) or _bare(found) == _bare(quoted or "")


def _bare(text: str) -> str:
    return letters(BLANKS.sub("", text))


def best_counting(
    texts: Sequence[tuple[str, Sequence[Mark]]], candidates: Sequence[Counting]
) -> Counting:
    """The first under which the fewest marks differ from their quotes."""
    misses = {}
    for counting in candidates:
        rulers = ((Ruler(text, counting), marks) for text, marks in texts if marks)
        misses[counting] = sum(not ruler.confirms(x) for ruler, marks in rulers for x in marks)
        if not misses[counting]:
            break
    return min(misses, key=misses.__getitem__)
