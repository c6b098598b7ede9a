"""The append-only log of verdicts, and the outcomes that follow from it.

A trigger's span and type have columns, since large queries use them. The labels of any other kind
of item are stored as JSON, so that a new kind needs no migration.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic

import msgspec
import pandas as pd
from sqlalchemy import Connection, Select, delete, func, insert, select

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.item import E, L
from ed_assist.core.kinds import KINDS, LINKS, TRIGGERS, Kind, kind_of
from ed_assist.core.verdict import (
    AnyOutcome,
    AnyVerdict,
    Decision,
    Outcome,
    Purpose,
    State,
    Verdict,
)
from ed_assist.store import columns, corpus, label_json, suggestions
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts
from ed_assist.store.engines import among


@dataclass(frozen=True)
class Logged(Generic[L, E]):
    """A verdict with its place in the log."""

    id: int
    at: datetime
    verdict: Verdict[L, E]
    was_suggested: bool  # False for a label that only people have proposed


@dataclass(frozen=True)
class StoredOutcome(Outcome[L, E]):
    """An outcome with where its item is in the corpus."""

    suggestion_id: int
    split: Split
    document_id: int
    word: str  # the item's first token, in lower case


_accepted_types = t.event_types.alias()
_LOG = (
    select(
        t.verdicts,
        *t.suggestions.c["kind", "sentence_id", "start", "word", "queued"],
        t.sentences.c.document_id,
        t.event_types.c.current_name.label("shown_type"),
        _accepted_types.c.current_name.label("accepted_type"),
        t.documents.c.split,
    )
    .select_from(t.verdicts)
    .join(t.suggestions)
    .outerjoin(t.event_types, t.event_types.c.id == t.suggestions.c.type_id)
    .outerjoin(_accepted_types, _accepted_types.c.id == t.verdicts.c.accepted_type_id)
    .join(t.sentences, t.sentences.c.id == t.suggestions.c.sentence_id)
    .join(t.documents)
    .order_by(t.verdicts.c.id)
)
_ON_TRIGGER = t.verdicts.c.labels.is_(None)
#: The verdicts on cards of the queue: not on triggers that reviewers added unasked, nor on a
#: concordance's lines, which say nothing of the pace or the yield of the queue's next cards.
_ON_CARD = _ON_TRIGGER & t.verdicts.c.evidence.is_not(None) & t.verdicts.c.group_uid.is_(None)


def append(connection: Connection, new: Sequence[AnyVerdict]) -> None:
    item_ids = suggestions.ensure(connection, [(x.sentence_id, x.shown) for x in new])
    type_ids = corpus.event_type_ids(connection)
    same = ["uid", "reviewer", "purpose", "decision", "reason", "comment", "undoes"]
    same += ["round_id", "group_uid"]
    others = [x for x in new if not isinstance(x.shown, Trigger)]
    shown = label_json.encode(connection, [(x.sentence_id, x.shown) for x in others])
    accepted = label_json.encode(connection, [(x.sentence_id, x.accepted) for x in others])
    labels = {x.uid: pair for x, *pair in zip(others, shown, accepted, strict=True)}
    rows = [
        {name: getattr(verdict, name) for name in same}
        | {
            "at": t.now(),
            "suggestion_id": item_id,
            "evidence": msgspec.to_builtins(verdict.evidence),
            "labels": labels.get(verdict.uid),
        }
        | _trigger_columns(verdict, type_ids)
        for verdict, item_id in zip(new, item_ids, strict=True)
    ]
    connection.execute(insert(t.verdicts), rows)


def _trigger_columns(verdict: AnyVerdict, type_ids: Mapping[str, int]) -> dict[str, Any]:
    shown, accepted = verdict.shown, verdict.accepted
    is_trigger = isinstance(shown, Trigger)
    trigger = accepted if is_trigger else None
    return {
        "shown_end": shown.end if is_trigger else None,
        "accepted_start": trigger and trigger.start,
        "accepted_end": trigger and trigger.end,
        "accepted_type_id": trigger and type_ids[trigger.type],
    }


def _verdict(row: Any, names: Mapping[str, str]) -> AnyVerdict:
    kind = KINDS[row.kind]
    if row.labels:
        shown, accepted = (x and label_json.decode(row.kind, x, names) for x in row.labels)
    else:
        shown, accepted = Trigger(row.start, row.shown_end, row.shown_type), None
        if row.accepted_type is not None:
            accepted = Trigger(row.accepted_start, row.accepted_end, row.accepted_type)
    return Verdict(
        reviewer=row.reviewer,
        sentence_id=row.sentence_id,
        shown=shown,
        decision=Decision(row.decision),
        accepted=accepted,
        evidence=row.evidence and msgspec.convert(row.evidence, kind.evidence_type),
        reason=row.reason,
        comment=row.comment,
        purpose=Purpose(row.purpose),
        undoes=row.undoes,
        uid=row.uid,
        round_id=row.round_id,
        group_uid=row.group_uid,
    )


def _logged(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Logged[Any, Any]]:
    names = label_json.current_names(connection)
    return [
        Logged(row.id, row.at, _verdict(row, names), bool(row.queued or row.evidence))
        for row in connection.execute(query)
    ]


def log_of(connection: Connection, kind: Kind[L, E]) -> list[Logged[L, E]]:
    """Every verdict on one kind of item, oldest first."""
    return _logged(connection, _LOG.where(t.suggestions.c.kind == kind.name))


def log(connection: Connection) -> list[Logged]:
    """Every verdict on a trigger, oldest first."""
    return log_of(connection, TRIGGERS)


def logs(connection: Connection, sentence_ids: Iterable[int]) -> dict[int, list[Logged[Any, Any]]]:
    """Each sentence's verdicts of all kinds, oldest first."""
    by_sentence: dict[int, list[Logged[Any, Any]]] = {x: [] for x in sentence_ids}
    for part in in_parts(by_sentence):
        for logged in _logged(
            connection, _LOG.where(among(connection, t.suggestions.c.sentence_id, part))
        ):
            by_sentence[logged.verdict.sentence_id].append(logged)
    return by_sentence


