"""CoNLL columns: a token a line with its tag last, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ed_assist.corpus import Document, Sentence
from ed_assist.errors import FormatError
from ed_assist.formats.base import MAX_SENTENCE_TOKENS, Format, Reading, Revision, Source, too_long
from ed_assist.formats.tags import Scheme, looks_like_tag, odd_tag, triggers_in

DOCUMENT_START = "-DOCSTART-"
HEADINGS = ("tag", "tags", "label", "labels")
_NEW_DOCUMENT = re.compile(r"#\s*(?:newdoc id|doc_id)\s*=\s*(.+)")


class Row(NamedTuple):
    line: int
    end: int  # of the tag, in the source's text
    cells: list[str]
    tabbed: bool

    @property
    def tag(self) -> str:
        return self.cells[-1]


def _rows(text: str) -> Iterator[Row]:
    for number, match in enumerate(re.finditer(r"\ufeff?([^\r\n]*)(?:\r\n?|\n|\Z)", text), 1):
        line = match[1].rstrip(" \t")
        tabbed = "\t" in line
        cells = [x.strip(" ") for x in line.split("\t")] if tabbed else re.findall("[^ ]+", line)
        if len(cells) == 1 and line.startswith(" "):
            cells.insert(0, "")  # an empty token
        yield Row(number, match.start(1) + len(line), cells if line.strip() else [], tabbed)


def recognises(source: Source) -> bool:
    rows = (row for row in _rows(source.head) if row.cells and not row.cells[0].startswith("#"))
    tagged = [len(row.cells) > 1 and looks_like_tag(row.tag) for row in islice(rows, 200)]
    # Tags without a prefix look like any word, but most tokens are outside of events.
    return any(tagged) and sum(tagged) * 3 >= len(tagged)


def _documents(source: Source) -> list[tuple[str, list[list[Row]]]]:
    rows = list(_rows(source.text))
    plain = [
        row for row in rows if row.cells and not row.cells[0].startswith(("#", DOCUMENT_START))
    ]
    widths = Counter(len(row.cells) for row in plain)
    width, tags = max([2, *(n for n, _ in widths.most_common(1))]), {row.tag for row in plain}
    heading = plain[0] if plain and plain[0].tag.lower() in HEADINGS else None

    documents: list[tuple[str, list[list[Row]]]] = [("", [[]])]
    for row in rows:
        sentences, first = documents[-1][1], row.cells[0] if row.cells else ""
        is_token = len(row.cells) == width and (
            row.tabbed or row.tag in tags or looks_like_tag(row.tag)
        )
        if not row.cells:
            sentences.append([])
        elif first == DOCUMENT_START:
            documents.append(("", [[]]))
        elif named := first.startswith("#") and _NEW_DOCUMENT.fullmatch(" ".join(row.cells)):
            if named[1] != documents[-1][0]:
                documents.append((named[1], [[]]))
        elif row is heading or (first.startswith("#") and not is_token):
            continue
        elif not is_token:
            raise FormatError(
                f"{source.name}, line {row.line}: there should be {width} columns, with the tag "
                f"last, but there are {len(row.cells)}. Mend the line. If a token holds a space, "
                "put tabs between the columns."
            )
        elif len(sentences[-1]) == MAX_SENTENCE_TOKENS:
            raise too_long(f"{source.name}, line {row.line}")
        else:
            sentences[-1].append(row)
    return [(name, [*filter(None, sentences)]) for name, sentences in documents if any(sentences)]


def read(source: Source) -> Reading:
    documents = _documents(source)
    rows = [row for _, sentences in documents for sentence in sentences for row in sentence]
    if (odd := odd_tag(row.tag for row in rows)) is not None:
        raise FormatError(
            f"{source.name}, line {next(row.line for row in rows if row.tag == odd)}: "
            f'"{odd}" is not a tag like O or B-Attack. Mend it, or put the tags last.'
        )
    numbered = all(len(row.cells) > 2 and row.cells[0].isdigit() for row in rows)
    reading = Reading()
    for number, (name, blocks) in enumerate(documents, 1):
        sentences = tuple(
            Sentence(
                tuple(row.cells[1 if numbered else 0] for row in block),
                tuple(triggers_in([row.tag for row in block])),
            )
            for block in blocks
        )
        default = source.path.stem if len(documents) == 1 else f"{source.path.stem}-{number}"
        reading.documents.append(Document(name or default, sentences))
    return reading


def revise(revisions: Sequence[Revision]) -> list[Source]:
    files = [[blocks for _, blocks in _documents(each.source)] for each in revisions]
    schemes = [{row.tag for blocks in file for block in blocks for row in block} for file in files]
    revised = []
    for revision, documents, own in zip(revisions, files, schemes, strict=True):
        # A file without triggers follows the others.
        scheme, edits = Scheme.of(own if len(own) > 1 else set().union(*schemes)), []
        for (document, sentence), additions in revision.by_sentence.items():
            rows = documents[document][sentence]
            tags = [row.tag for row in rows]
            forbidden = r"[^\S ]|^ | $" if all(row.tabbed for row in rows) else r"\s"
            for each in additions:
                trigger = replace(each.trigger, type=revision.spell(each.trigger.type, forbidden))
                if problem := scheme.add(tags, trigger):
                    revision.left_out[each] = problem
            edits += [(x.end - len(x.tag), x.end, tag) for x, tag in zip(rows, tags, strict=True)]
        revised.append(revision.source.edited(edits))
    return revised


def blank(name: str, documents: Sequence[Document]) -> Source:
    lines = []
    for document in documents:
        lines += [f"{DOCUMENT_START}\tO", ""]
        for sentence in document.sentences:
            words = (" ".join(token.split()) for token in sentence.tokens)
            lines += [*(f"{x.strip('-') if x == DOCUMENT_START else x}\tO" for x in words), ""]
    return Source(name, "".join(line + "\n" for line in lines).encode())


SUFFIXES = (".conll", ".bio", ".iob", ".iob2", ".tsv", ".txt", ".train", ".dev", ".test")
FORMAT = Format("conll", SUFFIXES, recognises, read, revise, blank, any_spans=True)
