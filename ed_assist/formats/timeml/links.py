"""TimeML's `TLINK`s between events, and TimeBank-Dense's table of them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ed_assist.core.link import Link, Place, Relation
from ed_assist.errors import FormatError
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.xml_tree import Element, Tree

#: The first of each is the one that is written.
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
    """A link between two `eid`s."""

    place: str
    one: str
    other: str
    relation: Relation
    #: Its `TLINK`, unless it comes from a table.
    element: Element | None = field(default=None, compare=False)


def instances(tree: Tree) -> dict[str, list[Element]]:
    """For each `eid`. Some corpora put the `eiid` on the event itself."""
    found: dict[str, list[Element]] = {}
    for event in tree.root.all("EVENT"):
        found[event.attributes.get("eid", "")] = [event] if "eiid" in event.attributes else []
    for each in tree.root.all("MAKEINSTANCE"):
        if "eiid" in each.attributes:
            found.get(each.attributes.get("eventID", ""), []).append(each)
    found.pop("", None)
    return found


def stated_links(tree: Tree) -> tuple[list[Stated], list[str]]:
    """Those between events, and a warning if some cannot be used."""
    known = instances(tree)
    events = {eid: eid for eid in known}
    events |= {each.attributes["eiid"]: eid for eid, own in known.items() for each in own}
    links, problems = [], []
    for each in tree.root.all("TLINK"):
        said = each.attributes
        one = said.get("eventInstanceID", said.get("eventID"))
        other = said.get("relatedToEventInstance", said.get("relatedToEvent"))
        kind = said.get("relType", "")
        if unknown := [name for name in (one, other) if name is not None and name not in events]:
            problems.append(f'{each.place}: a link names "{unknown[0]}", which is no event.')
        elif one is None or other is None:
            continue  # it is a time's
        elif relation := _BY_TYPE.get(kind.strip().upper()):
            links.append(Stated(each.place, events[one], events[other], relation, each))
        else:
            problems.append(f'{each.place}: a link\'s relType is "{kind}", which TimeML lacks.')
    advice = f"Links like it ({len(problems)}) stay in the file, and are not used until mended."
    return links, [f"{each} {advice}" for each in problems[:1]]


def placed_links(stated: Iterable[Stated], placed: Mapping[str, Place]) -> list[Link]:
    """Without those between two instances of one event."""
    ends = ((placed.get(each.one), placed.get(each.other), each.relation) for each in stated)
    return list(dict.fromkeys(Link.between(a, b, x) for a, b, x in ends if a and b and a != b))


def tabled_links(
    rows: Sequence[Stated], placed: Mapping[str, Place]
) -> tuple[list[Link], list[tuple[str, str]]]:
    """With the place and the `eid` of each row that names an unknown event."""
    strays = [(x.place, x.other if x.one in placed else x.one) for x in rows]
    return placed_links(rows, placed), [each for each in strays if each[1] not in placed]


def has_links(source: Source) -> bool:
    return "TLINK" in source.text and bool(stated_links(Tree(source))[0])


def is_link_table(source: Source) -> bool:
    lines = [line for line in source.head[:2000].splitlines()[:5] if line.strip()]
    return bool(lines) and all(map(_ROW.fullmatch, lines))


def read_link_table(source: Source) -> dict[str, list[Stated]]:
    """By document. Rows about times, whose ids begin with t, are passed over."""
    found: dict[str, list[Stated]] = defaultdict(list)
    for place, (document, one, other, letter) in _rows(source):
        own = found[document]
        if not any(each.lower().startswith("t") for each in (one, other)):
            own.append(Stated(place, one, other, _BY_LETTER[letter.lower()]))
    if not found:
        raise FormatError(f"{source.name} is empty: it holds no links. Choose another file.")
    return dict(found)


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
