"""Looks at what a reader gave for signs that it misread the file, whatever the format."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import mode
from typing import Any

from ed_assist.core.corpus import Sentence
from ed_assist.formats.support.base import Format, Reading, means_no_event
from ed_assist.formats.support.json_files import is_json, records
from ed_assist.formats.support.source import Source

#: With fewer different tokens than this, a file is too small to be judged.
MIN_TOKENS = 4
SAMPLE_SIZE = 1000
#: Offsets look shifted if over `ODD_SHARE` of the unquoted triggers are punctuation or these words.
NEVER_TRIGGERS = frozenset(["a", "an", "and", "of", "the"])
ODD_SHARE = 0.05
_LABEL_FIELD = re.compile(r"(?i)event|evt|trigger|label|annotation|^spans$|^tags$")
_TAG = re.compile(r"(?<![\w-])([BS][-_][^\W\d_]{2}|\w\w-B(?![\w-]))")
_OUTSIDE_TAG = re.compile(r"(?<![\w-])O(?![\w-])")
_MARKUP = re.compile(r"(?im)<(event|trigger)\b[^<>]*>|^T\d+\t\S+ \d+ \d+")
#: A number such as 12 or 3-14, or a name with several numbers such as d1_s4.
_ID = re.compile(r"\d[\d.:_-]*|\D*\d+\D+\d.*")


def doubts(source: Source, format: Format, reading: Reading) -> Iterator[str]:
    """Messages about signs of a misreading, which stop an import until the user has seen them."""
    documents = reading.documents
    gave_labels = reading.bad_triggers or documents.trigger_count
    if not gave_labels and (where := reading.unread_labels or _labels_in(source, format)):
        yield (
            f"{source.name} seems to hold labels {where}, but as {format.name} it gives no "
            "trigger. Check the format and its options, or convert the file."
        )
    sample = list(islice((x for x in documents.sentences() if x.tokens), SAMPLE_SIZE))
    # A single document may well be a list of words or a table of numbers.
    if format.per_document or len({x for sentence in sample for x in sentence.tokens}) < MIN_TOKENS:
        return
    if all(len(sentence.tokens) <= 1 for sentence in documents.sentences()):
        yield (
            f'{source.name}: every sentence is one token, such as "{sample[0].text()[:40]}". '
            "Check how the file separates its words and its sentences."
        )
    elif _mostly_ids(sample):
        yield (
            f'{source.name}: most tokens are numbers or ids, as in "{sample[0].text(0, 6)}". '
            "Check that the words are read from the right column."
        )
    elif format.name in ("conll", "table") and _mostly_triggers(sample):
        usual = mode(x.type for sentence in sample for x in sentence.triggers)
        yield (
            f'{source.name}: nearly every token is a trigger, most often of "{usual}". '
            "Check that the right columns are read, and that other words have the tag O."
        )


def warnings(source: Source, reading: Reading) -> Iterator[str]:
    """Messages about smaller signs, which an import passes on without stopping."""
    unquoted = reading.unquoted
    odd = [x for x in unquoted if x in NEVER_TRIGGERS or not re.search(r"\w", x)]
    if (count := sum(unquoted[x] for x in odd)) > ODD_SHARE * unquoted.total():
        yield (
            f"{source.name}: {count:,} of {unquoted.total():,} triggers are punctuation "
            f'or a word like "{odd[0]}". Check that its offsets are not shifted.'
        )
    types = reading.documents.types
    if types and all(map(str.isdecimal, types)):
        yield f'{source.name} has numbers such as "{min(types)}" for event types, and not names.'


def _mostly_ids(sentences: Sequence[Sentence]) -> bool:
    def count_ids(tokens: Sequence[str]) -> int:
        is_one_id_repeated = len(tokens) > 2 and len(set(tokens)) == 1
        return len(tokens) if is_one_id_repeated else sum(bool(_ID.fullmatch(x)) for x in tokens)

    return 2 * sum(count_ids(x.tokens) for x in sentences) > sum(len(x.tokens) for x in sentences)


def _mostly_triggers(sentences: Sequence[Sentence]) -> bool:
    labelled = sum(x.end - x.start for sentence in sentences for x in sentence.triggers)
    return labelled > 0.9 * sum(len(sentence.tokens) for sentence in sentences)


def _labels_in(source: Source, format: Format) -> str | None:
    """Where a file that gave no trigger plainly has labels, in words for a message."""
    if is_json(source) and not format.per_document:
        for record in islice(records(source), SAMPLE_SIZE):
            for name, value in record.value.items():
                unknown = _LABEL_FIELD.search(name) and name not in format.label_fields
                if unknown and isinstance(value, list | dict) and _holds_a_name(value):
                    return f'in the field "{name}"'
    elif format.name in ("text", "table"):
        tags, outside = (len(pattern.findall(source.head)) for pattern in (_TAG, _OUTSIDE_TAG))
        if tags and outside > max(tags, len(source.head.split()) / 20):
            return "as tags like O and B-Attack"
        if markup := _MARKUP.search(source.head):
            return f'such as "{markup[0][:40]}"'
    return None


def _holds_a_name(value: Any) -> bool:
    """Whether a JSON value holds, at any depth, a string that could be a label."""
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, list | dict):
            pending += value.values() if isinstance(value, dict) else value
        elif isinstance(value, str) and not means_no_event(value):
            return True
    return False
