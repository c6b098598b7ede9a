"""Stores the entries of browsers' outboxes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

import msgspec
from sqlalchemy import Connection

from ed_assist.core.corpus import Trigger
from ed_assist.core.evidence import Evidence, LinkEvidence
from ed_assist.core.link import LinkSuggestion, Relation
from ed_assist.core.verdict import AnyVerdict, Decision, Purpose, Verdict
from ed_assist.errors import ProjectError
from ed_assist.review.ledger import Ledger
from ed_assist.store import corpus, readings
from ed_assist.store.tables import MAX_ID
from ed_assist.study import blind

Id = Annotated[int, msgspec.Meta(ge=0, le=MAX_ID)]


class OnLink(msgspec.Struct):
    """The part of an entry that makes it a verdict on a link."""

    shown: LinkSuggestion
    accepted: Relation | None = None


class Sent(msgspec.Struct):
    """One entry of the browser's outbox: the fields of a verdict that a browser may set."""

    uid: str
    decision: Decision
    sentence_id: Id
    shown: Trigger
    accepted: Trigger | None = None
    evidence: Evidence | None = None
    reason: str = ""
    comment: str = ""
    purpose: Purpose = Purpose.REVIEW
    undoes: str | None = None
    round_id: Id | None = None
    on_link: OnLink | None = None


class Read(msgspec.Struct):
    """An entry that says that a sentence has been read, or takes that back."""

    uid: str
    decision: Literal["read", "unread"]
    sentence_id: Id
    audit: Id | None = None


@dataclass(frozen=True)
class Delivery:
    reviewer: str
    may_settle: bool
    outbox: Sequence[dict[str, Any]]


@dataclass
class Receipt:
    saved: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)


def save(connection: Connection, deliveries: Sequence[Delivery]) -> list[Receipt]:
    """Stores the entries in order. One that is refused does not hold up the others."""
    receipts = [Receipt() for _ in deliveries]
    entries: list[tuple[Delivery, Receipt, Sent | Read]] = []
    for delivery, receipt in zip(deliveries, receipts, strict=True):
        for entry in delivery.outbox:
            try:
                kind: type[Sent | Read] = (
                    Read if entry.get("decision") in ("read", "unread") else Sent
                )
                entries.append((delivery, receipt, msgspec.convert(entry, kind)))
            except msgspec.ValidationError as error:
                receipt.refused[str(entry.get("uid"))] = str(error)
    sent = [each for _, _, each in entries if isinstance(each, Sent)]
    uids = [uid for each in sent for uid in (each.uid, each.undoes) if uid]
    ledger = Ledger(connection, (each.sentence_id for each in sent), uids)
    for delivery, receipt, each in entries:
        try:
            if isinstance(each, Read):
                _save_reading(connection, delivery.reviewer, each)
            elif not ledger.has(each.uid):
                _save_verdict(ledger, delivery.reviewer, each, delivery.may_settle)
        except ProjectError as error:
            receipt.refused[each.uid] = str(error)
        else:
            receipt.saved.append(each.uid)
    ledger.store()
    return receipts


def _save_verdict(ledger: Ledger, reviewer: str, sent: Sent, may_settle: bool) -> None:
    if sent.decision is Decision.UNDO:
        ledger.undo(reviewer, sent.undoes or "", sent.uid)
    elif sent.round_id is not None:
        blind.record(ledger, _verdict(reviewer, sent), sent.round_id)
    elif sent.purpose is Purpose.CHECK or (sent.purpose is Purpose.ADJUDICATION and not may_settle):
        raise ProjectError("Your role does not allow that. Ask the lead.")
    else:
        ledger.record(_verdict(reviewer, sent), may_overrule=may_settle)


def _verdict(reviewer: str, sent: Sent) -> AnyVerdict:
    fields: dict[str, Any] = msgspec.structs.asdict(sent) | {"undoes": None}
    if on_link := fields.pop("on_link"):
        shown, relation = on_link.shown, on_link.accepted
        fields["shown"] = shown.link
        fields["accepted"] = relation and replace(shown.link, relation=relation)
        fields["evidence"] = LinkEvidence(shown.confidence, shown.implied)
    return Verdict(reviewer, **fields)


def _save_reading(connection: Connection, reader: str, sent: Read) -> None:
    if not corpus.sentences_by_id(connection, [sent.sentence_id]):
        raise ProjectError("That sentence is not in this project. Reload the page.")
    read = sent.decision == "read"
    readings.mark(connection, sent.sentence_id, reader, read=read)
    if sent.audit is not None:
        readings.mark_audited(connection, sent.audit, sent.sentence_id, reader, read=read)
