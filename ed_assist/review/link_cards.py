"""Cards for temporal links. They come a document at a time, with its text and its graph."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.core.evidence import LinkEvidence
from ed_assist.core.kinds import LINKS
from ed_assist.core.kinds.link import LinkVerdict
from ed_assist.core.link import Event, Link, LinkSuggestion, Pair, Place, Relation
from ed_assist.core.verdict import Decision
from ed_assist.formats.support.base import MAX_SENTENCE_TOKENS
from ed_assist.models.links.graph import consistent_timeline
from ed_assist.review import history, link_documents
from ed_assist.review.history import Case
from ed_assist.store import links, review_queue, study, suggestions, verdicts
from ed_assist.store.database import Database
from ed_assist.store.links import TimeMLDocument
from ed_assist.store.review_queue import WHOLE_SENTENCE, Word

#: Names a card in the browser: the document's id, and a number for the pair of events.
Key = tuple[int, int]
#: The document on screen, and the next one.
DOCUMENTS_PER_BATCH = 2


class CardGroup(StrEnum):
    """Which cards to show, by who has judged them. The values are the labels on screen."""

    NEW = "New"
    OTHERS = "Second opinion"
    OWN = "My verdicts"


@dataclass(frozen=True)
class LinkFilter:
    """Which link cards to show."""

    group: CardGroup = CardGroup.NEW
    splits: Collection[Split] = tuple(Split)
    document: str = ""  # a document's id, or part of one
    least_confidence: float = 0.0  # of a predicted link
    #: The reviewer's own verdicts after this one are not offered for change again.
    last_verdict_id: int = 0


@dataclass(frozen=True)
class LinkCard:
    """One pair of events to judge, with the relation suggested for it."""

    id: int  # the suggestion's id
    shown: LinkSuggestion
    key: Key = (0, 0)
    #: The links that imply this one.
    chain: Sequence[Link] = ()
    #: Each reviewer with their relation, or None if they were unsure.
    sides: Sequence[tuple[str, Relation | None]] = ()


@dataclass(frozen=True)
class DocumentCards:
    """One document with its cards."""

    id: int
    document: str
    split: Split
    first_sentence_id: int
    sentences: Sequence[Sequence[str]]
    events: Sequence[tuple[Place, Event]]
    links: Sequence[Link]
    cards: Sequence[LinkCard]


def next_batch(
    database: Database,
    reviewer: str,
    card_filter: LinkFilter,
    skipped: Collection[Key] = (),
    showing: Key | None = None,
) -> tuple[list[DocumentCards], int]:
    """The document on screen and the most promising others, and how many cards are left.

    The first document is reserved for this reviewer. A document that someone else has reserved
    comes last, with its cards in reverse order, so that the two people start from opposite ends.
    """
    with database.read() as connection:
        waiting = waiting_cards(connection, reviewer, card_filter)
        reserved = review_queue.reserved_by_others(connection, reviewer)
    on_screen, group = showing[0] if showing else None, card_filter.group

    def is_taken(document: TimeMLDocument) -> bool:
        return not reserved.isdisjoint(_reservation(document.sentence_ids.start, group))

    def priority(document: TimeMLDocument) -> tuple[bool, bool, float]:
        promise = sum(card.shown.confidence or 0.5 for card in waiting[document])
        return document.id != on_screen, is_taken(document), -promise

    batch: list[DocumentCards] = []
    left = sum(map(len, waiting.values()))
    for document in sorted((x for x in waiting if waiting[x] or x.id == on_screen), key=priority):
        if len(batch) == DOCUMENTS_PER_BATCH:
            break
        with_cards = document_cards(
            database, document, waiting[document], is_new=group is CardGroup.NEW
        )
        left -= len(waiting[document]) - len(with_cards.cards)
        cards = [card for card in with_cards.cards if card.key not in skipped]
        if cards or document.id == on_screen:
            # The reviewer is warned of contradicting their own links, whether settled or not.
            graph = dict.fromkeys([*with_cards.links, *_own_links(database, with_cards, reviewer)])
            cards = cards[::-1] if is_taken(document) else cards
            batch.append(replace(with_cards, cards=cards, links=list(graph)))
    with database.write() as connection:
        wanted = _reservation(batch[0].first_sentence_id, group) if batch else []
        review_queue.reserve(connection, reviewer, wanted)
    return batch, left


def _reservation(first_sentence_id: int, group: CardGroup) -> list[Word]:
    """The key that reserves a document in one group of cards. Its token is negative."""
    token = WHOLE_SENTENCE - 1 - list(CardGroup).index(group)
    return [] if group is CardGroup.OWN else [(first_sentence_id, token)]


def _own_links(database: Database, document: DocumentCards, reviewer: str) -> list[Link]:
    """The links that the reviewer has accepted in a document, unless they were overruled."""
    start, events = document.first_sentence_id, dict(document.events)
    with database.read() as connection:
        ids = range(start, start + len(document.sentences))
        cases = history.cases(connection, verdicts.outcomes_of(connection, LINKS, ids))
    accepted = (x.accepted for case in cases for x in case.sides if x.reviewer == reviewer)
    return [link for link in accepted if link and all(place in events for place in link.pair)]


def waiting_cards(
    connection: Connection, reviewer: str, card_filter: LinkFilter
) -> Mapping[TimeMLDocument, list[LinkCard]]:
    """The documents that pass the filter, each with its cards as the last scan stored them."""
    outcomes, by_sentence = verdicts.outcomes_of(connection, LINKS), defaultdict(list)
    if card_filter.group is CardGroup.NEW:
        judged = {outcome.verdict.item for outcome in outcomes}
        judged |= study.items_in_open_rounds(connection, LINKS)
        for suggestion in suggestions.current(connection, LINKS):
            shown = _shown(suggestion.label, suggestion.evidence)
            is_likely = shown.implied or (shown.confidence or 0) >= card_filter.least_confidence
            if is_likely and suggestion.item not in judged:
                by_sentence[suggestion.sentence_id].append(LinkCard(suggestion.id, shown))
    else:
        for case in history.cases(connection, outcomes):
            if card := _judged_card(case, reviewer, card_filter):
                by_sentence[case.outcome.verdict.sentence_id].append(card)
    documents = links.timeml_documents(connection)
    named = [x for x in documents if x.name == card_filter.document] or [
        x for x in documents if card_filter.document.casefold() in x.name.casefold()
    ]
    return {
        document: [
            card
            for sentence_id in document.sentence_ids
            for card in by_sentence.get(sentence_id, ())
        ]
        for document in named
        if document.split in card_filter.splits
    }


def _judged_card(
    case: Case[Link, LinkEvidence], reviewer: str, card_filter: LinkFilter
) -> LinkCard | None:
    """The card of a link that has verdicts, if it is in the filter's group."""
    reviewers_verdicts = [logged.id for logged in case.log if logged.verdict.reviewer == reviewer]
    belongs = {
        CardGroup.OWN: bool(reviewers_verdicts)
        and reviewers_verdicts[-1] <= card_filter.last_verdict_id,
        CardGroup.OTHERS: not reviewers_verdicts,
    }
    if not belongs[card_filter.group]:
        return None
    sides = [side_of(x) for x in case.sides if x.reviewer == reviewer]  # a second opinion is blind
    latest = case.outcome.verdict
    return LinkCard(case.outcome.suggestion_id, _shown(latest.shown, latest.evidence), sides=sides)


