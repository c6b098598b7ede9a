"""What every format provides, and the checks that all their readers share."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ed_assist.corpus import Document, Trigger
from ed_assist.errors import FormatError

MAX_SENTENCE_TOKENS = 10_000


@dataclass(frozen=True)
class Source:
    """A corpus file, byte for byte."""

    name: str
    data: bytes = field(repr=False)

    @cached_property
    def text(self) -> str:
        """Keeps a byte-order mark and line ends, so that it encodes back to `data`."""
        try:
            return self.data.decode("utf-8")
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise FormatError(
                f"{self.name}, line {line}: this is not UTF-8 text. "
                "Unpack the file if it is an archive, or save it again as UTF-8."
            ) from error


@dataclass(frozen=True)
class Addition:
    """An accepted trigger. `document` and `sentence` are positions in what the reader gave."""

    document: int
    sentence: int
    trigger: Trigger


@dataclass(frozen=True)
class Revision:
    source: Source
    additions: Sequence[Addition]


@dataclass
class Reading:
    """A file's documents, and a message for each trigger that had to be left out of them."""

    documents: list[Document] = field(default_factory=list)
    bad_triggers: list[str] = field(default_factory=list)

    def admits(
        self, place: str, tokens: Sequence[str], trigger: Trigger, quoted: str | None
    ) -> bool:
        """Whether the trigger fits its sentence and its own quoted text. If not, notes why."""
        name = "a trigger" if quoted is None else f'trigger "{quoted}"'
        covers = f"{name} has offsets {trigger.start}–{trigger.end}"
        found = " ".join(tokens[trigger.start : trigger.end])
        if not 0 <= trigger.start < trigger.end:
            problem = f"{covers}, which cover no token. Check that the end is exclusive."
        elif trigger.end > len(tokens):
            problem = (
                f"{covers}, but the sentence has {len(tokens)} tokens. "
                "Check that offsets count tokens from the start of the sentence."
            )
        elif quoted is not None and _letters(quoted) != _letters(found):
            problem = (
                f'{covers}, but the tokens there are "{found}". '
                "Check that offsets count from 0 and that the end is exclusive."
            )
        elif not trigger.type.strip():
            problem = f"{name} has no event type. Give it one."
        else:
            return True
        self.bad_triggers.append(f"{place}: {problem}")
        return False


def _letters(text: str) -> str:
    """Tokenizers move spaces, drop invisible marks and fold case; none of that is a mismatch."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(c for c in folded if not c.isspace() and unicodedata.category(c) != "Cf")


@dataclass(frozen=True)
class Format:
    name: str
    #: What a file looks like, for the message about one that fits no format.
    shape: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Reading]
    #: Takes all of a project's files at once, since ids and type numbers are shared among them.
    revise: Callable[[Sequence[Revision]], list[bytes]]
    #: Writes documents that came in another format; None where that is not offered.
    write: Callable[[Sequence[Document]], bytes] | None = None