def in_round(
    connection: Connection, round_id: int, reviewer: str | None = None
) -> list[Logged[Any, Any]]:
    query = _LOG.where(t.verdicts.c.round_id == round_id)
    if reviewer is not None:
        query = query.where(t.verdicts.c.reviewer == reviewer)
    return _logged(connection, query)


def sentences_of(connection: Connection, uids: Iterable[str]) -> dict[str, int]:
    """The sentence's id for each of these verdicts that is stored."""
    query = select(t.verdicts.c.uid, t.suggestions.c.sentence_id).join(t.suggestions)
    return {
        uid: sentence_id
        for part in in_parts(uids)
        for uid, sentence_id in connection.execute(
            query.where(among(connection, t.verdicts.c.uid, part))
        )
    }


def judged_sentences(connection: Connection) -> set[int]:
    query = select(t.suggestions.c.sentence_id).join_from(t.verdicts, t.suggestions)
    return set(connection.scalars(query))


def judged_words(connection: Connection) -> pd.Series:
    """The state of each word that has an outcome as a trigger, by its `columns.word_keys`.

    Of several states, "unsettled" counts.
    """
    query = select(*t.suggestions.c["sentence_id", "start"], t.outcomes.c.state)
    query = query.join_from(t.outcomes, t.suggestions)
    query = query.where(t.HAS_OUTCOME, t.suggestions.c.kind == TRIGGERS.name)
    rows = columns.fetch(connection, query.order_by(t.outcomes.c.state.desc()), state=str)
    states = rows["state"].set_axis(columns.word_keys(rows))
    return states[~states.index.duplicated()]


def given_in_groups(
    connection: Connection, reviewer: str | None = None
) -> dict[str, list[tuple[str, int]]]:
    """For each reviewer, the uid and sentence of the verdicts given in groups, oldest first.

    Those that were undone are left out, as are those in withdrawn files.
    """
    v = t.verdicts.c
    undone = select(v.undoes).where(v.undoes.is_not(None)).correlate(None)
    query = select(v.reviewer, v.uid, t.suggestions.c.sentence_id).select_from(
        t.verdicts.join(t.suggestions).join(corpus.SENTENCES_WITH_FILES)
    )
    query = query.where(v.group_uid.is_not(None), v.uid.not_in(undone), t.PRESENT)
    if reviewer is not None:
        query = query.where(v.reviewer == reviewer)
    given = defaultdict(list)
    for name, uid, sentence_id in connection.execute(query.order_by(v.id)):
        given[name].append((uid, sentence_id))
    return given


def last_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(t.verdicts.c.id))) or 0


