"""What the review component sends, and the server's answer to it."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from ed_assist.review.cards import Card
from ed_assist.store.holds import Word


class Request(msgspec.Struct):
    number: int = 0
    outbox: list[dict[str, Any]] = []
    have: set[str] = set()  # revisions of the cards and guides that need not be sent again
    skipped: list[Word] = []
    showing: Word | None = None


def revision(value: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=6).hexdigest()


def pack_cards(cards: Sequence[Card], have: set[str]) -> dict[str, Any]:
    """Their order and chances, and those of them that the browser lacks."""
    by_revision, chances = {}, []
    for card in cards:
        first, *others = card.offers
        chances.append(first.evidence and first.evidence.accept_probability)
        # The chance moves with every verdict. Sent apart, it leaves the card's revision alone.
        lasting = first.evidence and replace(first.evidence, accept_probability=None)
        plain = replace(card, offers=(replace(first, evidence=lasting), *others))
        by_revision[revision(plain)] = plain
    missing = {key: card for key, card in by_revision.items() if key not in have}
    return {"order": list(by_revision), "chances": chances, "cards": missing}
