"""Suggested links for scripts: the undecided ones, and the checks that a card would make."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec

from ed_assist.core.corpus import Split
from ed_assist.core.kinds import LINKS
from ed_assist.core.kinds.link import LinkVerdict
from ed_assist.core.link import Link, Relation
from ed_assist.models.links.graph import Timeline
from ed_assist.review import history, link_cards, link_documents
from ed_assist.store import corpus, links, suggestions, verdicts
from ed_assist.store.database import Database
from ed_assist.store.links import TimeMLDocument

#: Why a verdict is refused, and the positions of the earlier ones that it contradicts.
Objection = tuple[str, list[int]]


@dataclass(frozen=True)
class LinkedEvent:
    sentence: int  # its index in the document
    start: int
    text: str


@dataclass(frozen=True)
class NamedLink:
    """A link with the words of its events."""

    first: LinkedEvent
    relation: Relation
    second: LinkedEvent


@dataclass(frozen=True)
class SuggestedLink:
    """A temporal link that the annotation misses, as other links imply or the model predicts."""

    id: int
    split: Split
    doc: str
    first: LinkedEvent
    relation: Relation
    second: LinkedEvent
    confidence: float | None  # the model's; None without a fully annotated document
    implied_by: list[NamedLink]


def undecided(database: Database, splits: Collection[Split]) -> list[SuggestedLink]:
    """The undecided links in these splits or else in all: implied ones first, by confidence."""
    with database.read() as connection:
        scanned = {x.id: x for x in suggestions.current(connection, LINKS)}
        sentences = corpus.sentences_by_id(connection, (x.sentence_id for x in scanned.values()))
    if not any(not stored.withdrawn for stored in sentences.values()):
        return []
    listed = []
    for row in link_cards.undecided(database):
        suggestion = scanned[row["id"]]
        split = sentences[suggestion.sentence_id].split
        # An id stands for the scan's relation, even if later verdicts imply another.
        if split in (splits or Split) and row["relation"] is suggestion.label.relation:
            listed.append(msgspec.convert(row | {"split": split}, SuggestedLink))
    return sorted(listed, key=lambda x: (not x.implied_by, -(x.confidence or 0), len(x.implied_by)))


def objections(database: Database, new: Mapping[int, LinkVerdict]) -> dict[int, Objection]:
    """Why some of one reviewer's verdicts cannot be recorded. Both are by position, in order.

    Only the last verdict on each link is looked at, since it replaces the others.
    """
    new = dict(sorted({x.item: (at, x) for at, x in new.items()}.values(), key=lambda x: x[0]))
    with database.read() as connection:
        documents = links.timeml_documents(connection) if new else []
    document_of = {x: document for document in documents for x in document.sentence_ids}
    by_document = defaultdict[TimeMLDocument, dict[int, LinkVerdict]](dict)
    for at, verdict in new.items():
        if document := document_of.get(verdict.sentence_id):
            by_document[document][at] = verdict
    return dict(x for pair in by_document.items() for x in _objections_in(database, *pair))


def _objections_in(
    database: Database, stored: TimeMLDocument, new: Mapping[int, LinkVerdict]
) -> Iterator[tuple[int, Objection]]:
    """As on a card, a link must fit the file's links, the settled ones and the reviewer's own."""
    pairs, reviewer = {x.shown.pair for x in new.values()}, next(iter(new.values())).reviewer
    document = link_documents.revised(database, stored, hidden=pairs)
    with database.read() as connection:
        outcomes = verdicts.outcomes_of(connection, LINKS, stored.sentence_ids)
        sides = [x for case in history.cases(connection, outcomes) for x in case.sides]
    own = (x.accepted for x in sides if x.reviewer == reviewer and x.shown.pair not in pairs)
    known = [*document.links, *(x for x in own if x and document.events.keys() >= {*x.pair})]
    # One look at all the links together spares a look at each.
    together = Timeline([*known, *(x.accepted for x in new.values() if x.accepted)])
    doubted = {link for chain in together.contradictions() for link in chain}
    accepted_at = dict[Link, int]()
    for at, verdict in new.items():
        if not document.events.keys() >= {*verdict.shown.pair}:
            yield at, ("One of its events is no longer labelled. Scan for links again.", [])
        elif link := verdict.accepted:
            may_contradict = link in doubted or (doubted and link.relation is Relation.SIMULTANEOUS)
            if may_contradict and (chain := _contradicted(link, known)):
                others = " and ".join(map(document.describe, chain))
                advice = "Leave it out, reject it, or accept it anyway on Review links."
                clashes = [accepted_at[x] for x in chain if x in accepted_at]
                yield at, (f"{document.describe(link)} contradicts {others}. {advice}", clashes)
            else:
                known.append(link)
                accepted_at[link] = at


def _contradicted(link: Link, others: Sequence[Link]) -> list[Link]:
    """Some of the others that cannot all be true together with the link."""
    chains = Timeline([link, *others]).contradictions()
    return [x for x in next((chain for chain in chains if link in chain), ()) if x != link]
