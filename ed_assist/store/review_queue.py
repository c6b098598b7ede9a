"""The review queue: the undecided suggestions, who has reserved which, and random draws from it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Text,
    and_,
    cast,
    delete,
    exists,
    func,
    insert,
    literal,
    or_,
    select,
    union_all,
)

from ed_assist.core.corpus import Split
from ed_assist.core.evidence import Signals
from ed_assist.core.item import Suggestion
from ed_assist.core.kinds import CORRECTIONS, TRIGGERS
from ed_assist.core.verdict import State
from ed_assist.store import columns, type_changes, verdicts
from ed_assist.store import tables as t
from ed_assist.store.database import in_parts
from ed_assist.store.engines import among
from ed_assist.store.suggestions import CURRENT_SCAN, WITH_EVIDENCE, from_rows


@dataclass(frozen=True)
class CardFilter:
    """Which suggestions to show. A field that is left empty lets everything through."""

    splits: Collection[Split] = ()
    types: Collection[str] = ()
    document: str = ""  # a document's id, or part of one
    confidence: tuple[float, float] = (0.0, 1.0)

    @property
    def is_whole_splits(self) -> bool:
        return not self.types and not self.document and self.confidence == (0.0, 1.0)


_s, _o, _v = t.suggestions.c, t.outcomes.c, t.verdicts.c
_ROW = (
    *_s["id", "sentence_id", "start", "end", "word"],
    t.event_types.c.current_name.label("type"),
    t.sentences.c.document_id.label("document"),
    *t.rankings.c["confidence", "score", "new_word", "signals"],
)
#: The name of the scan's table in the cache. Change it with `_ROW`.
_CACHE_NAME = f"queue-{len(Signals._fields)}"
#: The condition under which an outcome takes a suggestion out of the queue.
_CLOSING = (
    _o.sentence_id == _s.sentence_id,
    _v.id == _o.verdict_id,
    or_(
        _o.suggestion_id == _s.id,
        and_(_o.closes_from <= _s.start, _s.start < _o.closes_to),
        and_(
            _v.accepted_type_id == _s.type_id,
            _v.accepted_start < _s.end,
            _s.start < _v.accepted_end,
        ),
    ),
)
#: With an offset, PostgreSQL looks up each suggestion's outcomes, and never reads them all.
_IS_CLOSED = select(1).where(*_CLOSING).correlate(t.suggestions).offset(0).exists()
_IN_OPEN_ROUND = (
    t.rounds.c.closed_at.is_(None),
    t.round_cards.c.round_id == t.rounds.c.id,
    t.round_cards.c.sentence_id == _s.sentence_id,
    t.round_cards.c.start == _s.start,
    t.rounds.c.kind == _s.kind,
)
#: With `start`, these parts of the JSON tell apart a sentence's labels, or its links.
_KEY_PATHS = ("before", "end"), ("before", "type"), ("second", 0), ("second", 1)
#: Whether an open round has a card for a suggestion, of any kind.
IS_IN_OPEN_ROUND = exists().where(
    *_IN_OPEN_ROUND,
    *(
        t.round_cards.c.label[path].as_string().is_not_distinct_from(_s.label[path].as_string())
        for path in _KEY_PATHS
    ),
)
_IS_TYPE_OFFERED = t.TYPE_IN_USE & ~t.event_types.c.withdrawn


def _made_needless_by_merging() -> ColumnElement[bool]:
    """Whether a suggestion repeats a label, or another suggestion, now that their types are one.

    The query must have joined the suggestion's type. Of two suggestions alike the better one is
    offered, until either has been judged.
    """
    other_type, twin, ranking, twins_ranking = (
        table.alias() for table in (t.event_types, t.suggestions, t.rankings, t.rankings)
    )
    merged = other_type.c.counts_as == t.event_types.c.counts_as, other_type.c.id != _s.type_id
    label = t.triggers.c
    is_labelled = exists().where(
        *merged,
        label.type_id == other_type.c.id,
        label.sentence_id == _s.sentence_id,
        label.start < _s.end,
        _s.start < label.end,
    )
    twin_is_better = (
        exists()
        .where(
            ranking.c.scan_id == CURRENT_SCAN,
            ranking.c.suggestion_id == _s.id,
            twins_ranking.c.scan_id == ranking.c.scan_id,
            twins_ranking.c.suggestion_id == twin.c.id,
            twins_ranking.c.rank < ranking.c.rank,
        )
        .correlate(t.suggestions, twin)
    )
    has_twin = exists().where(
        *merged,
        twin.c.type_id == other_type.c.id,
        twin.c.sentence_id == _s.sentence_id,
        twin.c.start == _s.start,
        twin_is_better | exists().where(_o.suggestion_id == twin.c.id),
    )
    return exists().where(*merged) & (is_labelled | has_twin)


_NEEDLESS = _made_needless_by_merging()


def scan_table(connection: Connection) -> pd.DataFrame:
    """A row for each suggestion of the current scan, best first. A word's rows share a `card`."""
    scan = select(t.scans.c.id, t.scans.c.finished_at).where(t.scans.c.id == CURRENT_SCAN)
    scan_id, finished_at = connection.execute(scan).first() or (None, None)
    joined = t.rankings.join(t.suggestions).join(t.event_types).join(t.sentences)
    query = select(*_ROW).select_from(joined).where(t.rankings.c.scan_id == scan_id)
    return columns.cached(
        connection,
        _CACHE_NAME,
        (finished_at, columns.labels_version(connection)),
        lambda: scan_table_of(connection.execute(query.order_by(t.rankings.c.rank))),
    )


