"""Suggestions as the Python API gives them, and how they look in a notebook."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from html import escape
from typing import Any, SupportsIndex, TypeVar, overload

import pandas as pd

from ed_assist.core.corpus import Split, Trigger

MAX_SHOWN = 50
#: How many tokens are shown on each side of a trigger.
CONTEXT_TOKENS = 40
#: The fields that say where a sentence is in the user's data. The command line leaves them out.
IN_DATA = ("file", "row", "tokens")


@dataclass(frozen=True)
class InSentence:
    """A span with an event type, in its sentence."""

    id: int
    split: Split
    doc: str
    sentence: int  # its index in the document
    start: int
    end: int
    text: str
    type: str
    confidence: float
    file: str = field(default="", kw_only=True)
    #: The sentence's label in the index of the imported frame, or its position in another table.
    row: Hashable = field(default=None, kw_only=True)
    tokens: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def sentence_text(self) -> str:
        return " ".join(self.tokens)

    def _repr_html_(self) -> str:
        return _table([self])

    def _cells(self) -> dict[str, str]:
        """The text under each heading that follows the sentence."""
        raise NotImplementedError


@dataclass(frozen=True)
class Suggestion(InSentence):
    """A trigger that the model thinks the labels miss."""

    votes: int  # 0 where nothing was sampled, since programs count on a number
    score: float  # the queue is sorted by this
    accept_probability: float = 0.0
    why: str = ""

    def _cells(self) -> dict[str, str]:
        return {"type": self.type, "confidence": f"{self.confidence:.0%}", "why": self.why}


@dataclass(frozen=True)
class LabelSuggestion(InSentence):
    """A label that the corpus came with, and the correction that `confidence` is in."""

    score: float  # how likely the label is to be wrong; the queue is sorted by this
    why: str
    proposed: Trigger | None  # None to remove the label

    def _cells(self) -> dict[str, str]:
        proposed = "remove it"
        if new := self.proposed:
            proposed = f"“{' '.join(self.tokens[new.start : new.end])}” as {new.type}"
        confidence = f"{self.confidence:.0%}"
        return {"type": self.type, "proposed": proposed, "confidence": confidence, "why": self.why}


S = TypeVar("S")


class Suggestions(list[S]):
    """A list of suggestions that a notebook shows as a table."""

    @overload
    def __getitem__(self, at: SupportsIndex) -> S: ...
    @overload
    def __getitem__(self, at: slice) -> "Suggestions[S]": ...
    def __getitem__(self, at: SupportsIndex | slice) -> Any:
        items = super().__getitem__(at)
        return Suggestions(items) if isinstance(items, list) else items

    def to_frame(self) -> pd.DataFrame:
        """A row for each suggestion, with its fields as the columns."""
        first: Any = self[0] if self else Suggestion
        names = [x.name for x in fields(first) if x.name not in IN_DATA]
        if hasattr(first, "sentence_text"):  # a link has two sentences
            names += [*IN_DATA, "sentence_text"]
        frame = pd.DataFrame([[getattr(x, name) for name in names] for x in self], columns=names)
        return frame.assign(split=frame["split"].map(str))

    def _repr_html_(self) -> str | None:
        shown = [x for x in self[:MAX_SHOWN] if isinstance(x, InSentence)]
        if not shown:
            return None
        more = len(self) - len(shown)
        return _table(shown) + f"<p>… and {more:,} more</p>" * bool(more)

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """The plain text that a notebook saves beside the table, cut to the same length."""
        printer.pretty([*self[:MAX_SHOWN], *[...] * (len(self) > MAX_SHOWN)])


def _table(suggestions: Sequence[InSentence]) -> str:
    has_rows = any(x.row is not None for x in suggestions)
    headings = ["id", "row" if has_rows else "doc", "sentence", *suggestions[0]._cells()]
    rows = [_row("th", headings)]
    for x in suggestions:
        place = x.doc if x.row is None else str(x.row)
        others = map(escape, x._cells().values())
        rows.append(_row("td", [str(x.id), escape(place), _marked(x), *others]))
    # Without these classes, Jupyter sets the text between two dollar signs as mathematics.
    return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'


def _row(tag: str, cells: Iterable[str]) -> str:
    style = 'dir="auto" style="text-align: start; vertical-align: top"'
    return f"<tr>{''.join(f'<{tag} {style}>{cell}</{tag}>' for cell in cells)}</tr>"


def _marked(span: InSentence) -> str:
    """The sentence as HTML, with the span highlighted."""
    first, stop = max(0, span.start - CONTEXT_TOKENS), span.end + CONTEXT_TOKENS
    before = ["…"] * bool(first) + [*span.tokens[first : span.start]]
    after = [*span.tokens[span.end : stop]] + ["…"] * (stop < len(span.tokens))
    return " ".join(
        [*map(escape, before), f"<mark>{escape(span.text)}</mark>", *map(escape, after)]
    )
