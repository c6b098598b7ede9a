"""LDC's ACE files: the text in `.sgm`, and in `.apf.xml` offsets into it without its tags."""

import re
from collections.abc import Iterator, Sequence
from html import unescape
from itertools import count
from pathlib import PurePosixPath
from xml.sax.saxutils import escape

from ed_assist.core.corpus import Document
from ed_assist.errors import FormatError
from ed_assist.formats.support.base import Format, Reading
from ed_assist.formats.support.passages import (
    RESAVED,
    Mark,
    Passage,
    Ruler,
    best_counting,
    locate,
    plain_text,
    read_passages,
)
from ed_assist.formats.support.revision import Revision, one_by_one
from ed_assist.formats.support.source import Source, spliced
from ed_assist.formats.support.xml_tree import FORBIDDEN, Element, Tree, tag

LABELS = ".apf.xml"
#: The DTD asks for these, and a verdict does not say them.
USUAL = {
    "MODALITY": "Asserted",
    "POLARITY": "Positive",
    "GENERICITY": "Specific",
    "TENSE": "Unspecified",
}
_TAG = re.compile(r"<[^<>]*>")
_NOT_PROSE = re.compile(r"<(HEADLINE|SPEAKER|POSTER|POSTDATE|SUBJECT)>[^<]*</\1>")
_HEADER = re.compile(r"<(DOCID|DOCNO|DOCTYPE|DATETIME|ENDTIME)\b[^<>]*>([^<]*)")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos);")
_FILLER = "\u2060"


def recognises(source: Source) -> bool:
    return source.companion(LABELS) is not None


def _spaces(text: str) -> str:
    return re.sub(r"[^\r\n]", " ", text)


def _text(sgm: str) -> str:
    """As long as the text that the offsets count, but with no header and `&` for `&amp;`."""
    text = _TAG.sub("", _HEADER.sub(lambda found: _spaces(found[2]), sgm))
    return _ENTITY.sub(lambda found: unescape(found[0]).ljust(len(found[0]), _FILLER), text)


def _unlabelled_parts(sgm: str) -> Iterator[tuple[int, int]]:
    """The headline and the speakers' and posters' names, as spans of the text without tags."""
    parts = [found.span() for found in _NOT_PROSE.finditer(sgm)]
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
        if not any(start <= each < end for each in starts)
    )
    return spliced(ruler.text, blanked)


def _mark(tree: Tree, charseq: Element, name: str = "") -> Mark:
    span = charseq.number("START"), charseq.number("END") + 1  # inclusive in the file
    return Mark(charseq.place, name, [span], tree.text_of(charseq))


def _open(source: Source) -> tuple[Tree, Element, Ruler]:
    labels = source.companion(LABELS)
    if labels is None:
        raise FormatError(f"{source.name} has no {LABELS} file beside it. Add that file too.")
    tree, text = Tree(labels), _text(source.text)
    documents = list(tree.root.all("document"))
    if len(documents) != 1:
        raise FormatError(
            f"{labels.name} has {len(documents)} <document> elements. It should have one."
        )
    quotes = [_mark(tree, each) for each in tree.root.all("charseq")]
    # LDC's files have neither CR nor a byte-order mark, so by default those do not count.
    ruler = Ruler(text, best_counting([(text, quotes)], RESAVED[::-1]))
    if not source.legacy:
        ruler = ruler.over(_prose(source.text, ruler, _anchors(tree, documents[0])))
    return tree, documents[0], ruler


def _anchors(tree: Tree, document: Element) -> list[Mark]:
    return [
        _mark(tree, charseq, ":".join(filter(None, map(event.attributes.get, ["TYPE", "SUBTYPE"]))))
        for event in document.all("event")
        for anchor in event.all("anchor")
        for charseq in anchor.all("charseq")
    ]


def read(source: Source) -> Reading:
    tree, document, ruler = _open(source)
    name = document.attributes.get("DOCID", source.path.stem)
    passage = Passage(source.name, name, ruler, _anchors(tree, document), wrapped=True)
    reading = read_passages([passage])
    if any(document.all("event_mention")):
        reading.unread_labels = "in event mentions that have no <anchor>"
    return reading


def _span(role: str, ruler: Ruler, start: int, end: int) -> list[str]:
    while ruler.text.startswith(_FILLER, end):
        end += 1
    opening = tag("charseq", {"START": ruler.offset(start), "END": ruler.offset(end) - 1})
    quoted = re.sub(FORBIDDEN, " ", ruler.text[start:end].replace(_FILLER, ""))
    return [f"    <{role}>", f"      {opening}{escape(quoted)}</charseq>", f"    </{role}>"]


def _revise(revision: Revision) -> Source:
    tree, document, ruler = _open(revision.source)
    taken = re.findall(r"-EV([0-9]{1,18})\b", tree.source.text)
    numbers, lines = count(max(map(int, taken), default=0) + 1), []
    for each in locate(revision, 0, ruler.text):
        name = f"{document.attributes.get('DOCID', revision.source.path.stem)}-EV{next(numbers)}"
        kinds = zip(
            ["TYPE", "SUBTYPE"], revision.spell(each.type, FORBIDDEN).split(":", 1), strict=False
        )
        lines += [
            tag("event", {"ID": name, **dict(kinds), **USUAL}),
            "  " + tag("event_mention", {"ID": f"{name}-1"}),
            *_span("extent", ruler, *each.sentence),
            *_span("ldc_scope", ruler, *each.sentence),
            *_span("anchor", ruler, each.start, each.end),
            "  </event_mention>",
            "</event>",
        ]
    return revision.source.with_companion(tree.edited([tree.lines_into(document, lines)]))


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
