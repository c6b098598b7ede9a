"""Reads the entries of browsers' outboxes, and stores them as verdicts and reading marks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from sqlalchemy import Connection

from ed_assist import accounts
from ed_assist.core.corpus import Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import Evidence, LabelEvidence, LinkEvidence
from ed_assist.core.link import LinkSuggestion, Relation
from ed_assist.core.verdict import AnyVerdict, Decision, Purpose, Verdict
from ed_assist.errors import ProjectError
from ed_assist.project.part import Part
from ed_assist.review.concordance import MAX_LINES
from ed_assist.review.ledger import Ledger
from ed_assist.store import corpus, identity, people, study, type_changes
from ed_assist.store.database import StoreError
from ed_assist.store.moves import Moves, moved_link
from ed_assist.store.people import Role
from ed_assist.store.tables import MAX_ID
from ed_assist.store.verdicts import sentences_of
from ed_assist.study import adjudication, rounds
from ed_assist.transfer import replacing

Id = Annotated[int, msgspec.Meta(ge=0, le=MAX_ID)]
Outbox = Sequence[dict[str, Any]]


class OnLink(msgspec.Struct):
    """The part of an entry that makes it a verdict on a link."""

    shown: LinkSuggestion
    accepted: Relation | None = None


class OnLabel(msgspec.Struct):
    """The part of an entry that makes it a verdict on the original label that is `shown`.

    An acceptance gives the corrected label as `accepted`, or none to remove the label.
    """

    proposed: Trigger | None = None
    evidence: LabelEvidence | None = None


class VerdictEntry(msgspec.Struct):
    """A verdict or an undo, as a browser sends it.

    An outbox can outlive an upgrade, so entries of earlier releases must stay readable.
    """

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
    on_label: OnLabel | None = None


class GroupEntry(msgspec.Struct):
    """The verdicts that one key gave on a concordance's lines, or their undos."""

    uid: str
    lines: Annotated[list[VerdictEntry], msgspec.Meta(min_length=1, max_length=MAX_LINES)]


class ReadingEntry(msgspec.Struct):
    """A mark that a sentence has been read, or the removal of that mark."""

    uid: str
    decision: Literal["read", "unread"]
    sentence_id: Id
    audit: Id | None = None


Entry = VerdictEntry | GroupEntry | ReadingEntry
AnyEntry = TypeVar("AnyEntry", bound=Entry)


@dataclass(frozen=True)
class Sender:
    """The person at a browser, whose sign-in is checked when their outbox is saved."""

    reviewer: str
    sign_in_token: str


@dataclass(frozen=True)
class Delivery:
    """An outbox from a reviewer whose role is known."""

    reviewer: str
    may_settle: bool
    outbox: Outbox


@dataclass
class Receipt:
    """The uids of an outbox's saved entries, and the reason for each refused one."""

    saved: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outboxes(Part):
    """Saving what reviewers have decided in their browsers."""

    project_uid: str
    #: The project's outbox ids. Browsers write under the last, and still send from earlier ones.
    ids: tuple[str, ...]

    @property
    def folder(self) -> Path:
        return self._database.folder

    def commit(
        self, outboxes: Sequence[tuple[Sender, Outbox]], *, shared_server: bool
    ) -> list[Receipt]:
        """Saves several people's outboxes in one transaction.

        Someone who has been signed out gets an empty receipt, so their browser keeps its outbox.
        """
        with self._database.write() as connection:
            if identity.stored(connection).uid != self.project_uid:
                raise StoreError("Another project is in this folder now. Reload the page.")
            needs_sign_in = shared_server or people.any_account(connection)
            tokens = {sender.sign_in_token for sender, _ in outboxes}
            signed_in = accounts.all_signed_in(connection, tokens) if needs_sign_in else {}
            deliveries = []
            for sender, outbox in outboxes:
                person = signed_in.get(sender.sign_in_token)
                if not needs_sign_in:
                    name = people.known_name(connection, sender.reviewer)
                    deliveries.append(Delivery(name, True, outbox))
                elif person and person.name == sender.reviewer:
                    may_settle = person.role.covers(Role.ADJUDICATOR)
                    deliveries.append(Delivery(sender.reviewer, may_settle, outbox))
                else:
                    deliveries.append(Delivery(sender.reviewer, False, []))
            return save(connection, deliveries)


