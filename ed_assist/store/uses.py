"""Where the labels and the judged words stand in the word index, to find those near a card."""

import numpy as np
import pandas as pd
from sqlalchemy import BigInteger, Connection, Integer, cast, func, select

from ed_assist.core.verdict import State
from ed_assist.store import columns
from ed_assist.store import tables as t
from ed_assist.store.words import WordIndex

#: A row's `key` is its lemma or type, shifted by this many bits, and then its position.
POSITION_BITS = 32
_START_BITS, _TYPE_BITS = 14, 16


def labelled(connection: Connection, index: WordIndex, by: str) -> pd.DataFrame:
    """The original labels' `position` and `type_id`, sorted by `by`: "lemma" or "type_id"."""

    def read() -> pd.DataFrame:
        table = _placed(index, columns.present_triggers(connection))
        key = (table[by].to_numpy() << POSITION_BITS) + table["position"].to_numpy()
        return table[["position", "type_id"]].assign(key=key).sort_values("key", ignore_index=True)

    arrangement = connection.scalar(select(t.project.c.arrangement))
    version = columns.labels_version(connection), arrangement, len(index.form_at)
    return columns.cached(connection, f"labels-by-{by}", version, read)


def judged(connection: Connection, index: WordIndex) -> pd.DataFrame:
    """The accepted and the rejected words: `position`, `lemma`, `type_id` and `is_label`."""
    v, s, o = t.verdicts.c, t.suggestions.c, t.outcomes.c
    # One number a row, since thousands of rows are read for each batch of cards.
    word = cast(o.sentence_id, BigInteger) * 2**_START_BITS + func.coalesce(
        v.accepted_start, s.start
    )
    packed = (word * 2**_TYPE_BITS + t.event_types.c.counts_as) * 2
    packed += cast(v.accepted_start.is_not(None), Integer)
    query = (
        select(packed)
        .select_from(t.outcomes.join(t.verdicts))
        .join(t.suggestions, s.id == o.suggestion_id)
        .join(t.event_types, t.event_types.c.id == func.coalesce(v.accepted_type_id, s.type_id))
        .where(o.state != State.UNSETTLED, v.labels.is_(None), t.TYPE_IN_USE)
    )
    rest, is_label = np.divmod(columns.numbers(connection, query), 2)
    rest, type_id = np.divmod(rest, 2**_TYPE_BITS)
    sentence_id, start = np.divmod(rest, 2**_START_BITS)
    table = {"sentence_id": sentence_id, "start": start, "type_id": type_id}
    return _placed(index, pd.DataFrame(table | {"is_label": is_label == 1}))


def _placed(index: WordIndex, words: pd.DataFrame) -> pd.DataFrame:
    # An import may have ended since the index was taken.
    words = words[words["sentence_id"] <= index.sentence_ids[-1]]
    positions = index.positions_of(words)
    placed: pd.DataFrame = words.assign(position=positions, lemma=index.lemma_at(positions))
    return placed
