"""Temporal links, the cells of experiments, and a stamp for the documents' splits."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("project", sa.Column("arrangement", sa.Text, nullable=False, server_default=""))
    op.add_column("verdicts", sa.Column("on_link", sa.JSON))
    _per_document(
        "link_marks", sa.Column("is_full", sa.Boolean, nullable=False), sa.Column("links", sa.JSON)
    )
    _per_document("link_suggestions", sa.Column("suggestions", sa.JSON, nullable=False))
    op.create_table(
        "cells",
        sa.Column("id", sa.Integer, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("key", "labels")),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("cell", "result")),
        sa.PrimaryKeyConstraint("id", name="pk_cells"),
        sa.UniqueConstraint("key", name="uq_cells_key"),
    )


def _per_document(name: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        sa.Column("document_id", sa.Integer, nullable=False, autoincrement=False),
        *columns,
        sa.PrimaryKeyConstraint("document_id", name=f"pk_{name}"),
        sa.ForeignKeyConstraint(["document_id"], ["documents.id"], name=f"fk_{name}_document_id"),
    )
