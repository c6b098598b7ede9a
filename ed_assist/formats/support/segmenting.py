"""Finds tokens (ICU) and sentences (sentencex) in raw text, as offsets into it."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

from ed_assist.formats.support.base import MAX_SENTENCE_TOKENS

#: What stands between tokens: spaces, control characters, and marks without width.
_BLANK = r"\s\x00-\x1f\x7f\u200b\u200e\u200f\u2060\ufeff\ufffe\uffff"
BLANKS = re.compile(f"[{_BLANK}]+")
SOLID = re.compile(f"[^{_BLANK}]+")
_LINE_END = re.compile(r"\r\n|[\n\r\u2028\u2029]")

Span = tuple[int, int]


def word_edges(text: str) -> Iterable[int]:
    """The positions at which a word, or the gap after one, ends."""
    from icu4py.breakers import WordBreaker

    # ICU's own offsets are UTF-16 units. Its dictionaries split Chinese, Japanese and Thai.
    return accumulate(map(len, WordBreaker(text, "en")))


def tokens(text: str, edges: Iterable[int]) -> list[Span]:
    """The spans of all that is not blank, cut at the blanks and at `edges`."""
    cuts = sorted(set(edges))
    spans: list[Span] = []
    for run in SOLID.finditer(text):
        start, end = run.span()
        spans += pairwise(
            [start, *cuts[bisect_left(cuts, start + 1) : bisect_left(cuts, end)], end]
        )
    return spans


def sentence_starts(text: str, spans: Sequence[Span], *, wrapped: bool) -> Iterator[int]:
    """Yields the number of each sentence's first token.

    A line's end always ends a sentence. In `wrapped` text, it takes a blank line.
    """
    needed = 2 if wrapped else 1
    breaks = [
        at
        for at, ((_, end), (start, _)) in enumerate(pairwise(spans), 1)
        if len(_LINE_END.findall(text, end, start)) >= needed
    ]
    for first, stop in pairwise([0, *breaks, len(spans)]):
        # The library slows down on a long paragraph, so it gets a window at a time.
        while first < stop:
            until = min(stop, first + MAX_SENTENCE_TOKENS + 1)
            starts = [first + at for at in _starts_in(text, spans[first:until])]
            first = starts.pop() if until < stop and len(starts) > 1 else until
            yield from starts


def _starts_in(text: str, spans: Sequence[Span]) -> list[int]:
    import sentencex  # type: ignore[import-untyped]

    # With every gap as one space, line ends and double spaces make no difference.
    following = [start for start, _ in spans[1:]]
    words = [
        text[start:end] + " " * (end < after)
        for (start, end), after in zip(spans, [*following, 0], strict=True)
    ]
    offsets = [0, *accumulate(map(len, words))]
    sentences = sentencex.get_sentence_boundaries("en", "".join(words))
    starts = {bisect_left(offsets, sentence["start_index"]) for sentence in sentences}
    return sorted({0, *starts} - {len(spans)})
