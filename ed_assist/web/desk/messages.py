"""What the review component sends, and the server's answer to it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import msgspec
from sqlalchemy import Connection

from ed_assist.corpus import Trigger
from ed_assist.errors import ProjectError
from ed_assist.review import labels
from ed_assist.review.cards import Card
from ed_assist.store import corpus, readings
from ed_assist.store.holds import Word
from ed_assist.study import adjudication, blind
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
    round_id: int | None = None


class Read(msgspec.Struct):
    """An entry that says that a sentence has been read, or takes that back."""

    uid: str
    decision: Literal["read", "unread"]
    sentence_id: int
    audit: int | None = None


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


def save(
    connection: Connection, reviewer: str, outbox: Sequence[dict[str, Any]], *, may_settle: bool
) -> Receipt:
    """Stores the entries in order. One that is refused does not hold up the others."""
    receipt = Receipt()
    for entry in outbox:
        try:
            if entry.get("decision") in ("read", "unread"):
                _save_reading(connection, reviewer, msgspec.convert(entry, Read))
            else:
                _save_verdict(connection, reviewer, msgspec.convert(entry, Sent), may_settle)
        except (ProjectError, msgspec.ValidationError) as error:
            receipt.refused[str(entry.get("uid"))] = str(error)
        else:
            receipt.saved.append(entry["uid"])
    return receipt


def _save_verdict(connection: Connection, reviewer: str, sent: Sent, may_settle: bool) -> None:
    fields: dict[str, Any] = msgspec.structs.asdict(sent) | {"undoes": None}
    if sent.decision is Decision.UNDO:
        labels.undo(connection, reviewer, sent.undoes or "", sent.uid)
    elif sent.round_id is not None:
        blind.record(connection, Verdict(reviewer, **fields), sent.round_id)
    elif sent.purpose is Purpose.CHECK or (sent.purpose is Purpose.ADJUDICATION and not may_settle):
        raise ProjectError("Your role does not allow that. Ask the lead.")
    else:
        verdict = Verdict(reviewer, **fields)
        if not may_settle and adjudication.would_reopen(connection, verdict):
            raise ProjectError("An adjudicator has ruled otherwise on that word. Ask them.")
        labels.record(connection, verdict)


def _save_reading(connection: Connection, reader: str, sent: Read) -> None:
    if not corpus.sentences_by_id(connection, [sent.sentence_id]):
        raise ProjectError("That sentence is not in this project. Reload the page.")
    read = sent.decision == "read"
    readings.mark(connection, sent.sentence_id, reader, read=read)
    if sent.audit is not None:
        readings.mark_audited(connection, sent.audit, sent.sentence_id, reader, read=read)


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
