"""The standoff lines of brat and BioNLP: `T` for a span of the text, `E` for an event on one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import PurePosixPath

from ed_assist.errors import FormatError
from ed_assist.formats.support.base import Reading
from ed_assist.formats.support.passages import (
    RESAVED,
    Mark,
    Passage,
    Ruler,
    best_counting,
    locate,
    read_passages,
)
from ed_assist.formats.support.revision import Revision
from ed_assist.formats.support.source import Source

_OFFSETS = r"[0-9]{1,12} +[0-9]{1,12}"
_SPAN = re.compile(rf"(T\S*)\s+(\S+)\s+({_OFFSETS}(?: *; *{_OFFSETS})*)(?:\s+(.*))?")
_EVENT = re.compile(r"E\S*\s+\S+:(T[^\s:]*)(?:\s.*)?")
_OTHER = re.compile(r"[RAMN]\S*\s.*|[#*].*|")


@dataclass
class Annotations:
    spans: dict[str, Mark] = field(default_factory=dict)
    #: The ids of the spans that events name, each with the place of its first event.
    named: dict[str, str] = field(default_factory=dict)
    ids: set[str] = field(default_factory=set)


def parse(source: Source, suffixes: Sequence[str]) -> Annotations:
    found = Annotations()
    for file in filter(None, map(source.companion, suffixes)):
        for number, raw in enumerate(re.split(r"\r\n?|\n", file.text), 1):
            line, place = raw.lstrip("\ufeff").strip(), f"{file.name}, line {number}"
            if span := _SPAN.fullmatch(line):
                edges = [int(each) for each in re.findall("[0-9]+", span[3])]
                pieces = list(zip(edges[::2], edges[1::2], strict=True))
                if span[1] in found.spans:
                    raise FormatError(
                        f"{place}: {span[1]} is already the id of {found.spans[span[1]].place}. "
                        "Give one of them another id."
                    )
                found.spans[span[1]] = Mark(place, span[2], pieces, span[4])
            elif event := _EVENT.fullmatch(line):
                found.named.setdefault(event[1], place)
            elif not _OTHER.fullmatch(line):
                raise FormatError(
                    f'{place}: "{line[:60]}" is not a standoff line, such as '
                    '"T1 Attack 7 13 raided" or "E1 Attack:T1". Mend or remove it.'
                )
            found.ids.update(line.split()[:1])
    return found


def _ruler(source: Source, found: Annotations) -> Ruler:
    return Ruler(source.text, best_counting([(source.text, [*found.spans.values()])], RESAVED))


def read(source: Source, suffixes: Sequence[str], *, events: bool) -> Reading:
    """With `events`, only the spans that an event names are triggers."""
    found, reading = parse(source, suffixes), Reading()
    reading.bad_triggers += (
        f"{place}: the event's trigger {name} has no line of its own. Add it, or remove the event."
        for name, place in found.named.items()
        if name not in found.spans
    )
    marks = [mark for name, mark in found.spans.items() if name in found.named or not events]
    # Without its last file, as in BioNLP's test sets, a text is unlabelled, not empty.
    annotated = source.companion(suffixes[-1]) is not None
    passage = Passage(source.name, source.path.stem, _ruler(source, found), marks, annotated)
    return read_passages([passage], reading)


def revise(revision: Revision, suffixes: Sequence[str], *, events: bool) -> Source:
    """Adds lines to the file with the last of these endings, which is created if need be."""
    source = revision.source
    found = parse(source, suffixes)
    ruler, lines = _ruler(source, found), []
    span_ids, event_ids = (count(_highest(found, letter) + 1) for letter in "TE")
    known = {mark.type for mark in found.spans.values()}
    for each in locate(revision, 0, source.text):
        # A colon ends the type in an event's line.
        forbidden = r"[\s:]" if events and each.type not in known else r"\s"
        name, span_id = revision.spell(each.type, forbidden), f"T{next(span_ids)}"
        # A line cannot quote a line end, so a span is cut in pieces there.
        pieces = list(re.compile(r"\S(?:[^\r\n]*\S)?").finditer(source.text, each.start, each.end))
        offsets = ";".join(f"{ruler.offset(x.start())} {ruler.offset(x.end())}" for x in pieces)
        lines.append(f"{span_id}\t{name} {offsets}\t{' '.join(x[0] for x in pieces)}")
        if events:
            lines.append(f"E{next(event_ids)}\t{name}:{span_id}")
    new = replace(empty_companion(source.name, suffixes[-1]), options=source.options)
    labels = source.companion(suffixes[-1]) or new
    return source.with_companion(labels.with_lines(lines)) if lines else source


def _highest(found: Annotations, letter: str) -> int:
    numbered = (re.fullmatch(letter + "([0-9]{1,18})", name) for name in found.ids)
    return max((int(each[1]) for each in numbered if each), default=0)


def empty_companion(name: str, suffix: str) -> Source:
    return Source(str(PurePosixPath(name).with_suffix(suffix)), b"")
