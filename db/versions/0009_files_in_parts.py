"""An imported file's bytes in several rows, so that nobody has to hold them all at once."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    with op.batch_alter_table("source_contents") as contents:
        contents.add_column(sa.Column("position", sa.Integer, nullable=False, server_default="0"))
        contents.drop_constraint("pk_source_contents", type_="primary")
        contents.create_primary_key("pk_source_contents", ["source_id", "position"])
