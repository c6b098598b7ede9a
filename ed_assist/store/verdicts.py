"""The append-only log of verdicts, and the outcomes that follow from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any

import msgspec
from sqlalchemy import Connection, Select, delete, func, insert, select

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.verdict import Decision, Evidence, OnLink, Outcome, Purpose, State, Verdict
from ed_assist.store import event_types, suggestions
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts


@dataclass(frozen=True)
class Logged:
    id: int
    at: datetime
    verdict: Verdict
    document_id: int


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


def append(connection: Connection, new: Sequence[Verdict]) -> None:
    shown = suggestions.ensure(connection, [(each.sentence_id, each.shown) for each in new])
    type_ids = event_types.ids(connection)
    rows = [
        {
            "uid": verdict.uid,
            "reviewer": verdict.reviewer,
            "at": t.now(),
            "purpose": verdict.purpose,
            "decision": verdict.decision,
            "suggestion_id": suggestion_id,
            "shown_end": verdict.shown.end,
            "evidence": verdict.evidence and vars(verdict.evidence),
            "accepted_start": accepted and accepted.start,
            "accepted_end": accepted and accepted.end,
            "accepted_type_id": accepted and type_ids[accepted.type],
            "reason": verdict.reason,
            "comment": verdict.comment,
            "undoes": verdict.undoes,
            "round_id": verdict.round_id,
            "on_link": msgspec.to_builtins(verdict.on_link),
        }
        for verdict, suggestion_id in zip(new, shown, strict=True)
        for accepted in [verdict.accepted]
    ]
    connection.execute(insert(t.verdicts), rows)


def sentences_of(connection: Connection, uids: Iterable[str]) -> dict[str, int]:
    """For each of these verdicts that is stored, its sentence's id."""
    query = select(t.verdicts.c.uid, t.suggestions.c.sentence_id).join(t.suggestions)
    return {
        uid: sentence_id
        for part in in_parts(uids)
        for uid, sentence_id in connection.execute(query.where(t.verdicts.c.uid.in_(part)))
    }


def log(connection: Connection) -> list[Logged]:
    """Those on triggers."""
    return _logged(connection, _LOG.where(t.verdicts.c.on_link.is_(None)))


def link_log(connection: Connection) -> list[Logged]:
    return _logged(connection, _LOG.where(t.verdicts.c.on_link.is_not(None)))


def logs(connection: Connection, sentence_ids: Iterable[int]) -> dict[int, list[Verdict]]:
    """Each sentence's, in their order."""
    found: dict[int, list[Verdict]] = {each: [] for each in sentence_ids}
    for part in in_parts(found):
        for row in connection.execute(_LOG.where(t.suggestions.c.sentence_id.in_(part))):
            found[row.sentence_id].append(_verdict(row))
    return found


def in_round(connection: Connection, round_id: int, reviewer: str | None = None) -> list[Logged]:
    query = _LOG.where(t.verdicts.c.round_id == round_id)
    if reviewer is not None:
        query = query.where(t.verdicts.c.reviewer == reviewer)
    return _logged(connection, query)


def in_sentences(connection: Connection, ids: range, reviewer: str) -> list[Logged]:
    query = _LOG.where(t.sentences.c.id.in_(ids), t.verdicts.c.reviewer == reviewer)
    return _logged(connection, query)


def _logged(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Logged]:
    return [Logged(x.id, x.at, _verdict(x), x.document_id) for x in connection.execute(query)]


def last_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(t.verdicts.c.id))) or 0


def latest_words(connection: Connection, reviewer: str, count: int) -> list[tuple[int, int]]:
    """The sentence and first token of a reviewer's latest verdicts, newest first."""
    query = select(*t.suggestions.c["sentence_id", "start"]).join_from(t.verdicts, t.suggestions)
    query = query.where(t.verdicts.c.reviewer == reviewer).order_by(t.verdicts.c.id.desc())
    return [(owner, start) for owner, start in connection.execute(query.limit(count))]


def latest_times(connection: Connection, count: int) -> list[tuple[str, datetime]]:
    """Who gave each of the latest verdicts on a card of the queue, and when."""
    v = t.verdicts.c
    query = select(v.reviewer, v.at).where(v.evidence.is_not(None)).order_by(v.id.desc())
    return [(reviewer, at) for reviewer, at in connection.execute(query.limit(count))]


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


def set_outcomes(connection: Connection, settled: Mapping[int, Sequence[Outcome]]) -> None:
    """In place of all that these sentences had."""
    for part in in_parts(settled):
        connection.execute(delete(t.outcomes).where(t.outcomes.c.sentence_id.in_(part)))
    v = t.verdicts.c
    for some in in_parts(chain.from_iterable(settled.values())):
        by_uid = {each.verdict.uid: each for each in some}
        stored = connection.execute(select(v.uid, v.id, v.suggestion_id).where(v.uid.in_(by_uid)))
        rows = [
            {
                "suggestion_id": suggestion_id,
                "sentence_id": outcome.verdict.sentence_id,
                "state": outcome.state,
                "verdict_id": verdict_id,
                "closes_from": outcome.closed_tokens.start,
                "closes_to": outcome.closed_tokens.stop,
            }
            for uid, verdict_id, suggestion_id in stored
            for outcome in [by_uid[uid]]
        ]
        connection.execute(insert(t.outcomes), rows)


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
        evidence=row.evidence and msgspec.convert(row.evidence, Evidence),
        reason=row.reason,
        comment=row.comment,
        purpose=Purpose(row.purpose),
        undoes=row.undoes,
        uid=row.uid,
        round_id=row.round_id,
        on_link=row.on_link and msgspec.convert(row.on_link, OnLink),
    )
