"""Counts of the items other than triggers, quick even where a scan has doubted a million labels."""

from collections.abc import Collection

import pandas as pd
from sqlalchemy import Connection, func, select

from ed_assist.core.corpus import Split
from ed_assist.core.item import E, L
from ed_assist.core.kinds import TRIGGERS, Kind
from ed_assist.store import columns, jobs, study, suggestions
from ed_assist.store import tables as t

_s, _o = t.suggestions.c, t.outcomes.c


def undecided(
    connection: Connection, kind: Kind[L, E], without: Collection[int] = ()
) -> dict[Split, int]:
    """The number of suggestions in each split that have no outcome, and are in no open round.

    The ids in `without` are not counted.
    """
    rows = _suggested(connection)
    rows = rows[rows["kind"] == kind.name]
    in_rounds = study.items_in_open_rounds(connection, kind)
    nearby = rows["id"][rows["sentence_id"].isin({item.sentence_id for item in in_rounds})]
    taken = [x.id for x in suggestions.by_ids(connection, nearby.tolist()) if x.item in in_rounds]
    decided = columns.numbers(connection, select(_o.suggestion_id))
    documents = rows["document_id"][
        ~rows["id"].isin(decided) & ~rows["id"].isin([*taken, *without])
    ]
    return {x: int(documents.isin(columns.documents_in(connection, [x])).sum()) for x in Split}


def _suggested(connection: Connection) -> pd.DataFrame:
    """The latest scans' suggestions other than triggers. Only a job or an import changes them."""
    query = select(*_s["id", "kind", "sentence_id"], t.sentences.c.document_id).join(t.sentences)
    query = query.where(_s.kind != TRIGGERS.name, _s.evidence.is_not(None))
    job, last_id = jobs.latest(connection), connection.scalar(select(func.max(_s.id)))
    version = job and (job.created_at, job.state), last_id, columns.imports(connection)
    return columns.cached(
        connection, "suggested", version, lambda: columns.fetch(connection, query, kind="category")
    )
