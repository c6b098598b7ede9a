"""CoNLL columns: a token a line with its tag, and a blank line after each sentence."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice, pairwise
from operator import itemgetter
from typing import NamedTuple

from ed_assist.core.corpus import Document, Sentence
from ed_assist.errors import FormatError
from ed_assist.formats.conll.columns import Columns, holds_tags, survey, tag_column
from ed_assist.formats.support.base import (
    MAX_SENTENCE_TOKENS,
    Format,
    Parse,
    Reading,
    parse_of,
    too_long,
)
from ed_assist.formats.support.revision import Revision
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.tags import PREFIXED, Scheme, looks_like_tag
from ed_assist.runtime.spool import SpooledList

DOCUMENT_START = "-DOCSTART-"
HEADINGS = ("tag", "tags", "label", "labels")
#: The options that give a column's number, from 1. An import works them out and stores them.
COLUMN_OPTIONS = ("token", "tag", "sentence", "doc", "position")
SURVEYED_LINES = 20_000
#: In CoNLL-U with the tag added last, counted from the token's column.
CONLL_U_CELLS, CONLL_U_HEAD = 10, 5
_LINE = re.compile(r"(?!\Z)\ufeff?([^\r\n]*)(?:\r\n?|\n|\Z)")
_NEW_DOCUMENT = re.compile(r"#\s*(?:newdoc id|doc_id)\s*=\s*(.+)")


class Row(NamedTuple):
    """A line of the file, split into its cells."""

    line: int
    start: int  # of the line, in the source's text
    text: str
    cells: list[str]

    @property
    def tabbed(self) -> bool:
        return "\t" in self.text

    def span_of(self, column: int) -> tuple[int, int]:
        """The start and the end of a cell in the source's text."""
        if self.tabbed:
            start = sum(len(cell) + 1 for cell in self.text.split("\t")[:column])
        else:
            start = 0
            for cell in self.cells[:column]:
                start = self.text.index(cell, start) + len(cell)
        start = self.text.index(self.cells[column], start)
        return self.start + start, self.start + start + len(self.cells[column])


@dataclass(frozen=True)
class Layout:
    """The columns of a file, counted from 0."""

    width: int
    token: int
    tag: int
    sentence: int | None
    doc: int | None
    position: int | None
    heading: Row | None
    #: The tags of the first lines, which tell a hashtag from a comment.
    usual_tags: frozenset[str]


def _rows(texts: Iterable[str]) -> Iterator[Row]:
    """The lines of a text that comes in parts, and an empty one at its end."""
    number = offset = 0
    for text in texts:
        for match in _LINE.finditer(text):
            number, line = number + 1, match[1].rstrip(" \t")
            if "\t" in line:
                cells = [x.strip(" ") for x in line.split("\t")]
            else:
                cells = re.findall("[^ ]+", line)
            if len(cells) == 1 and line.startswith(" "):
                cells.insert(0, "")  # an empty token
            yield Row(number, offset + match.start(1), line, cells if line.strip() else [])
        offset += len(text)
    yield Row(number + 1, offset, "", [])


def _sample(texts: Iterable[str], size: int) -> list[Row]:
    """The first lines that are surely tokens or a heading."""
    filled = (row for row in _rows(texts) if row.cells)
    return [*islice((x for x in filled if not x.cells[0].startswith(("#", DOCUMENT_START))), size)]


def _width(sample: Sequence[Row]) -> int:
    """The usual number of columns, and at least two."""
    widths = Counter(len(row.cells) for row in sample)
    return max([2, *(width for width, _ in widths.most_common(1))])


def recognises(source: Source) -> bool:
    sample = _sample([source.head], 200)
    width = _width(sample)
    if holds_tags([row.cells[-1] if len(row.cells) > 1 else "?" for row in sample]):
        return True
    even = [row.cells for row in sample if len(row.cells) == width]
    # Lines of prose differ in their number of words.
    return len(even) > max(4, 0.8 * len(sample)) and any(map(holds_tags, zip(*even, strict=True)))


def _survey(source: Source) -> Columns:
    sample = _sample(source.texts(), SURVEYED_LINES)
    width = _width(sample[:1000])
    if sample and any(cell.lower() in HEADINGS for cell in sample[0].cells[1:]):
        del sample[0]
    rows = [row for row in (_fitted(row, width) for row in sample) if len(row.cells) == width]
    runs = groupby(enumerate(rows), key=lambda pair: pair[1].line - pair[0])
    return survey([[row.cells for _, row in run] for _, run in runs], width)


def infer(sources: Sequence[Source]) -> list[Mapping[str, str]]:
    """The options that number each file's columns. Files of one layout share a tag column."""
    surveys = [_survey(source) for source in sources]
    labelled: defaultdict[object, set[int]] = defaultdict(set)
    for columns in surveys:
        labelled[columns.token, columns.tags].update(columns.labelled)
    options: list[Mapping[str, str]] = []
    for source, columns in zip(sources, surveys, strict=True):
        tag = tag_column(columns.tags, labelled[columns.token, columns.tags])
        numbers = columns.token, tag, columns.sentence, columns.document, columns.position
        named = zip(COLUMN_OPTIONS, numbers, strict=True)
        options.append({x: source.options.get(x, str(at + 1)) for x, at in named if at is not None})
    return options


