"""Reads the verdicts that a script or a notebook gives, and records all of them or none."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal
from uuid import uuid4

import msgspec
import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.item import Item, Suggestion
from ed_assist.core.kinds import LINKS, TRIGGERS, kind_of
from ed_assist.core.link import Link, Relation
from ed_assist.core.verdict import AnyVerdict, Decision, Verdict
from ed_assist.errors import ProjectError
from ed_assist.formats.support.loading import some_of
from ed_assist.review import labels, link_queue, order
from ed_assist.review.ledger import Ledger
from ed_assist.review.rule import counted, not_undone
from ed_assist.store import corpus, files, people, study, type_changes, verdicts
from ed_assist.store.database import Database
from ed_assist.store.tables import MAX_ID
from ed_assist.study import adjudication

Decisions = pd.DataFrame | Iterable[tuple[int, str] | Mapping[str, Any]]
#: Why a line is refused, and the positions of the earlier lines that it clashes with.
Refusal = tuple[str, Sequence[int]]
VERDICTS = "accept, reject, not_event, unsure or undo"


class Fields(msgspec.Struct):
    """One verdict as it is given. Other fields are ignored, so a suggestion's own can stay."""

    verdict: Literal["accept", "reject", "not_event", "unsure", "undo"]
    id: int | None = None
    type: str | None = None
    start: int | None = None
    end: int | None = None
    relation: Relation | None = None
    reason: str = ""
    comment: str = ""
    # These place a trigger that has no id.
    split: str | None = None
    doc: Any = None
    sentence: Any = None


@dataclass(frozen=True)
class Line:
    """One of the verdicts to record, with the name that a message calls it by."""

    name: str
    fields: Fields

    @classmethod
    def of(cls, place: str, given: object) -> "Line":
        """Reads a pair of an id and a verdict, or a mapping of fields."""
        if not isinstance(given, Mapping):
            is_several = isinstance(given, Iterable) and not isinstance(given, str)
            if len(pair := list(given) if is_several else []) != 2:  # type: ignore[call-overload]
                raise ProjectError(
                    f"No verdict was stored, because of {place}. Give a list of pairs like "
                    '(7, "accept"), or of dictionaries like {"id": 7, "verdict": "accept"}.'
                )
            given = {"id": pair[0], "verdict": pair[1]}
        values = {
            name: value.item() if isinstance(value, np.generic) else value
            for name in Fields.__struct_fields__
            if not _is_empty(value := given.get(name))
        }
        try:
            if "verdict" in values:
                values["verdict"] = str(values["verdict"])
            fields = msgspec.convert(values, Fields, strict=False)
        except msgspec.ValidationError as error:
            advice = f"Use {VERDICTS}." if "verdict`" in str(error) else "Mend it."
            raise ProjectError(
                f"No verdict was stored, because of {place}. {error}. {advice}"
            ) from error
        return cls(place if fields.id is None else f"{place} (suggestion {fields.id})", fields)


def _is_empty(value: Any) -> bool:
    return bool(pd.api.types.is_scalar(value) and (pd.isna(value) or value == ""))


def lines_of(decisions: Decisions) -> list[Line]:
    """The verdicts of a list, or of a frame. A frame's rows without one are passed over."""
    if not isinstance(decisions, pd.DataFrame):
        return [Line.of(f"decisions[{at}]", given) for at, given in enumerate(decisions)]
    if "verdict" not in decisions:
        raise ProjectError(f'The frame has no column "verdict". Add one, with {VERDICTS}.')
    rows = zip(decisions.index, decisions.to_dict("records"), strict=True)
    return [Line.of(f"row {label}", row) for label, row in rows if not _is_empty(row["verdict"])]


