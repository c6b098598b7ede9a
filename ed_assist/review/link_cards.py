"""Cards for links. They come a document at a time, with its text and its graph."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.core.evidence import LinkEvidence
from ed_assist.core.kinds import LINKS
from ed_assist.core.link import Event, Link, LinkSuggestion, Pair, Place, Relation
from ed_assist.core.verdict import Decision, State
from ed_assist.formats.support.base import MAX_SENTENCE_TOKENS
from ed_assist.models.links.graph import consistent_timeline
from ed_assist.review import history, linked
from ed_assist.review.history import Case
from ed_assist.store import holds, links, suggestions, verdicts
from ed_assist.store.database import Database
from ed_assist.store.holds import WHOLE
from ed_assist.store.links import Linkable

#: Names a card in the browser: the document's id, and a number for the pair of events.
Key = tuple[int, int]
#: The next document is sent ahead.
SHEETS = 2


class Pile(StrEnum):
    NEW = "New"
    OTHERS = "Second opinion"
    OWN = "My verdicts"
    UNSETTLED = "Unsettled"


@dataclass(frozen=True)
class Choice:
    pile: Pile = Pile.NEW
    splits: Collection[Split] = tuple(Split)
    document: str = ""  # part of its id
    least_confidence: float = 0.0  # of a predicted link
    #: The reviewer's own verdicts after this one are not offered for change again.
    last_verdict_id: int = 0


@dataclass(frozen=True)
class LinkCard:
    id: int  # the suggestion's
    shown: LinkSuggestion
    key: Key = (0, 0)
    #: The links that imply this one.
    chain: Sequence[Link] = ()
    #: Each reviewer with their relation, or None if they were unsure.
    sides: Sequence[tuple[str, Relation | None]] = ()


@dataclass(frozen=True)
class Sheet:
    """One document with its cards."""

    id: int
    document: str
    split: Split
    first_sentence_id: int
    sentences: Sequence[Sequence[str]]
    events: Sequence[tuple[Place, Event]]
    links: Sequence[Link]
    cards: Sequence[LinkCard]


def deal(
    database: Database,
    reviewer: str,
    chosen: Choice,
    skipped: Collection[Key] = (),
    showing: Key | None = None,
) -> tuple[list[Sheet], int]:
    """The document on screen and the most promising ones, and how many cards are left.

    The first document is held against other reviewers.
    """
    with database.read() as connection:
        waiting, held = (
            waiting_cards(connection, reviewer, chosen),
            holds.of_others(connection, reviewer),
        )
    on_screen = showing[0] if showing else None

    def priority(document: Linkable) -> tuple[bool, float]:
        return document.id != on_screen, -sum(x.shown.confidence or 0.5 for x in waiting[document])

    sheets: list[Sheet] = []
    left = sum(map(len, waiting.values()))
    for document in sorted(waiting, key=priority):
        if len(sheets) == SHEETS or not (waiting[document] or document.id == on_screen):
            break
        sheet = sheet_of(database, document, waiting[document], is_new=chosen.pile is Pile.NEW)
        left -= len(waiting[document]) - len(sheet.cards)
        cards = [card for card in sheet.cards if card.key not in skipped]
        if document.id == on_screen or (cards and (sheet.first_sentence_id, WHOLE) not in held):
            sheets.append(replace(sheet, cards=cards))
    with database.write() as connection:
        holds.renew(connection, reviewer, [(x.first_sentence_id, WHOLE) for x in sheets[:1]])
    return sheets, left


def waiting_cards(
    connection: Connection, reviewer: str, chosen: Choice
) -> Mapping[Linkable, list[LinkCard]]:
    """The chosen documents, each with its chosen cards as they were stored."""
    outcomes, by_sentence = verdicts.outcomes_of(connection, LINKS), defaultdict(list)
    if chosen.pile is Pile.NEW:
        judged = {outcome.verdict.item for outcome in outcomes}
        for suggestion in suggestions.current(connection, LINKS):
            shown = _shown(suggestion.label, suggestion.evidence)
            is_likely = shown.implied or (shown.confidence or 0) >= chosen.least_confidence
            if is_likely and suggestion.item not in judged:
                by_sentence[suggestion.sentence_id].append(LinkCard(suggestion.id, shown))
    else:
        for case in history.cases(connection, outcomes):
            if card := _judged_card(case, reviewer, chosen):
                by_sentence[case.outcome.verdict.sentence_id].append(card)
    listed = links.linkable(connection)
    named = [x for x in listed if x.name == chosen.document] or [
        x for x in listed if chosen.document.casefold() in x.name.casefold()
    ]
    return {
        document: [card for at in document.sentence_ids for card in by_sentence.get(at, ())]
        for document in named
        if document.split in chosen.splits
    }


def _judged_card(case: Case[Link, LinkEvidence], reviewer: str, chosen: Choice) -> LinkCard | None:
    """The card of a link that has verdicts, if it is in the chosen pile."""
    mine = [logged.id for logged in case.log if logged.verdict.reviewer == reviewer]
    belongs = {
        Pile.OWN: bool(mine) and mine[-1] <= chosen.last_verdict_id,
        Pile.OTHERS: not mine,
        Pile.UNSETTLED: case.outcome.state is State.UNSETTLED,
    }
    if not belongs[chosen.pile]:
        return None
    sides = [
        (x.reviewer, x.accepted.relation if x.accepted else _NO_LINK[x.decision])
        for x in case.sides
        if chosen.pile is Pile.UNSETTLED or x.reviewer == reviewer  # a second opinion is blind
    ]
    latest = case.outcome.verdict
    return LinkCard(case.outcome.suggestion_id, _shown(latest.shown, latest.evidence), sides=sides)


_NO_LINK = {Decision.REJECT: Relation.VAGUE, Decision.UNSURE: None}


def _shown(link: Link, evidence: LinkEvidence | None) -> LinkSuggestion:
    return (
        LinkSuggestion(link, evidence.confidence, evidence.implied)
        if evidence
        else LinkSuggestion(link)
    )


def sheet_of(
    database: Database, linkable: Linkable, waiting: Sequence[LinkCard], *, is_new: bool = True
) -> Sheet:
    """The document with those of the cards that still apply, brought up to date with its graph."""
    # The graph must not give away the answer that a card asks for.
    document = linked.revised(database, linkable, {card.shown.link.pair for card in waiting})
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
            cards.append(replace(card, shown=shown, chain=chain, key=_key(linkable.id, pair)))
    return Sheet(
        linkable.id,
        linkable.name,
        linkable.split,
        linkable.sentence_ids.start,
        [sentence.tokens for sentence in document.sentences],
        sorted(document.events.items()),
        [link for link in document.links if link.relation is not Relation.VAGUE],
        sorted(cards, key=lambda card: card.key),  # in the order of the text, to be read once
    )


def _key(document_id: int, pair: Pair) -> Key:
    (sentence, start), (second_sentence, second_start) = pair
    first = sentence * MAX_SENTENCE_TOKENS + start
    return document_id, (
        2 * first + second_sentence - sentence
    ) * MAX_SENTENCE_TOKENS + second_start