def layout_of(source: Source) -> Layout:
    """The columns that a file's options name, with a guess for those that they do not."""
    sample = _sample(source.texts(), 1000)
    width = _width(sample)
    numbers = {str(at + 1): at for at in range(width)}
    given = {name: source.options[name] for name in COLUMN_OPTIONS if name in source.options}
    for name in (name for name, number in given.items() if number not in numbers):
        raise FormatError(
            f'{source.name} has {width} columns, so "{name}" cannot be "{given[name]}". '
            "Give a column's number, counted from 1."
        )
    columns = {name: numbers[number] for name, number in given.items()}
    tag = columns.get("tag", width - 1)
    tags = [row.cells[tag if len(row.cells) == width else -1] for row in sample]
    heading = sample[0] if sample and tags[0].lower() in HEADINGS else None
    numbered = width > 2 and all(row.cells[0].isdigit() for row in sample if row != heading)
    token = columns.get("token", int(numbered))
    sentence, doc, position = map(columns.get, ["sentence", "doc", "position"])
    return Layout(width, token, tag, sentence, doc, position, heading, frozenset(tags))


def _fitted(row: Row, width: int) -> Row:
    """The row with a last tag that holds spaces, such as `B-End Position`, joined into one cell."""
    if len(row.cells) <= width or row.tabbed:
        return row
    first, *rest = row.cells[width - 1 :]
    if not PREFIXED.fullmatch(first) or any(map(looks_like_tag, rest)):
        return row
    tag = row.text[row.span_of(width - 1)[0] - row.start :]
    return row._replace(cells=[*row.cells[: width - 1], tag])


def blocks(source: Source, layout: Layout) -> Iterator[tuple[int, str, list[Row]]]:
    """Yields each sentence's rows, with its document's number and name."""
    number, name = 0, ""
    block: list[Row] = []
    has_ids = {layout.sentence, layout.doc, layout.position} != {None}
    for row in _rows(source.texts()):
        first = row.cells[0] if row.cells else ""
        named = _NEW_DOCUMENT.fullmatch(" ".join(row.cells)) if first.startswith("#") else None
        if not row.cells or named or first == DOCUMENT_START:
            if block:
                yield number, name, block
            block = []
            if first == DOCUMENT_START or (named and named[1] != name):
                number, name = number + 1, named[1] if named else ""
            continue
        row = _fitted(row, layout.width)
        if row == layout.heading or (first.startswith("#") and not _is_token(row, layout)):
            continue
        if len(row.cells) != layout.width:
            raise FormatError(
                f"{source.name}, line {row.line}: there should be {layout.width} columns, but "
                f"there are {len(row.cells)}. Mend the line. If a token or a tag holds a space, "
                "put tabs between the columns."
            )
        if has_ids and block and _starts_a_sentence(row, block[0], layout):
            yield number, name, block
            block = []
        if layout.doc is not None and row.cells[layout.doc] != name:
            number, name = number + 1, row.cells[layout.doc]
        if len(block) == MAX_SENTENCE_TOKENS:
            raise too_long(f"{source.name}, line {row.line}")
        block.append(row)
    if block:
        yield number, name, block


def _starts_a_sentence(row: Row, first: Row, layout: Layout) -> bool:
    """Whether an id differs from that of the sentence so far, or its numbering starts again."""
    ids = (column for column in (layout.sentence, layout.doc) if column is not None)
    restarts = (
        layout.position is not None and row.cells[layout.position] == first.cells[layout.position]
    )
    return restarts or any(row.cells[at] not in ("", first.cells[at]) for at in ids)


def _is_token(row: Row, layout: Layout) -> bool:
    """Whether a line that starts with `#` is a token, such as a hashtag, and not a comment."""
    if len(row.cells) != layout.width:
        return False
    tag = row.cells[layout.tag]
    return row.tabbed or tag in layout.usual_tags or looks_like_tag(tag)


def read(source: Source) -> Reading:
    # Only all the tags show their scheme, so the sentences wait in a spool.
    layout, counts = layout_of(source), Counter[str]()
    tagged = SpooledList[tuple[int, str, list[str], list[str]]]()
    first_lines: dict[str, int] = {}
    for number, name, block in blocks(source, layout):
        tags = [row.cells[layout.tag] for row in block]
        counts.update(tags)
        for row, tag in zip(block, tags, strict=True):
            first_lines.setdefault(tag, row.line)
        tagged.append((number, name, [row.cells[layout.token] for row in block], tags))
    scheme = Scheme.of(counts, legacy=source.legacy)
    if (odd := scheme.odd_tag(first_lines)) is not None:
        raise FormatError(
            f'{source.name}, line {first_lines[odd]}: "{odd}" is not a tag like O or B-Attack. '
            "Mend it, or give the number of the tags' column with a format like conll:tag=2."
        )
    reading = Reading(warnings=_other_tag_columns(source, layout))
    documents, stem = reading.documents, source.path.stem
    for (_, name), members in groupby(tagged, itemgetter(0, 1)):
        sentences = (Sentence(tuple(x), tuple(scheme.triggers_in(tags))) for *_, x, tags in members)
        documents.add(name, sentences)
    documents.names = SpooledList(
        name or (f"{stem}-{at}" if len(documents) > 1 else stem)
        for at, name in enumerate(documents.names, 1)
    )
    return reading


