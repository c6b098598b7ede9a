"""TimeML: `EVENT` elements in the text. An event's type is its `class`."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from xml.sax.saxutils import escape

from ed_assist.core.corpus import Document
from ed_assist.core.link import Event, Link, LinkedDocument, Place
from ed_assist.formats.support.base import Format, Reading
from ed_assist.formats.support.passages import (
    Mark,
    Passage,
    Ruler,
    locate,
    places,
    plain_text,
    read_passages,
)
from ed_assist.formats.support.revision import Revision, one_by_one
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.xml_tree import FORBIDDEN, Element, Tree, has_root, tag
from ed_assist.formats.timeml.links import REL_TYPES, instances, placed_links, stated_links

LEAVES = ("EVENT", "TIMEX3", "SIGNAL")
#: The schema asks for these, and a verdict does not say them.
UNKNOWN = {"tense": "NONE", "aspect": "NONE", "polarity": "POS", "pos": "UNKNOWN"}
TRAITS = (*UNKNOWN, "modality")


def recognises(source: Source) -> bool:
    return has_root(source, "TimeML")


def _body(tree: Tree) -> Element:
    """`TEXT`, unless there are events outside of it."""
    texts = list(tree.root.all("TEXT"))
    holds_all = len(texts) == 1 and [*texts[0].all("EVENT")] == [*tree.root.all("EVENT")]
    return texts[0] if holds_all else tree.root


def read(source: Source) -> Reading:
    tree = Tree(source)
    body = _body(tree)
    marks = [
        Mark(
            event.place,
            event.attributes.get("class", ""),
            [(event.text_start - body.text_start, event.text_end - body.text_start)],
            tree.text_of(event),
        )
        for event in body.all("EVENT")
    ]
    name = "".join(tree.text_of(each).strip() for each in tree.root.all("DOCID"))
    ruler = Ruler(tree.text_of(body))
    passage = Passage(source.name, name or source.path.stem, ruler, marks, wrapped=True)
    return read_passages([passage], Reading(warnings=stated_links(tree)[1]))


def _placed_events(tree: Tree, document: Document) -> dict[str, Place]:
    """By `eid`, those that are among the document's triggers."""
    body = _body(tree)
    events = [each for each in body.all("EVENT") if each.attributes.get("eid")]
    found = places(document, tree.text_of(body), (x.text_start - body.text_start for x in events))
    known = {(at, x.start) for at, each in enumerate(document.sentences) for x in each.triggers}
    return {
        x.attributes["eid"]: at for x, at in zip(events, found, strict=True) if at and at in known
    }


def read_links(source: Source, document: Document) -> tuple[LinkedDocument, dict[str, Place]]:
    """The links of the file that `document` was read from, and where each `eid` is."""
    tree = Tree(source)
    placed, made = _placed_events(tree, document), instances(tree)
    traits = {
        place: {k: v for each in made[eid][:1] for k, v in each.attributes.items() if k in TRAITS}
        for eid, place in placed.items()
    }
    events = {
        (at, x.start): Event(x.end, x.type, traits.get((at, x.start), {}))
        for at, sentence in enumerate(document.sentences)
        for x in sentence.triggers
    }
    links = placed_links(stated_links(tree)[0], placed)
    return LinkedDocument(document.id, document.sentences, events, links), placed


def _bytes_of(tree: Tree, start: int, end: int) -> tuple[int, int] | None:
    """Where a span of the text is in the file, if an `EVENT` can go around it."""
    data = tree.data
    first, last = (
        tree.pieces[bisect_right(tree.pieces, at, key=lambda piece: piece.position) - 1]
        for at in (start, end - 1)
    )
    low = first.start + len(first.text[: start - first.position].encode())
    high = last.start + len(last.text[: end - last.position].encode())
    if data.startswith(b"&", last.start):
        high = data.find(b";", last.start) + 1
    if first.parent is None or first.parent.tag in LEAVES or b"<" in data[low:high]:
        return None
    return low, high


def _new_ids(source: Source, prefix: str) -> Iterator[str]:
    """Above every id in the file, even one that only a link names."""
    taken = re.findall(rf"""["']{prefix}([0-9]{{1,18}})["']""", source.text)
    return (f"{prefix}{number}" for number in count(max(map(int, taken), default=0) + 1))


def _revise(revision: Revision) -> Source:
    tree = Tree(revision.source)
    body = _body(tree)
    event_ids, instance_ids = _new_ids(tree.source, "e"), _new_ids(tree.source, "ei")
    edits, lines, free_from = [], [], 0
    instance_at: dict[Place, str] = {}

    def instantiate(eid: str, place: Place) -> None:
        instance_at[place] = next(instance_ids)
        ids = {"eventID": eid, "eiid": instance_at[place]}
        lines.append(tag("MAKEINSTANCE", {**ids, **UNKNOWN}, empty=True))

    added = locate(revision, 0, tree.text_of(body)) if revision.additions else []
    for each in sorted(added, key=lambda each: each.start):
        span = _bytes_of(tree, body.text_start + each.start, body.text_start + each.end)
        if span is None or span[0] < free_from:
            revision.left_out[each.addition] = "an event cannot overlap another element"
            continue
        low, free_from = span
        eid = next(event_ids)
        opening = tag("EVENT", {"eid": eid, "class": revision.spell(each.type, FORBIDDEN)})
        edits += [(low, low, opening), (free_from, free_from, "</EVENT>")]
        instantiate(eid, (each.addition.sentence, each.addition.trigger.start))
    linked, made = {place for link in revision.links for place in link.pair}, instances(tree)
    placed = _placed_events(tree, revision.documents[0]) if linked else {}
    for eid, place in placed.items():
        if made[eid]:
            instance_at[place] = made[eid][0].attributes["eiid"]
        elif place in linked:
            instantiate(eid, place)
    link_ids = _new_ids(tree.source, "l")
    for link in revision.links:
        if link.first in instance_at and link.second in instance_at:
            lines.append(_tlink(next(link_ids), link, instance_at))
        else:
            revision.links_left_out.append(link)
    return tree.edited([*edits, tree.lines_into(tree.root, lines)])


def _tlink(lid: str, link: Link, instance_at: Mapping[Place, str]) -> str:
    ends = {"eventInstanceID": link.first, "relatedToEventInstance": link.second}
    named = {name: instance_at[place] for name, place in ends.items()}
    return tag("TLINK", {"lid": lid, "relType": REL_TYPES[link.relation][0], **named}, empty=True)


def blank(name: str, documents: Sequence[Document]) -> Source:
    text = escape(plain_text(documents[0], "\n\n"))
    title = escape(re.sub(FORBIDDEN, "_", documents[0].id))
    lines = ['<?xml version="1.0" ?>', "<TimeML>", f"<DOCID>{title}</DOCID>", "<TEXT>", text]
    return Source(name, "\n".join([*lines, "</TEXT>", "</TimeML>", ""]).encode())


FORMAT = Format(
    "timeml", (".tml", ".xml"), recognises, read, one_by_one(_revise), blank, per_document=True
)
