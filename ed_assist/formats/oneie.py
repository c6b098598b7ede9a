"""OneIE and TextEE: a sentence a line, with `tokens` and `event_mentions`."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Annotated, Any

from msgspec import Meta, Struct

from ed_assist.corpus import Document, Sentence, Trigger
from ed_assist.formats.base import MAX_SENTENCE_TOKENS, Format, Reading, Revision, Source
from ed_assist.formats.json_edits import append_items, replace_records
from ed_assist.formats.json_records import Record, first_fields, records

ID_FIELDS = ("sent_id", "wnd_id", "doc_id")


class Span(Struct):
    start: int
    end: int
    text: str | None = None


class Mention(Struct):
    event_type: str
    trigger: Span


class Line(Struct):
    tokens: Annotated[list[str], Meta(max_length=MAX_SENTENCE_TOKENS)]
    event_mentions: list[Mention] | None
    doc_id: str | int | None = None


def recognises(source: Source) -> bool:
    fields = first_fields(source)
    # WikiEvents has the same two fields, for a whole document with `sentences`.
    return {"tokens", "event_mentions"} <= fields and "sentences" not in fields


def _lines_by_document(source: Source) -> dict[str, list[tuple[Record, Line]]]:
    documents = defaultdict(list)
    for number, record in enumerate(records(source), 1):
        line = record.as_a(Line, "a oneie sentence")
        name = f"sentence {number}" if line.doc_id is None else str(line.doc_id)
        documents[name].append((record, line))
    return documents


def read(source: Source) -> Reading:
    reading = Reading()
    for name, lines in _lines_by_document(source).items():
        sentences = []
        for record, line in lines:
            triggers = []
            for mention in line.event_mentions or []:
                trigger = Trigger(mention.trigger.start, mention.trigger.end, mention.event_type)
                if reading.admits(record.place, line.tokens, trigger, mention.trigger.text):
                    triggers.append(trigger)
            sentences.append(Sentence(tuple(line.tokens), tuple(triggers)))
        reading.documents.append(Document(name, tuple(sentences)))
    return reading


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


def revise(revisions: Sequence[Revision]) -> list[bytes]:
    ids = MentionIds(record.value for each in revisions for record in records(each.source))
    return [_revise(revision, ids) for revision in revisions]


def _revise(revision: Revision, ids: MentionIds) -> bytes:
    if not revision.additions:
        return revision.source.data
    text = revision.source.text
    documents = list(_lines_by_document(revision.source).values())
    added = defaultdict(list)
    for addition in revision.additions:
        added[addition.document, addition.sentence].append(addition.trigger)
    edits = []
    escape = text.isascii()
    for (document, sentence), triggers in added.items():
        record, line = documents[document][sentence]
        mentions = [_mention(ids.new(record.value), line.tokens, each) for each in triggers]
        original = text[record.start : record.end]
        edits.append((record, append_items(original, "event_mentions", mentions, escape=escape)))
    return replace_records(text, edits).encode()


def _mention(name: str | int, tokens: Sequence[str], trigger: Trigger) -> dict[str, Any]:
    text = " ".join(tokens[trigger.start : trigger.end])
    return {
        "id": name,
        "event_type": trigger.type,
        "trigger": {"start": trigger.start, "end": trigger.end, "text": text},
        "arguments": [],
    }


def write(documents: Sequence[Document]) -> bytes:
    lines = []
    for document in documents:
        for position, sentence in enumerate(document.sentences):
            name = f"{document.id}-{position}"
            line = {
                "doc_id": document.id,
                "sent_id": name,
                "tokens": sentence.tokens,
                "sentence": sentence.text(),
                "event_mentions": [
                    _mention(f"{name}-EV{number}", sentence.tokens, trigger)
                    for number, trigger in enumerate(sentence.triggers)
                ],
            }
            lines.append(json.dumps(line, ensure_ascii=False) + "\n")
    return "".join(lines).encode()


FORMAT = Format(
    "oneie",
    "a JSON sentence a line, with tokens and event_mentions",
    recognises,
    read,
    revise,
    write,
)
