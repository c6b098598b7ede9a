"""The standoff lines of brat and BioNLP: `T` for a span of the text, `E` for an event on one."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import PurePosixPath

from ed_assist.errors import FormatError
from ed_assist.formats.support.base import Reading
from ed_assist.formats.support.passages import (
    RESAVED,
    Located,
    Mark,
    Passage,
    Ruler,
    best_counting,
    locate,
    read_passages,
)
from ed_assist.formats.support.revision import MARK_NOTE, Revision, TriggerEdit, named
from ed_assist.formats.support.source import Source, Splice

MARK = f'the annotator\'s note "{MARK_NOTE}"'
_OFFSETS = r"[0-9]{1,12} +[0-9]{1,12}"
_SPAN = re.compile(rf"(T\S*)\s+(\S+)\s+({_OFFSETS}(?: *; *{_OFFSETS})*)(?:\s+(.*))?")
_EVENT = re.compile(r"E\S*\s+(\S+):(T[^\s:]*)(?:\s.*)?")
_OTHER = re.compile(r"[RAMN]\S*\s.*|[#*].*|")
_LINE = re.compile(r"\ufeff*([^\S\r\n]*([^\r\n]*)(?:\r\n?|\n|\Z))")
#: What the lines that can refer to a trigger are called, by their first character.
_NOUNS = {"R": "relation", "A": "attribute", "M": "attribute", "N": "normalization"}
_NOUNS |= {"#": "note", "*": "equivalence"}


@dataclass(frozen=True)
class Line:
    """A line of a standoff file, without the spaces around it."""

    file: str
    number: int
    #: Where the line is in its file, with its line end.
    extent: tuple[int, int]
    #: Where `text` starts in the file.
    start: int
    text: str

    @cached_property
    def id(self) -> str:
        return "".join(self.text.split()[:1])

    @cached_property
    def references(self) -> list[tuple[str, re.Match[str]]]:
        """The ids that follow the line's type, each with its field, such as ` Agent:T1`."""
        fields = list(re.finditer(r"\s+(\S+)", self.text))
        return [(field[1].rpartition(":")[2], field) for field in fields[1:]]

    @cached_property
    def owners(self) -> list[str]:
        """The ids that the line is about, such as an event's trigger or a relation's two ends."""
        if event := _EVENT.fullmatch(self.text):
            return [event[2]]
        names = [name for name, _ in self.references] if self.id[:1] in _NOUNS else []
        return names if self.id == "*" else names[: 2 if self.id.startswith("R") else 1]

    def hangs_on(self, ids: Collection[str]) -> bool:
        """Whether the line means nothing once the lines with these ids are gone."""
        remaining = [name for name in self.owners if name not in ids]
        return len(remaining) < min(2, len(self.owners))

    def splice(self, span: tuple[int, int], text: str) -> Splice:
        return self.start + span[0], self.start + span[1], text


@dataclass
class Annotations:
    spans: dict[str, Mark] = field(default_factory=dict)
    #: The ids of the spans that events name, each with the place of its first event.
    named: dict[str, str] = field(default_factory=dict)
    ids: set[str] = field(default_factory=set)

    def triggers(self, *, events: bool) -> list[Mark]:
        """All the spans or, with `events`, only those that an event names."""
        return [mark for name, mark in self.spans.items() if name in self.named or not events]


def _lines(source: Source, suffixes: Sequence[str]) -> Iterator[Line]:
    for file in filter(None, map(source.companion, suffixes)):
        for number, match in enumerate(_LINE.finditer(file.text), 1):
            yield Line(file.name, number, match.span(1), match.start(2), match[2].rstrip())


def parse(source: Source, suffixes: Sequence[str]) -> Annotations:
    """The annotations in the companions with these endings. A mark's origin is its id."""
    parsed = Annotations()
    for line in _lines(source, suffixes):
        place = f"{line.file}, line {line.number}"
        if span := _SPAN.fullmatch(line.text):
            edges = list(map(int, re.findall("[0-9]+", span[3])))
            pieces = list(zip(edges[::2], edges[1::2], strict=True))
            if span[1] in parsed.spans:
                raise FormatError(
                    f"{place}: {span[1]} is already the id of {parsed.spans[span[1]].place}. "
                    "Give one of them another id."
                )
            parsed.spans[span[1]] = Mark(place, span[2], pieces, span[4], origin=span[1])
        elif event := _EVENT.fullmatch(line.text):
            parsed.named.setdefault(event[2], place)
        elif not _OTHER.fullmatch(line.text):
            raise FormatError(
                f'{place}: "{line.text[:60]}" is not a standoff line, such as '
                '"T1 Attack 7 13 raided" or "E1 Attack:T1". Mend or remove it.'
            )
        parsed.ids.add(line.id)
    return parsed


def ruler_of(source: Source, parsed: Annotations) -> Ruler:
    return Ruler(source.text, best_counting([(source.text, [*parsed.spans.values()])], RESAVED))


def read(source: Source, suffixes: Sequence[str], *, events: bool) -> Reading:
    """Reads a text and its labels. With `events`, only the spans that events name are triggers."""
    parsed, reading = parse(source, suffixes), Reading()
    reading.bad_triggers += (
        f"{place}: the event's trigger {name} has no line of its own. Add it, or remove the event."
        for name, place in parsed.named.items()
        if name not in parsed.spans
    )
    marks = parsed.triggers(events=events)
    # Without its last file, as in BioNLP's test sets, a text is unlabelled, not empty.
    annotated = source.companion(suffixes[-1]) is not None
    passage = Passage(source.name, source.path.stem, ruler_of(source, parsed), marks, annotated)
    return read_passages([passage], reading)


