"""Reviewers' names, accounts, invitations and sign-ins."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, delete, exists, insert, select, union, update

from ed_assist.store import tables as t


class Role(StrEnum):
    """A person's role. Each role may do all that the roles before it may."""

    ANNOTATOR = "annotator"
    ADJUDICATOR = "adjudicator"
    LEAD = "lead"

    def covers(self, other: "Role") -> bool:
        """Whether this role may do all that the other may."""
        return list(Role).index(self) >= list(Role).index(other)


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    role: Role


@dataclass(frozen=True)
class Account:
    person: Person
    password_hash: str
    removed: bool
    failures: int
    next_try: datetime


@dataclass(frozen=True)
class Invitation:
    name: str
    role: Role
    until: datetime


#: The columns that name whoever has done, or is to do, some work.
_NAMES = (
    t.verdicts.c.reviewer,
    t.readings.c.reader,
    t.assignments.c.reviewer,
    t.audit_sentences.c.reader,
)


def names(connection: Connection) -> list[str]:
    """Every name that has an account or some work, in order."""
    named = (select(column).where(column.is_not(None)) for column in (t.people.c.name, *_NAMES))
    return sorted(connection.scalars(union(*named)))


def known_name(connection: Connection, name: str) -> str:
    """The name as the project already spells it, if it has it in any case."""
    verdict = t.verdicts.c
    # The usual case, which is quick: the person has just given a verdict.
    if connection.scalar(
        select(verdict.id).filter_by(reviewer=name).order_by(verdict.id.desc()).limit(1)
    ):
        return name
    alike = [x for x in names(connection) if x.casefold() == name.casefold()]
    return name if name in alike or not alike else alike[0]


def merge_names(connection: Connection, old: str, new: str) -> None:
    """Puts all work under the old name under the new one. What both have done counts once."""
    for person, task in (
        t.readings.c["reader", "sentence_id"],
        t.assignments.c["reviewer", "card_id"],
    ):
        also_under_new = select(task).where(person == new).correlate(None)
        connection.execute(delete(person.table).where(person == old, task.in_(also_under_new)))
    for column in (*_NAMES, t.holds.c.reviewer):
        connection.execute(update(column.table).where(column == old).values({column: new}))


def any_account(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().select_from(t.people))))


def listed(connection: Connection) -> list[Person]:
    """The people who have not been removed, in order of name."""
    present = select(t.people).where(~t.people.c.removed).order_by(t.people.c.folded_name)
    return [_person(row) for row in connection.execute(present)]


def account(connection: Connection, name: str) -> Account | None:
    row = connection.execute(select(t.people).filter_by(folded_name=name.casefold())).first()
    if row is None:
        return None
    return Account(_person(row), row.password_hash, row.removed, row.failures, row.next_try)


def put(connection: Connection, name: str, role: Role, password_hash: str) -> int:
    """Creates an account, or resets the one with this name. Returns the person's id."""
    values = {"role": role, "password_hash": password_hash, "removed": False}
    values |= {"failures": 0, "next_try": t.now()}
    if existing := account(connection, name):
        change(connection, existing.person.id, **values)
        end_sign_ins(connection, existing.person.id)
        return existing.person.id
    row = {"name": name, "folded_name": name.casefold(), **values}
    return t.insert_row(connection, t.people, row)


def change(connection: Connection, person_id: int, **values: Any) -> None:
    connection.execute(update(t.people).filter_by(id=person_id).values(**values))


def invite(connection: Connection, token_hash: str, invitation: Invitation) -> None:
    cancel_invitation(connection, invitation.name)
    connection.execute(insert(t.invitations), {"token_hash": token_hash, **vars(invitation)})


def invitations(connection: Connection) -> dict[str, Invitation]:
    """The invitations that have not expired, by their token's hash."""
    rows = connection.execute(select(t.invitations).where(t.invitations.c.until > t.now()))
    return {row.token_hash: Invitation(row.name, Role(row.role), row.until) for row in rows}


def cancel_invitation(connection: Connection, name: str) -> None:
    for token_hash, invitation in invitations(connection).items():
        if invitation.name.casefold() == name.casefold():
            connection.execute(delete(t.invitations).filter_by(token_hash=token_hash))


def add_sign_in(connection: Connection, token_hash: str, person_id: int, until: datetime) -> None:
    connection.execute(delete(t.sign_ins).where(t.sign_ins.c.until < t.now()))
    connection.execute(
        insert(t.sign_ins).values(token_hash=token_hash, person_id=person_id, until=until)
    )


def signed_in(connection: Connection, token_hashes: Iterable[str]) -> dict[str, Person]:
    """The person for each of these token hashes that belongs to a valid sign-in."""
    s = t.sign_ins.c
    valid = s.token_hash.in_(list(token_hashes)), s.until > t.now(), ~t.people.c.removed
    query = select(t.people, s.token_hash).select_from(t.people).join(t.sign_ins).where(*valid)
    return {row.token_hash: _person(row) for row in connection.execute(query)}


def end_sign_in(connection: Connection, token_hash: str) -> None:
    connection.execute(delete(t.sign_ins).filter_by(token_hash=token_hash))


def end_sign_ins(connection: Connection, person_id: int) -> None:
    connection.execute(delete(t.sign_ins).filter_by(person_id=person_id))


def end_all_tokens(connection: Connection) -> None:
    for table in (t.sign_ins, t.invitations):
        connection.execute(delete(table))


def _person(row: Any) -> Person:
    return Person(row.id, row.name, Role(row.role))
