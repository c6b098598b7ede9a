"""Moves all that refers to a file's sentences onto those of its newer version.

Verdicts and rankings refer to a suggestion, and so follow it. Nobody's answer changes: only the
numbers that say where a span or a link is.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any
from uuid import uuid4

import msgspec
from sqlalchemy import Connection, Select, Table, bindparam, delete, select, update

from ed_assist.core.corpus import Sentence, Split, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.kinds import KINDS
from ed_assist.core.link import Link, Place
from ed_assist.core.verdict import Decision
from ed_assist.store import label_json, links, scans, suggestions
from ed_assist.store import tables as t
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import in_parts
from ed_assist.store.study import Origin

#: The tables whose rows have a sentence, and perhaps a span in it, and need nothing else to move.
_PLAIN_TABLES = (t.predictions, t.readings, t.audit_sentences)
_TYPE = t.event_types.c.current_name.label("type")
_VERDICTS = select(t.verdicts, *t.suggestions.c["kind", "sentence_id", "start"], _TYPE).select_from(
    t.verdicts.outerjoin(t.event_types).join(
        t.suggestions, t.suggestions.c.id == t.verdicts.c.suggestion_id
    )
)


def spelling(sentence: Sentence) -> str:
    """A sentence's text without spaces, which is the same however it is cut into tokens."""
    return "".join(sentence.text().split())


def _edges(sentence: Sentence) -> list[int]:
    """Where in the sentence's `spelling` each token starts, and where the last one ends."""
    return [0, *accumulate(len("".join(token.split())) for token in sentence.tokens)]


@dataclass(frozen=True)
class Move:
    """A sentence, and the one with the same text in a newer version of its file."""

    old: StoredSentence
    new: StoredSentence

    @property
    def has_same_tokens(self) -> bool:
        return self.old.sentence.tokens == self.new.sentence.tokens

    def token(self, old: int) -> int | None:
        """The new token that starts where an old one did, if any."""
        return old if self.has_same_tokens else self._starts_and_ends[0].get(old)

    def span(self, start: int, end: int) -> tuple[int, int] | None:
        """The new tokens with an old span's characters, or None if the span would cut one."""
        if self.has_same_tokens:
            return start, end
        starts, ends = self._starts_and_ends
        return (starts[start], ends[end]) if start in starts and end in ends else None

    def trigger(self, old: Trigger) -> Trigger | None:
        span = self.span(old.start, old.end)
        return span and Trigger(*span, old.type)

    @cached_property
    def _starts_and_ends(self) -> tuple[dict[int, int], dict[int, int]]:
        old, new = _edges(self.old.sentence), _edges(self.new.sentence)
        token_at = {edge: token for token, edge in enumerate(new)}
        ends = {token: token_at[edge] for token, edge in enumerate(old) if edge in token_at}
        is_visible = (at for at in range(len(old) - 1) if old[at] < old[at + 1])
        return {token: ends[token] for token in is_visible if token in ends}, ends


#: The move of each old sentence that has one, by its id.
Moves = Mapping[int, Move]


def moved_link(moves: Moves, sentence_id: int, link: Link) -> tuple[int, Link] | None:
    """A link's new sentence and places, or None unless both events move into one document."""
    moved: list[tuple[Place, StoredSentence]] = []
    for position, token in link.pair:
        move = moves.get(sentence_id + position - link.first[0])  # the ids are consecutive
        if move is None or (start := move.token(token)) is None:
            return None
        moved.append(((move.new.position, start), move.new))
    (one, first), (other, second) = moved
    if first.document_id != second.document_id:
        return None
    return min(first.id, second.id), Link.between(one, other, link.relation)


def _moved_json(moves: Moves, row: Any, stored: Any) -> dict[str, Any] | None:
    """The new sentence, first token and JSON of a row's link or correction, if it can follow."""
    label = msgspec.convert(stored, KINDS[row.kind].label_type)
    moved: tuple[int, Link | Correction] | None = None
    if isinstance(label, Link):
        moved = moved_link(moves, row.sentence_id, label)
    elif (move := moves.get(row.sentence_id)) and (before := move.trigger(label.before)):
        after = label.after and move.trigger(label.after)
        moved = (move.new.id, Correction(before, after)) if after or not label.after else None
    if moved is None:
        return None
    sentence_id, new = moved
    return {"sentence_id": sentence_id, "start": new.start, "label": msgspec.to_builtins(new)}


def _is_void(moves: Moves, row: Any, names: Mapping[str, str]) -> bool:
    """Whether a row's link or correction is about a label that the new version no longer has."""
    label = label_json.decode(row.kind, row.label, names)
    if isinstance(label, Correction):
        move = moves[row.sentence_id]
        is_gone = move.trigger(label.before) not in move.new.sentence.triggers
        return is_gone and label.before in move.old.sentence.triggers
    ends = ((moves[row.sentence_id + at - label.first[0]], token) for at, token in label.pair)
    return any(
        token in {x.start for x in move.old.sentence.triggers}
        and move.token(token) not in {x.start for x in move.new.sentence.triggers}
        for move, token in ends
    )