def _other_tag_columns(source: Source, layout: Layout) -> list[str]:
    """A warning for each column that holds labels and is not read."""
    others = sorted(_survey(source).labelled - {layout.tag}) if layout.width > 2 else []
    return [
        f"{source.name}: the triggers are read from column {layout.tag + 1}, but column {at + 1} "
        f"holds labels too. To read that one, name the format conll:tag={at + 1}."
        for at in others
    ]


def parses(source: Source) -> Iterator[Parse]:
    layout = layout_of(source)
    for _, _, block in blocks(source, layout):
        rows = [row.cells[layout.token :] for row in block]
        if len(rows[0]) == CONLL_U_CELLS and all(x[CONLL_U_HEAD].isdecimal() for x in rows):
            heads = {at: int(cells[CONLL_U_HEAD][:6]) - 1 for at, cells in enumerate(rows)}
            yield parse_of([cells[0] for cells in rows], heads)


def _lines_to_change(
    revision: Revision, layout: Layout
) -> tuple[Counter[str], Iterable[tuple[tuple[int, int], list[Row]]]]:
    """How often the file has each tag, and the rows of the sentences that have edits."""
    tags, edited = Counter[str](), SpooledList[tuple[tuple[int, int], list[Row]]](block_items=1)
    for document, (_, sentences) in enumerate(
        groupby(blocks(revision.source, layout), itemgetter(0))
    ):
        for sentence, (_, _, block) in enumerate(sentences):
            tags.update(row.cells[layout.tag] for row in block)
            if (document, sentence) in revision.by_sentence:
                edited.append(((document, sentence), block))
    return tags, edited


def revise(revisions: Sequence[Revision]) -> list[Source]:
    layouts = [layout_of(revision.source) for revision in revisions]
    files = list(map(_lines_to_change, revisions, layouts))
    all_counts = sum((counts for counts, _ in files), Counter[str]())
    revised = []
    for revision, layout, (counts, sentences) in zip(revisions, layouts, files, strict=True):
        scheme, splices = Scheme.of(counts, legacy=revision.source.legacy), []
        if len(counts) <= 1:  # a file without triggers follows the others
            usual = Scheme.of(all_counts, legacy=revision.source.legacy)
            scheme = replace(usual, outside=scheme.outside)
        known = {trigger.type for trigger in scheme.triggers_in(list(counts))}
        for place, rows in sentences:
            spell = partial(_spelled, revision, known, all(row.tabbed for row in rows))
            tags = [row.cells[layout.tag] for row in rows]
            tags = scheme.revise(revision, tags, revision.by_sentence[place], spell)
            splices += [
                (*row.span_of(layout.tag), tag)
                for row, tag in zip(rows, tags, strict=True)
                if tag != row.cells[layout.tag]
            ]
        revised.append(revision.source.edited(splices))
    return revised


def _spelled(revision: Revision, known: Collection[str], tabbed: bool, name: str) -> str:
    """A type as a tag can hold it. Spaces stay between tabs, or if the file has them already."""
    return revision.spell(name, r"[^\S ]|^ | $" if tabbed or name in known else r"\s")


def keep(source: Source, wanted: Sequence[bool]) -> Source:
    """The file with only the wanted documents, each with the blank lines that follow it."""
    layout = layout_of(source)
    by_document = groupby(blocks(source, layout), itemgetter(0))
    last_lines = [max(rows[-1].line for *_, rows in sentences) for _, sentences in by_document]

    def cuts() -> Iterator[tuple[int, int]]:
        document = 0
        for row, following in pairwise(_rows(source.texts())):
            if row.cells and document + 1 < len(last_lines) and row.line > last_lines[document]:
                document += 1
            is_heading = row == layout.heading or row.text.startswith("# global.")
            if not wanted[document] and not is_heading:
                yield row.start, following.start

    return source.without(cuts())


def blank(name: str, documents: Sequence[Document]) -> Source:
    lines = []
    for document in documents:
        lines += [f"{DOCUMENT_START}\tO", ""]
        for sentence in document.sentences:
            words = (" ".join(token.split()) for token in sentence.tokens)
            lines += [*(f"{x.strip('-') if x == DOCUMENT_START else x}\tO" for x in words), ""]
    return Source(name, "".join(line + "\n" for line in lines).encode())


SUFFIXES = (".conll", ".bio", ".iob", ".iob2", ".tsv", ".txt", ".train", ".dev", ".test")
FORMAT = Format(
    "conll",
    SUFFIXES,
    recognises,
    read,
    revise,
    blank,
    streams=True,
    keep=keep,
    apart=lambda source: {},
    any_spans=True,
    options=COLUMN_OPTIONS,
    infer=infer,
    parses=parses,
)
