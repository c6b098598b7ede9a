"""A read-through: a whole document with its labels, and nothing of the model's."""

from sqlalchemy import Connection

from ed_assist.review import cards
from ed_assist.review.cards import Card
from ed_assist.review.rule import not_undone
from ed_assist.store import corpus, readings, verdicts
from ed_assist.verdict import Decision, Verdict


def document(
    connection: Connection, document_id: int, reader: str
) -> tuple[list[Card], set[int], list[Verdict]]:
    """The document as one card, or none if it is empty; what has been read; this reader's flags."""
    sentences = [
        x for x in corpus.sentences_of_document(connection, document_id) if x.sentence.tokens
    ]
    shown = tuple(cards.passages(connection, sentences).values())
    sheet = [Card(x.id, x.split, x.document, x.position, shown) for x in sentences[:1]]
    log = [each.verdict for each in verdicts.in_document(connection, document_id, reader)]
    flags = [each for each in not_undone(log) if each.decision is Decision.FLAG]
    return sheet, readings.read_ids(connection, document_id), flags