def scan_table_of(rows: Iterable[Sequence[Any]]) -> pd.DataFrame:
    """A scan's table, from rows in the order of `_ROW`. Each signal becomes a column."""
    dtypes = dict.fromkeys(["word", "type", "document"], "category")
    dtypes |= {"confidence": "float64", "score": "float64", "new_word": "bool", "signals": "object"}
    table = columns.table_of(rows, [column.name for column in _ROW], **dtypes)
    # An earlier release's scan has no signals, or lacks the last ones. Those are 0.
    stored = [signals or () for signals in table.pop("signals")]
    signals = np.zeros((len(table), len(Signals._fields)), dtype=np.float32)
    signals[:, : max(map(len, stored), default=0)] = stored or 0
    table[list(Signals._fields)] = signals
    return table.assign(card=pd.factorize(columns.word_keys(table))[0])


def scan_version(connection: Connection) -> tuple[Any, ...]:
    """A value that changes whenever `scan_table` does."""
    finished_at = select(t.scans.c.finished_at).where(t.scans.c.id == CURRENT_SCAN)
    return connection.scalar(finished_at), columns.labels_version(connection)


def cache_scan_table(connection: Connection, table: pd.DataFrame, finished_at: datetime) -> None:
    """Caches the table of a scan that is about to become current, so that no process reads it."""
    version = finished_at, columns.labels_version(connection)
    columns.cached(connection, _CACHE_NAME, version, lambda: table)


