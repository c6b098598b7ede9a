"""Items that a round or an adjudicator asks about without scores, and each kind's view of them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ed_assist.core.correction import Correction
from ed_assist.core.kinds import LINKS
from ed_assist.core.link import Link, LinkSuggestion, Relation
from ed_assist.core.verdict import AnyVerdict
from ed_assist.review import cards, link_cards
from ed_assist.review.cards import Card, Passage
from ed_assist.review.link_cards import DocumentCards, Key, LinkCard
from ed_assist.store import links
from ed_assist.store.database import Database


@dataclass(frozen=True)
class Question:
    sentence_id: int
    label: Any
    sides: Sequence[AnyVerdict] = ()  # what an adjudicator chooses between


@dataclass(frozen=True)
class Blindness:
    """What a reviewer in a round sees of the corpus, beyond the labels that it came with."""

    checks: Collection[Question]  # these labels are hidden
    accepted: Collection[Question]  # by the reviewer in this round


class SentenceView:
    """A card for each trigger or label, among the neighbouring sentences."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def key(self, question: Question) -> Key:
        return cards.key_of(question.sentence_id, question.label)

    def sentence_id(self, key: Key) -> int:
        return key[0]

    def cards(
        self, questions: Sequence[Question], showing: Key | None, blind: Blindness | None = None
    ) -> list[Card]:
        questions = questions[: cards.BATCH_SIZE]
        hidden = {(x.sentence_id, x.label) for x in blind.checks} if blind else set()
        with self._database.read() as connection:
            blank = cards.blank_cards(connection, {x.sentence_id for x in questions})

        def as_shown(passage: Passage, question: Question) -> Passage:
            labels = {x for x in passage.labels if (passage.sentence_id, x) not in hidden}
            if passage.sentence_id == question.sentence_id and isinstance(
                question.label, Correction
            ):
                labels.add(question.label.before)  # that of a check may be made up
            return replace(passage, labels=tuple(sorted(labels)))

        return [
            replace(
                card := blank[question.sentence_id].asking(question.label),
                passages=tuple(as_shown(passage, question) for passage in card.passages),
                sides=question.sides,
            )
            for question in questions
        ]


class LinkView:
    """The cards of links, a document at a time."""

    def __init__(self, database: Database) -> None:
        self._database = database
        with database.read() as connection:
            documents = links.timeml_documents(connection)
        self._by_id = {x.id: x for x in documents}
        self._by_first_sentence = {x.sentence_ids.start: x for x in documents}

    def key(self, question: Question) -> Key:
        document = self._by_first_sentence[question.sentence_id - question.label.first[0]]
        return link_cards.key_of(document.id, question.label.pair)

    def sentence_id(self, key: Key) -> int:
        document = self._by_id.get(key[0])
        return document.sentence_ids.start + link_cards.position_of(key) if document else 0

    def cards(
        self, questions: Sequence[Question], showing: Key | None, blind: Blindness | None = None
    ) -> list[DocumentCards]:
        """The document on screen, and those of the first questions. The cards keep their order."""
        waiting = defaultdict[int, dict[Key, LinkCard]](dict)
        on_screen = showing[0] if showing and showing[0] in self._by_id else None
        for question in sorted(questions, key=lambda x: self.key(x)[0] != on_screen):
            key, sides = self.key(question), list(map(link_cards.side_of, question.sides))
            waiting[key[0]][key] = LinkCard(0, LinkSuggestion(question.label), sides=sides)
        batch = list[DocumentCards]()
        for document_id in dict.fromkeys(filter(None, [on_screen, *waiting])):
            if len(batch) == link_cards.DOCUMENTS_PER_BATCH:
                break
            stored, asked = self._by_id[document_id], waiting[document_id]
            document = link_cards.document_cards(
                self._database, stored, [*asked.values()], is_new=False
            )
            if blind:
                document = self._blinded(document, asked, blind)
            if document.cards or document_id == on_screen:
                batch.append(document)
        return batch

    def _blinded(
        self, document: DocumentCards, asked: dict[Key, LinkCard], blind: Blindness
    ) -> DocumentCards:
        """The document with only its original links and the reviewer's own, and with no chains."""
        stored, events = self._by_id[document.id], dict(document.events)
        hidden = {x.label.pair for x in blind.checks if x.sentence_id in stored.sentence_ids}
        graph: list[Link] = [
            *(x for x in link_cards.original_links(self._database, stored) if x.pair not in hidden),
            *(x.label for x in blind.accepted if x.sentence_id in stored.sentence_ids),
        ]
        applying = {card.key for card in document.cards}
        return replace(
            document,
            links=[x for x in graph if x.relation is not Relation.VAGUE and {*x.pair} <= {*events}],
            cards=[replace(card, key=key) for key, card in asked.items() if key in applying],
        )


View = SentenceView | LinkView


def view_of(database: Database, kind: str) -> View:
    return LinkView(database) if kind == LINKS.name else SentenceView(database)