def _rows(connection: Connection, query: Select[Any], ids: Iterable[int]) -> Iterator[Any]:
    """A query's rows in these sentences."""
    for part in in_parts(ids):
        yield from connection.execute(
            query.where(query.selected_columns.sentence_id.in_(part))
        ).all()


def _moved_verdict(moves: Moves, row: Any) -> dict[str, Any] | None:
    """The new values of a verdict's columns, or None if its labels have no place to go."""
    if row.labels:
        shown, accepted = (x and _moved_json(moves, row, x) for x in row.labels)
        if not shown or (row.labels[1] and not accepted):
            return None
        return {"labels": [shown["label"], accepted and accepted["label"]]}
    move = moves.get(row.sentence_id)
    if move is None or not (span := move.span(row.start, row.shown_end)):
        return None
    if row.accepted_start is None:
        return {"shown_end": span[1]}
    chosen = move.span(row.accepted_start, row.accepted_end)
    return chosen and {"shown_end": span[1], "accepted_start": chosen[0], "accepted_end": chosen[1]}


def _stranded(moves: Moves, log: Sequence[Any]) -> set[int]:
    """The ids of the suggestions that stay behind, since one of their verdicts must."""
    return {row.suggestion_id for row in log if _moved_verdict(moves, row) is None}


def count_verdicts(
    connection: Connection, moves: Moves, file_ids: Collection[int]
) -> Counter[tuple[int, bool]]:
    """The number of verdicts in these files, by the file's id and whether they can follow.

    A person's verdicts on one item count as one, and undone ones do not count.
    """
    query = (
        _VERDICTS.join_from(t.suggestions, t.sentences)
        .join(t.documents)
        .add_columns(t.documents.c.source_id)
    )
    log = [
        row
        for part in in_parts(file_ids)
        for row in connection.execute(query.where(t.documents.c.source_id.in_(part)))
    ]
    stranded, undone = _stranded(moves, log), {row.undoes for row in log}
    live = (row for row in log if row.decision != Decision.UNDO and row.uid not in undone)
    judged = {(row.source_id, row.suggestion_id, row.reviewer) for row in live}
    return Counter((file, suggestion not in stranded) for file, suggestion, _ in judged)


def carry_out(connection: Connection, moves: Moves) -> set[int]:
    """Moves everything that can follow. Returns the ids of the new sentences with verdicts."""
    log = list(_rows(connection, _VERDICTS, moves))
    stranded = _stranded(moves, log)
    following = [row for row in log if row.suggestion_id not in stranded]
    sentence_of = _move_suggestions(connection, moves, following, stranded)
    _update(connection, t.verdicts, [(x, _moved_verdict(moves, x) or {}) for x in following])
    for table in _PLAIN_TABLES:
        _move_rows(connection, moves, table, _rows(connection, select(table), moves))
    same_tokens = [old for old, move in moves.items() if move.has_same_tokens]
    scores = select(*t.token_scores.primary_key)
    _move_rows(connection, moves, t.token_scores, _rows(connection, scores, same_tokens))
    _move_round_cards(connection, moves)
    _move_systems(connection, moves)
    return {sentence_of[row.suggestion_id] for row in following}


def _update(
    connection: Connection, table: Table, changes: Iterable[tuple[Any, dict[str, Any]]]
) -> None:
    """Gives rows of a table their new values."""
    keys = table.primary_key.columns.keys()
    statement = update(table).where(*(table.c[key] == bindparam(f"old_{key}") for key in keys))
    by_columns = defaultdict(list)
    for row, values in changes:
        by_columns[*values].append(values | {f"old_{key}": getattr(row, key) for key in keys})
    for rows in by_columns.values():
        connection.execute(statement, rows)


def _move_rows(connection: Connection, moves: Moves, table: Table, rows: Iterable[Any]) -> None:
    changes = []
    for row in rows:
        move = moves[row.sentence_id]
        if "start" not in table.c:
            changes.append((row, {"sentence_id": move.new.id}))
        elif span := move.span(row.start, row.end):
            changes.append((row, {"sentence_id": move.new.id, "start": span[0], "end": span[1]}))
    _update(connection, table, changes)


def _is_labelled(move: Move, start: int, end: int, name: str) -> bool:
    """Whether the new version has a label of this type on these old tokens."""
    trigger = move.trigger(Trigger(start, end, name))
    labels = (label for label in move.new.sentence.triggers if label.type == name)
    return trigger is not None and any(map(trigger.overlaps, labels))


