"""WikiEvents: a document a line, whose triggers count the tokens of the whole document."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Annotated, Any

from msgspec import Meta, Struct

from ed_assist.core.corpus import Document, Sentence
from ed_assist.errors import FormatError
from ed_assist.formats.support.base import (
    JSON_MARK,
    JSON_SUFFIXES,
    MAX_SENTENCE_TOKENS,
    Format,
    Reading,
)
from ed_assist.formats.support.json_files import (
    JsonEditor,
    Record,
    first_fields,
    json_lines,
    records,
    shaped,
)
from ed_assist.formats.support.mentions import Mention, MentionIds, correct_mention, new_mention
from ed_assist.formats.support.revision import Label, Revision, additions, one_by_one
from ed_assist.formats.support.source import Source


class Line(Struct):
    tokens: list[str]
    #: Each sentence's tokens and text. The tokens' character offsets are unreliable, and not read.
    sentences: list[tuple[Annotated[list[Any], Meta(max_length=MAX_SENTENCE_TOKENS)], str]]
    event_mentions: list[Mention] | None
    doc_id: str | int | None = None

    def edges(self) -> list[int]:
        """The number of each sentence's first token, and then the document's length."""
        return [0, *accumulate(len(tokens) for tokens, _ in self.sentences)]

    def labels(self) -> Iterator[Label[int]]:
        edges = self.edges()
        for at, mention in enumerate(self.event_mentions or []):
            sentence = bisect_right(edges, mention.trigger.start) - 1
            yield mention.label(at, sentence, edges[sentence])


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
        for at, trigger, _, quoted in line.labels():
            in_document = trigger.shifted(edges[at])
            if not reading.admits(record.place, line.tokens, in_document, quoted, "document"):
                continue
            if in_document.end > edges[at + 1]:
                reading.bad_triggers.append(
                    f'{record.place}: trigger "{quoted}" runs past the end of sentence {at}. '
                    "Join the two sentences, or shorten it."
                )
            else:
                triggers[at].append(trigger)
        sentences = tuple(
            Sentence(tuple(line.tokens[start:end]), tuple(triggers[at]))
            for at, (start, end) in enumerate(pairwise(edges))
        )
        name = f"document {number}" if line.doc_id is None else str(line.doc_id)
        reading.documents.append(Document(name, sentences))
    return reading


def revise(revisions: Sequence[Revision]) -> list[Source]:
    ids = MentionIds(record.value for x in revisions for record in records(x.source))
    return one_by_one(lambda revision: _revise(revision, ids))(revisions)


def _revise(revision: Revision, ids: MentionIds) -> Source:
    editor = JsonEditor(revision.source)
    for (record, line), edits in revision.edited_documents(_lines(revision.source)):
        edges = line.edges()
        for at, edit in revision.match(edits, line.labels()).items():
            route, first_token = ("event_mentions", at), edges[edit.sentence]
            correct_mention(revision, editor, record, route, edit, line.tokens, first_token)
        for edit, trigger in additions(edits):
            in_document = trigger.shifted(edges[edit.sentence])
            mention = new_mention(line.tokens, in_document, sent_idx=edit.sentence)
            revision.new_ids[edit] = new_id = ids.new(ids.owner(record.value))
            editor.append(record, ["event_mentions"], {"id": new_id} | mention | revision.mark)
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
            [
                [[token, at := next(starts), at + len(token)] for token in sentence.tokens],
                sentence.text(),
            ]
            for sentence in document.sentences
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
    streams=True,
    holds_any=True,
    mark=JSON_MARK,
    label_fields=("event_mentions",),
)
