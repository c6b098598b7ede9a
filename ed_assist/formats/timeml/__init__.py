"""TimeML: `EVENT` elements in the text. An event's type is its `class`."""

import re
from collections.abc import Iterator, Sequence
from xml.sax.saxutils import escape

from ed_assist.core.corpus import Document
from ed_assist.core.link import Event, LinkedDocument, Place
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
from ed_assist.formats.support.revision import MARK_NOTE, Revision, one_by_one
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.xml_tree import FORBIDDEN, Element, Tree, has_root
from ed_assist.formats.timeml.links import instances, placed_links, stated_links
from ed_assist.formats.timeml.writer import Writer

#: The attributes of an event's instance that the model of links reads.
TRAITS = ("tense", "aspect", "polarity", "pos", "modality")


def recognises(source: Source) -> bool:
    return has_root(source, "TimeML")


def _body(tree: Tree) -> Element:
    """The element whose text is read: `TEXT`, or the root if there are events outside of it."""
    texts = list(tree.root.all("TEXT"))
    holds_all = len(texts) == 1 and [*texts[0].all("EVENT")] == [*tree.root.all("EVENT")]
    return texts[0] if holds_all else tree.root


def _marks(tree: Tree, body: Element) -> Iterator[Mark]:
    for event in body.all("EVENT"):
        span = event.text_start - body.text_start, event.text_end - body.text_start
        name = event.attributes.get("class", "")
        yield Mark(event.place, name, [span], tree.text_of(event), origin=event)


def read(source: Source) -> Reading:
    tree = Tree(source)
    body = _body(tree)
    name = "".join(tree.text_of(element).strip() for element in tree.root.all("DOCID"))
    ruler, marks = Ruler(tree.text_of(body)), list(_marks(tree, body))
    passage = Passage(source.name, name or source.path.stem, ruler, marks, wrapped=True)
    return read_passages([passage], Reading(warnings=stated_links(tree)[1]))


def _placed_events(tree: Tree, document: Document) -> dict[str, Place]:
    """The place of each event that is among the document's triggers, by its `eid`."""
    body = _body(tree)
    events = [element for element in body.all("EVENT") if element.attributes.get("eid")]
    starts = places(document, tree.text_of(body), (x.text_start - body.text_start for x in events))
    known = {
        (at, x.start) for at, sentence in enumerate(document.sentences) for x in sentence.triggers
    }
    return {
        x.attributes["eid"]: at for x, at in zip(events, starts, strict=True) if at and at in known
    }


def read_links(source: Source, document: Document) -> tuple[LinkedDocument, dict[str, Place]]:
    """The links of the file that `document` was read from, and where each `eid` is."""
    tree = Tree(source)
    placed, made = _placed_events(tree, document), instances(tree)
    traits = {
        place: {
            k: v
            for instance in made[eid][:1]
            for k, v in instance.attributes.items()
            if k in TRAITS
        }
        for eid, place in placed.items()
    }
    events = {
        (at, x.start): Event(x.start, x.end, x.type, traits.get((at, x.start), {}))
        for at, sentence in enumerate(document.sentences)
        for x in sentence.triggers
    }
    links = placed_links(stated_links(tree)[0], placed)
    return LinkedDocument(document.id, document.sentences, events, links), placed


def _revise(revision: Revision) -> Source:
    tree = Tree(revision.source)
    body = _body(tree)
    ruler = Ruler(tree.text_of(body))
    edits = locate(revision, 0, ruler, _marks(tree, body)) if revision.edits else []
    places_by_eid = _placed_events(tree, revision.documents[0]) if revision.links else {}
    writer = Writer(revision, tree, body, places_by_eid)
    writer.edit_events(edits)
    writer.edit_links()
    return writer.result()


def blank(name: str, documents: Sequence[Document]) -> Source:
    text = escape(plain_text(documents[0], "\n\n"))
    title = escape(re.sub(FORBIDDEN, "_", documents[0].id))
    lines = ['<?xml version="1.0" ?>', "<TimeML>", f"<DOCID>{title}</DOCID>", "<TEXT>", text]
    return Source(name, "\n".join([*lines, "</TEXT>", "</TimeML>", ""]).encode())


FORMAT = Format(
    "timeml",
    (".tml", ".xml"),
    recognises,
    read,
    one_by_one(_revise),
    blank,
    per_document=True,
    mark=f'the attribute `comment="{MARK_NOTE}"`',
)
