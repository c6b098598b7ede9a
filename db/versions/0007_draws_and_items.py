"""Signals, drawn cards and a goal for the queue; changes of event types; and rows for all items.

In format 0006 a document's link suggestions were one JSON value, and a verdict on a link was stored
as one on its first event, with the link in `on_link`. A flag on a label was a verdict on a
trigger, and becomes an unsure one on the label.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    _add_signals_and_draws()
    _add_type_changes()
    with _altering("suggestions") as table:
        table.alter_column("type_id", nullable=True)
        table.alter_column("end", nullable=True)
        table.add_column(sa.Column("label", JSON))
        table.add_column(sa.Column("evidence", JSON))
    with _altering("verdicts") as table:
        table.alter_column("shown_end", nullable=True)
        table.add_column(sa.Column("labels", JSON))
    _Items(op.get_bind()).move()
    with _altering("verdicts") as table:
        table.drop_column("on_link")
    op.drop_table("link_suggestions")
    _add_kinds_of_round()


def _add_signals_and_draws() -> None:
    op.add_column("project", sa.Column("goal", sa.Double))
    op.add_column("project", sa.Column("previous_splits", JSON))
    op.add_column("project", sa.Column("outbox_ids", JSON))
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


def _add_type_changes() -> None:
    op.add_column("project", sa.Column("type_changes", JSON))
    op.add_column("project", sa.Column("exports_type_changes", sa.Boolean))
    op.add_column("event_types", sa.Column("current_name", sa.Text))
    op.add_column("event_types", sa.Column("counts_as", sa.Integer))
    op.execute("UPDATE event_types SET current_name = name, counts_as = id")


def _add_kinds_of_round() -> None:
    op.add_column("rounds", sa.Column("kind", sa.Text, nullable=False, server_default="trigger"))
    with _altering("round_cards") as table:
        table.alter_column("type_id", nullable=True)
        table.alter_column("end", nullable=True)
        table.add_column(sa.Column("label", JSON))
        # Several links, or several labels, can start at one word.
        table.drop_constraint("uq_round_cards_round_id_sentence_id_start")
        table.create_index("ix_round_cards_round_id_sentence_id", ["round_id", "sentence_id"])


@contextmanager
def _altering(name: str) -> Iterator[Any]:
    """SQLite alters a table by copying it, so the rows that refer to it must wait meanwhile."""
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    if is_sqlite:
        op.execute("PRAGMA defer_foreign_keys = ON")
    with op.batch_alter_table(name) as table:
        yield table
    if is_sqlite:
        op.execute("PRAGMA defer_foreign_keys = OFF")


class _Items:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        (metadata := sa.MetaData()).reflect(connection)
        self._tables = metadata.tables
        self._ids: dict[tuple[Any, ...], int] = {}

    def move(self) -> None:
        for document_id, suggestions in self._rows(sa.select(self._tables["link_suggestions"])):
            sentences = self._tables["sentences"].c
            in_document = sa.select(sentences.position, sentences.id)
            ids = dict(self._rows(in_document.where(sentences.document_id == document_id)))
            for shown in suggestions:
                self._link_id(ids[shown["link"]["first"][0]], shown["link"], _evidence(shown))
        self._move_verdicts()

    def _move_verdicts(self) -> None:
        verdicts, suggestions = self._tables["verdicts"], self._tables["suggestions"]
        types, flags = self._tables["event_types"], verdicts.alias()
        log = sa.select(verdicts, *suggestions.c["sentence_id", "start"], types.c.name)
        log = log.join_from(verdicts, suggestions).join(types, types.c.id == suggestions.c.type_id)
        flag_uids = sa.select(flags.c.uid).where(flags.c.decision == "flag")
        on_label = (verdicts.c.decision == "flag") | verdicts.c.undoes.in_(flag_uids)
        by_item = defaultdict(list)
        for row in self._rows(
            log.where(verdicts.c.on_link.is_not(None) | on_label).order_by(verdicts.c.id)
        ):
            moved = self._on_link(row) if row.on_link else self._on_label(row)
            update = sa.update(verdicts).filter_by(id=row.id).values(shown_end=None, **moved)
            self._connection.execute(update)
            by_item[moved["suggestion_id"]].append(row)
        withdrawn = self._withdrawn_sentences()
        for item_id, rows in by_item.items():
            if rows[0].sentence_id not in withdrawn and (outcome := _outcome(rows)):
                item = {"suggestion_id": item_id, "sentence_id": rows[0].sentence_id}
                row = item | outcome | {"closes_from": 0, "closes_to": 0}
                self._connection.execute(sa.insert(self._tables["outcomes"]).values(row))

    def _on_link(self, row: Any) -> dict[str, Any]:
        shown, relation = row.on_link["shown"], row.on_link["accepted"]
        item_id = self._link_id(row.sentence_id, shown["link"], sa.null())
        labels = [shown["link"], relation and shown["link"] | {"relation": relation}]
        return {"suggestion_id": item_id, "labels": labels, "evidence": _evidence(shown)}

    def _on_label(self, row: Any) -> dict[str, Any]:
        label = {"start": row.start, "end": row.shown_end, "type": row.name}
        shown = {"before": label, "after": None}
        item = {"kind": "label", "sentence_id": row.sentence_id, "start": row.start, "label": shown}
        return {
            "suggestion_id": self._item_id((row.sentence_id, *label.values()), item),
            "labels": [shown, None],
            "decision": "unsure" if row.decision == "flag" else row.decision,
        }

    def _link_id(self, sentence_id: int, link: dict[str, Any], evidence: Any) -> int:
        item = {"kind": "link", "sentence_id": sentence_id, "start": link["first"][1]}
        key = sentence_id, *link["first"], *link["second"]
        return self._item_id(key, item | {"label": link, "evidence": evidence})

    def _item_id(self, key: tuple[Any, ...], item: dict[str, Any]) -> int:
        if key not in self._ids:
            new = sa.insert(self._tables["suggestions"]).values(item)
            primary_key: Any = self._connection.execute(new).inserted_primary_key
            self._ids[key] = primary_key[0]
        return self._ids[key]

    def _withdrawn_sentences(self) -> set[int]:
        sentences, documents, sources = map(self._tables.__getitem__, _PLACE)
        query = sa.select(sentences.c.id).select_from(sentences.join(documents).join(sources))
        return set(self._connection.scalars(query.where(sources.c.withdrawn)))

    def _rows(self, query: sa.Select[*tuple[Any, ...]]) -> Sequence[Any]:
        return self._connection.execute(query).all()


_PLACE = "sentences", "documents", "sources"


def _evidence(shown: dict[str, Any]) -> dict[str, Any]:
    return {"confidence": shown["confidence"], "implied": shown["implied"]}


def _outcome(log: Sequence[Any]) -> dict[str, Any] | None:
    """The rule of this format for one item: each person's last answer since any adjudication."""
    undone, standing = {row.undoes for row in log}, list[Any]()
    for row in log:
        if row.decision != "undo" and row.uid not in undone:
            is_ruling = row.purpose == "adjudication"
            standing = [x for x in standing if x.reviewer != row.reviewer and not is_ruling] + [row]
    if not standing:
        return None
    (decision, _), *others = {
        (row.decision, row.on_link and row.on_link["accepted"]) for row in standing
    }
    states = {
        "accept": "accepted",
        "reject": "rejected",
        "unsure": "unsettled",
        "flag": "unsettled",
    }
    return {"state": "unsettled" if others else states[decision], "verdict_id": standing[-1].id}
