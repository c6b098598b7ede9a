"""What the JSON formats that count tokens share, above all OneIE's event mention.

WikiEvents and ace2005-preprocessing use the same mention. RAMS and DyGIE++ have none, and refer to
a trigger by its span.
"""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from ed_assist.core.corpus import Sentence, Trigger
from ed_assist.formats.support.base import Reading
from ed_assist.formats.support.json_files import (
    JsonEditor,
    Part,
    Record,
    keep_records,
    records_apart,
)
from ed_assist.formats.support.revision import (
    Label,
    Origin,
    Revision,
    TriggerEdit,
    additions,
    named,
    shared_value,
)
from ed_assist.formats.support.source import Source

ID_FIELDS = ("sent_id", "wnd_id", "doc_id")

#: A trigger's first and last token, counted from the start of its document.
InclusiveSpan = tuple[int, int]


class Span(Struct):
    start: int
    end: int
    text: str | None = None


class Mention(Struct):
    event_type: str
    trigger: Span

    def label(self, position: int, sentence: int, first_token: int = 0) -> Label[int]:
        """This mention as a label of the sentence that starts at the record's `first_token`."""
        trigger = Trigger(self.trigger.start, self.trigger.end, self.event_type)
        return Label(sentence, trigger.shifted(-first_token), position, self.trigger.text)


class SentenceRecord(NamedTuple):
    """A record that is one sentence, and the name of its document."""

    document: str
    record: Record
    tokens: Sequence[str]
    mentions: Sequence[Mention]

    def labels(self, sentence: int) -> list[Label[int]]:
        return [mention.label(at, sentence) for at, mention in enumerate(self.mentions)]


class MentionIds:
    """Makes ids in the files' own pattern, such as `<sent_id>-EV3`, that collide with none."""

    def __init__(self, lines: Iterator[dict[str, Any]]) -> None:
        # Millions of ids would fill the memory. Their hashes only ever rule out too many.
        hashes = self._hashes = array("q")
        self._made: set[str] = set()
        self._next_numbers: dict[str, int] = {}
        patterns: Counter[tuple[str | None, str, type]] = Counter()
        for line in lines:
            for mention in line["event_mentions"] or []:
                if "id" in mention:
                    name = str(mention["id"])
                    hashes.append(hash(name))
                    fields = (f for f in ID_FIELDS if f in line and name.startswith(str(line[f])))
                    field = next(fields, None) if isinstance(mention["id"], str) else None
                    stem = name.removeprefix(str(line[field]) if field else "").rstrip("0123456789")
                    patterns[field, stem, type(mention["id"])] += 1
        np.frombuffer(hashes, np.int64).sort()
        self._field, self._stem, self._kind = max(
            patterns, key=patterns.__getitem__, default=("sent_id", "-EV", str)
        )

    def owner(self, line: dict[str, Any]) -> str:
        """What the ids of a record's mentions start with, such as its `sent_id`."""
        fields = (self._field, *ID_FIELDS) if self._field else ()
        return str(next((line[field] for field in fields if field in line), ""))

    def new(self, owner: str) -> str | int:
        numbers = count(self._next_numbers.get(owner, 0))
        number = next(x for x in numbers if self._is_free(f"{owner}{self._stem}{x}"))
        name, self._next_numbers[owner] = f"{owner}{self._stem}{number}", number + 1
        if not self._stem:  # then "d1" and 1 make the same id as "d" and 11
            self._made.add(name)
        return int(name) if self._kind is int else name

    def _is_free(self, name: str) -> bool:
        at = bisect_left(self._hashes, hash(name))
        return name not in self._made and hash(name) not in self._hashes[at : at + 1]


def read_sentences(source: Source, lines: Iterable[SentenceRecord]) -> Reading:
    """Gathers sentences into the documents that they name, wherever they stand in the file."""
    reading = Reading(legacy=source.legacy)

    def sentence(line: SentenceRecord) -> Sentence:
        triggers = tuple(
            label.trigger
            for label in line.labels(0)
            if reading.admits(line.record.place, line.tokens, label.trigger, label.quoted)
        )
        return Sentence(tuple(line.tokens), triggers)

    for name, run in groupby(lines, attrgetter("document")):
        reading.documents.add(name, map(sentence, run))
    reading.documents = reading.documents.joined_by_name()
    return reading