def save(connection: Connection, deliveries: Sequence[Delivery]) -> list[Receipt]:
    """Stores the entries in order. A refused entry does not hold up the others."""
    receipts = [Receipt() for _ in deliveries]
    entries = [
        (delivery, receipt, entry)
        for delivery, receipt in zip(deliveries, receipts, strict=True)
        for entry in _parse(delivery.outbox, receipt)
    ]
    # A posted verdict comes again with the next request for cards. Its sentence need not be read.
    singles = (entry.uid for _, _, entry in entries if isinstance(entry, VerdictEntry))
    stored = sentences_of(connection, singles)
    for _, receipt, entry in entries:
        if entry.uid in stored:
            receipt.saved.append(entry.uid)
    if not (entries := [x for x in entries if x[2].uid not in stored]):
        return receipts
    sentence_ids = (x.sentence_id for _, _, entry in entries for x in _parts(entry))
    if moves := replacing.moves_since(connection, sentence_ids):
        entries = [(delivery, receipt, _moved(x, moves)) for delivery, receipt, x in entries]
    verdicts = [x for _, _, entry in entries for x in _parts(entry) if isinstance(x, VerdictEntry)]
    _use_current_names(verdicts, type_changes.current_names(connection))
    uids = [uid for entry in verdicts for uid in (entry.uid, entry.undoes) if uid]
    ledger = Ledger(connection, (entry.sentence_id for entry in verdicts), uids)
    for delivery, receipt, entry in entries:
        try:
            if isinstance(entry, ReadingEntry):
                _save_reading(connection, entry, delivery.reviewer)
            elif isinstance(entry, GroupEntry):
                _save_group(ledger, entry, delivery)
            else:
                _save_verdict(ledger, entry, delivery)
        except ProjectError as error:
            receipt.refused[entry.uid] = str(error)
        else:
            receipt.saved.append(entry.uid)
    ledger.store()
    return receipts


def to_verdict(entry: VerdictEntry, reviewer: str) -> AnyVerdict:
    """The verdict that an outbox entry stands for. The entry must not be an undo."""
    fields: dict[str, Any] = msgspec.structs.asdict(entry) | {"undoes": None}
    if on_link := fields.pop("on_link"):
        shown, relation = on_link.shown, on_link.accepted
        fields["shown"] = shown.link
        fields["accepted"] = relation and replace(shown.link, relation=relation)
        fields["evidence"] = LinkEvidence(shown.confidence, shown.implied)
    if on_label := fields.pop("on_label"):
        is_accepted = entry.decision is Decision.ACCEPT
        fields["shown"] = Correction(entry.shown, on_label.proposed)
        fields["accepted"] = Correction(entry.shown, entry.accepted) if is_accepted else None
        fields["evidence"] = on_label.evidence
    return Verdict(reviewer, **fields)


def _parts(entry: Entry) -> Sequence[VerdictEntry | ReadingEntry]:
    return entry.lines if isinstance(entry, GroupEntry) else [entry]


def _parse(outbox: Outbox, receipt: Receipt) -> list[Entry]:
    """The well-formed entries. The others are refused on the receipt."""
    entries: list[Entry] = []
    for fields in outbox:
        try:
            if fields.get("decision") in ("read", "unread"):
                entries.append(msgspec.convert(fields, ReadingEntry))
            elif "lines" in fields:
                entries.append(msgspec.convert(fields, GroupEntry))
            elif fields.get("decision") == "flag":  # an earlier release's question on a label
                question = fields | {"decision": Decision.UNSURE, "on_label": {}}
                entries.append(msgspec.convert(question, VerdictEntry))
            else:
                entries.append(msgspec.convert(fields, VerdictEntry))
        except msgspec.ValidationError as error:
            receipt.refused[str(fields.get("uid"))] = str(error)
    return entries


