"""Raw text with spans of characters: read into sentences of tokens, and edits located in it."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from enum import Flag, auto
from itertools import accumulate, pairwise
from typing import Any

from ed_assist.core.corpus import Document, Sentence, Trigger
from ed_assist.core.link import Place
from ed_assist.errors import FormatError
from ed_assist.formats.support import segmenting
from ed_assist.formats.support.base import MAX_SENTENCE_TOKENS, Reading, letters, too_long
from ed_assist.formats.support.revision import NOT_IN_FILE, Revision, TriggerEdit, tidy_type
from ed_assist.formats.support.segmenting import BLANKS, SOLID, Span


class Counting(Flag):
    """The ways in which a file's offsets can differ from a count of Python's characters."""

    CHARACTERS = 0
    UTF16 = auto()  # an emoji is two
    WITHOUT_CR = auto()  # the line ends became CRLF after the labelling
    WITHOUT_BOM = auto()


#: The countings to try for a text file, which Windows may have given a mark and CRLF line ends.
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
    #: Where the label stands in its file, in the terms of that format's writer.
    origin: Any = None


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

    def extent(self, mark: Mark) -> Span:
        """The positions of a mark's first character and of the one after its last."""
        starts, ends = zip(*mark.spans, strict=True)
        return self.position(min(starts)), self.position(max(ends))

    def holds(self, mark: Mark) -> bool:
        """Whether a mark lies within the text."""
        return all(0 <= start <= end <= self._offsets[-1] for start, end in mark.spans)

    def text_at(self, mark: Mark) -> str:
        return " ".join(self.text[self.position(a) : self.position(b)] for a, b in mark.spans)

    def confirms(self, mark: Mark) -> bool:
        """Whether a mark lies within the text, and covers the words that it quotes."""
        if not self.holds(mark):
            return False
        words, quoted = self.text_at(mark), mark.quoted
        return quoted in (None, words) or _bare(words) == _bare(quoted or "")


def _bare(text: str) -> str:
    return letters(BLANKS.sub("", text))


def best_counting(
    texts: Sequence[tuple[str, Sequence[Mark]]], candidates: Sequence[Counting]
) -> Counting:
    """The first of the candidates under which the fewest marks differ from their quotes."""
    misses = {}
    for counting in candidates:
        rulers = ((Ruler(text, counting), marks) for text, marks in texts if marks)
        misses[counting] = sum(not ruler.confirms(x) for ruler, marks in rulers for x in marks)
        if not misses[counting]:
            break
    return min(misses, key=misses.__getitem__)


@dataclass(frozen=True)
class Passage:
    """A document as raw text."""

    place: str
    name: str
    ruler: Ruler
    marks: Sequence[Mark] = ()
    annotated: bool = True
    #: Whether lines break in mid-sentence.
    wrapped: bool = False
    #: The file's own tokens and sentences, in its offsets, where it has them.
    tokens: Sequence[Span] = ()
    sentences: Sequence[Span] = ()


def read_passages(passages: Iterable[Passage], reading: Reading | None = None) -> Reading:
    """Splits passages into sentences of tokens, with their marks as triggers."""
    reading = reading or Reading()
    suspects = []
    for passage in passages:
        text, labels = passage.ruler.text, []
        for mark in passage.marks:
            if problem := _problem(passage.ruler, mark):
                reading.bad_triggers.append(f"{mark.place}: {problem}")
                continue
            start, end = passage.ruler.extent(mark)
            labels.append((start, end, mark.type))
            if mark.quoted is not None:
                continue
            reading.unquoted[text[start:end].strip()] += 1
            if _in_word(text, start) or _in_word(text, end):
                around = text[max(0, start - 15) : end + 15]
                suspects.append(
                    f'{mark.place}: "{text[start:end]}" in "{" ".join(around.split())}"'
                )
        reading.documents.append(_document(passage, labels))
    if suspects:
        reading.warnings.append(
            f"{suspects[0]} starts or ends inside a word. The file has {len(suspects)} like it, "
            "and no quoted text to check them against. Check that its offsets are not shifted."
        )
    return reading


def _problem(ruler: Ruler, mark: Mark) -> str | None:
    """What is wrong with a mark, or None if it can be a trigger."""
    name = "a trigger" if mark.quoted is None else f'trigger "{mark.quoted}"'
    covers = f"{name} has offsets {', '.join(f'{start}–{end}' for start, end in mark.spans)}"
    advice = "Check that the text is the one that was labelled, and that offsets count from 0."
    if not ruler.holds(mark):
        return f"{covers}, which do not fit a text of {len(ruler.text)} characters. {advice}"
    if not ruler.confirms(mark):
        return f'{covers}, but the text there is "{ruler.text_at(mark)}". {advice}'
    if not SOLID.search(ruler.text_at(mark)):
        return f"{covers}, which cover no word. {advice}"
    return None if mark.type.strip() else f"{name} has no event type. Give it one."


def _in_word(text: str, position: int) -> bool:
    """Whether a position is between two letters of a script that has case."""
    pair = text[max(0, position - 1) : position + 1]
    return len(pair) == 2 and all(unicodedata.category(c) in ("Ll", "Lu", "Mn") for c in pair)


