"""Cards for links. They come a document at a time, with its text and its graph."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from ed_assist.core.corpus import Split
from ed_assist.core.link import Event, Link, LinkSuggestion, Pair, Place, Relation
from ed_assist.formats.support.base import MAX_SENTENCE_TOKENS
from ed_assist.models.links.graph import consistent_timeline
from ed_assist.review import link_rule, linked
from ed_assist.review.link_rule import Case
from ed_assist.store import corpus, holds, links
from ed_assist.store.database import Database
from ed_assist.store.holds import WHOLE
from ed_assist.store.links import Linkable

#: The document's id, and a number for the pair.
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
    #: Own verdicts after this one are not offered for change again.
    last_verdict_id: int = 0


@dataclass(frozen=True)
class LinkCard:
    key: Key
    shown: LinkSuggestion
    chain: Sequence[Link] = ()
    #: Who said what. A second opinion is not told.
    sides: Sequence[tuple[str, Relation | None]] = ()


@dataclass(frozen=True)
class Sheet:
    id: int
    document: str
    split: Split
    first_sentence_id: int
    sentences: Sequence[Sequence[str]]
    events: Sequence[tuple[Place, Event]]
    links: Sequence[Link]
    cards: Sequence[LinkCard]


def key_of(document: int, pair: Pair) -> Key:
    (sentence, start), (later, end) = pair
    first = sentence * MAX_SENTENCE_TOKENS + start
    return document, (2 * first + later - sentence) * MAX_SENTENCE_TOKENS + end


def deal(
    database: Database,
    reviewer: str,
    chosen: Choice,
    skipped: Collection[Key] = (),
    showing: Key | None = None,
) -> tuple[list[Sheet], int]:
    """The document in sight and those with the most to find, and how many cards are left.

    The first is held against other reviewers.
    """
    with database.read() as connection:
        listed, cases = links.linkable(connection), link_rule.stored(connection)
        stored, taken = links.suggestions(connection), holds.of_others(connection, reviewer)
    in_sight = showing[0] if showing else None
    named = [each for each in listed if each.name == chosen.document] or [
        each for each in listed if chosen.document.casefold() in each.name.casefold()
    ]
    piles = {
        each: _pile(stored.get(each.id, []), cases[each.id], reviewer, chosen)
        for each in named
        if each.split in chosen.splits
    }
    sheets: list[Sheet] = []
    passed, left = set(skipped), sum(map(len, piles.values()))
    for own in sorted(piles, key=lambda x: (x.id != in_sight, -_promise(piles[x]))):
        if len(sheets) == SHEETS or not (piles[own] or own.id == in_sight):
            break
        sheet = sheet_of(database, own, piles[own], cases[own.id], chosen.pile, reviewer)
        left -= len(piles[own]) - len(sheet.cards)
        cards = [each for each in sheet.cards if each.key not in passed]
        if own.id == in_sight or (cards and (sheet.first_sentence_id, WHOLE) not in taken):
            sheets.append(replace(sheet, cards=cards))
    with database.write() as connection:
        holds.renew(connection, reviewer, [(x.first_sentence_id, WHOLE) for x in sheets[:1]])
    return sheets, left


def _pile(
    suggested: Sequence[LinkSuggestion], cases: Mapping[Pair, Case], reviewer: str, chosen: Choice
) -> list[LinkSuggestion]:
    if chosen.pile is Pile.NEW:
        return [
            each
            for each in suggested
            if each.link.pair not in cases
            and (each.implied or (each.confidence or 0) >= chosen.least_confidence)
        ]

    def belongs(case: Case) -> bool:
        own = [each.id for each in case.history if each.verdict.reviewer == reviewer]
        if chosen.pile is Pile.OWN:
            return bool(own) and own[-1] <= chosen.last_verdict_id
        return not own if chosen.pile is Pile.OTHERS else case.settled is None

    return [each.shown for each in cases.values() if belongs(each)]


def _promise(pile: Sequence[LinkSuggestion]) -> float:
    return sum(each.confidence or 0.5 for each in pile)


def sheet_of(
    database: Database,
    own: Linkable,
    waiting: Sequence[LinkSuggestion],
    cases: Mapping[Pair, Case],
    pile: Pile = Pile.NEW,
    reviewer: str = "",
) -> Sheet:
    # The graph must not give away the answer that a card asks for.
    asked = {each.link.pair for each in waiting}
    document = linked.revised(database, own, {k: x for k, x in cases.items() if k not in asked})
    timeline, still_open, cards = consistent_timeline(document.links), set(document.open_pairs), []
    for each in waiting:
        pair = each.link.pair
        # Verdicts since the scan may imply it, or another relation, or no longer do.
        implied = Link(*pair, timeline.relation(pair))
        if implied.relation is not Relation.VAGUE and (pile is Pile.NEW or implied == each.link):
            confidence = each.confidence if implied == each.link else None
            card = LinkCard(key_of(own.id, pair), LinkSuggestion(implied, confidence, True))
            card = replace(card, chain=timeline.chain(implied))
        else:
            card = LinkCard(key_of(own.id, pair), replace(each, implied=False))
        if pile is not Pile.NEW:
            told = (
                x for x in cases[pair].sides if pile is Pile.UNSETTLED or x.reviewer == reviewer
            )
            sides = [(x.reviewer, link_rule.answer_of(x)) for x in told]
            cards += [replace(card, sides=sides)] * all(x in document.events for x in pair)
        elif pair in still_open and (card.chain or card.shown.confidence is not None):
            cards.append(card)
    with database.read() as connection:
        first = corpus.sentence_ids_of(connection, own.id).start
    return Sheet(
        own.id,
        own.name,
        own.split,
        first,
        [each.tokens for each in document.sentences],
        sorted(document.events.items()),
        [each for each in document.links if each.relation is not Relation.VAGUE],
        sorted(cards, key=lambda each: each.key),  # in the order of the text, to be read once
    )
