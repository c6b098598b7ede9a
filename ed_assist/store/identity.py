"""The project's own row."""

from collections.abc import Iterable
from uuid import uuid4

from sqlalchemy import Connection, insert, select, update

from ed_assist.corpus import Split
from ed_assist.store import tables as t


def uid(connection: Connection) -> str | None:
    """Tells projects apart in the browser, where many share one address."""
    found: str | None = connection.scalar(select(t.project.c.uid))
    return found


def create(connection: Connection) -> str:
    if found := uid(connection):
        return found
    new = uuid4().hex
    connection.execute(insert(t.project).values(uid=new, revised_splits=list(Split)))
    return new


def revised_splits(connection: Connection) -> list[Split]:
    names = connection.execute(select(t.project.c.revised_splits)).scalar_one()
    return [split for split in Split if split in names]


def set_revised_splits(connection: Connection, splits: Iterable[Split]) -> None:
    connection.execute(update(t.project).values(revised_splits=list(splits)))
