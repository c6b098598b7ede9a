"""Counts of the items other than triggers, made in SQL since a corpus may have very many."""

from collections import Counter

from sqlalchemy import Connection, func, select

from ed_assist.core.corpus import Split
from ed_assist.core.kinds import TRIGGERS
from ed_assist.core.verdict import State
from ed_assist.store import corpus
from ed_assist.store import tables as t


def by_state(connection: Connection) -> Counter[tuple[str, Split, State | None]]:
    """The number of items for each kind, split and state. An undecided suggestion has None."""
    s, o = t.suggestions.c, t.outcomes.c
    groups = s.kind, t.documents.c.split, o.state
    joined = t.suggestions.join(corpus.SENTENCES_WITH_FILES)
    query = (
        select(*groups, func.count())
        .select_from(joined.outerjoin(t.outcomes, o.suggestion_id == s.id))
        .where(s.kind != TRIGGERS.name, t.PRESENT, s.evidence.is_not(None) | o.state.is_not(None))
        .group_by(*groups)
    )
    rows = connection.execute(query)
    return Counter(
        {(kind, Split(split), state and State(state)): n for kind, split, state, n in rows}
    )
