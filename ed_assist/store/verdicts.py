"""The append-only log of verdicts, and the outcomes that follow from it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, delete, func, insert, select

from ed_assist.corpus import Split, Trigger
from ed_assist.store import event_types, suggestions
from ed_assist.store import tables as t
from ed_assist.verdict import Decision, Evidence, Outcome, Purpose, State, Verdict


@dataclass(frozen=True)
class Logged:
    id: int
    at: datetime
    verdict: Verdict


@dataclass(frozen=True)
class StoredOutcome(Outcome):
    split: Split
    document_id: int
    word: str


_accepted_types = t.event_types.alias()
_LOG = (
    select(
        t.verdicts,
        t.suggestions.c.sentence_id,
        t.suggestions.c.start,
        t.suggestions.c.word,
        t.sentences.c.document_id,
        t.event_types.c.name,
        _accepted_types.c.name.label("accepted_type"),
        t.documents.c.split,
    )
    .select_from(t.verdicts)
    .join(t.suggestions)
    .join(t.event_types, t.event_types.c.id == t.suggestions.c.type_id)
    .outerjoin(_accepted_types, _accepted_types.c.id == t.verdicts.c.accepted_type_id)
    .join(t.sentences, t.sentences.c.id == t.suggestions.c.sentence_id)
    .join(t.documents)
    .order_by(t.verdicts.c.id)
)


def append(connection: Connection, verdict: Verdict) -> None:
    [suggestion_id] = suggestions.ensure(connection, [(verdict.sentence_id, verdict.shown)])
    accepted = verdict.accepted
    connection.execute(
        insert(t.verdicts),
        {
            "uid": verdict.uid,
            "reviewer": verdict.reviewer,
            "at": t.now(),
            "purpose": verdict.purpose,
            "decision": verdict.decision,
            "suggestion_id": suggestion_id,
            "shown_end": verdict.shown.end,
            "evidence": verdict.evidence and asdict(verdict.evidence),
            "accepted_start": accepted and accepted.start,
            "accepted_end": accepted and accepted.end,
            "accepted_type_id": accepted and event_types.ids(connection)[accepted.type],
            "reason": verdict.reason,
            "comment": verdict.comment,
            "undoes": verdict.undoes,
            "round_id": verdict.round_id,
        },
    )


def by_uid(connection: Connection, uid: str) -> Verdict | None:
    row = connection.execute(_LOG.where(t.verdicts.c.uid == uid)).first()
    return None if row is None else _verdict(row)


def log(connection: Connection, sentence_id: int | None = None) -> list[Logged]:
    query = _LOG if sentence_id is None else _LOG.where(t.suggestions.c.sentence_id == sentence_id)
    return _logged(connection, query)


def in_round(connection: Connection, round_id: int, reviewer: str | None = None) -> list[Logged]:
    query = _LOG.where(t.verdicts.c.round_id == round_id)
    if reviewer is not None:
        query = query.where(t.verdicts.c.reviewer == reviewer)
    return _logged(connection, query)


def in_sentences(connection: Connection, ids: range, reviewer: str) -> list[Logged]:
    query = _LOG.where(t.sentences.c.id.in_(ids), t.verdicts.c.reviewer == reviewer)
    return _logged(connection, query)


def _logged(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Logged]:
    return [Logged(row.id, row.at, _verdict(row)) for row in connection.execute(query)]


def last_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(t.verdicts.c.id))) or 0


def count_settled_after(connection: Connection, verdict_id: int) -> int:
    o = t.outcomes.c
    later = select(func.count()).where(o.verdict_id > verdict_id, o.state != State.UNSETTLED)
    return connection.execute(later).scalar_one()


def latest_card_states(connection: Connection, count: int) -> list[State]:
    """Of settled suggestions, without the triggers that reviewers added by themselves."""
    o = t.outcomes.c
    query = select(o.state).join(t.verdicts).where(o.state != State.UNSETTLED)
    query = query.where(t.verdicts.c.evidence.is_not(None)).order_by(o.verdict_id.desc())
    return [State(state) for state in connection.scalars(query.limit(count))]


def set_outcomes(connection: Connection, sentence_id: int, settled: Sequence[Outcome]) -> None:
    connection.execute(delete(t.outcomes).where(t.outcomes.c.sentence_id == sentence_id))
    for outcome in settled:
        row = connection.execute(
            select(t.verdicts.c.id, t.verdicts.c.suggestion_id).where(
                t.verdicts.c.uid == outcome.verdict.uid
            )
        ).one()
        connection.execute(
            insert(t.outcomes),
            {
                "suggestion_id": row.suggestion_id,
                "sentence_id": sentence_id,
                "state": outcome.state,
                "verdict_id": row.id,
                "closes_from": outcome.closed_tokens.start,
                "closes_to": outcome.closed_tokens.stop,
            },
        )


def outcomes(
    connection: Connection, sentence_ids: Iterable[int] | None = None, state: State | None = None
) -> list[StoredOutcome]:
    query: Select[*tuple[Any, ...]] = _LOG.join(
        t.outcomes, t.outcomes.c.verdict_id == t.verdicts.c.id
    ).add_columns(t.outcomes.c.state)
    if sentence_ids is not None:
        query = query.where(t.outcomes.c.sentence_id.in_(list(sentence_ids)))
    if state:
        query = query.where(t.outcomes.c.state == state)
    return [
        StoredOutcome(State(row.state), _verdict(row), Split(row.split), row.document_id, row.word)
        for row in connection.execute(query)
    ]


def _verdict(row: Any) -> Verdict:
    accepted = None
    if row.accepted_type is not None:
        accepted = Trigger(row.accepted_start, row.accepted_end, row.accepted_type)
    return Verdict(
        reviewer=row.reviewer,
        sentence_id=row.sentence_id,
        shown=Trigger(row.start, row.shown_end, row.name),
        decision=Decision(row.decision),
        accepted=accepted,
        evidence=row.evidence and Evidence(**row.evidence),
        reason=row.reason,
        comment=row.comment,
        purpose=Purpose(row.purpose),
        undoes=row.undoes,
        uid=row.uid,
        round_id=row.round_id,
    )