def undecided(
    connection: Connection, card_filter: CardFilter, scan: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The undecided rows that pass the filter, of the current scan's table or else of `scan`."""
    scan = scan_table(connection) if scan is None else scan
    closing = [select(_s.id).where(*_CLOSING), select(_s.id).where(*_IN_OPEN_ROUND)]
    if any(change.merges for change in type_changes.listed(connection)):
        closing.append(select(_s.id).join(t.event_types).where(_NEEDLESS))
    excluded_documents = (
        select(t.documents.c.id).join(t.sources).where(~_documents_passing(card_filter))
    )
    types = select(t.event_types.c.current_name).where(_IS_TYPE_OFFERED)
    if card_filter.types:
        types = types.where(t.event_types.c.current_name.in_(card_filter.types))
    confidence, (lowest, highest) = scan["confidence"].to_numpy(), card_filter.confidence
    return scan[
        ~np.isin(scan["id"].to_numpy(), columns.numbers(connection, union_all(*closing)))
        & ~_is_in(scan["document"], connection.scalars(excluded_documents).all())
        & _is_in(scan["type"], connection.scalars(types).all())
        & (lowest <= confidence)
        & (confidence <= highest)
    ]


def still_undecided(connection: Connection, rows: pd.DataFrame, since: int) -> pd.DataFrame:
    """The rows that were `undecided` at the verdict with the id `since`, and still are."""
    judged = connection.scalars(select(_o.sentence_id).where(_o.verdict_id > since)).all()
    closed = [columns.numbers(connection, select(_s.id).where(*_IN_OPEN_ROUND))]
    for part in in_parts(judged):
        in_part = among(connection, _s.sentence_id, part)
        closed.append(columns.numbers(connection, select(_s.id).where(in_part, _IS_CLOSED)))
    return rows[~np.isin(rows["id"].to_numpy(), np.concatenate(closed))]


def count_cards(open_rows: pd.DataFrame) -> int:
    return int(np.count_nonzero(np.bincount(open_rows["card"])))


def words(rows: pd.DataFrame) -> list[tuple[int, int]]:
    """Each row's sentence and first token."""
    return list(zip(rows["sentence_id"].tolist(), rows["start"].tolist(), strict=True))


def rows_of_words(rows: pd.DataFrame, wanted: Iterable[tuple[int, int]]) -> pd.DataFrame:
    """The rows whose (sentence id, first token) is among `wanted`."""
    return rows[pd.Index(columns.word_keys(rows)).isin(columns.keys_of(wanted))]


def rows_of_forms(rows: pd.DataFrame, forms: Collection[str]) -> pd.DataFrame:
    """The rows whose first token, in lower case, is one of these."""
    return rows[_is_in(rows["word"], forms)]


def in_splits(connection: Connection, rows: pd.DataFrame, splits: Iterable[Split]) -> pd.DataFrame:
    return rows[_is_in(rows["document"], columns.documents_in(connection, splits))]


def _is_in(values: pd.Series, wanted: Collection[Any]) -> NDArray[np.bool_]:
    """A faster `isin` for a categorical column, which tests each category only once."""
    is_wanted: NDArray[np.bool_] = values.cat.categories.isin(wanted)[values.cat.codes.to_numpy()]
    return is_wanted


_UNDECIDED = WITH_EVIDENCE.where(_IS_TYPE_OFFERED, ~_NEEDLESS, ~_IS_CLOSED, ~IS_IN_OPEN_ROUND)


def undecided_in_sentences(connection: Connection, sentence_ids: Iterable[int]) -> list[Suggestion]:
    """The undecided suggestions in these sentences, best first."""
    return _undecided_where(connection, among(connection, _s.sentence_id, sentence_ids))


def undecided_on_words(
    connection: Connection, wanted: Collection[tuple[int, int]]
) -> list[Suggestion]:
    """The undecided suggestions on these (sentence id, first token), best first."""
    in_sentences = among(connection, _s.sentence_id, {sentence_id for sentence_id, _ in wanted})
    on_words = among(
        connection, _word_key(_s.sentence_id, _s.start), columns.keys_of(wanted).tolist()
    )
    return _undecided_where(connection, in_sentences & on_words)


def _word_key(sentence_id: ColumnElement[int], start: ColumnElement[int]) -> ColumnElement[int]:
    """`columns.word_keys` in SQL."""
    return cast(sentence_id, BigInteger) * literal(2**32, BigInteger) + start


def _undecided_where(connection: Connection, condition: ColumnElement[bool]) -> list[Suggestion]:
    query = _UNDECIDED.where(condition)
    # Filtered and sorted here: in SQL, the database may walk the whole scan to get its order.
    in_scan = (row for row in connection.execute(query) if row.rank is not None)
    return from_rows(connection, sorted(in_scan, key=lambda row: row.rank))


def words_in_open_rounds(connection: Connection) -> list[tuple[int, int]]:
    """The sentence and first token of each card that an open round has on a missed trigger."""
    query = select(*t.round_cards.c["sentence_id", "start"]).join(t.rounds)
    query = query.filter_by(closed_at=None, kind=TRIGGERS.name)
    return [(sentence_id, start) for sentence_id, start in connection.execute(query)]


def undecided_labels(connection: Connection, card_filter: CardFilter) -> list[int]:
    """The suggestions' ids for the unjudged labels that pass the filter, most doubtful first."""
    query = (
        select(_s.id)
        .select_from(t.suggestions.join(t.sentences).join(t.documents).join(t.sources))
        .where(_s.kind == CORRECTIONS.name, _documents_passing(card_filter))
        .where(_s.evidence["confidence"].as_float().between(*card_filter.confidence))
        .where(~exists().where(_o.suggestion_id == _s.id), ~IS_IN_OPEN_ROUND)
        .order_by(_s.evidence["score"].as_float().desc(), _s.id)
    )
    if card_filter.types:
        types = t.event_types.c
        stored_names = select(types.name).where(types.current_name.in_(card_filter.types))
        query = query.where(_s.label["before", "type"].as_string().in_(stored_names))
    return list(connection.scalars(query))


def _documents_passing(card_filter: CardFilter) -> ColumnElement[bool]:
    condition = t.PRESENT
    if card_filter.splits:
        condition &= t.documents.c.split.in_(card_filter.splits)
    if card_filter.document:
        # A whole id means that document alone: "doc-1" is not also "doc-10".
        others = t.documents.alias()
        is_whole_id = exists().where(others.c.name == card_filter.document)
        has_part = t.documents.c.name.icontains(card_filter.document, autoescape=True)
        condition &= or_(t.documents.c.name == card_filter.document, ~is_whole_id & has_part)
    return condition


def reading_progress(connection: Connection) -> dict[int, tuple[int, int]]:
    """For each document that someone has begun to read, its sentences read and in all."""
    s, was_read = t.sentences.c, t.sentences.c.id.in_(select(t.readings.c.sentence_id))
    query = (
        select(s.document_id, func.count().filter(was_read), func.count())
        .where(s.document_id.in_(select(s.document_id).where(was_read).correlate(None)))
        .where(func.json_array_length(s.tokens) > 0)
        .group_by(s.document_id)
    )
    return {document_id: (read, total) for document_id, read, total in connection.execute(query)}


#: An open review page renews its reservations well within this time, even in a background tab.
RESERVATION_TIME = timedelta(minutes=3)

Word = tuple[int, int]  # sentence id and token
#: Stands in place of a token, to reserve a whole sentence.
WHOLE_SENTENCE = -1


def reserve(connection: Connection, reviewer: str, wanted: Collection[Word]) -> None:
    """Replaces a reviewer's reservations, which keep two people from getting the same card."""
    h = t.holds.c
    connection.execute(delete(t.holds).where((h.reviewer == reviewer) | (h.until < t.now())))
    taken = select(h.sentence_id, h.start).where(
        among(connection, h.sentence_id, {x for x, _ in wanted})
    )
    free = sorted(set(wanted) - {(row.sentence_id, row.start) for row in connection.execute(taken)})
    if rows := [{"sentence_id": sentence_id, "start": start} for sentence_id, start in free]:
        until = t.now() + RESERVATION_TIME
        connection.execute(insert(t.holds).values(reviewer=reviewer, until=until), rows)


def count_reviewers(connection: Connection) -> int:
    """The number of people who have cards reserved, and so have a review page open."""
    query = select(func.count(t.holds.c.reviewer.distinct())).where(t.holds.c.until >= t.now())
    return connection.execute(query).scalar_one()


def _is_reserved_by_others(reviewer: str) -> ColumnElement[bool]:
    return (t.holds.c.reviewer != reviewer) & (t.holds.c.until >= t.now())


def keys_reserved_by_others(connection: Connection, reviewer: str) -> NDArray[np.int64]:
    """The words that other reviewers have reserved, as `columns.word_keys`."""
    h = t.holds.c
    keys = select(_word_key(h.sentence_id, h.start))
    return columns.numbers(connection, keys.where(_is_reserved_by_others(reviewer)))


def reserved_by_others(connection: Connection, reviewer: str) -> set[Word]:
    h = t.holds.c
    reserved = select(h.sentence_id, h.start).where(_is_reserved_by_others(reviewer))
    return {(sentence_id, start) for sentence_id, start in connection.execute(reserved)}


#: Changes when documents move to another split or are withdrawn, which voids earlier draws.
_ARRANGEMENT = select(t.project.c.arrangement).scalar_subquery()


@dataclass(frozen=True)
class DrawnCard:
    """A card that was drawn at random, to estimate how many misses the queue holds."""

    word: Word
    split: Split
    chance: float  # of being accepted, at the time
    probability: float  # of being drawn


@dataclass(frozen=True)
class Draw:
    """One or more cards, drawn together from the undecided cards of some splits."""

    scan_id: int
    last_verdict_id: int
    frames: Mapping[Split, Mapping[str, float]]  # the fields of an `estimator.Frame`
    cards: Sequence[DrawnCard]


def version(connection: Connection) -> tuple[int, int]:
    """The current scan's id and the last verdict's, which together determine the queue."""
    return connection.scalar(select(CURRENT_SCAN)) or 0, verdicts.last_id(connection)


def add_draws(connection: Connection, new: Sequence[Draw]) -> None:
    if new:
        rows = msgspec.to_builtins(new, str_keys=True)
        connection.execute(insert(t.draws).values(arrangement=_ARRANGEMENT), rows)


def draws(connection: Connection) -> list[Draw]:
    """The draws that are still valid, oldest first."""
    query = select(t.draws).where(t.draws.c.arrangement == _ARRANGEMENT).order_by(t.draws.c.id)
    return msgspec.convert(connection.execute(query).all(), list[Draw], from_attributes=True)


class _Drawn(msgspec.Struct, gc=False):
    word: Word


def drawn_words(connection: Connection) -> list[Word]:
    """The words of `draws`. They are fetched as one text, far faster than rows."""
    valid = select(t.draws.c.cards).where(t.draws.c.arrangement == _ARRANGEMENT)
    cards = valid.order_by(t.draws.c.id).subquery().c.cards
    text = connection.scalar(select(func.aggregate_strings(cast(cards, Text), ",")))
    by_draw = msgspec.json.decode(f"[{text or ''}]", type=list[list[_Drawn]])
    return [card.word for cards in by_draw for card in cards]


def accepted_words(connection: Connection) -> pd.DataFrame:
    """The words that have been in the queue and are now accepted triggers.

    Each has `sentence_id`, `start`, `split`, and `since`: the id of the first verdict on it, which
    took it out of the queue even if it was settled only later.
    """
    accepted, of_word = t.suggestions, t.suggestions.alias()
    was_queued = exists().where(
        of_word.c.sentence_id == accepted.c.sentence_id,
        of_word.c.start == accepted.c.start,
        of_word.c.queued,
    )
    word = accepted.c.sentence_id, accepted.c.start, t.documents.c.split
    query = (
        select(*word, func.min(t.verdicts.c.id).label("since"))
        .select_from(t.outcomes)
        .join(accepted, accepted.c.id == t.outcomes.c.suggestion_id)
        .join(t.verdicts, t.verdicts.c.suggestion_id == accepted.c.id)
        .join(t.sentences, t.sentences.c.id == accepted.c.sentence_id)
        .join(t.documents)
        .where(t.outcomes.c.state == State.ACCEPTED, accepted.c.kind == TRIGGERS.name, was_queued)
        .group_by(*word)
    )
    return columns.fetch(connection, query, split=str)
