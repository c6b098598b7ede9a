"""A split for each document, and files and event types that have been withdrawn."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("documents", sa.Column("split", sa.Text, nullable=False, server_default="train"))
    op.execute("UPDATE documents SET split = (SELECT split FROM sources WHERE id = source_id)")
    op.add_column("scans", sa.Column("moved", sa.JSON, nullable=False, server_default="{}"))
    for table in ("sources", "event_types"):
        op.add_column(
            table, sa.Column("withdrawn", sa.Boolean, nullable=False, server_default=sa.false())
        )