def record(database: Database, lines: Sequence[Line], reviewer: str) -> None:
    """Records the verdicts in their order: all of them, or none.

    A verdict is refused if its card is in an open round, if it would overturn someone else's
    ruling, or if it accepts a link that contradicts others.
    """
    new, refused = _verdicts(database, lines, labels.clean_name(reviewer, "the reviewer"))
    on_links = {at: verdict for at, verdict in new.items() if kind_of(verdict) is LINKS}
    refused |= link_queue.objections(database, on_links)
    with database.write() as connection:
        undone_in = {x.sentence_id for x in new.values() if x.decision is Decision.UNDO}
        uids = (x.verdict.uid for log in verdicts.logs(connection, undone_in).values() for x in log)
        ledger = Ledger(connection, (x.sentence_id for x in new.values()), uids)
        in_rounds = _cards_in_open_rounds(connection)
        recorded: dict[int, dict[Item, int]] = {}  # each item's last line, by sentence
        for at, verdict in new.items():
            earlier = recorded.setdefault(verdict.sentence_id, {})
            try:
                _record(ledger, verdict, in_rounds.get(card_of(verdict.item)))
            except ProjectError as error:
                clashes = [x for x in earlier.values() if _make_one_event(new[x], verdict)]
                refused[at] = str(error), clashes
            else:
                earlier[verdict.item] = at
        if refused:
            raise ProjectError(_message(lines, refused))
        ledger.store()


def _verdicts(
    database: Database, lines: Sequence[Line], reviewer: str
) -> tuple[dict[int, AnyVerdict], dict[int, Refusal]]:
    """The verdict that each line stands for, or why it stands for none. Both are by position."""
    ids = [line.fields.id for line in lines]
    new, refused = dict[int, AnyVerdict](), dict[int, Refusal]()
    with database.read() as connection:
        reviewer, names = (
            people.known_name(connection, reviewer),
            type_changes.current_names(connection),
        )
        possible = [x for x in ids if x and 0 < x <= MAX_ID]
        suggestions = {x.id: x for x in order.suggestions_with_chances(connection, possible)}
        documents = dict[str, list[files.StoredDocument]]()
        for document in files.documents(connection) if None in ids else []:
            documents.setdefault(document.name, []).append(document)
        for at, line in enumerate(lines):
            fields = line.fields
            fields.type = fields.type and names.get(fields.type, fields.type)
            try:
                if fields.id is None:
                    asked = _unsuggested(connection, fields, documents.get(str(fields.doc), []))
                elif fields.id in suggestions:
                    asked = suggestions[fields.id]
                else:
                    raise ProjectError(
                        f"There is no suggestion {fields.id}. Take the ids from this project."
                    )
                decision, accepted = _answer(fields, asked.label)
            except ProjectError as error:
                refused[at] = str(error), ()
                continue
            about = reviewer, asked.sentence_id, asked.label, decision, accepted, asked.evidence
            new[at] = Verdict(*about, fields.reason.strip(), fields.comment.strip())
    return new, refused


def _unsuggested(
    connection: Connection, fields: Fields, namesakes: Sequence[files.StoredDocument]
) -> Suggestion:
    """The trigger that a line without an id names by its place."""
    start, end, name = fields.start, fields.end, fields.type
    if None in (fields.doc, fields.sentence) or start is None or end is None or name is None:
        raise ProjectError(
            "Give the id of a suggestion, or a trigger's doc, sentence, start, end and type."
        )
    documents = [x for x in namesakes if x.split in ([fields.split] if fields.split else Split)]
    if not documents:
        where = fields.split or "the project"
        raise ProjectError(f'There is no document "{fields.doc}" in {where}. Check its id.')
    if len(documents) > 1:
        raise ProjectError(
            f'{len(documents)} documents are called "{fields.doc}". Name the split, or add the '
            "trigger on the Read page."
        )
    ids = corpus.sentence_ids_of(connection, documents[0].id)
    if fields.sentence not in range(len(ids)):
        raise ProjectError(
            f'"{fields.doc}" has no sentence {fields.sentence!r}. It has {len(ids)}, counted '
            "from 0."
        )
    return Suggestion(0, ids[int(fields.sentence)], Trigger(start, end, name), None)


