"""The tables. A change here needs a migration in `db/versions` and a new `REVISION`."""

from collections.abc import Mapping
from dataclasses import fields
from datetime import UTC, datetime
from typing import Any, get_type_hints

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    TypeDecorator,
    UnicodeText,
    UniqueConstraint,
    false,
    insert,
    select,
)

from ed_assist.core.evidence import Evidence

REVISION = "0009"
SCAN_EVIDENCE = [
    x.name for x in fields(Evidence) if x.name not in ("scan_id", "accept_probability")
]
#: The largest id that both databases can be asked about.
MAX_ID = 2**31 - 1

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


class Text(TypeDecorator[str]):
    """Text that can hold U+0000, which PostgreSQL refuses: there it is escaped with U+FFFE."""

    impl = UnicodeText
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        if value is None or dialect.name == "sqlite":
            return value
        return value.replace("\ufffe", "\ufffe1").replace("\0", "\ufffe0")

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        if value is None or dialect.name == "sqlite":
            return value
        return value.replace("\ufffe0", "\0").replace("\ufffe1", "\ufffe")


def now() -> datetime:
    """The current time as it is stored: in UTC, without a zone."""
    return datetime.now(UTC).replace(tzinfo=None)


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _foreign_key(name: str, table: str, *, nullable: bool = False, **options: Any) -> Column[int]:
    return Column(name, Integer, ForeignKey(f"{table}.id"), nullable=nullable, **options)


def _evidence_columns() -> list[Column[Any]]:
    """A column for each field that a scan fills in."""
    plain = {float: Double, int: Integer, str: Text, bool: Boolean}
    optional = {int | None: Integer()}
    return [
        _required(name, plain[kind])
        if kind in plain
        else Column(name, optional.get(kind, JSON(none_as_null=True)))
        for name, kind in get_type_hints(Evidence).items()
        if name in SCAN_EVIDENCE
    ]


project = Table(
    "project",
    metadata,
    Column("uid", Text, primary_key=True),
    _required("revised_splits", JSON),
    _required("is_study", Boolean, server_default=false()),
    _required("rounds_only", Boolean, server_default=false()),  # for annotators
    Column("reasons", JSON(none_as_null=True)),  # None for the usual ones
    # A random value, renewed when a document is moved or withdrawn, so that caches can tell.
    _required("arrangement", Text, server_default=""),
    Column("goal", Double),  # the share of the queue's misses that review is to find
    Column("previous_splits", JSON(none_as_null=True)),  # before the last draw, to undo it
    Column("outbox_ids", JSON(none_as_null=True)),  # for each place that the database has been in
    Column("type_changes", JSON(none_as_null=True)),
    Column("exports_type_changes", Boolean),
    Column("publication", JSON(none_as_null=True)),  # the source, licence and citation of releases
)

# The corpus as imported. Only splits, guidelines and what is withdrawn ever change.

sources = Table(
    "sources",
    metadata,
    _id(),
    _required("name", Text, unique=True),
    _required("format", Text),
    _required("split", Text),  # as it was given; each document has its own
    _required("checksum", Text),
    _required("imported_at", DateTime),
    _required("withdrawn", Boolean, server_default=false()),
)
PRESENT = ~sources.c.withdrawn
source_contents = Table(
    "source_contents",
    metadata,
    _foreign_key("source_id", "sources", primary_key=True),
    _required("position", Integer, primary_key=True, server_default="0"),  # of a part of the file
    _required("data", LargeBinary),
)
documents = Table(
    "documents",
    metadata,
    _id(),
    _foreign_key("source_id", "sources"),
    _required("position", Integer),
    _required("name", Text, index=True),
    _required("split", Text, server_default="train"),
    UniqueConstraint("source_id", "position"),
)
sentences = Table(
    "sentences",
    metadata,
    _id(),
    _foreign_key("document_id", "documents"),
    _required("position", Integer),
    _required("annotated", Boolean),
    _required("tokens", JSON),
    UniqueConstraint("document_id", "position"),
)
event_types = Table(
    "event_types",
    metadata,
    _id(),
    _required("name", Text, unique=True),
    _required("guideline", Text),
    _required("withdrawn", Boolean, server_default=false()),
    # What renaming and merging have made of it. A removed type counts as None.
    Column("current_name", Text),
    Column("counts_as", Integer),
    Column("seed_words", JSON(none_as_null=True)),
)
TYPE_IN_USE = event_types.c.counts_as.is_not(None)
triggers = Table(
    "triggers",
    metadata,
    _id(),
    _foreign_key("sentence_id", "sentences", index=True),
    _required("start", Integer),
    _required("end", Integer),
    _foreign_key("type_id", "event_types", index=True),
)

