"""Answers the browser's requests for cards. `browser/types.d.ts` describes the answers."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import msgspec

from ed_assist.core.verdict import Verdict
from ed_assist.jobs.requests import last_settings
from ed_assist.review import cards, link_cards, reading
from ed_assist.review.cards import Card, Offer
from ed_assist.review.ledger import MAX_COMMENT_LENGTH
from ed_assist.review.tally import DRY_RATE, RETRAIN_AFTER, pace
from ed_assist.store import identity
from ed_assist.store.database import Database
from ed_assist.store.undecided import Filter
from ed_assist.study import adjudication, audit, blind
from ed_assist.web.widgets import hue

Deal = dict[str, Any]
#: Identifies a card: its sentence and first token or, for a link, its document and pair.
CardKey = tuple[int, int]


class Request(msgspec.Struct):
    """What the browser sends whenever it wants cards."""

    number: int = 0
    outbox: list[dict[str, Any]] = []
    have: set[str] = set()  # revisions of the cards and the setup that need not be sent again
    skipped: list[CardKey] = []
    showing: CardKey | None = None


def revision(value: object) -> str:
    """A short hash that changes whenever the value does."""
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=6).hexdigest()


@dataclass(frozen=True)
class Dealer:
    """Deals cards in answer to one request, with a method for each use of the component."""

    database: Database
    reviewer: str
    request: Request
    reviewers_present: int

    def queue(self, card_filter: Filter) -> Deal:
        deal = cards.deal(
            self.database,
            self.reviewer,
            card_filter,
            self.request.skipped,
            self.request.showing,
            self.reviewers_present,
        )
        offers = [(row.sentence_id, Offer(row.label, row.evidence)) for row in deal.suggestions]
        with self.database.read() as connection:
            dealt, recent_pace = cards.build(connection, offers), pace(connection)
        outlook = {
            "cards": len(dealt),
            "expected": deal.expected_misses,
            "goal_reached": deal.goal_reached,
            "retrain_after": RETRAIN_AFTER,
            "dry_rate": DRY_RATE,
        }
        return self._pack(dealt) | {"left": deal.cards_left, "pace": asdict(recent_pace) | outlook}

    def round(self, round_id: int) -> Deal:
        with self.database.read() as connection:
            dealt, left, done = blind.deal(
                connection, round_id, self.reviewer, self.request.skipped
            )
        return self._pack(dealt) | {"left": left, "done": done}

    def adjudication(self) -> Deal:
        with self.database.read() as connection:
            dealt, left = adjudication.deal(connection, self.request.skipped)
        return self._pack(dealt) | {"left": left}

    def past_verdict(self, verdict: Verdict) -> Deal:
        offer = Offer(verdict.shown, verdict.evidence)
        with self.database.read() as connection:
            return self._pack(cards.build(connection, [(verdict.sentence_id, offer)]))

    def document(self, sentence_ids: range) -> Deal:
        with self.database.read() as connection:
            sheets, read_ids, flags = reading.sheet_of(connection, sentence_ids, self.reviewer)
        return {"sheets": sheets, "read": read_ids, "flags": flags}

    def audit(self, audit_id: int) -> Deal:
        with self.database.write() as connection:
            sheets, left, done = audit.deal(connection, audit_id, self.reviewer)
        return {"sheets": sheets, "left": left, "done": done}

    def links(self, card_filter: link_cards.Choice) -> Deal:
        sheets, left = link_cards.deal(
            self.database, self.reviewer, card_filter, self.request.skipped, self.request.showing
        )
        return {"sheets": sheets, "left": left}

    def _pack(self, dealt: Sequence[Card]) -> Deal:
        """The cards' order and chances of acceptance, and the cards that the browser lacks."""
        by_revision, chances = {}, []
        for card in dealt:
            first, *others = card.offers
            chances.append(first.evidence and first.evidence.accept_probability)
            # The chance moves with every verdict. Sent apart, it leaves the card's revision alone.
            evidence = first.evidence and replace(first.evidence, accept_probability=None)
            without_chance = replace(card, offers=(replace(first, evidence=evidence), *others))
            by_revision[revision(without_chance)] = without_chance
        missing = {key: card for key, card in by_revision.items() if key not in self.request.have}
        return {"order": list(by_revision), "chances": chances, "cards": missing}


def trigger_setup(
    database: Database, round_guidelines: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """What all trigger cards share. A round shows the guidelines as they were when it opened."""
    with database.read() as connection:
        guides, reasons = cards.guides(connection), identity.reasons(connection)
    if round_guidelines is not None:
        guides = [
            replace(guide, guideline=round_guidelines[guide.name])
            for guide in guides
            if guide.name in round_guidelines
        ]
    return {
        "guides": [asdict(guide) | {"hue": hue(guide.colour)} for guide in guides],
        "reasons": reasons,
        "samples": last_settings(database).samples,
        "maxComment": MAX_COMMENT_LENGTH,
    }


def open_round_id(database: Database, reviewer: str) -> int | None:
    """The id of the round whose cards the reviewer should see now, if there is one."""
    with database.read() as connection:
        present_round = blind.present_round(connection, reviewer)
    return present_round.id if present_round else None
