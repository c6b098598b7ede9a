"""TimeML: `EVENT` elements in the text. An event's type is its `class`."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import count
from xml.sax.saxutils import escape

from ed_assist.corpus import Document
from ed_assist.formats.base import Format, Reading, Revision, Source, one_by_one
from ed_assist.formats.offsets import Mark, Ruler
from ed_assist.formats.passages import Passage, locate, plain_text, read_passages
from ed_assist.formats.xml_tree import FORBIDDEN, Element, Tree, has_root, tag

LEAVES = ("EVENT", "TIMEX3", "SIGNAL")
#: The schema asks for these, and a verdict does not say them.
UNKNOWN = {"tense": "NONE", "aspect": "NONE", "polarity": "POS", "pos": "UNKNOWN"}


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
    return read_passages(
        [Passage(source.name, name or source.path.stem, ruler, marks, wrapped=True)]
    )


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
    edits, instances, free_from = [], [], 0
    for each in sorted(locate(revision, 0, tree.text_of(body)), key=lambda each: each.start):
        span = _bytes_of(tree, body.text_start + each.start, body.text_start + each.end)
        if span is None or span[0] < free_from:
            revision.left_out[each.addition] = "an event cannot overlap another element"
            continue
        low, free_from = span
        eid = next(event_ids)
        opening = tag("EVENT", {"eid": eid, "class": revision.spell(each.type, FORBIDDEN)})
        edits += [(low, low, opening), (free_from, free_from, "</EVENT>")]
        ids = {"eventID": eid, "eiid": next(instance_ids)}
        instances.append(tag("MAKEINSTANCE", {**ids, **UNKNOWN}, empty=True))
    return tree.edited([*edits, tree.lines_into(tree.root, instances)])


def blank(name: str, documents: Sequence[Document]) -> Source:
    text = escape(plain_text(documents[0], "\n\n"))
    title = escape(re.sub(FORBIDDEN, "_", documents[0].id))
    lines = ['<?xml version="1.0" ?>', "<TimeML>", f"<DOCID>{title}</DOCID>", "<TEXT>", text]
    return Source(name, "\n".join([*lines, "</TEXT>", "</TimeML>", ""]).encode())


FORMAT = Format(
    "timeml", (".tml", ".xml"), recognises, read, one_by_one(_revise), blank, per_document=True
)
