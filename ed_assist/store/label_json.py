"""The JSON in which the label of any item but a trigger is stored.

Its event types have their stored names, which never change. So a verdict follows a type that is
renamed or merged, and follows it back when that is undone.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, select

from ed_assist.core.corpus import Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.item import Label
from ed_assist.core.kinds import KINDS
from ed_assist.store import corpus
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts


def current_names(connection: Connection) -> dict[str, str]:
    """The current name for each type's stored name, as `decode` takes them."""
    return dict(connection.execute(select(*t.event_types.c["name", "current_name"])).all())


def decode(kind: str, stored: Any, names: Mapping[str, str]) -> Any:
    return msgspec.convert(stored, KINDS[kind].label_type).renamed(names)


def encode(connection: Connection, labels: Sequence[tuple[int, Label | None]]) -> list[Any]:
    """The JSON for each (sentence id, label)."""
    corrected = {sentence_id for sentence_id, x in labels if isinstance(x, Correction)}
    if not corrected:
        return [msgspec.to_builtins(label) for _, label in labels]
    name_of = {row.id: row.name for row in connection.execute(select(t.event_types))}
    names = {name: name_of[type_id] for name, type_id in corpus.event_type_ids(connection).items()}
    # After a merge, one current name stands for several stored ones. A label keeps its own.
    originals = select(t.triggers, *t.event_types.c["name", "current_name"]).join(t.event_types)
    originals = originals.where(t.event_types.c.counts_as != t.event_types.c.id)
    imported = {
        (row.sentence_id, Trigger(row.start, row.end, row.current_name)): row.name
        for part in in_parts(corrected)
        for row in connection.execute(originals.where(t.triggers.c.sentence_id.in_(part)))
    }

    def as_stored(sentence_id: int, label: Label | None) -> Label | None:
        if isinstance(label, Correction) and (name := imported.get((sentence_id, label.before))):
            return label.renamed(names | {label.before.type: name})
        return label and label.renamed(names)

    return [msgspec.to_builtins(as_stored(*pair)) for pair in labels]
