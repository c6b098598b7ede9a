"""The entities and arguments that a source file has in a sentence, read when a reviewer asks.

An import checks none of them, so one that is malformed is passed over.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ed_assist.core.corpus import Document, Trigger
from ed_assist.formats import ace_apf, bionlp, brat
from ed_assist.formats.support import standoff
from ed_assist.formats.support.json_files import records
from ed_assist.formats.support.segmenting import BLANKS
from ed_assist.formats.support.source import Source
from ed_assist.store import corpus, files
from ed_assist.store.database import Database
from ed_assist.transfer import dependents


class Entity(NamedTuple):
    text: str
    type: str


@dataclass(frozen=True)
class InSource:
    """What a file has in one sentence, besides its triggers."""

    sentence_id: int
    entities: list[Entity] | None  # None if its format's entities are not read
    #: The original labels that have arguments or links, each with a line on every one of those.
    arguments: list[tuple[Trigger, list[str]]]


#: An entity's start, end and type. The readers count tokens or characters, as their formats do.
_Span = tuple[int, int, str]
#: Reads the entities of a document's sentence from the part of the file that holds it.
_Reader = Callable[[Source, Document, int], list[Entity]]


def of_sentence(database: Database, sentence_id: int) -> InSource:
    with database.read() as connection:
        if (stored := corpus.sentences_by_id(connection, [sentence_id]).get(sentence_id)) is None:
            return InSource(sentence_id, [], [])
        file = files.by_id(connection, stored.source_id)
    entities = None
    if read := READERS.get(file.format):
        parts = dependents.parts_of(database, file)
        if source := parts.get((stored.document_position, stored.position)):
            entities = read(source, Document(stored.document, (stored.sentence,)), 0)
        else:
            with database.read() as connection:
                [document] = corpus.documents_by_id(connection, [stored.document_id]).values()
            source = parts[(stored.document_position,)]
            entities = read(source, document, stored.position)
    labels = sorted(set(stored.sentence.triggers))
    arguments = [(x, dependents.of_label(database, sentence_id, x)) for x in labels]
    return InSource(sentence_id, entities, [(x, lines) for x, lines in arguments if lines])


def _by_tokens(spans: Iterable[_Span], document: Document, position: int) -> list[Entity]:
    first = sum(len(sentence.tokens) for sentence in document.sentences[:position])
    sentence = document.sentences[position]
    return [
        Entity(sentence.text(start - first, end - first), name)
        for start, end, name in sorted(set(spans))
        if first <= start < min(end, first + len(sentence.tokens))
    ]


def _by_characters(
    spans: Iterable[_Span], text: str, document: Document, position: int
) -> list[Entity]:
    """The stored tokens spell the text without its blanks, so both are counted without those."""
    *earlier, length = (len(BLANKS.sub("", x.text())) for x in document.sentences[: position + 1])
    offset, counted, entities = -sum(earlier), 0, []
    for start, end, name in sorted(set(spans)):
        offset, counted = offset + len(BLANKS.sub("", text[counted:start])), start
        if 0 <= offset < length and start < end:
            entities.append(Entity(BLANKS.sub(" ", text[start:end]), name))
    return entities


def _mentions(field: str, source: Source, document: Document, position: int) -> list[Entity]:
    def spans() -> Iterator[_Span]:
        for mention in next(records(source)).items_at([field]):
            match mention:
                case {"start": int(start), "end": int(end)}:
                    name = mention.get("entity_type") or mention.get("entity-type")
                    yield start, end, name if isinstance(name, str) else ""

    return _by_tokens(spans(), document, position)


def _dygie(source: Source, document: Document, position: int) -> list[Entity]:
    def spans() -> Iterator[_Span]:
        for entity in next(records(source)).items_at(["ner", position]):
            match entity:
                case [int(first), int(last), str(name), *_]:
                    yield first, last + 1, name

    return _by_tokens(spans(), document, position)


def _standoff(
    suffixes: tuple[str, ...], source: Source, document: Document, position: int
) -> list[Entity]:
    if source.options.get("lines") == "T":  # every span is a trigger
        return []
    parsed = standoff.parse(source, suffixes)
    ruler = standoff.ruler_of(source, parsed)
    marks = (mark for name, mark in parsed.spans.items() if name not in parsed.named)
    spans = ((*ruler.extent(mark), mark.type) for mark in marks if ruler.holds(mark))
    return _by_characters(spans, ruler.text, document, position)


def _ace(source: Source, document: Document, position: int) -> list[Entity]:
    _, labels, ruler = ace_apf.open_labels(source)
    spans = [
        (ruler.position(start), ruler.position(last + 1), entity.attributes.get("TYPE", ""))
        for entity in labels.all("entity")
        for extent in entity.all("extent")
        for charseq in extent.all("charseq")
        for start, last in [(charseq.number("START"), charseq.number("END"))]
    ]
    return _by_characters(spans, ruler.text, document, position)


#: The formats that keep entities apart from triggers.
READERS: dict[str, _Reader] = {
    "oneie": partial(_mentions, "entity_mentions"),
    "wikievents": partial(_mentions, "entity_mentions"),
    "ace-json": partial(_mentions, "golden-entity-mentions"),
    "dygie": _dygie,
    "brat": partial(_standoff, brat.LABELS),
    "bionlp": partial(_standoff, bionlp.LABELS),
    "ace-apf": _ace,
}