def side_of(verdict: LinkVerdict) -> tuple[str, Relation | None]:
    """The reviewer, with the relation that they chose or None if they were unsure."""
    if verdict.accepted:
        return verdict.reviewer, verdict.accepted.relation
    return verdict.reviewer, Relation.VAGUE if verdict.decision is Decision.REJECT else None


def _shown(link: Link, evidence: LinkEvidence | None) -> LinkSuggestion:
    return (
        LinkSuggestion(link, evidence.confidence, evidence.implied)
        if evidence
        else LinkSuggestion(link)
    )


def document_cards(
    database: Database,
    stored: TimeMLDocument,
    waiting: Sequence[LinkCard],
    *,
    is_new: bool = True,
) -> DocumentCards:
    """The document with those of the cards that still apply, brought up to date with its graph."""
    # The graph must not give away the answer that a card asks for.
    document = link_documents.revised(database, stored, {card.shown.link.pair for card in waiting})
    timeline, open_pairs, cards = consistent_timeline(document.links), set(document.open_pairs), []
    for card in waiting:
        shown, pair = card.shown, card.shown.link.pair
        # Verdicts since the scan may imply the link, or another relation, or no longer do.
        implied = Link(*pair, timeline.relation(pair))
        if implied.relation is not Relation.VAGUE and (is_new or implied == shown.link):
            confidence = shown.confidence if implied == shown.link else None
            shown, chain = LinkSuggestion(implied, confidence, True), timeline.chain(implied)
        else:
            shown, chain = replace(shown, implied=False), ()
        if is_new:
            applies = pair in open_pairs and (bool(chain) or shown.confidence is not None)
        else:
            applies = all(place in document.events for place in pair)
        if applies:
            cards.append(replace(card, shown=shown, chain=chain, key=key_of(stored.id, pair)))
    return DocumentCards(
        stored.id,
        stored.name,
        stored.split,
        stored.sentence_ids.start,
        [sentence.tokens for sentence in document.sentences],
        sorted(document.events.items()),
        [link for link in document.links if link.relation is not Relation.VAGUE],
        sorted(cards, key=lambda card: card.key),  # in the order of the text, to be read once
    )


