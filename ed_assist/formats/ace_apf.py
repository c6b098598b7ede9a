"""LDC's ACE files: the text in `.sgm`, and in `.apf.xml` offsets into it without its tags."""

import re
from collections.abc import Sequence
from html import unescape
from itertools import count
from pathlib import PurePosixPath
from xml.sax.saxutils import escape

from ed_assist.corpus import Document
from ed_assist.errors import FormatError
from ed_assist.formats.base import Format, Reading, Revision, Source, one_by_one
from ed_assist.formats.offsets import RESAVED, Mark, Ruler, best_counting
from ed_assist.formats.passages import Passage, locate, plain_text, read_passages
from ed_assist.formats.xml_tree import FORBIDDEN, Element, Tree, tag

LABELS = ".apf.xml"
#: The DTD asks for these, and a verdict does not say them.
USUAL = {
    "MODALITY": "Asserted",
    "POLARITY": "Positive",
    "GENERICITY": "Specific",
    "TENSE": "Unspecified",
}
_HEADER = re.compile(r"<(DOCID|DOCNO|DOCTYPE|DATETIME|ENDTIME)\b[^<>]*>([^<]*)")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos);")
_FILLER = "\u2060"


def recognises(source: Source) -> bool:
    return source.companion(LABELS) is not None


def _text(source: Source) -> str:
    """As long as the text that the offsets count, but with no header and `&` for `&amp;`."""
    text = _HEADER.sub(lambda found: re.sub(r"[^\r\n]", " ", found[2]), source.text)
    text = re.sub(r"<[^<>]*>", "", text)
    return _ENTITY.sub(lambda found: unescape(found[0]).ljust(len(found[0]), _FILLER), text)


def _mark(tree: Tree, charseq: Element, name: str = "") -> Mark:
    span = charseq.number("START"), charseq.number("END") + 1  # inclusive in the file
    return Mark(charseq.place, name, [span], tree.text_of(charseq))


def _open(source: Source) -> tuple[Tree, Element, Ruler]:
    labels = source.companion(LABELS)
    if labels is None:
        raise FormatError(f"{source.name} has no {LABELS} file beside it. Add that file too.")
    tree, text = Tree(labels), _text(source)
    documents = list(tree.root.all("document"))
    if len(documents) != 1:
        raise FormatError(
            f"{labels.name} has {len(documents)} <document> elements. It should have one."
        )
    quotes = [_mark(tree, each) for each in tree.root.all("charseq")]
    # LDC's files have neither CR nor a byte-order mark, so by default those do not count.
    return tree, documents[0], Ruler(text, best_counting([(text, quotes)], RESAVED[::-1]))


def read(source: Source) -> Reading:
    tree, document, ruler = _open(source)
    marks = [
        _mark(tree, charseq, ":".join(filter(None, map(event.attributes.get, ["TYPE", "SUBTYPE"]))))
        for event in document.all("event")
        for anchor in event.all("anchor")
        for charseq in anchor.all("charseq")
    ]
    name = document.attributes.get("DOCID", source.path.stem)
    return read_passages([Passage(source.name, name, ruler, marks, wrapped=True)])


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
    sgm = f"<DOC>\n<DOCID> {escape(title)} </DOCID>\n{body}\n</DOC>\n"
    apf = [
        '<?xml version="1.0"?>',
        tag("source_file", {"URI": path.name, "TYPE": "text", "ENCODING": "UTF-8"}),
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
