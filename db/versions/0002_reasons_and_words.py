"""Each suggestion's word, by which verdicts reorder the queue, and each ranking's reason."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("rankings", sa.Column("why", sa.Text, nullable=False, server_default=""))
    op.add_column(
        "rankings", sa.Column("new_word", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("suggestions", sa.Column("word", sa.Text, nullable=False, server_default=""))

    suggestions = sa.table("suggestions", *map(sa.column, ["id", "sentence_id", "start", "word"]))
    sentences = sa.table("sentences", sa.column("id"), sa.column("tokens", sa.JSON))
    connection = op.get_bind()
    rows = connection.execute(
        sa.select(suggestions.c.id, suggestions.c.start, sentences.c.tokens).where(
            suggestions.c.sentence_id == sentences.c.id
        )
    )
    if words := [{"own": own, "word": tokens[start].lower()} for own, start, tokens in rows]:
        connection.execute(
            suggestions.update().where(suggestions.c.id == sa.bindparam("own")), words
        )
