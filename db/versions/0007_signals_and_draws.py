"""The signals that verdicts reweigh, cards drawn at random, and the goal of a review."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("project", sa.Column("goal", sa.Double))
    op.add_column("rankings", sa.Column("signals", sa.JSON))
    op.add_column("scans", sa.Column("turnover", sa.JSON))
    queued = sa.Column("queued", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("suggestions", queued)
    op.execute(
        "UPDATE suggestions SET queued = true WHERE id IN (SELECT suggestion_id FROM rankings "
        "UNION SELECT suggestion_id FROM verdicts WHERE evidence IS NOT NULL)"
    )
    op.create_table(
        "draws",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("scan_id", sa.Integer, nullable=False),
        sa.Column("last_verdict_id", sa.Integer, nullable=False),
        sa.Column("arrangement", sa.Text, nullable=False),
        sa.Column("frames", sa.JSON, nullable=False),
        sa.Column("cards", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_draws"),
        sa.ForeignKeyConstraint(["scan_id"], ["scans.id"], name="fk_draws_scan_id"),
    )