def latest_words(connection: Connection, reviewer: str, count: int) -> list[tuple[int, int]]:
    """The sentence and first token of a reviewer's latest verdicts on cards, newest first."""
    query = select(*t.suggestions.c["sentence_id", "start"]).join_from(t.verdicts, t.suggestions)
    query = query.where(_ON_CARD, t.verdicts.c.reviewer == reviewer)
    rows = connection.execute(query.order_by(t.verdicts.c.id.desc()).limit(count))
    return [(sentence_id, start) for sentence_id, start in rows]


def latest_times(connection: Connection, count: int) -> list[tuple[str, datetime]]:
    """Who gave each of the latest verdicts on cards, and when, newest first."""
    query = select(*t.verdicts.c["reviewer", "at"]).where(_ON_CARD)
    rows = connection.execute(query.order_by(t.verdicts.c.id.desc()).limit(count))
    return [(reviewer, at) for reviewer, at in rows]


_SETTLED = select(t.outcomes.c.state).join(t.verdicts).where(t.outcomes.c.state != State.UNSETTLED)


def count_settled_after(connection: Connection, verdict_id: int) -> int:
    """How many triggers, suggested or original, have been settled since this verdict."""
    o = t.outcomes.c
    later = select(func.count()).join_from(t.outcomes, t.suggestions).where(t.HAS_OUTCOME)
    later = later.where(
        t.suggestions.c.kind != LINKS.name, o.state != State.UNSETTLED, o.verdict_id > verdict_id
    )
    return connection.execute(later).scalar_one()


def latest_card_states(connection: Connection, count: int) -> list[State]:
    """The states of the cards that were settled last, newest first."""
    query = _SETTLED.where(_ON_CARD).order_by(t.outcomes.c.verdict_id.desc())
    return [State(state) for state in connection.scalars(query.limit(count))]


def set_outcomes(
    connection: Connection, sentence_ids: Iterable[int], new: Iterable[AnyOutcome]
) -> None:
    """Replaces all the outcomes of these sentences."""
    for part in in_parts(sentence_ids):
        connection.execute(delete(t.outcomes).where(t.outcomes.c.sentence_id.in_(part)))
    stored = select(*t.verdicts.c["uid", "id", "suggestion_id"])
    for some in in_parts(new):
        by_uid, rows = {outcome.verdict.uid: outcome for outcome in some}, []
        for row in connection.execute(stored.where(t.verdicts.c.uid.in_(by_uid))):
            outcome = by_uid[row.uid]
            closed = kind_of(outcome.verdict).closed_tokens(outcome)
            rows.append(
                {"suggestion_id": row.suggestion_id, "verdict_id": row.id, "state": outcome.state}
                | {"sentence_id": outcome.verdict.sentence_id}
                | {"closes_from": closed.start, "closes_to": closed.stop}
            )
        connection.execute(insert(t.outcomes), rows)


def outcomes_of(
    connection: Connection,
    kind: Kind[L, E],
    sentence_ids: Iterable[int] | None = None,
    state: State | None = None,
) -> list[StoredOutcome[L, E]]:
    """The outcomes of one kind of item, oldest first."""
    return outcomes_among(connection, [kind], sentence_ids, [state] if state else [])


def outcomes_among(
    connection: Connection,
    kinds: Sequence[Kind[Any, Any]],
    sentence_ids: Iterable[int] | None = None,
    states: Sequence[State] = (),
) -> list[StoredOutcome[Any, Any]]:
    """The outcomes of these kinds of item, oldest first: all, or those in one of the `states`."""
    query: Select[*tuple[Any, ...]] = (
        _LOG.join(t.outcomes, t.outcomes.c.verdict_id == t.verdicts.c.id)
        .add_columns(t.outcomes.c.state)
        .where(t.suggestions.c.kind.in_([kind.name for kind in kinds]))
    )
    if sentence_ids is not None:
        query = query.where(among(connection, t.outcomes.c.sentence_id, sentence_ids))
    if states:
        query = query.where(t.outcomes.c.state.in_(states))
    names = label_json.current_names(connection)
    return [
        StoredOutcome(
            State(row.state),
            _verdict(row, names),
            row.suggestion_id,
            Split(row.split),
            row.document_id,
            row.word,
        )
        for row in connection.execute(query)
    ]


def outcomes(
    connection: Connection, sentence_ids: Iterable[int] | None = None, state: State | None = None
) -> list[StoredOutcome]:
    """The outcomes of suggested triggers, oldest first."""
    return outcomes_of(connection, TRIGGERS, sentence_ids, state)