# What the finder says. A scan's rows stay out of sight until it has a `finished_at`.

suggestions = Table(
    "suggestions",
    metadata,
    _id(),
    _required("kind", Text),
    _foreign_key("sentence_id", "sentences"),
    _required("start", Integer),
    _foreign_key("type_id", "event_types", nullable=True),  # of a trigger
    Column("end", Integer),
    _required("word", Text, server_default=""),  # the first token, in lower case
    _required("queued", Boolean, server_default=false()),  # made by a scan, not by a verdict
    # For any other kind of item. The evidence is None when the latest scan does not suggest it.
    Column("label", JSON(none_as_null=True)),
    Column("evidence", JSON(none_as_null=True)),
    UniqueConstraint("sentence_id", "start", "type_id", "kind"),
)
scans = Table(
    "scans",
    metadata,
    _id(),
    _required("settings", JSON),
    # The labels that it saw: these sources in these splits, and the log up to this verdict.
    _required("source_splits", JSON),
    _required("moved", JSON, server_default="{}"),  # documents in another split than their source
    _required("last_verdict_id", Integer),
    Column("summary", JSON),
    Column("finished_at", DateTime),
    # For each split, the misses expected among the words that it added, and those it dropped.
    Column("turnover", JSON(none_as_null=True)),
)
rankings = Table(
    "rankings",
    metadata,
    _foreign_key("scan_id", "scans", primary_key=True),
    Column("rank", Integer, primary_key=True),
    _foreign_key("suggestion_id", "suggestions"),
    *_evidence_columns(),
    UniqueConstraint("suggestion_id", "scan_id"),
)
token_scores = Table(
    "token_scores",
    metadata,
    _foreign_key("scan_id", "scans", primary_key=True),
    _foreign_key("sentence_id", "sentences", primary_key=True),
    _required("cells", JSON),  # [token, type, confidence] for each token's best types
)
predictions = Table(  # the detector's, on dev and test
    "predictions",
    metadata,
    _id(),
    _foreign_key("scan_id", "scans", index=True),
    _foreign_key("sentence_id", "sentences"),
    _required("start", Integer),
    _required("end", Integer),
    _foreign_key("type_id", "event_types"),
)

# What people say. `verdicts` is append-only, and `outcomes` can be rebuilt from it.

verdicts = Table(
    "verdicts",
    metadata,
    _id(),
    _required("uid", Text, unique=True),
    _required("reviewer", Text),
    _required("at", DateTime),
    _required("purpose", Text),
    _required("decision", Text),
    _foreign_key("suggestion_id", "suggestions", index=True),
    Column("shown_end", Integer),
    Column("evidence", JSON(none_as_null=True)),
    Column("accepted_start", Integer),
    Column("accepted_end", Integer),
    _foreign_key("accepted_type_id", "event_types", nullable=True),
    _required("reason", Text),
    _required("comment", Text),
    Column("undoes", Text),
    Column("round_id", Integer, index=True),  # SQLite cannot add a foreign key to a table in use
    Column("labels", JSON(none_as_null=True)),  # shown and accepted, unless they are triggers
    Column("group_uid", Text),  # shared by the verdicts that one key press gave in a concordance
)
outcomes = Table(
    "outcomes",
    metadata,
    _foreign_key("suggestion_id", "suggestions", primary_key=True),
    _foreign_key("sentence_id", "sentences", index=True),
    _required("state", Text),
    _foreign_key("verdict_id", "verdicts"),
    # The tokens whose suggestions of other types leave the queue with this one.
    _required("closes_from", Integer),
    _required("closes_to", Integer),
)
#: A join with `outcomes` implies this. Without it, SQLite may walk all suggestions to find a kind.
HAS_OUTCOME = suggestions.c.id.in_(select(outcomes.c.suggestion_id).correlate(None))
holds = Table(  # cards that are reserved for one reviewer, for a few minutes
    "holds",
    metadata,
    _foreign_key("sentence_id", "sentences", primary_key=True),
    Column("start", Integer, primary_key=True),
    _required("reviewer", Text),
    _required("until", DateTime),
)
draws = Table(  # cards drawn at random, to estimate what is left
    "draws",
    metadata,
    _id(),
    _foreign_key("scan_id", "scans"),
    _required("last_verdict_id", Integer),
    _required("arrangement", Text),
    _required("frames", JSON),
    _required("cards", JSON),
)

readings = Table(  # sentences that someone has read for missed triggers
    "readings",
    metadata,
    _foreign_key("sentence_id", "sentences", primary_key=True),
    Column("reader", Text, primary_key=True),
    _required("at", DateTime),
)

