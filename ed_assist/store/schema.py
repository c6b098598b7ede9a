"""A database as a whole: its format, its upgrade, and its copy in another."""

from sqlalchemy import JSON, Connection, MetaData, Table, func, insert, inspect, select, text

from ed_assist.runtime.paths import APP_FOLDER
from ed_assist.store import engines
from ed_assist.store.tables import metadata

ROWS_PER_COPY = 5000
#: One of their rows can be hundreds of megabytes.
BULKY = ("source_contents", "releases", "systems")


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def upgrade(connection: Connection, revision: str = "head") -> None:
    # Imported here because nearly every start needs no migration.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(APP_FOLDER / "db").replace("%", "%%"))
    command.upgrade(config, revision)


def copy(source: Connection, empty: Connection) -> None:
    """Copies a database in its own format, whose tables and columns may differ from today's."""
    upgrade(empty, revision_of(source) or "head")
    (stored := MetaData()).reflect(empty, only=lambda name, _: name != "alembic_version")
    for table in stored.sorted_tables:
        _use_todays_types(table)
        size = 1 if table.name in BULKY else ROWS_PER_COPY
        with source.execute(select(table).execution_options(yield_per=size)) as rows:
            for part in rows.mappings().partitions():
                empty.execute(insert(table), [dict(row) for row in part])
        if not engines.is_sqlite(empty) and "id" in table.c:
            counter = func.pg_get_serial_sequence(table.name, "id")
            empty.execute(select(func.setval(counter, func.max(table.c.id))))


def _use_todays_types(table: Table) -> None:
    """A reflected column has one database's type, where a copy needs a type that suits both."""
    today = metadata.tables.get(table.name)
    for column in table.columns:
        if today is not None and column.name in today.c:
            column.type = today.c[column.name].type
        elif isinstance(column.type, JSON):
            column.type = JSON(none_as_null=True)