def _answer(fields: Fields, shown: Trigger | Correction | Link) -> tuple[Decision, Any]:
    """A line's decision, and the label that it accepts, if any."""
    decision = Decision(fields.verdict)
    chosen: Trigger | Correction | Link
    if isinstance(shown, Link):
        if decision is Decision.NOT_EVENT:
            raise ProjectError("A link takes no not_event. Use reject if there is no clear order.")
        chosen = replace(shown, relation=fields.relation or shown.relation)
    elif isinstance(shown, Correction):
        if decision is Decision.NOT_EVENT:
            return Decision.ACCEPT, Correction(shown.before, None)
        changed = _changed(shown.before, fields)
        chosen = shown if changed == shown.before else Correction(shown.before, changed)
    else:
        chosen = _changed(shown, fields)
    if decision is Decision.ACCEPT:
        return decision, chosen
    # A scan may have changed a suggested trigger's end since the line was written.
    is_other = chosen.key != shown.key if isinstance(shown, Trigger) else chosen != shown
    if is_other and decision is not Decision.UNDO:
        raise ProjectError(
            f"Only accept can change a suggestion's type, span or relation. With {decision}, "
            "leave them as they were suggested."
        )
    return decision, None


def _changed(trigger: Trigger, fields: Fields) -> Trigger:
    return Trigger(
        trigger.start if fields.start is None else fields.start,
        trigger.end if fields.end is None else fields.end,
        fields.type or trigger.type,
    )


def _record(ledger: Ledger, verdict: AnyVerdict, open_round: str | None) -> None:
    if open_round:
        raise ProjectError(
            f'It is in the blind round "{open_round}". Leave it out until that is closed.'
        )
    if verdict.decision is not Decision.UNDO:
        adjudication.record(ledger, ledger.narrowed(verdict), may_settle=True)
        return
    log = not_undone(counted(ledger.logs[verdict.sentence_id], ledger.closed_rounds))
    given = [x for x in log if (x.reviewer, x.item) == (verdict.reviewer, verdict.item)]
    if not given:
        raise ProjectError(f"{verdict.reviewer} has no verdict on it to undo. Leave it out.")
    ledger.undo(verdict.reviewer, given[-1].uid, uuid4().hex)


def _make_one_event(earlier: AnyVerdict, later: AnyVerdict) -> bool:
    """Whether an earlier correction gives a label that the later verdict would repeat."""
    corrected = earlier.accepted.after if isinstance(earlier.accepted, Correction) else None
    new = later.accepted.after if isinstance(later.accepted, Correction) else later.accepted
    is_repeated = corrected and isinstance(new, Trigger) and corrected.is_same_event(new)
    return bool(is_repeated) and earlier.item != later.item


def card_of(item: Item) -> Item:
    """What a card asks about. A trigger's card is for its first token, whatever the type."""
    return item._replace(key=item.key[:1]) if item.kind == TRIGGERS.name else item


def _cards_in_open_rounds(connection: Connection) -> dict[Item, str]:
    """The round's name for each of these cards."""
    return {
        card_of(card.item): round_.name
        for round_ in study.rounds(connection)
        if round_.closed_at is None
        for card in study.round_cards(connection, round_.id).values()
    }


def _message(lines: Sequence[Line], refused: Mapping[int, Refusal]) -> str:
    """Explains the first refusal, and names the other refused lines."""
    first, *others = sorted(refused)
    reason, clashes = refused[first]
    message = f"No verdict was stored, because of {lines[first].name}. {reason}"
    if clashes:
        message += f" It clashes with {some_of([lines[at].name for at in sorted(clashes)])}."
    if others:
        also = [str(lines[at].fields.id or lines[at].name) for at in others]
        message += f" Also refused: {some_of(also)}."
    return message
