"""The ids by which a browser tells projects apart, although many share one address.

A browser keeps unsent verdicts under an outbox id. A folder can be moved or copied without our
knowing, so a project has an id for each place that its database has been in. It writes under the
last, and takes over what waits under the others. A copy starts afresh, with a `uid` of its own.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from sqlalchemy import Connection, insert, select, update
from sqlalchemy.exc import NoResultFound

from ed_assist.core.corpus import Split
from ed_assist.errors import ProjectError
from ed_assist.runtime.paths import DATABASE_FILE
from ed_assist.store import tables as t
from ed_assist.store.database import Database, StoreError


@dataclass(frozen=True)
class Identity:
    uid: str
    #: An id for each place of the database, oldest first. Before format 0007 it was the `uid`.
    outbox_ids: dict[str, str]

    @property
    def place(self) -> str:
        return list(self.outbox_ids)[-1]


def stored(connection: Connection) -> Identity:
    row = connection.execute(select(t.project.c.uid, t.project.c.outbox_ids)).one()
    return Identity(row.uid, row.outbox_ids or {"": row.uid})


def ensure(database: Database) -> None:
    """Adds a new project's row."""
    with database.read() as connection:
        if connection.scalar(select(t.project.c.uid)):
            return
    with database.write() as connection:
        if not connection.scalar(select(t.project.c.uid)):
            new = vars(_new(_place_of(connection)))
            connection.execute(insert(t.project).values(revised_splits=list(Split), **new))


def claim(database: Database) -> Identity:
    """The project's identity, brought up to date if it has been moved or is a copy."""
    with database.read() as connection:
        before, place = stored(connection), _place_of(connection)
    if any(_is_original(x, place, before.uid) for x in before.outbox_ids):
        due = _new(place)
    elif before.place == place:
        return before
    else:
        others = {x: outbox_id for x, outbox_id in before.outbox_ids.items() if x != place}
        due = Identity(before.uid, others | {place: before.outbox_ids.get(place, uuid4().hex)})
    # A read-only folder can still be looked at.
    with suppress(StoreError), database.write() as connection:
        if (latest := stored(connection)) != before:  # another tab was first
            return latest
        connection.execute(update(t.project).values(vars(due)))
    return due


def renew(connection: Connection) -> None:
    """Gives a restored project a new identity, apart from its original's."""
    connection.execute(update(t.project).values(uid=uuid4().hex, outbox_ids=None))


def _new(place: str) -> Identity:
    uid = uuid4().hex
    return Identity(uid, {place: uid})


def _place_of(connection: Connection) -> str:
    """The path of the SQLite file, or the name of the PostgreSQL database."""
    return str(connection.engine.url.database)


def _is_original(earlier_place: str, place: str, uid: str) -> bool:
    """Whether the project that was in an earlier place is still there, beside this one."""
    file = Path(earlier_place)
    with suppress(OSError, ProjectError, NoResultFound):
        is_this_one = Path(place).exists() and file.samefile(place)
        if file.name == DATABASE_FILE and file.is_file() and not is_this_one:
            with Database(file.parent).read() as connection:
                other = stored(connection)
            return (other.uid, other.place) == (uid, earlier_place)
    return False