def revise(revision: Revision, suffixes: Sequence[str], *, events: bool) -> Source:
    """Edits lines in place, and adds new ones to the file with the last of these endings."""
    source = revision.source
    parsed = parse(source, suffixes)
    ruler, new_lines = ruler_of(source, parsed), []
    span_ids, event_ids, note_ids = (count(_highest(parsed, sign) + 1) for sign in "TE#")
    known = {mark.type for mark in parsed.spans.values()}
    types: dict[str, str] = {}
    spans: dict[str, str] = {}
    removed: dict[str, TriggerEdit] = {}
    for located in locate(revision, 0, ruler, parsed.triggers(events=events)):
        edit = located.edit
        if not edit.after:
            removed |= dict.fromkeys(located.origins, edit)
            continue
        # A colon ends the type in an event's line.
        forbidden = r"[\s:]" if events and located.type not in known else r"\s"
        name, span = revision.spell(located.type, forbidden), _offsets_and_quote(ruler, located)
        types |= dict.fromkeys(located.origins if edit.retypes else (), name)
        spans |= dict.fromkeys(located.origins if edit.moves else (), span)
        if not edit.before:
            new_id = span_id = f"T{next(span_ids)}"
            new_lines.append(f"{span_id}\t{name} {span}")
            if events:
                new_id = f"E{next(event_ids)}"
                new_lines.append(f"{new_id}\t{name}:{span_id}")
            if revision.marked:
                new_lines.append(f"#{next(note_ids)}\tAnnotatorNotes {new_id}\t{MARK_NOTE}")
            revision.new_ids[edit] = new_id
    if types or spans or removed:
        lines, splices = list(_lines(source, suffixes)), defaultdict(list)
        for line, splice in (
            *_corrections(lines, types, spans),
            *_removals(revision, lines, removed),
        ):
            splices[line.file].append(splice)
        companions = (
            x.edited(splices[x.name]) if x.name in splices else x for x in source.companions
        )
        source = replace(source, companions=tuple(companions))
    new = replace(empty_companion(source.name, suffixes[-1]), options=source.options)
    labels = source.companion(suffixes[-1]) or new
    return source.with_companion(labels.with_lines(new_lines)) if new_lines else source


def _offsets_and_quote(ruler: Ruler, located: Located) -> str:
    # A line cannot quote a line end, so a span is cut in pieces there.
    pieces = [*re.compile(r"\S(?:[^\r\n]*\S)?").finditer(ruler.text, located.start, located.end)]
    offsets = ";".join(f"{ruler.offset(x.start())} {ruler.offset(x.end())}" for x in pieces)
    return f"{offsets}\t{' '.join(piece[0] for piece in pieces)}"


def _corrections(
    lines: Sequence[Line], types: Mapping[str, str], spans: Mapping[str, str]
) -> Iterator[tuple[Line, Splice]]:
    """Gives `T` lines their new types and spans, and events the new types of their triggers."""
    for line in lines:
        if span := _SPAN.fullmatch(line.text):
            if line.id in types:
                yield line, line.splice(span.span(2), types[line.id])
            if line.id in spans:
                yield line, line.splice((span.start(3), span.end()), spans[line.id])
        elif (event := _EVENT.fullmatch(line.text)) and event[2] in types:
            yield line, line.splice(event.span(1), types[event[2]])


def _removals(
    revision: Revision, lines: Sequence[Line], spans: Mapping[str, TriggerEdit]
) -> Iterator[tuple[Line, Splice]]:
    """Removes spans and the lines that need them, and takes them out of other events."""
    gone = {name: {edit} for name, edit in spans.items()}  # each id, with the edits that remove it

    def causes(line: Line) -> set[TriggerEdit]:
        return {edit for name in line.owners for edit in gone.get(name, ())}

    with_ids = [line for line in lines if line.id not in ("*", "#")]
    while more := {x.id: causes(x) for x in with_ids if x.id not in gone and x.hangs_on(gone)}:
        gone |= more
    words = {x.id: span[4] for x in lines if (span := _SPAN.fullmatch(x.text))}
    words |= {x.id: words.get(event[2]) for x in lines if (event := _EVENT.fullmatch(x.text))}
    for line in lines:
        is_removed = line.id in gone or line.hangs_on(gone)
        lost = [(name, field) for name, field in line.references if is_removed or name in gone]
        if is_removed:
            yield line, (*line.extent, "")
        elif line.id.startswith(("E", "*")):
            yield from ((line, line.splice(field.span(), "")) for _, field in lost)
        if line.id.startswith("E"):
            if is_removed:
                revision.drop("event", named(line.id, words.get(line.id)), *gone[line.id])
            for name, reference in lost:
                argument = named(reference[1].rpartition(":")[0], words.get(name))
                if not is_removed:
                    argument += named(f" of the event {line.id}", words.get(line.id))
                revision.drop("argument", argument, *gone[line.id if is_removed else name])
        elif line.id[:1] in _NOUNS and causes(line):
            kind = "".join(line.text.split()[1:2])
            name = named(kind, *map(words.get, line.owners))
            revision.drop(_NOUNS[line.id[0]], name, *causes(line))


def _highest(parsed: Annotations, letter: str) -> int:
    """The highest number among the ids that start with this letter."""
    numbered = (re.fullmatch(letter + "([0-9]{1,18})", name) for name in parsed.ids)
    return max((int(match[1]) for match in numbered if match), default=0)


def empty_companion(name: str, suffix: str) -> Source:
    return Source(str(PurePosixPath(name).with_suffix(suffix)), b"")
