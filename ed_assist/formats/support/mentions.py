"""The event mention that OneIE, WikiEvents and the ACE preprocessors have in common."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

from msgspec import Struct

from ed_assist.core.corpus import Document, Sentence, Trigger
from ed_assist.formats.support.base import Reading, interned
from ed_assist.formats.support.revision import Part, Revision

ID_FIELDS = ("sent_id", "wnd_id", "doc_id")


class Span(Struct):
    start: int
    end: int
    text: str | None = None


class Mention(Struct):
    event_type: str
    trigger: Span


def checked_sentence(
    reading: Reading, place: str, tokens: Sequence[str], mentions: Iterable[Mention] | None
) -> Sentence:
    triggers = []
    for mention in mentions or []:
        trigger = Trigger(mention.trigger.start, mention.trigger.end, mention.event_type)
        if reading.admits(place, tokens, trigger, mention.trigger.text):
            triggers.append(trigger)
    return Sentence(interned(tokens), tuple(triggers))


def documents_of(named: Iterable[tuple[str, Sentence]]) -> list[Document]:
    """A sentence belongs to the document that it names, wherever it stands in the file."""
    documents = defaultdict(list)
    for name, sentence in named:
        documents[name].append(sentence)
    return [Document(name, tuple(sentences)) for name, sentences in documents.items()]


def changing_lines(
    revision: Revision, named: Iterable[tuple[str, Part]]
) -> dict[tuple[int, int], Part]:
    """The lines that gain a trigger, by their positions in `documents_of`."""
    numbers: dict[str, int] = {}
    sizes, found = Counter[str](), {}
    for name, line in named:
        place = numbers.setdefault(name, len(numbers)), sizes[name]
        sizes[name] += 1
        if place in revision.by_sentence:
            found[place] = line
    return found


def new_mention(tokens: Sequence[str], trigger: Trigger, **more: int) -> dict[str, Any]:
    text = " ".join(tokens[trigger.start : trigger.end])
    return {
        "event_type": trigger.type,
        "trigger": {"start": trigger.start, "end": trigger.end, "text": text, **more},
        "arguments": [],
    }


class MentionIds:
    """Makes ids in the files' own pattern, such as `<sent_id>-EV3`, that collide with none."""

    def __init__(self, lines: Iterator[dict[str, Any]]) -> None:
        self._taken: set[str] = set()
        self._numbers: defaultdict[str, Iterator[int]] = defaultdict(count)
        patterns: Counter[tuple[str | None, str, type]] = Counter()
        for line in lines:
            for mention in line["event_mentions"] or []:
                if "id" in mention:
                    name = str(mention["id"])
                    self._taken.add(name)
                    fields = (f for f in ID_FIELDS if f in line and name.startswith(str(line[f])))
                    field = next(fields, None) if isinstance(mention["id"], str) else None
                    stem = name.removeprefix(str(line[field]) if field else "").rstrip("0123456789")
                    patterns[field, stem, type(mention["id"])] += 1
        self._field, self._stem, self._kind = max(
            patterns, key=patterns.__getitem__, default=("sent_id", "-EV", str)
        )

    def new(self, line: dict[str, Any]) -> str | int:
        fields = (self._field, *ID_FIELDS) if self._field else ()
        owner = next((line[field] for field in fields if field in line), "")
        names = (f"{owner}{self._stem}{number}" for number in self._numbers[str(owner)])
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return int(name) if self._kind is int else name
