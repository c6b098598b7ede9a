"""What the review component sends, and the server's answer to it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from sqlalchemy import Connection

from ed_assist.corpus import Trigger
from ed_assist.errors import ProjectError
from ed_assist.review import labels
from ed_assist.review.cards import Card
from ed_assist.store.holds import Word
from ed_assist.verdict import Decision, Evidence, Purpose, Verdict


class Sent(msgspec.Struct):
    """One entry of the browser's outbox."""

    uid: str
    decision: Decision
    sentence_id: int
    shown: Trigger
    accepted: Trigger | None = None
    evidence: Evidence | None = None
    reason: str = ""
    comment: str = ""
    purpose: Purpose = Purpose.REVIEW
    undoes: str | None = None


class Request(msgspec.Struct):
    number: int = 0
    outbox: list[dict[str, Any]] = []
    have: set[str] = set()  # revisions of the cards and guides that need not be sent again
    skipped: list[Word] = []
    showing: Word | None = None


@dataclass
class Receipt:
    saved: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)


def save(connection: Connection, reviewer: str, outbox: Sequence[dict[str, Any]]) -> Receipt:
    """Stores the entries in order. One that is refused does not hold up the others."""
    receipt = Receipt()
    for entry in outbox:
        try:
            sent = msgspec.convert(entry, Sent)
            if sent.decision is Decision.UNDO:
                labels.undo(connection, reviewer, sent.undoes or "", sent.uid)
            else:
                fields: dict[str, Any] = msgspec.structs.asdict(sent) | {"undoes": None}
                labels.record(connection, Verdict(reviewer, **fields))
        except (ProjectError, msgspec.ValidationError) as error:
            receipt.refused[str(entry.get("uid"))] = str(error)
        else:
            receipt.saved.append(sent.uid)
    return receipt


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