def _move_suggestions(
    connection: Connection, moves: Moves, log: Sequence[Any], stranded: Collection[int]
) -> dict[int, int]:
    """Moves suggestions, which keep their ids. Returns each one's new sentence by its id.

    Those that the new version has answered, by adding a label or changing one, leave the queue.
    """
    accepted = (row for row in log if row.accepted_start is not None)
    labelled_words = {
        (x.sentence_id, x.start)
        for x in accepted
        if _is_labelled(moves[x.sentence_id], x.accepted_start, x.accepted_end, x.type)
    }
    shown_ends = {row.suggestion_id: row.shown_end for row in log}
    shown_labels = {row.suggestion_id: row.labels[0] for row in log if row.labels}
    names, void = label_json.current_names(connection), []
    named = select(t.suggestions, _TYPE).outerjoin(t.event_types)
    changes, answered = [], []
    for row in (row for row in _rows(connection, named, moves) if row.id not in stranded):
        move, values = moves[row.sentence_id], dict[str, Any]()
        if row.label:
            values = _moved_json(moves, row, row.label) or {}
            if not values or _is_void(moves, row, names):
                void.append(row.id)
            if not values and row.id in shown_labels:  # a later scan proposed another span
                values = _moved_json(moves, row, shown_labels[row.id]) or {}
        elif span := move.span(row.start, shown_ends.get(row.id, row.end)):
            values = {"sentence_id": move.new.id, "start": span[0], "end": span[1]}
            values["word"] = move.new.sentence.tokens[span[0]].lower()
            is_labelled = _is_labelled(move, row.start, row.end, row.type)
            if is_labelled or (row.sentence_id, row.start) in labelled_words:
                answered.append(row.id)
        if values:
            changes.append((row, values))
    _update(connection, t.suggestions, changes)
    suggestions.withdraw(connection, void)
    for part in in_parts(answered):
        connection.execute(delete(t.rankings).where(t.rankings.c.suggestion_id.in_(part)))
    return {row.id: values["sentence_id"] for row, values in changes}


def _move_round_cards(connection: Connection, moves: Moves) -> None:
    """Moves rounds' cards. An open round drops those that the new version's labels answer."""
    query = select(t.round_cards, _TYPE, *t.rounds.c["kind", "closed_at"])
    joined = t.round_cards.join(t.rounds).outerjoin(t.event_types)
    names, on_triggers, others = label_json.current_names(connection), [], []
    for row in _rows(connection, query.select_from(joined), moves):
        if not row.label:
            is_labelled = _is_labelled(moves[row.sentence_id], row.start, row.end, row.type)
            if row.closed_at or is_labelled == (row.origin == Origin.LABEL):
                on_triggers.append(row)
            continue
        values = _moved_json(moves, row, row.label)
        if values and (row.closed_at or not _is_void(moves, row, names)):
            others.append((row, values))
    _move_rows(connection, moves, t.round_cards, on_triggers)
    _update(connection, t.round_cards, others)


def _move_systems(connection: Connection, moves: Moves) -> None:
    for row in connection.execute(select(t.systems)).all():
        seen = [moves[old].new.id if old in moves else old for old in row.sentence_ids]
        if seen != row.sentence_ids:
            predictions = [x for x in row.predictions if x[0] not in moves] + [
                [moves[old].new.id, *span, name]
                for old, start, end, name in row.predictions
                if old in moves and (span := moves[old].span(start, end))
            ]
            values = {"sentence_ids": sorted(seen), "predictions": sorted(predictions)}
            _update(connection, t.systems, [(row, values | {"uid": uuid4().hex})])


def extend_scans(
    connection: Connection, intact: Sequence[Move], same_files: Mapping[int, int]
) -> None:
    """Lets earlier scans cover the new documents whose text is unchanged.

    `intact` has one move for each such document. `same_files` has the new id of each file whose
    labels are unchanged too, and which thus needs no new scan.
    """
    for scan in scans.finished(connection):
        of_files, moved = scan.splits.of_files, scan.splits.moved
        had: dict[int, Split] = {
            x.new.document_id: split
            for x in intact
            if (split := moved.get(x.old.document_id, of_files.get(x.old.source_id)))
        }
        covered = {new: of_files[old] for old, new in same_files.items() if old in of_files}
        values = {"source_splits": of_files | covered, "moved": moved | had}
        _update(connection, t.scans, [(scan, values)])


def move_link_settings(connection: Connection, moves: Moves, intact: Sequence[Move]) -> list[str]:
    """Moves documents' tables of links. Returns the names of those no longer fully annotated.

    A document stays so only if it is `intact` and has no new event.
    """
    successors = {move.old.document_id: move for move in moves.values()}
    unchanged = {move.old.document_id for move in intact}
    settings = {old: x for old, x in links.settings(connection).items() if old in successors}
    old_events = defaultdict[int, set[tuple[int, int | None]]](set)
    new_events = defaultdict[int, set[Place]](set)
    for move in (move for move in moves.values() if move.old.document_id in settings):
        document, at = move.old.document_id, move.new.position
        old_events[document] |= {(at, move.token(x.start)) for x in move.old.sentence.triggers}
        new_events[document] |= {(at, x.start) for x in move.new.sentence.triggers}
    moved, reopened = {}, []
    for document, old in settings.items():
        first_id = successors[document].old.id - successors[document].old.position
        tabled = (moved_link(moves, first_id + x.first[0], x) for x in old.links or ())
        new_links = [x[1] for x in tabled if x and new_events[document].issuperset(x[1].pair)]
        is_same = document in unchanged and new_events[document] <= old_events[document]
        new = successors[document].new
        moved[new.document_id] = replace(
            old, is_full=old.is_full and is_same, links=old.links and new_links
        )
        if old.is_full and not is_same:
            reopened.append(new.document)
    links.set_settings(connection, moved)
    return reopened
