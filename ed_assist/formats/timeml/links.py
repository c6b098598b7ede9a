"""TimeML's `TLINK`s between events, and TimeBank-Dense's table of them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ed_assist.core.link import Link, Place, Relation
from ed_assist.errors import FormatError
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.xml_tree import Element, Tree

#: The values of `relType` that are read as each relation. The first is the one that is written.
REL_TYPES = {
    Relation.BEFORE: ("BEFORE", "IBEFORE"),
    Relation.AFTER: ("AFTER", "IAFTER"),
    Relation.INCLUDES: ("INCLUDES", "BEGUN_BY", "ENDED_BY", "DURING_INV"),
    Relation.IS_INCLUDED: ("IS_INCLUDED", "BEGINS", "ENDS", "DURING"),
    Relation.SIMULTANEOUS: ("SIMULTANEOUS", "IDENTITY"),
    Relation.VAGUE: ("VAGUE", "NONE"),
}
_BY_TYPE = {name: relation for relation, names in REL_TYPES.items() for name in names}
_BY_LETTER = dict(zip(("b", "a", "i", "ii", "s", "v"), Relation, strict=True))
_ROW = re.compile(r"(.+?)[\s,;]+([a-z]+\d+)[\s,;]+([a-z]+\d+)[\s,;]+(b|a|ii?|s|v)[\s,;]*", re.I)


@dataclass(frozen=True)
class Stated:
    """A link between two `eid`s, as a file or a table states it."""

    place: str
    one: str
    other: str
    relation: Relation
    #: Its `TLINK`, unless it comes from a table.
    element: Element | None = field(default=None, compare=False)


def instances(tree: Tree) -> dict[str, list[Element]]:
    """The instances of each event, by `eid`. An event that has an `eiid` is its own instance."""
    by_eid: dict[str, list[Element]] = {}
    for event in tree.root.all("EVENT"):
        by_eid[event.attributes.get("eid", "")] = [event] if "eiid" in event.attributes else []
    for instance in tree.root.all("MAKEINSTANCE"):
        if "eiid" in instance.attributes:
            by_eid.get(instance.attributes.get("eventID", ""), []).append(instance)
    by_eid.pop("", None)
    return by_eid


def stated_links(tree: Tree) -> tuple[list[Stated], list[str]]:
    """A file's links between events, and a warning if some of its links cannot be used."""
    known = instances(tree)
    events = {eid: eid for eid in known}
    events |= {x.attributes["eiid"]: eid for eid, elements in known.items() for x in elements}
    links, problems = [], []
    for tlink in tree.root.all("TLINK"):
        attributes = tlink.attributes
        one = attributes.get("eventInstanceID", attributes.get("eventID"))
        other = attributes.get("relatedToEventInstance", attributes.get("relatedToEvent"))
        kind = attributes.get("relType", "")
        if unknown := [name for name in (one, other) if name is not None and name not in events]:
            problems.append(f'{tlink.place}: a link names "{unknown[0]}", which is no event.')
        elif one is None or other is None:
            continue  # one of its ends is a time
        elif relation := _BY_TYPE.get(kind.strip().upper()):
            links.append(Stated(tlink.place, events[one], events[other], relation, tlink))
        else:
            problems.append(f'{tlink.place}: a link\'s relType is "{kind}", which TimeML lacks.')
    advice = f"Links like it ({len(problems)}) stay in the file, and are not used until mended."
    return links, [f"{problem} {advice}" for problem in problems[:1]]


def placed_links(stated: Iterable[Stated], placed: Mapping[str, Place]) -> list[Link]:
    """Stated links as links between places, without those whose two ends are one event."""
    ends = ((placed.get(link.one), placed.get(link.other), link.relation) for link in stated)
    return list(dict.fromkeys(Link.between(a, b, x) for a, b, x in ends if a and b and a != b))


def tabled_links(
    rows: Sequence[Stated], placed: Mapping[str, Place]
) -> tuple[list[Link], list[tuple[str, str]]]:
    """A table's links, and the place and the `eid` of each row that names an unknown event."""
    strays = [(x.place, x.other if x.one in placed else x.one) for x in rows]
    return placed_links(rows, placed), [stray for stray in strays if stray[1] not in placed]


def has_links(source: Source) -> bool:
    return "TLINK" in source.text and bool(stated_links(Tree(source))[0])


def is_link_table(source: Source) -> bool:
    lines = [line for line in source.head[:2000].splitlines()[:5] if line.strip()]
    return bool(lines) and all(map(_ROW.fullmatch, lines))


def read_link_table(source: Source) -> dict[str, list[Stated]]:
    """A table's links by document. Rows about times, whose ids start with t, are skipped."""
    by_document: dict[str, list[Stated]] = defaultdict(list)
    for place, (document, one, other, letter) in _rows(source):
        links = by_document[document]
        if not any(name.lower().startswith("t") for name in (one, other)):
            links.append(Stated(place, one, other, _BY_LETTER[letter.lower()]))
    if not by_document:
        raise FormatError(f"{source.name} is empty: it holds no links. Choose another file.")
    return dict(by_document)


def _rows(source: Source) -> Iterator[tuple[str, tuple[str, ...]]]:
    for number, line in enumerate(source.text.splitlines(), 1):
        if line := line.strip("\ufeff \t").replace('"', ""):
            place = f"{source.name}, line {number}"
            if len(line) > 500 or not (row := _ROW.fullmatch(line)):
                raise FormatError(
                    f'{place}: "{line[:60]}" is not a link. Write a document, two ids and one of '
                    "b, a, i, ii, s or v, with tabs between."
                )
            yield place, row.groups()
