"""A read-through: a whole document with its labels, and nothing of the model's."""

from sqlalchemy import Connection

from ed_assist.core.verdict import Decision, Verdict
from ed_assist.review import cards
from ed_assist.review.cards import Card
from ed_assist.review.rule import not_undone
from ed_assist.store import corpus, readings, verdicts

SENTENCES_PER_PART = 200


def parts_of(connection: Connection, document_id: int) -> list[range]:
    """Sentence ids. A file without document marks is one document, however long."""
    ids = corpus.sentence_ids_of(connection, document_id)
    return [ids[at : at + SENTENCES_PER_PART] for at in range(0, len(ids), SENTENCES_PER_PART)]


def sheet_of(
    connection: Connection, ids: range, reader: str
) -> tuple[list[Card], set[int], list[Verdict]]:
    """The part as one card, or none if it is empty; what has been read; this reader's flags."""
    sentences = [x for x in corpus.sentences_by_id(connection, ids).values() if x.sentence.tokens]
    shown = tuple(cards.passages(connection, sentences).values())
    sheet = [Card(x.id, x.split, x.document, x.position, shown) for x in sentences[:1]]
    log = [each.verdict for each in verdicts.in_sentences(connection, ids, reader)]
    flags = [each for each in not_undone(log) if each.decision is Decision.FLAG]
    return sheet, readings.read_ids(connection, ids), flags
