"""`Format`, which every format provides, and `Reading`, which every reader returns."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ed_assist.core.corpus import Document, Split, Trigger
from ed_assist.errors import FormatError
from ed_assist.formats.support.documents import Documents
from ed_assist.formats.support.json_files import Part, keep_records, records_apart
from ed_assist.formats.support.revision import MARK_FIELD, Revision
from ed_assist.formats.support.source import Source

#: A sentence's tokens, and the position of each token's head. A root is its own head.
Parse = tuple[tuple[str, ...], list[int]]
MAX_SENTENCE_TOKENS = 10_000
JSON_SUFFIXES = (".jsonl", ".json", ".ndjson", ".jsonlines")
#: The `Format.mark` of the formats that write `Revision.mark`.
JSON_MARK = f"the field `{json.dumps(MARK_FIELD).strip('{}')}`"
_NO_EVENT = re.compile(r"(?i)|[o_-]|none|null|nil|#?n/?a|nan|<na>|\\n|no[nt]?[-_ ]?event")


def means_no_event(label: str) -> bool:
    """Whether a label is one of the usual ways to write "not an event" or "no value"."""
    return bool(_NO_EVENT.fullmatch(label.strip()))


@dataclass
class Reading:
    """A file's documents as its reader gave them, with the reader's complaints."""

    documents: Documents = field(default_factory=Documents)
    #: The splits that the file itself gives, by the documents' positions.
    splits: dict[int, Split] = field(default_factory=dict)
    #: A message for each trigger that had to be left out of the documents.
    bad_triggers: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: Signs that the whole file may have been misread. They stop an import.
    doubts: list[str] = field(default_factory=list)
    #: The words of the triggers whose offsets came with no quoted text to check them against.
    unquoted: Counter[str] = field(default_factory=Counter)
    #: Where the file has labels that the reader saw and did not take, in words for a message.
    unread_labels: str | None = None
    #: Whether the file is read as the first release read it. See `Source.legacy`.
    legacy: bool = False

    def admits(
        self,
        place: str,
        tokens: Sequence[str],
        trigger: Trigger,
        quoted: str | None,
        within: str = "sentence",
    ) -> bool:
        """Whether a trigger fits its tokens and its quoted text. If not, records why."""
        name = "a trigger" if quoted is None else f'trigger "{quoted}"'
        covers = f"{name} has offsets {trigger.start}–{trigger.end}"
        words = " ".join(tokens[trigger.start : trigger.end])
        if not 0 <= trigger.start < trigger.end:
            problem = f"{covers}, which cover no token. Check that the end is exclusive."
        elif trigger.end > len(tokens):
            problem = (
                f"{covers}, but the {within} has {len(tokens)} tokens. "
                f"Check that offsets count tokens from the start of the {within}."
            )
        elif quoted is not None and quoted != words and not self._matches(quoted, tokens, trigger):
            problem = (
                f'{covers}, but the tokens there are "{words}". '
                "Check that offsets count from 0 and that the end is exclusive."
            )
        elif not trigger.type.strip():
            problem = f"{name} has no event type. Give it one."
        else:
            if quoted is None:
                self.unquoted[words] += 1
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
    """A text without the spaces, invisible marks and case that tokenizers change."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(c for c in folded if not c.isspace() and unicodedata.category(c) != "Cf")


def too_long(place: str) -> FormatError:
    return FormatError(
        f"{place}: a sentence is over the limit of {MAX_SENTENCE_TOKENS:,} tokens. "
        "Put blank lines between the sentences."
    )


def parse_of(tokens: Sequence[str], heads: Mapping[int, int]) -> Parse:
    """A parse in which a token is a root unless its head is in the sentence."""
    inside = range(len(tokens))
    return tuple(tokens), [heads[at] if heads.get(at, -1) in inside else at for at in inside]


def no_options(sources: Sequence[Source]) -> list[Mapping[str, str]]:
    """The `infer` of a format that has no options to work out."""
    return [{} for _ in sources]


@dataclass(frozen=True)
class Format:
    """A corpus format: how to recognise, read and edit its files."""

    name: str
    #: The endings of its files, in lower case. The first is that of the files that we write.
    suffixes: tuple[str, ...]
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Reading]
    #: The writer. It takes all of a project's files at once, since they share ids and type numbers.
    revise: Callable[[Sequence[Revision]], list[Source]]
    #: Makes a file of this name with the documents' text and no labels, for a conversion to edit.
    blank: Callable[[str, Sequence[Document]], Source]
    #: Whether a file is one document.
    per_document: bool = False
    #: Whether it reads and writes a file a part at a time, so that the file may have any size.
    streams: bool = False
    #: Returns the file with only the documents whose flag is true, and changes nothing else.
    #: The default suits a file with a JSON record for each document.
    keep: Callable[[Source, Sequence[bool]], Source] = keep_records
    #: Cuts a file of many documents into small ones, in which a removal can be tried quickly.
    #: Parts in which nothing can hang on a label may be left out. The default is as for `keep`.
    apart: Callable[[Source], Mapping[Part, Source]] = records_apart
    #: The endings of a document's other files, and the names of those that serve a folder.
    companions: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    #: Whether its labels may be entities as well as events, so that the user should check them.
    any_spans: bool = False
    #: Whether it can take every edit, so that review need not try them.
    holds_any: bool = False
    #: Where its writer marks a new trigger on request, in words. Empty if it has no place for that.
    mark: str = ""
    #: The names of the options that a user can give it.
    options: tuple[str, ...] = ()
    #: Works out each file's options from all the files of an import together.
    infer: Callable[[Sequence[Source]], Sequence[Mapping[str, str]]] = no_options
    #: The fields of a JSON record that look like labels, and that the reader knows about.
    label_fields: tuple[str, ...] = ()
    #: Reads the dependency parses that a file carries beside its triggers.
    parses: Callable[[Source], Iterable[Parse]] = lambda source: ()
