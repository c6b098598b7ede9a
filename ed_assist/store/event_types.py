"""Event types, their guidelines, and labelled examples of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Select, insert, select, update

from ed_assist.core.verdict import State
from ed_assist.store import columns
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts

#: The triggers that verdicts have added, with the columns of `columns.SPAN`.
ACCEPTED = (
    select(
        t.outcomes.c.sentence_id,
        *(t.verdicts.c[f"accepted_{name}"].label(name) for name in ("start", "end", "type_id")),
    )
    .join(t.verdicts)
    .where(t.outcomes.c.state == State.ACCEPTED, t.verdicts.c.accepted_type_id.is_not(None))
    .distinct()
)


@dataclass(frozen=True)
class EventType:
    id: int
    name: str
    guideline: str
    labels: int  # original and accepted triggers

    @property
    def colour(self) -> int:
        return self.id - 1


def ids(connection: Connection) -> dict[str, int]:
    return {row.name: row.id for row in connection.execute(select(t.event_types))}


def ensure(connection: Connection, names: Iterable[str]) -> dict[str, int]:
    """Every type's id, after adding those of `names` that are new."""
    names, c = set(names), t.event_types.c
    if back := names.intersection(connection.scalars(select(c.name).where(c.withdrawn))):
        connection.execute(update(t.event_types).where(c.name.in_(back)).values(withdrawn=False))
    if new := sorted(names - ids(connection).keys()):
        connection.execute(insert(t.event_types), [{"name": n, "guideline": ""} for n in new])
    return ids(connection)


def set_guideline(connection: Connection, name: str, guideline: str) -> None:
    named = t.event_types.c.name == name
    connection.execute(update(t.event_types).where(named).values(guideline=guideline))


def withdraw_unused(connection: Connection, sentence_ids: Select[int]) -> None:
    """Withdraws the types that only these sentences, now withdrawn, have a use for."""
    theirs = select(t.triggers.c.type_id).where(t.triggers.c.sentence_id.in_(sentence_ids))
    unused = [each.id for each in listed(connection) if not each.labels and not each.guideline]
    chosen = t.event_types.c.id.in_(unused) & t.event_types.c.id.in_(theirs)
    connection.execute(update(t.event_types).where(chosen).values(withdrawn=True))


def listed(connection: Connection) -> list[EventType]:
    """By name."""
    original = np.bincount(columns.present_triggers(connection)["type_id"])
    labels = Counter(dict(enumerate(original.tolist())))
    labels.update(connection.scalars(select(ACCEPTED.subquery().c.type_id)))
    rows = sorted(connection.execute(select(t.event_types)), key=lambda row: row.name)
    return [
        EventType(r.id, r.name, r.guideline, labels[r.id])
        for r in rows
        if labels[r.id] or not r.withdrawn
    ]


def samples(connection: Connection, size: int) -> dict[int, list[tuple[list[str], int, int]]]:
    """By a type's id: tokens, start and end of some of its triggers, spread over the corpus."""
    triggers = columns.present_triggers(connection)
    spread = np.argsort((triggers["id"].to_numpy() % 97).astype(np.int8), kind="stable")
    types = pd.Series(triggers["type_id"].to_numpy()[spread])
    chosen = triggers.iloc[spread[types.groupby(types).cumcount() < size]]
    texts = select(t.sentences.c.id, t.sentences.c.tokens)
    tokens = {
        own: words
        for part in in_parts(chosen["sentence_id"].unique().tolist())
        for own, words in connection.execute(texts.where(t.sentences.c.id.in_(part)))
    }
    found = defaultdict(list)
    for owner, start, end, type_id in chosen[columns.SPAN].itertuples(index=False):
        found[type_id].append((tokens[owner], start, end))
    return found
