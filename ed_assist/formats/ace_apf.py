"""LDC's ACE files: the text in `.sgm`, and in `.apf.xml` offsets into it without its tags."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from html import unescape
from itertools import count
from pathlib import PurePosixPath
from xml.sax.saxutils import escape

from ed_assist.core.corpus import Document
from ed_assist.errors import FormatError
from ed_assist.formats.support.base import Format, Reading
from ed_assist.formats.support.passages import (
    RESAVED,
    Located,
    Mark,
    Passage,
    Ruler,
    best_counting,
    locate,
    plain_text,
    read_passages,
)
from ed_assist.formats.support.revision import Revision, named, one_by_one, shared_value
from ed_assist.formats.support.source import Source, Splice, spliced
from ed_assist.formats.support.xml_tree import FORBIDDEN, Element, Tree, tag

LABELS = ".apf.xml"
#: The DTD asks for these attributes of an event, and a verdict does not say them.
DEFAULT_ATTRIBUTES = {
    "MODALITY": "Asserted",
    "POLARITY": "Positive",
    "GENERICITY": "Specific",
    "TENSE": "Unspecified",
}
_TAG = re.compile(r"<[^<>]*>")
_NOT_PROSE = re.compile(r"<(HEADLINE|SPEAKER|POSTER|POSTDATE|SUBJECT)>[^<]*</\1>")
_HEADER = re.compile(r"<(DOCID|DOCNO|DOCTYPE|DATETIME|ENDTIME)\b[^<>]*>([^<]*)")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos);")
#: Pads an entity such as `&amp;` to its length in the file. Tokens take it for a blank.
_FILLER = "\u2060"


def recognises(source: Source) -> bool:
    return source.companion(LABELS) is not None


def _spaces(text: str) -> str:
    """Spaces in place of a text, with its line ends kept."""
    return re.sub(r"[^\r\n]", " ", text)


def _text(sgm: str) -> str:
    """The text that offsets count, with spaces for the header and a padded `&` for `&amp;`."""
    text = _TAG.sub("", _HEADER.sub(lambda match: _spaces(match[2]), sgm))
    return _ENTITY.sub(lambda match: unescape(match[0]).ljust(len(match[0]), _FILLER), text)


def _unlabelled_parts(sgm: str) -> Iterator[tuple[int, int]]:
    """The headline and the speakers' and posters' names, as spans of the text without tags."""
    parts = [match.span() for match in _NOT_PROSE.finditer(sgm)]
    if (start := sgm.find("<TEXT>")) < (end := sgm.rfind("</TEXT>")) and start >= 0:
        parts = [(0, start), *(x for x in parts if start < x[0] and x[1] <= end), (end, len(sgm))]
    done = length = 0
    for start, end in parts:
        first = length + len(_TAG.sub("", sgm[done:start]))
        done, length = end, first + len(_TAG.sub("", sgm[start:end]))
        yield first, length


def _prose(sgm: str, ruler: Ruler, marks: Sequence[Mark]) -> str:
    """The text with spaces for the parts that were not labelled, unless one holds a trigger."""
    starts = [ruler.position(mark.spans[0][0]) for mark in marks]
    blanked = (
        (start, end, _spaces(ruler.text[start:end]))
        for start, end in _unlabelled_parts(sgm)
        if not any(start <= x < end for x in starts)
    )
    return spliced(ruler.text, blanked)


def _mark(tree: Tree, charseq: Element, name: str = "") -> Mark:
    span = charseq.number("START"), charseq.number("END") + 1  # inclusive in the file
    return Mark(charseq.place, name, [span], tree.text_of(charseq), origin=charseq)


def open_labels(source: Source) -> tuple[Tree, Element, Ruler]:
    """The parsed labels, their `<document>`, and a ruler over the text that they count."""
    labels = source.companion(LABELS)
    if labels is None:
        raise FormatError(f"{source.name} has no {LABELS} file beside it. Add that file too.")
    tree, text = Tree(labels), _text(source.text)
    documents = list(tree.root.all("document"))
    if len(documents) != 1:
        raise FormatError(
            f"{labels.name} has {len(documents)} <document> elements. It should have one."
        )
    quotes = [_mark(tree, charseq) for charseq in tree.root.all("charseq")]
    # LDC's files have neither CR nor a byte-order mark, so by default those do not count.
    ruler = Ruler(text, best_counting([(text, quotes)], RESAVED[::-1]))
    if not source.legacy:
        ruler = ruler.over(_prose(source.text, ruler, _anchors(tree, documents[0])))
    return tree, documents[0], ruler


def _type_of(event: Element) -> str:
    return ":".join(filter(None, map(event.attributes.get, ["TYPE", "SUBTYPE"])))


def _charseqs(element: Element, role: str) -> list[Element]:
    return [charseq for holder in element.all(role) for charseq in holder.all("charseq")]


def _mention_of(event: Element, anchor: Element) -> Element:
    return next(x for x in event.children if x.start <= anchor.start < x.end)


def _anchors(tree: Tree, document: Element) -> list[Mark]:
    return [
        _mark(tree, charseq, _type_of(event))
        for event in document.all("event")
        for charseq in _charseqs(event, "anchor")
    ]


def read(source: Source) -> Reading:
    tree, document, ruler = open_labels(source)
    name = document.attributes.get("DOCID", source.path.stem)
    passage = Passage(source.name, name, ruler, _anchors(tree, document), wrapped=True)
    reading = read_passages([passage])
    if any(document.all("event_mention")):
        reading.unread_labels = "in event mentions that have no <anchor>"
    return reading


def _revise(revision: Revision) -> Source:
    writer = _Writer(revision)
    tree, document = writer.tree, writer.document
    edits = locate(revision, 0, writer.ruler, _anchors(tree, document))
    by_anchor = {charseq: located for located in edits for charseq in located.origins}
    for event in document.all("event"):
        if not by_anchor.keys().isdisjoint(_charseqs(event, "anchor")):
            writer.correct(event, by_anchor)
    for located in edits:
        if not located.edit.before:
            writer.add(located)
    splices = [*writer.splices, tree.lines_into(document, writer.new_lines)]
    return revision.source.with_companion(tree.edited(splices))


class _Writer:
    """Gathers the changes to one `.apf.xml`. An event's mentions corefer, and share its type."""

    def __init__(self, revision: Revision) -> None:
        self.revision = revision
        self.tree, self.document, self.ruler = open_labels(revision.source)
        self.splices: list[Splice] = []
        self.new_lines: list[str] = []
        taken = re.findall(r"-EV([0-9]{1,18})\b", self.tree.source.text)
        prefix = self.document.attributes.get("DOCID", revision.source.path.stem)
        self._ids = (f"{prefix}-EV{n}" for n in count(max(map(int, taken), default=0) + 1))

    def add(self, located: Located) -> None:
        self.revision.new_ids[located.edit] = event_id = next(self._ids)
        spans = {"extent": located.sentence, "ldc_scope": located.sentence}
        self.new_lines += [
            self._event_tag(
                {"ID": event_id, **self._type_attributes(located.type), **DEFAULT_ATTRIBUTES}
            ),
            "  " + tag("event_mention", {"ID": f"{event_id}-1"}),
        ]
        for role, span in (spans | {"anchor": (located.start, located.end)}).items():
            self.new_lines += [f"    <{role}>", f"      {self._charseq(*span)}", f"    </{role}>"]
        self.new_lines += ["  </event_mention>", "</event>"]

    def correct(self, event: Element, edits: Mapping[Element, Located]) -> None:
        """Edits an event's mentions. Any that get a different type become a new event."""
        tree, old_type = self.tree, _type_of(event)
        wanted = {
            anchor: edits[anchor].edit.type_after(old_type) if anchor in edits else old_type
            for anchor in _charseqs(event, "anchor")
        }
        new_type = shared_value(old_type, wanted.values())
        if new_type is None:
            self.splices.append(tree.removal(event))
            for anchor in wanted:
                self._drop_arguments(_mention_of(event, anchor), edits[anchor])
            return
        if new_type != old_type:
            self.splices += tree.set_attributes(event, self._type_attributes(new_type))
        split_off = defaultdict(list)
        for anchor, name in wanted.items():
            mention = _mention_of(event, anchor)
            moves = [*self._moves(mention, anchor, edits[anchor])] if anchor in edits else []
            if name == new_type:
                self.splices += moves
                continue
            self.splices.append(tree.removal(mention))
            staying = (tree.text_of(x) for x in wanted if wanted[x] == new_type)
            self.revision.drop_coreference(staying, edits[anchor].edit)
            if name is None:
                self._drop_arguments(mention, edits[anchor])
            else:
                split_off[name].append(tree.markup(mention.start, mention.end, moves))
        for name, mentions in split_off.items():
            self._split_off(event, name, mentions)

    def _drop_arguments(self, mention: Element, located: Located) -> None:
        for argument in mention.all("event_mention_argument"):
            name = named(argument.attributes.get("ROLE"), self.tree.text_of(argument).strip())
            self.revision.drop("argument", name, located.edit)

    def _split_off(self, event: Element, name: str, mentions: Sequence[str]) -> None:
        """Adds a copy of an event that has another type, these mentions, and their arguments."""
        attributes = {**event.attributes, "ID": next(self._ids), **self._type_attributes(name)}
        # The id of an entity's mention starts with the id of the entity.
        arguments = [
            self.tree.markup(argument.start, argument.end)
            for argument in event.all("event_argument")
            if f'"{argument.attributes.get("REFID")}-' in "".join(mentions)
        ]
        children = [f"  {markup}" for markup in (*arguments, *mentions)]
        self.new_lines += [self._event_tag(attributes), *children, "</event>"]

    def _moves(self, mention: Element, anchor: Element, located: Located) -> Iterator[Splice]:
        """Moves an anchor, and widens the mention's other spans where they no longer hold it."""
        if not located.edit.moves:
            return
        yield anchor.start, anchor.end, self._charseq(located.start, located.end)
        for holder in (x for x in mention.children if x.tag in ("extent", "ldc_scope")):
            for charseq in holder.all("charseq"):
                start, end = self.ruler.extent(_mark(self.tree, charseq))
                if not start <= located.start < located.end <= end:
                    wider = self._charseq(min(start, located.start), max(end, located.end))
                    yield charseq.start, charseq.end, wider

    def _type_attributes(self, name: str) -> dict[str, str | None]:
        main, colon, subtype = self.revision.spell(name, FORBIDDEN).partition(":")
        return {"TYPE": main, "SUBTYPE": subtype if colon else None}

    def _event_tag(self, attributes: Mapping[str, str | None]) -> str:
        return tag("event", {name: x for name, x in attributes.items() if x is not None})

    def _charseq(self, start: int, end: int) -> str:
        ruler = self.ruler
        end = min(end, len(ruler.text))
        while ruler.text.startswith(_FILLER, end):
            end += 1
        opening = tag("charseq", {"START": ruler.offset(start), "END": ruler.offset(end) - 1})
        quoted = re.sub(FORBIDDEN, " ", ruler.text[start:end].replace(_FILLER, ""))
        return f"{opening}{escape(quoted)}</charseq>"