def _placed(lines: Iterable[SentenceRecord]) -> Iterator[tuple[tuple[int, int], SentenceRecord]]:
    """Each record with the positions of its document, and of its sentence in that."""
    positions: dict[str, int] = {}
    sizes: list[int] = []
    for line in lines:
        if (document := positions.setdefault(line.document, len(sizes))) == len(sizes):
            sizes.append(0)
        yield (document, sizes[document]), line
        sizes[document] += 1


def keep_sentences(
    source: Source, lines: Iterable[SentenceRecord], wanted: Sequence[bool]
) -> Source:
    """The file with only the sentences of the wanted documents."""
    return keep_records(source, [wanted[document] for (document, _), _ in _placed(lines)])


def sentences_apart(source: Source, lines: Iterable[SentenceRecord]) -> dict[Part, Source]:
    return records_apart(source, (place for place, _ in _placed(lines)))


def revise_sentences(
    revision: Revision, lines: Iterable[SentenceRecord], field: str, ids: MentionIds | None = None
) -> Source:
    """Edits the mentions in each record's `field`. Without `ids`, a new mention has no id."""
    editor, unnamed = JsonEditor(revision.source), {}
    for (document, sentence), line in _placed(lines):
        if not (edits := revision.by_sentence.get((document, sentence))):
            continue
        for at, edit in revision.match(edits, line.labels(sentence)).items():
            correct_mention(revision, editor, line.record, (field, at), edit, line.tokens)
        for edit, trigger in additions(edits):
            mention = new_mention(line.tokens, trigger) | revision.mark
            if ids:
                mention = {"id": None} | mention
                unnamed[edit] = mention, ids.owner(line.record.value)
            editor.append(line.record, [field], mention)
    # Ids are numbered in the order of the edits, whatever the order of the file's lines.
    for edit, _ in additions(chain.from_iterable(revision.by_sentence.values())):
        if ids:
            mention, owner = unnamed[edit]
            mention["id"] = revision.new_ids[edit] = ids.new(owner)
    return editor.result()


def new_mention(tokens: Sequence[str], trigger: Trigger, **more: int) -> dict[str, Any]:
    text = " ".join(tokens[trigger.start : trigger.end])
    return {
        "event_type": trigger.type,
        "trigger": {"start": trigger.start, "end": trigger.end, "text": text, **more},
        "arguments": [],
    }


def correct_mention(
    revision: Revision,
    editor: JsonEditor,
    record: Record,
    route: tuple[str, int],
    edit: TriggerEdit,
    tokens: Sequence[str],
    first_token: int = 0,
) -> None:
    """Retypes, moves or removes the mention at `route`, whose sentence starts at `first_token`."""
    if edit.after:
        span = new_mention(tokens, edit.after.shifted(first_token))["trigger"]
        fields = edit.changed(type={"event_type": edit.after.type}, span={"trigger": span})
        editor.update(record, route, fields)
    else:
        editor.remove(record, route)
        for at in range(len(record.items_at([*route, "arguments"]))):
            role, text = (record.at([*route, "arguments", at, x]) for x in ("role", "text"))
            revision.drop("argument", named(role, text), edit)


def words_at(sentences: Iterable[Iterable[str]], span: object) -> str | None:
    """The words of an inclusive span, or None if a file has something else in its place."""
    match span:
        case [int(first), int(last), *_] if 0 <= first <= last:
            return " ".join([*chain.from_iterable(sentences)][first : last + 1])
    return None


def inclusive_span(starts: Sequence[int], sentence: int, trigger: Trigger) -> InclusiveSpan:
    """A trigger's span in its document, given the first token of each sentence."""
    return starts[sentence] + trigger.start, starts[sentence] + trigger.end - 1


def vacated_spans(
    starts: Sequence[int], labels: Iterable[Label[Origin]], edits: Mapping[Origin, TriggerEdit]
) -> Iterator[tuple[InclusiveSpan, InclusiveSpan | None, list[TriggerEdit]]]:
    """Each span that the edits leave without a label, where it moved to if at all, and by which."""
    wanted, causes = defaultdict(list), defaultdict[InclusiveSpan, list[TriggerEdit]](list)
    for sentence, trigger, origin, _ in labels:
        old = inclusive_span(starts, sentence, trigger)
        after = edits[origin].after if origin in edits else trigger
        wanted[old].append(inclusive_span(starts, sentence, after) if after else None)
        causes[old] += [edits[origin]] if origin in edits else []
    for old in wanted:
        if (new := shared_value(old, wanted[old])) != old:
            yield old, new, causes[old]
