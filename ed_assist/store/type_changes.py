"""Renamed, merged and removed event types.

Labels and verdicts keep the type that they were stored with. The project keeps a list of changes,
from which each stored type gets its `current_name` and the id that it `counts_as`. Queries read
those two columns, so a change is undone by taking it off the list.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from sqlalchemy import Connection, bindparam, select, update

from ed_assist.store import tables as t


@dataclass(frozen=True)
class TypeChange:
    old: str
    new: str | None  # None for a removal
    merges: bool = False  # whether `new` was another type already

    def __str__(self) -> str:
        if self.new is None:
            return f"Removed {self.old}"
        return (
            f"Merged {self.old} into {self.new}"
            if self.merges
            else f"Renamed {self.old} to {self.new}"
        )


def listed(connection: Connection) -> list[TypeChange]:
    """The changes in force, oldest first."""
    stored = connection.scalar(select(t.project.c.type_changes))
    return msgspec.convert(stored or [], list[TypeChange])


def current_names(connection: Connection) -> dict[str, str]:
    """For each name that a type has had, the name that it has now."""
    names: dict[str, str] = {}
    for change in reversed(listed(connection)):
        if change.new is not None:
            names[change.old] = names.get(change.new, change.new)
    return names


def removed_names(connection: Connection) -> set[str]:
    """The names of the removed types, with those that they had before."""
    removed = {change.old for change in listed(connection) if change.new is None}
    return removed | {old for old, new in current_names(connection).items() if new in removed}


def store(connection: Connection, changes: Sequence[TypeChange]) -> None:
    connection.execute(update(t.project).values(type_changes=msgspec.to_builtins(changes)))
    update_types(connection)


def update_types(connection: Connection) -> None:
    """Works out every type's `current_name` and `counts_as` from the changes."""
    stored = {row.name: row.id for row in connection.execute(select(t.event_types))}
    ids, names = dict(stored), current_names(connection)
    for change in listed(connection):
        type_id = ids.pop(change.old)
        if change.new is not None and not (change.merges and change.new in ids):
            ids[change.new] = type_id
    rows = [
        {
            "type": type_id,
            "current_name": (current := names.get(name, name)),
            "counts_as": ids.get(current),
        }
        for name, type_id in stored.items()
    ]
    connection.execute(update(t.event_types).where(t.event_types.c.id == bindparam("type")), rows)


def are_exported(connection: Connection) -> bool:
    """Whether exports make the changes in the files' own labels too."""
    return bool(connection.scalar(select(t.project.c.exports_type_changes)))


def set_exported(connection: Connection, *, on: bool) -> None:
    connection.execute(update(t.project).values(exports_type_changes=on))
