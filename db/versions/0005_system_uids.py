"""A value that tells a system from an earlier one of the same id, whose cache may remain."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("systems", sa.Column("uid", sa.Text, nullable=False, server_default=""))
