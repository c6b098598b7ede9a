"""Seed words, groups of verdicts, a release's source, and suggestions without votes."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("event_types", sa.Column("seed_words", sa.JSON))
    op.add_column("project", sa.Column("publication", sa.JSON))
    op.add_column("verdicts", sa.Column("group_uid", sa.Text))
    with op.batch_alter_table("rankings") as rankings:
        rankings.alter_column("votes", existing_type=sa.Integer, nullable=True)