# Temporal links. Those of a TimeML file are read from its bytes.

link_marks = Table(
    "link_marks",
    metadata,
    _foreign_key("document_id", "documents", primary_key=True),
    _required("is_full", Boolean),
    Column("links", JSON(none_as_null=True)),  # from a table; they replace the file's
)

# People. Tokens are stored as hashes, so that a copy of the project lets nobody in.

people = Table(
    "people",
    metadata,
    _id(),
    _required("name", Text),
    _required("folded_name", Text, unique=True),
    _required("role", Text),
    _required("password_hash", Text),
    _required("removed", Boolean),
    _required("failures", Integer),
    _required("next_try", DateTime),
)
invitations = Table(
    "invitations",
    metadata,
    Column("token_hash", Text, primary_key=True),
    _required("name", Text),  # empty for the first lead, who chooses one
    _required("role", Text),
    _required("until", DateTime),
)
sign_ins = Table(
    "sign_ins",
    metadata,
    Column("token_hash", Text, primary_key=True),
    _foreign_key("person_id", "people"),
    _required("until", DateTime),
)

# The study.

systems = Table(  # committee members, and other systems' prediction files
    "systems",
    metadata,
    _id(),
    _required("name", Text, unique=True),
    _required("kind", Text),
    _required("votes", Boolean),
    _required("sentence_ids", JSON),  # the sentences that it predicted on
    _required("predictions", JSON),  # [sentence id, start, end, type]
    _required("uid", Text, server_default=""),
)
rounds = Table(
    "rounds",
    metadata,
    _id(),
    _required("name", Text, unique=True),
    _required("reviewers", Integer),  # for each card
    _required("guidelines", JSON),
    _required("voters", JSON),  # each one's name and kind
    _required("candidates", JSON),  # how many of each set there were to choose from
    _required("opened_at", DateTime),
    Column("closed_at", DateTime),
    _required("kind", Text, server_default="trigger"),  # of its items
)
round_cards = Table(
    "round_cards",
    metadata,
    _id(),
    _foreign_key("round_id", "rounds"),
    _foreign_key("sentence_id", "sentences", index=True),
    _required("start", Integer),
    Column("end", Integer),
    _foreign_key("type_id", "event_types", nullable=True),  # of a trigger
    _required("origin", Text),
    _required("sources", JSON),  # the voters who proposed it
    Column("label", JSON(none_as_null=True)),  # for any other kind of item
    Index(None, "round_id", "sentence_id"),
)
assignments = Table(
    "assignments",
    metadata,
    _foreign_key("card_id", "round_cards", primary_key=True),
    Column("reviewer", Text, primary_key=True),
    _required("place", Double),  # a random number that sorts this reviewer's cards
    _required("handed_on", Boolean),
)
audits = Table(
    "audits",
    metadata,
    _id(),
    _required("splits", JSON),
    _required("population", Integer),  # sentences
    _required("accepted", Integer),  # triggers that review had found in them by then
    _required("last_verdict_id", Integer),
    _required("drawn_at", DateTime),
)
audit_sentences = Table(
    "audit_sentences",
    metadata,
    _foreign_key("audit_id", "audits", primary_key=True),
    _foreign_key("sentence_id", "sentences", primary_key=True),
    _required("place", Integer),
    Column("reader", Text),
)
releases = Table(
    "releases",
    metadata,
    _id(),
    _required("name", Text, unique=True),
    _required("made_at", DateTime),
    _required("checksum", Text),
    _required("checksums", JSON),  # of each file
    _required("changes", JSON),
    _required("report", JSON),
    _required("patch", LargeBinary),
    _required("archive", LargeBinary),
)

cells = Table(  # the finished runs of experiments
    "cells",
    metadata,
    _id(),
    _required("key", Text, unique=True),
    _required("labels", Text),  # a checksum of the corpus and its labels at the time
    _required("cell", JSON),
    _required("result", JSON),
)

jobs = Table(
    "jobs",
    metadata,
    _id(),
    _required("kind", Text),
    _required("arguments", JSON),
    _required("state", Text),
    _required("created_at", DateTime),
    _required("heartbeat_at", DateTime),
    Column("worker", JSON(none_as_null=True)),
    _required("cancel_requested", Boolean),
    _required("stage", Text),
    _required("progress", Double),
    _required("losses", JSON),
    _required("message", Text),
    Index(None, "state"),
)


def insert_row(connection: Connection, table: Table, row: Mapping[str, object]) -> int:
    """Inserts a row and returns its id, without RETURNING, which needs SQLite 3.35."""
    key: Any = connection.execute(insert(table), row).inserted_primary_key
    return int(key[0])