def _moved(entry: AnyEntry, moves: Moves) -> AnyEntry:
    """The entry, moved to the newer version of its file, or unchanged if it cannot move."""
    if isinstance(entry, GroupEntry):
        return msgspec.structs.replace(entry, lines=[_moved(x, moves) for x in entry.lines])
    if not (move := moves.get(entry.sentence_id)):
        return entry
    changes: dict[str, Any] = {"sentence_id": move.new.id}
    if isinstance(entry, VerdictEntry) and entry.on_link:
        shown, relation = entry.on_link.shown, entry.on_link.accepted
        if not (moved := moved_link(moves, entry.sentence_id, shown.link)):
            return entry
        chosen = relation and moved_link(moves, move.old.id, replace(shown.link, relation=relation))
        on_link = OnLink(replace(shown, link=moved[1]), chosen[1].relation if chosen else None)
        changes = {"sentence_id": moved[0], "on_link": on_link}
    elif isinstance(entry, VerdictEntry):
        labels = {"shown": entry.shown, "accepted": entry.accepted}
        changes |= {name: move.trigger(label) for name, label in labels.items() if label}
        if entry.on_label and entry.on_label.proposed:
            proposed = move.trigger(entry.on_label.proposed) or changes.get("accepted")
            changes["on_label"] = OnLabel(proposed, entry.on_label.evidence)
    return entry if None in changes.values() else msgspec.structs.replace(entry, **changes)


def _use_current_names(entries: Sequence[VerdictEntry], names: dict[str, str]) -> None:
    """Updates the event types that were renamed after the browser got the card."""
    for entry in entries:
        entry.shown = entry.shown.renamed(names)
        entry.accepted = entry.accepted and entry.accepted.renamed(names)
        if entry.on_label and entry.on_label.proposed:
            entry.on_label.proposed = entry.on_label.proposed.renamed(names)


def _save_group(ledger: Ledger, group: GroupEntry, delivery: Delivery) -> None:
    """Saves all of a group's verdicts or none. Its undo leaves out what has been changed since."""
    if any(x.round_id is not None or x.purpose is not Purpose.REVIEW for x in group.lines):
        raise ProjectError("A round's cards, and rulings, are given one at a time.")
    refusals = []
    with ledger.all_or_none():
        for line in group.lines:
            try:
                _save_verdict(ledger, line, delivery, group.uid)
            except ProjectError as error:
                refusals.append(str(error))
        is_undo = all(line.decision is Decision.UNDO for line in group.lines)
        if refusals and (not is_undo or len(refusals) == len(group.lines)):
            raise ProjectError(f"One of its {len(group.lines)} lines was refused. {refusals[0]}")


def _save_verdict(
    ledger: Ledger, entry: VerdictEntry, delivery: Delivery, group_uid: str | None = None
) -> None:
    if ledger.has(entry.uid):
        return
    if entry.decision is Decision.UNDO:
        ledger.undo(delivery.reviewer, entry.undoes or "", entry.uid)
        return
    verdict = ledger.narrowed(replace(to_verdict(entry, delivery.reviewer), group_uid=group_uid))
    if entry.round_id is not None:
        rounds.record(ledger, verdict, entry.round_id)
    elif entry.purpose in (Purpose.CHECK, Purpose.LATE):
        raise ProjectError("Only a round's verdict can be a check, or late. Reload the page.")
    else:
        adjudication.record(ledger, verdict, may_settle=delivery.may_settle)


def _save_reading(connection: Connection, entry: ReadingEntry, reader: str) -> None:
    if not corpus.sentences_by_id(connection, [entry.sentence_id]):
        raise ProjectError("That sentence is not in this project. Reload the page.")
    read = entry.decision == "read"
    study.mark_read(connection, entry.sentence_id, reader, read=read)
    if entry.audit is not None:
        study.mark_audited(connection, entry.audit, entry.sentence_id, reader, read=read)
