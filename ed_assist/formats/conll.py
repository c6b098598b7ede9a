"""CoNLL columns: a token a line with its tag last, and a blank line after each sentence."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

from ed_assist.corpus import Document, Sentence
from ed_assist.errors import FormatError
from ed_assist.formats.base import (
    MAX_SENTENCE_TOKENS,
    Format,
    Reading,
    Revision,
    Source,
    interned,
    too_long,
)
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


def blocks(source: Source) -> Iterator[tuple[int, str, list[Row]]]:
    """Each sentence, with its document's number and name. One at a time, to spare memory."""
    filled = (row for row in _rows(source.text) if row.cells)
    sample = [
        *islice((x for x in filled if not x.cells[0].startswith(("#", DOCUMENT_START))), 1000)
    ]
    widths = Counter(len(row.cells) for row in sample)
    width, tags = max([2, *(n for n, _ in widths.most_common(1))]), {row.tag for row in sample}
    heading = sample[0] if sample and sample[0].tag.lower() in HEADINGS else None
    numbered = width > 2 and all(row.cells[0].isdigit() for row in sample if row != heading)

    number, name = 0, ""
    block: list[Row] = []
    for row in _rows(source.text):
        first = row.cells[0] if row.cells else ""
        named = _NEW_DOCUMENT.fullmatch(" ".join(row.cells)) if first.startswith("#") else None
        if not row.cells or named or first == DOCUMENT_START:
            if block:
                yield number, name, block
            block = []
            if first == DOCUMENT_START or (named and named[1] != name):
                number, name = number + 1, named[1] if named else ""
        elif row == heading or (first.startswith("#") and not _is_token(row, width, tags)):
            continue
        elif len(row.cells) != width:
            raise FormatError(
                f"{source.name}, line {row.line}: there should be {width} columns, with the tag "
                f"last, but there are {len(row.cells)}. Mend the line. If a token holds a space, "
                "put tabs between the columns."
            )
        elif len(block) == MAX_SENTENCE_TOKENS:
            raise too_long(f"{source.name}, line {row.line}")
        else:
            block.append(row._replace(cells=row.cells[1:]) if numbered else row)
    if block:
        yield number, name, block


def _is_token(row: Row, width: int, tags: set[str]) -> bool:
    """A hashtag starts like a comment."""
    return len(row.cells) == width and (row.tabbed or row.tag in tags or looks_like_tag(row.tag))


def read(source: Source) -> Reading:
    documents = defaultdict(list)
    first_lines: dict[str, int] = {}
    for number, name, block in blocks(source):
        for row in block:
            first_lines.setdefault(row.tag, row.line)
        tokens = interned(row.cells[0] for row in block)
        triggers = tuple(triggers_in([row.tag for row in block]))
        documents[number, name].append(Sentence(tokens, triggers))
    if (odd := odd_tag(first_lines)) is not None:
        raise FormatError(
            f'{source.name}, line {first_lines[odd]}: "{odd}" is not a tag like O or B-Attack. '
            "Mend it, or put the tags last."
        )
    reading = Reading()
    for at, ((_, name), sentences) in enumerate(documents.items(), 1):
        default = source.path.stem if len(documents) == 1 else f"{source.path.stem}-{at}"
        reading.documents.append(Document(name or default, tuple(sentences)))
    return reading


def _survey(revision: Revision) -> tuple[set[str], dict[tuple[int, int], list[Row]]]:
    """The file's tags, and the rows of the sentences that gain a trigger."""
    tags: set[str] = set()
    changing = {}
    for document, (_, own) in enumerate(groupby(blocks(revision.source), itemgetter(0))):
        for sentence, (_, _, block) in enumerate(own):
            tags.update(row.tag for row in block)
            if (document, sentence) in revision.by_sentence:
                changing[document, sentence] = block
    return tags, changing


def revise(revisions: Sequence[Revision]) -> list[Source]:
    surveys = [_survey(each) for each in revisions]
    all_tags = {tag for tags, _ in surveys for tag in tags}
    revised = []
    for revision, (own, changing) in zip(revisions, surveys, strict=True):
        # A file without triggers follows the others.
        scheme, edits = Scheme.of(own if len(own) > 1 else all_tags), []
        for place, rows in changing.items():
            tags = [row.tag for row in rows]
            forbidden = r"[^\S ]|^ | $" if all(row.tabbed for row in rows) else r"\s"
            for each in revision.by_sentence[place]:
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
