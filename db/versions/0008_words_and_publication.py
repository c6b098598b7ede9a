"""Seed words, verdicts given in a group, and what a release says of its source."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("event_types", sa.Column("seed_words", sa.JSON))
    op.add_column("project", sa.Column("publication", sa.JSON))
    op.add_column("verdicts", sa.Column("group_uid", sa.Text))
