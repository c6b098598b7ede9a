"""Answers the browser's requests for cards, as `web/review/browser/types.d.ts` describes."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import msgspec

from ed_assist.core.corpus import Trigger
from ed_assist.core.verdict import Verdict
from ed_assist.jobs.requests import last_settings
from ed_assist.project.part import Part, reading
from ed_assist.review import cards, link_cards
from ed_assist.review.cards import Card, Offer
from ed_assist.review.ledger import MAX_COMMENT_LENGTH
from ed_assist.review.status import DRY_RATE, RETRAIN_AFTER, recent_verdicts
from ed_assist.store import project_settings, review_queue
from ed_assist.store.database import Database
from ed_assist.store.review_queue import CardFilter
from ed_assist.study import adjudication, audit, rounds

Answer = dict[str, Any]
#: Identifies a card: its sentence and first token or, for a link, its document and pair.
CardKey = tuple[int, int]


class Request(msgspec.Struct):
    """What the browser sends whenever it wants cards."""

    number: int = 0
    outbox: list[dict[str, Any]] = []
    have: set[str] = set()  # revisions of the cards and the setup that need not be sent again
    skipped: list[CardKey] = []
    showing: CardKey | None = None
    undoable: list[CardKey] = []


def revision(value: object) -> str:
    """A short hash that changes whenever the value does."""
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=6).hexdigest()


@dataclass(frozen=True)
class CardSource:
    """The cards that answer one request, with a method for each use of the review component."""

    database: Database
    reviewer: str
    request: Request
    reviewers_present: int

    def queue(self, card_filter: CardFilter) -> Answer:
        batch = cards.next_batch(
            self.database,
            self.reviewer,
            card_filter,
            self.request.skipped,
            self.request.showing,
            self.reviewers_present,
            self.request.undoable,
        )
        offers = [(row.sentence_id, Offer(row.label, row.evidence)) for row in batch.suggestions]
        with self.database.read() as connection:
            batch_cards, recent = cards.build(connection, offers), recent_verdicts(connection)
        outlook = {
            "cards": len(batch_cards),
            "expected": batch.expected_misses,
            "goal_reached": batch.goal_reached,
            "retrain_after": RETRAIN_AFTER,
            "dry_rate": DRY_RATE,
        }
        return self._pack(batch_cards) | {
            "left": batch.cards_left,
            "unsettled": self._unsettled(),
            "pace": asdict(recent) | outlook,
        }

    def round(self, round_id: int) -> Answer:
        with self.database.read() as connection:
            batch, left, done = rounds.next_batch(
                connection, round_id, self.reviewer, self.request.skipped
            )
        return self._pack(batch) | {"left": left, "done": done}

    def adjudication(self) -> Answer:
        request = self.request
        with self.database.write() as connection:
            batch, left = adjudication.next_batch(
                connection, self.reviewer, request.skipped, request.showing, request.undoable
            )
        return self._pack(batch) | {"left": left}

    def past_verdict(self, verdict: Verdict) -> Answer:
        offer = Offer(verdict.shown, verdict.evidence)
        with self.database.read() as connection:
            return self._pack(cards.build(connection, [(verdict.sentence_id, offer)]))

    def document(self, sentence_ids: range) -> Answer:
        with self.database.read() as connection:
            documents, read_ids, flags = cards.reading_card(connection, sentence_ids, self.reviewer)
        unsettled = self._unsettled(sentence_ids)
        return {"sheets": documents, "read": read_ids, "flags": flags, "unsettled": unsettled}

    def audit(self, audit_id: int) -> Answer:
        with self.database.write() as connection:
            sentences, left, done = audit.next_batch(
                connection, audit_id, self.reviewer, self.request.showing
            )
        return {"sheets": sentences, "left": left, "done": done, "unsettled": self._unsettled()}

    def links(self, card_filter: link_cards.LinkFilter) -> Answer:
        documents, left = link_cards.next_batch(
            self.database, self.reviewer, card_filter, self.request.skipped, self.request.showing
        )
        return {"sheets": documents, "left": left}

    def _unsettled(self, sentence_ids: range = range(0)) -> list[tuple[int, Trigger]]:
        """The reviewer's unsettled triggers in these sentences, or else around the card shown."""
        if not sentence_ids and self.request.showing:
            shown, context = self.request.showing[0], cards.CONTEXT_SENTENCES
            sentence_ids = range(shown - context, shown + context + 1)
        with self.database.read() as connection:
            return cards.unsettled_triggers(connection, sentence_ids, self.reviewer)

    def _pack(self, batch: Sequence[Card]) -> Answer:
        """The cards' order and chances of acceptance, and the cards that the browser lacks."""
        by_revision, chances = {}, []
        for card in batch:
            first, *others = card.offers
            chances.append(first.evidence and first.evidence.accept_probability)
            # The chance moves with every verdict. Sent apart, it leaves the card's revision alone.
            evidence = first.evidence and replace(first.evidence, accept_probability=None)
            without_chance = replace(card, offers=(replace(first, evidence=evidence), *others))
            by_revision[revision(without_chance)] = without_chance
        missing = {key: card for key, card in by_revision.items() if key not in self.request.have}
        return {"order": list(by_revision), "chances": chances, "cards": missing}


class Cards(Part):
    """The cards that the review component shows."""

    reading_progress = reading(review_queue.reading_progress)

    def source(self, reviewer: str, request: Request, reviewers_present: int) -> CardSource:
        return CardSource(self._database, reviewer, request, reviewers_present)

    def trigger_setup(
        self, hue_of: Callable[[int], float], round_guidelines: Mapping[str, str] | None = None
    ) -> dict[str, Any]:
        """What all trigger cards share. A round shows the guidelines that it opened with."""
        with self._database.read() as connection:
            guides, reasons = cards.guides(connection), project_settings.reasons(connection)
        if round_guidelines is not None:
            guides = [
                replace(guide, guideline=round_guidelines[guide.name])
                for guide in guides
                if guide.name in round_guidelines
            ]
        return {
            "guides": [asdict(guide) | {"hue": hue_of(guide.colour)} for guide in guides],
            "reasons": reasons,
            "samples": last_settings(self._database).samples,
            "maxComment": MAX_COMMENT_LENGTH,
        }