def blank(name: str, documents: Sequence[Document]) -> Source:
    path, title = PurePosixPath(name), re.sub(FORBIDDEN, "_", documents[0].id)
    text = escape(plain_text(documents[0], "\n\n"))
    body = f"<BODY>\n<TEXT>\n{text}\n</TEXT>\n</BODY>"
    # The usual readers of ACE ask for a genre, which a converted corpus does not have.
    genre = '<DOCTYPE SOURCE="newswire"> NEWS STORY </DOCTYPE>'
    sgm = f"<DOC>\n<DOCID> {escape(title)} </DOCID>\n{genre}\n{body}\n</DOC>\n"
    about: dict[str, object] = {"URI": path.name, "SOURCE": "newswire", "TYPE": "text"}
    apf = [
        '<?xml version="1.0"?>',
        tag("source_file", about | {"ENCODING": "UTF-8"}),
        tag("document", {"DOCID": title}),
        "</document>\n</source_file>\n",
    ]
    return Source(
        name, sgm.encode(), (Source(str(path.with_suffix(LABELS)), "\n".join(apf).encode()),)
    )


FORMAT = Format(
    "ace-apf",
    (".sgm",),
    recognises,
    read,
    one_by_one(_revise),
    blank,
    per_document=True,
    companions=(LABELS,),
)
