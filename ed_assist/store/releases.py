"""Releases. Nothing here changes or removes one."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, insert, select

from ed_assist.store import tables as t


@dataclass(frozen=True)
class Release:
    name: str
    made_at: datetime
    checksum: str
    checksums: dict[str, str]
    changes: list[dict[str, Any]]
    report: dict[str, Any]


def add(connection: Connection, release: Release, patch: bytes, archive: bytes) -> None:
    connection.execute(insert(t.releases), vars(release) | {"patch": patch, "archive": archive})


def listed(connection: Connection) -> list[Release]:
    columns = t.releases.c["name", "made_at", "checksum", "checksums", "changes", "report"]
    return [Release(*row) for row in connection.execute(select(*columns).order_by(t.releases.c.id))]


def patch_and_archive(connection: Connection, name: str) -> tuple[bytes, bytes]:
    row = connection.execute(
        select(t.releases.c.patch, t.releases.c.archive).filter_by(name=name)
    ).one()
    return row.patch, row.archive
