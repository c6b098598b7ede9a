"""WikiEvents: a document a line, whose triggers count the tokens of the whole document."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Annotated, Any

from msgspec import Meta, Struct

from ed_assist.core.corpus import Document, Sentence, Trigger
from ed_assist.errors import FormatError
from ed_assist.formats.support.base import (
    JSON_SUFFIXES,
    MAX_SENTENCE_TOKENS,
    Format,
    Reading,
    interned,
)
from ed_assist.formats.support.json_files import (
    JsonEditor,
    Record,
    first_fields,
    json_lines,
    records,
    shaped,
)
from ed_assist.formats.support.mentions import Mention, MentionIds, new_mention
from ed_assist.formats.support.revision import Revision
from ed_assist.formats.support.source import Source


class Line(Struct):
    tokens: list[str]
    #: Each is its tokens and its text. Their character offsets are unreliable, and not read.
    sentences: list[tuple[Annotated[list[Any], Meta(max_length=MAX_SENTENCE_TOKENS)], str]]
    event_mentions: list[Mention] | None
    doc_id: str | int | None = None

    def edges(self) -> list[int]:
        return [0, *accumulate(len(tokens) for tokens, _ in self.sentences)]


def recognises(source: Source) -> bool:
    return {"tokens", "sentences", "event_mentions"} <= first_fields(source)


def _lines(source: Source) -> Iterator[tuple[Record, Line]]:
    return shaped(source, Line, "a wikievents document")


def read(source: Source) -> Reading:
    reading = Reading(legacy=source.legacy)
    for number, (record, line) in enumerate(_lines(source), 1):
        edges = line.edges()
        if edges[-1] != len(line.tokens):
            raise FormatError(
                f"{record.place}: the sentences have {edges[-1]} tokens, but the document has "
                f"{len(line.tokens)}. Make `sentences` and `tokens` agree."
            )
        triggers = defaultdict(list)
        for mention in line.event_mentions or []:
            start, end, quoted = mention.trigger.start, mention.trigger.end, mention.trigger.text
            whole = Trigger(start, end, mention.event_type)
            if not reading.admits(record.place, line.tokens, whole, quoted, within="document"):
                continue
            at = bisect_right(edges, start) - 1
            if end > edges[at + 1]:
                reading.bad_triggers.append(
                    f'{record.place}: trigger "{quoted}" runs past the end of sentence {at}. '
                    "Join the two sentences, or shorten it."
                )
            else:
                triggers[at].append(_moved(whole, -edges[at]))
        sentences = tuple(
            Sentence(interned(line.tokens[start:end]), tuple(triggers[at]))
            for at, (start, end) in enumerate(pairwise(edges))
        )
        name = f"document {number}" if line.doc_id is None else str(line.doc_id)
        reading.documents.append(Document(name, sentences))
    return reading


def _moved(trigger: Trigger, by: int) -> Trigger:
    return Trigger(trigger.start + by, trigger.end + by, trigger.type)


def revise(revisions: Sequence[Revision]) -> list[Source]:
    ids = MentionIds(record.value for each in revisions for record in records(each.source))
    return [_revise(each, ids) if each.additions else each.source for each in revisions]


def _revise(revision: Revision, ids: MentionIds) -> Source:
    lines, editor = revision.changing(_lines(revision.source)), JsonEditor(revision.source)
    for document, additions in revision.by_document.items():
        record, line = lines[document]
        edges = line.edges()
        mentions = [
            {"id": ids.new(record.value)}
            | new_mention(line.tokens, _moved(x.trigger, edges[x.sentence]), sent_idx=x.sentence)
            for x in additions
        ]
        editor.append(record, ["event_mentions"], mentions)
    return editor.result()


def blank(name: str, documents: Sequence[Document]) -> Source:
    return Source(name, json_lines(map(_blank_line, documents)))


def _blank_line(document: Document) -> dict[str, Any]:
    tokens = [token for sentence in document.sentences for token in sentence.tokens]
    starts = accumulate((len(token) + 1 for token in tokens), initial=0)
    return {
        "doc_id": document.id,
        "tokens": tokens,
        "text": " ".join(tokens),
        "sentences": [
            [[[token, at := next(starts), at + len(token)] for token in each.tokens], each.text()]
            for each in document.sentences
        ],
        "entity_mentions": [],
        "relation_mentions": [],
        "event_mentions": [],
    }


FORMAT = Format(
    "wikievents",
    JSON_SUFFIXES,
    recognises,
    read,
    revise,
    blank,
    holds_any=True,
    label_fields=("event_mentions",),
)
