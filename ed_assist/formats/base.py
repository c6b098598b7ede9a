"""What every format provides, and the checks that all their readers share."""

import codecs
import io
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import AnyStr, TypeVar

from ed_assist.core.corpus import Document, Trigger
from ed_assist.core.link import Link
from ed_assist.errors import FormatError

Part = TypeVar("Part")
MAX_SENTENCE_TOKENS = 10_000
JSON_SUFFIXES = (".jsonl", ".json", ".ndjson", ".jsonlines")
#: Stored among the options of every new import. See `Source.legacy`.
READER_VERSION = {"reader": "2"}
_NO_EVENT = re.compile(r"(?i)|[o_-]|none|null|nil|#?n/?a|nan|<na>|\\n|no[nt]?[-_ ]?event")


class EncodingError(FormatError):
    """A file is not text in the encoding that it is being read with."""


def means_no_event(label: str) -> bool:
    """Whether a label is one of the usual ways to write "not an event" or "no value"."""
    return bool(_NO_EVENT.fullmatch(label.strip()))


@dataclass(frozen=True)
class Source:
    """A corpus file, byte for byte, with all else that it takes to read it."""

    name: str
    data: bytes = field(repr=False)
    #: Its document's other files, such as brat's `.ann`.
    companions: tuple["Source", ...] = ()
    #: Files that serve its whole folder, such as `TypeSystem.xml`.
    shared: tuple["Source", ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if "encoding" in self.options:
            own = {"encoding": self.encoding}
            companions = tuple(replace(each, options=own) for each in self.companions)
            object.__setattr__(self, "companions", companions)

    @property
    def encoding(self) -> str:
        return self.options.get("encoding", "utf-8")

    @property
    def legacy(self) -> bool:
        """Whether the file was imported before imports recorded the version of their reader.

        Projects and patches refer to positions in a file as it was first read. So a reader that
        has since learned to read a file differently must still read a legacy one in the old way.
        """
        return READER_VERSION.keys().isdisjoint(self.options)

    def with_options(self, options: Mapping[str, str]) -> "Source":
        return replace(self, options={**self.options, **options})

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def head(self) -> str:
        """Enough of the start to recognise a format by, even of a file that is not text."""
        return self.data[: 2**16].decode(self.encoding, "replace").lstrip("\ufeff \t\r\n")

    @cached_property
    def text(self) -> str:
        """Keeps a byte-order mark and line ends, so that it encodes back to `data`."""
        try:
            return self.data.decode(self.encoding)
        except UnicodeDecodeError as error:
            line = self.data[: error.start].decode(self.encoding, "replace").count("\n") + 1
            raise EncodingError(
                f"{self.name}, line {line}: this is not {self.encoding.upper()} text. Name the "
                "file's encoding, such as cp1252 or utf-16, or save it again as UTF-8."
            ) from error

    @cached_property
    def newline(self) -> str:
        found = re.search(r"\r\n?|\n", self.text)
        return found[0] if found else "\n"

    def companion(self, suffix: str) -> "Source | None":
        return next((each for each in self.companions if each.name.lower().endswith(suffix)), None)

    def with_companion(self, new: "Source") -> "Source":
        others = (each for each in self.companions if each.name != new.name)
        return replace(self, companions=(*others, new))

    def edited(self, edits: Iterable[tuple[int, int, str]]) -> "Source":
        return self.holding(_pieces(self.text, edits))

    def holding(self, pieces: Iterable[str], errors: str = "strict") -> "Source":
        """With another text, in its own encoding. Never joined, since that may take gigabytes."""
        data = io.BytesIO()
        try:
            data.writelines(codecs.iterencode(pieces, self.encoding, errors))
        except UnicodeEncodeError as error:
            raise FormatError(
                f'{self.name} cannot take "{error.object[error.start : error.end]}", which '
                f"{self.encoding} lacks. Export it in another format, which is written as UTF-8."
            ) from error
        return replace(self, data=data.getvalue())

    def with_lines(self, lines: Iterable[str]) -> "Source":
        """With more lines at its end, which end as its own do."""
        text = self.text.lstrip("\ufeff")
        gap = self.newline if text and not text.endswith(("\n", "\r")) else ""
        added = gap + "".join(line + self.newline for line in lines)
        return self.holding([self.text, added])


def spliced(text: AnyStr, edits: Iterable[tuple[int, int, AnyStr]]) -> AnyStr:
    """Makes (start, end, replacement) edits, which must not overlap."""
    return text[:0].join(_pieces(text, edits))


def _pieces(text: AnyStr, edits: Iterable[tuple[int, int, AnyStr]]) -> Iterator[AnyStr]:
    position = 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        yield from (text[position:start], replacement)
        position = end
    yield text[position:]


def interned(tokens: Iterable[str]) -> tuple[str, ...]:
    """One string for all the uses of a word, which is most of a large corpus's memory."""
    return tuple(map(sys.intern, tokens))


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


@dataclass
class Reading:
    """A file's documents, and a message for each trigger that had to be left out of them."""

    documents: list[Document] = field(default_factory=list)
    bad_triggers: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: Signs that the whole file may have been misread. They stop an import.
    doubts: list[str] = field(default_factory=list)
    #: The words of the triggers whose offsets came with no quoted text to check them against.
    unquoted: list[str] = field(default_factory=list)
    #: Where the file has labels that the reader saw and did not take, in words for a message.
    unread_labels: str | None = None
    #: As `Source.legacy`.
    legacy: bool = False

    def admits(
        self,
        place: str,
        tokens: Sequence[str],
        trigger: Trigger,
        quoted: str | None,
        within: str = "sentence",
    ) -> bool:
        """Whether the trigger fits its sentence and its own quoted text. If not, notes why."""
        name = "a trigger" if quoted is None else f'trigger "{quoted}"'
        covers = f"{name} has offsets {trigger.start}–{trigger.end}"
        found = " ".join(tokens[trigger.start : trigger.end])
        if not 0 <= trigger.start < trigger.end:
            problem = f"{covers}, which cover no token. Check that the end is exclusive."
        elif trigger.end > len(tokens):
            problem = (
                f"{covers}, but the {within} has {len(tokens)} tokens. "
                f"Check that offsets count tokens from the start of the {within}."
            )
        elif quoted is not None and not self._matches(quoted, tokens, trigger):
            problem = (
                f'{covers}, but the tokens there are "{found}". '
                "Check that offsets count from 0 and that the end is exclusive."
            )
        elif not trigger.type.strip():
            problem = f"{name} has no event type. Give it one."
        else:
            if quoted is None:
                self.unquoted.append(found)
            return True
        self.bad_triggers.append(f"{place}: {problem}")
        return False

    def _matches(self, quoted: str, tokens: Sequence[str], trigger: Trigger) -> bool:
        """Whether the quote is the trigger's tokens, or a part such as "war" of "anti-war"."""
        quote, covered = letters(quoted), [letters(x) for x in tokens[trigger.start : trigger.end]]
        if quote == "".join(covered):
            return True
        if self.legacy or quote not in "".join(covered):
            return False
        has_spare_token = quote in "".join(covered[1:]) or quote in "".join(covered[:-1])
        # If the quote is a whole token nearby, the offsets are more likely to be shifted.
        nearby = tokens[max(0, trigger.start - 3) : trigger.end + 3]
        return not has_spare_token and quote not in map(letters, nearby)


def letters(text: str) -> str:
    """Tokenizers move spaces, drop invisible marks and fold case; none of that is a mismatch."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(c for c in folded if not c.isspace() and unicodedata.category(c) != "Cf")


def too_long(place: str) -> FormatError:
    return FormatError(
        f"{place}: a sentence is over the limit of {MAX_SENTENCE_TOKENS:,} tokens. "
        "Put blank lines between the sentences."
    )


def one_by_one(
    revise: Callable[[Revision], Source],
) -> Callable[[Sequence[Revision]], list[Source]]:
    """For a format whose files share nothing."""
    return lambda revisions: [revise(x) if x.additions or x.links else x.source for x in revisions]


def no_options(sources: Sequence[Source]) -> list[Mapping[str, str]]:
    return [{} for _ in sources]


@dataclass(frozen=True)
class Format:
    name: str
    #: The endings of its files, in lower case. The first is that of the files that we write.
    suffixes: tuple[str, ...]
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Reading]
    #: Takes all of a project's files at once, since ids and type numbers are shared among them.
    revise: Callable[[Sequence[Revision]], list[Source]]
    #: Given a name and documents, their text without labels. A conversion revises that.
    blank: Callable[[str, Sequence[Document]], Source]
    #: Whether a file is one document.
    per_document: bool = False
    #: The endings of a document's other files, and the names of those that serve a folder.
    companions: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    #: Whether its labels may as well be entities, so that the user should check them.
    any_spans: bool = False
    #: Whether it can hold every trigger, so that review need not try the accepted ones.
    holds_any: bool = False
    options: tuple[str, ...] = ()
    #: Gives each file of an import the options that only all of them together can show.
    infer: Callable[[Sequence[Source]], Sequence[Mapping[str, str]]] = no_options
    #: The fields of a JSON record that look like labels, and that the reader knows about.
    label_fields: tuple[str, ...] = ()