def original_links(database: Database, stored: TimeMLDocument) -> Sequence[Link]:
    """A document's links before any verdict: its table's if that is in use, or else its file's."""
    with database.read() as connection:
        settings = links.settings(connection, stored.id).get(stored.id)
    if settings and settings.is_full and settings.links is not None:
        return settings.links
    return link_documents.as_imported(database, stored)[0].links


def key_of(document_id: int, pair: Pair) -> Key:
    """A card's key: the document's id, and the pair's sentences and tokens packed in one number."""
    (sentence, start), (second_sentence, second_start) = pair
    first = sentence * MAX_SENTENCE_TOKENS + start
    return document_id, (
        2 * first + second_sentence - sentence
    ) * MAX_SENTENCE_TOKENS + second_start


def position_of(key: Key) -> int:
    """Which sentence of its document a card's first event is in."""
    return key[1] // (2 * MAX_SENTENCE_TOKENS**2)


def undecided(database: Database) -> Iterator[dict[str, Any]]:
    """Every undecided link suggestion, as the command line prints it."""
    with database.read() as connection:
        waiting = waiting_cards(connection, "", LinkFilter())
    for document in link_documents.require_documents(database):
        with_cards = document_cards(database, document, waiting[document])
        events = dict(with_cards.events)
        for card in with_cards.cards:
            yield {
                "id": card.id,
                "doc": document.name,
                **_link_as_json(card.shown.link, with_cards.sentences, events),
                "confidence": card.shown.confidence,
                "implied_by": [_link_as_json(x, with_cards.sentences, events) for x in card.chain],
            }


def _link_as_json(
    link: Link, sentences: Sequence[Sequence[str]], events: Mapping[Place, Event]
) -> dict[str, object]:
    first, second = (
        {
            "sentence": sentence,
            "start": event.start,
            "text": " ".join(sentences[sentence][event.start : event.end]),
        }
        for sentence, event in ((place[0], events[place]) for place in link.pair)
    )
    return {"first": first, "relation": link.relation, "second": second}