def _document(passage: Passage, labels: list[tuple[int, int, str]]) -> Document:
    """A passage as a document. A label's edges cut tokens, and no sentence ends inside one."""
    text, position = passage.ruler.text, passage.ruler.position
    given_edges = [position(edge) for span in passage.tokens for edge in span]
    label_edges = [edge for start, end, _ in labels for edge in (start, end)]
    spans = segmenting.tokens(text, [*(given_edges or segmenting.word_edges(text)), *label_edges])
    starts = [start for start, _ in spans]
    triggers = [Trigger(bisect_left(starts, a), bisect_left(starts, b), x) for a, b, x in labels]

    breaks = {bisect_left(starts, position(edge)) for span in passage.sentences for edge in span}
    breaks = breaks or set(segmenting.sentence_starts(text, spans, wrapped=passage.wrapped))
    for trigger in triggers:
        breaks.difference_update(range(trigger.start + 1, trigger.end))
    edges = sorted({0, *breaks, len(spans)})
    if any(stop - first > MAX_SENTENCE_TOKENS for first, stop in pairwise(edges)):
        raise too_long(passage.place)

    by_sentence: list[list[Trigger]] = [[] for _ in edges[1:]]
    for x in triggers:
        at = bisect_right(edges, x.start) - 1
        by_sentence[at].append(Trigger(x.start - edges[at], x.end - edges[at], x.type))
    sentences = (
        Sentence(
            tuple(text[start:end] for start, end in spans[first:stop]),
            tuple(its_triggers),
            annotated=passage.annotated,
        )
        for (first, stop), its_triggers in zip(pairwise(edges), by_sentence, strict=True)
    )
    return Document(passage.name, tuple(sentences))


@dataclass(frozen=True)
class Located:
    """An edit as positions in the raw text: those of its new span or, for a removal, its old."""

    edit: TriggerEdit
    start: int
    end: int
    sentence: Span
    #: The origins of the marks that it changes. Empty for an addition.
    origins: Sequence[Any]

    @property
    def type(self) -> str:
        return self.edit.label.type


class _VisibleText:
    """Numbers the non-blank characters, which are the same in the tokens and in the raw text."""

    def __init__(self, text: str) -> None:
        self.runs = list(SOLID.finditer(text))
        self._before_run = [0, *accumulate(len(run[0]) for run in self.runs)]

    def count_before(self, position: int) -> int:
        at = bisect_right(self.runs, position, key=lambda run: run.end())
        inside = max(0, position - self.runs[at].start()) if at < len(self.runs) else 0
        return self._before_run[at] + inside

    def span(self, first: int, stop: int) -> Span:
        """Where the visible characters from number `first` until `stop` are in the raw text."""
        before, runs = self._before_run, self.runs
        opening, closing = bisect_right(before, first) - 1, bisect_left(before, stop) - 1
        return (
            runs[opening].start() + first - before[opening],
            runs[closing].start() + stop - before[closing],
        )


def locate(revision: Revision, document: int, ruler: Ruler, marks: Iterable[Mark]) -> list[Located]:
    """Finds a document's edits in its raw text, and among the marks that its reader gives.

    The stored tokens are laid over the text, so that an export does not depend on a tokenizer.
    """
    stored, visible = revision.documents[document], _VisibleText(ruler.text)
    words = [[BLANKS.sub("", token) for token in x.tokens] for x in stored.sentences]
    if "".join(map("".join, words)) != "".join(run[0] for run in visible.runs):
        raise FormatError(
            f"{revision.source.name}: the stored tokens of {stored.id} do not spell its text, so "
            "triggers cannot be placed in it. Export it in another format, such as oneie."
        )
    before_sentence = [0, *accumulate(sum(map(len, sentence)) for sentence in words)]

    def visible_span(sentence: int, trigger: Trigger) -> Span:
        first = before_sentence[sentence] + sum(map(len, words[sentence][: trigger.start]))
        return first, first + sum(map(len, words[sentence][trigger.start : trigger.end]))

    edits, origins_of = revision.by_document[document], defaultdict(list)
    for mark in marks if any(edit.before for edit in edits) else ():
        if not _problem(ruler, mark):
            span = tuple(map(visible.count_before, ruler.extent(mark)))
            origins_of[span, tidy_type(mark.type)].append(mark.origin)
    located = []
    for edit in edits:
        at, old = edit.sentence, edit.before
        origins = origins_of[visible_span(at, old), tidy_type(old.type)] if old else []
        first, stop = visible_span(at, edit.label)
        if old and not origins:
            revision.left_out[edit] = NOT_IN_FILE
        elif first == stop:
            revision.left_out[edit] = "a trigger needs a visible character"
        else:
            sentence = visible.span(*before_sentence[at : at + 2])
            located.append(Located(edit, *visible.span(first, stop), sentence, origins))
    return located


def places(document: Document, text: str, offsets: Iterable[int]) -> list[Place | None]:
    """For each position in the raw text, the stored token that starts there or after its blanks."""
    starts, count = {}, 0
    for at, sentence in enumerate(document.sentences):
        for token, word in enumerate(sentence.tokens):
            starts[count] = at, token
            count += len(BLANKS.sub("", word))
    visible = _VisibleText(text)
    return [starts.get(visible.count_before(offset)) for offset in offsets]


def plain_text(document: Document, between: str = "\n") -> str:
    """A document's text for a conversion, with spaces between tokens."""
    return between.join(" ".join(SOLID.findall(x.text())) for x in document.sentences)
