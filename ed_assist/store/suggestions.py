"""Suggestions: their lasting ids, and what the current scan says of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    Connection,
    and_,
    bindparam,
    func,
    insert,
    select,
    update,
)

from ed_assist.core.corpus import Trigger
from ed_assist.core.verdict import Evidence, Signals
from ed_assist.store import event_types
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts

KIND = "trigger"
CURRENT_SCAN = (
    select(func.max(t.scans.c.id)).where(t.scans.c.finished_at.is_not(None)).scalar_subquery()
)


@dataclass(frozen=True)
class Ranked:
    id: int
    sentence_id: int
    trigger: Trigger
    evidence: Evidence | None  # None when the current scan does not suggest it


def ensure(
    connection: Connection, wanted: Sequence[tuple[int, Trigger]], *, queued: bool = False
) -> list[int]:
    """The id of each (sentence id, trigger), adding the new ones. A scan's are `queued`."""
    type_ids = event_types.ids(connection)
    keys = [(sentence_id, x.start, type_ids[x.type]) for sentence_id, x in wanted]
    s = t.suggestions.c

    def known() -> dict[tuple[int, int, int], int]:
        nearby = select(s.sentence_id, s.start, s.type_id, s.id).where(
            s.kind == KIND, s.sentence_id.in_({key[0] for key in keys})
        )
        return {(owner, at, kind): own for owner, at, kind, own in connection.execute(nearby).all()}

    present = known()
    new = {key: x.end for key, (_, x) in zip(keys, wanted, strict=True) if key not in present}
    if new:
        owners = t.sentences.c.id.in_({sentence_id for sentence_id, _, _ in new})
        texts = connection.execute(select(t.sentences.c.id, t.sentences.c.tokens).where(owners))
        tokens = dict(texts.all())
        rows = [
            {"sentence_id": owner, "start": start, "type_id": type_id, "end": end}
            | {"kind": KIND, "word": tokens[owner][start].lower(), "queued": queued}
            for (owner, start, type_id), end in new.items()
        ]
        connection.execute(insert(t.suggestions), rows)
        present = known()
    return [present[key] for key in keys]


def ends(connection: Connection, ids: Collection[int]) -> dict[int, int]:
    s = t.suggestions.c
    return dict(connection.execute(select(s.id, s.end).where(s.id.in_(ids))).all())


def set_ends(connection: Connection, changed: dict[int, int]) -> None:
    if changed:
        connection.execute(
            update(t.suggestions).where(t.suggestions.c.id == bindparam("suggestion")),
            [{"suggestion": suggestion, "end": end} for suggestion, end in changed.items()],
        )


_IN_CURRENT_SCAN = and_(
    t.rankings.c.suggestion_id == t.suggestions.c.id, t.rankings.c.scan_id == CURRENT_SCAN
)
WITH_EVIDENCE = select(
    t.suggestions,
    t.event_types.c.name,
    *t.rankings.c["scan_id", "rank", "confidence", "votes", "score", "why", "new_word"],
    t.rankings.c.signals,
).select_from(t.suggestions.join(t.event_types).outerjoin(t.rankings, _IN_CURRENT_SCAN))


def by_ids(connection: Connection, ids: Sequence[int]) -> list[Ranked]:
    """In the order given, without those that do not exist."""
    found = {
        row.id: ranked(row)
        for part in in_parts(ids)
        for row in connection.execute(WITH_EVIDENCE.where(t.suggestions.c.id.in_(part)))
    }
    return [found[each] for each in ids if each in found]


def ranked(row: Any) -> Ranked:
    evidence = None
    if row.scan_id is not None:
        said = row.scan_id, row.confidence, row.votes, row.score, row.why, row.new_word
        evidence = Evidence(*said, signals=row.signals and Signals(*row.signals))
    return Ranked(row.id, row.sentence_id, Trigger(row.start, row.end, row.name), evidence)
