"""Invitations, passwords and sign-ins."""

import hashlib
import math
import secrets
import threading
import unicodedata
from collections.abc import Iterable
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from sqlalchemy import Connection

from ed_assist.errors import ProjectError
from ed_assist.review.labels import clean_name
from ed_assist.store import identity, people
from ed_assist.store.database import Database
from ed_assist.store.people import Invitation, Person, Role
from ed_assist.store.tables import now

INVITATION_TIME = timedelta(days=7)
SIGN_IN_TIME = timedelta(days=30)
PASSWORD_LENGTHS = range(10, 201)
FREE_TRIES = 3
LONGEST_WAIT_SECONDS = 300

_hasher = PasswordHasher()
_one_at_a_time = threading.Lock()  # each hash takes 64 MB


class SlowDownError(ProjectError):
    pass


def are_on(database: Database) -> bool:
    with database.read() as connection:
        return people.any_account(connection)


def invite(database: Database, name: str, role: Role | None = None) -> str:
    """A token for one use. For someone who has an account, it sets a new password.

    By default they keep their role, and a newcomer is an annotator.
    """
    name = clean_name(name, "the person")
    with database.write() as connection:
        if known := people.account(connection, name):
            name, role = known.person.name, role or known.person.role
            _keep_a_lead(connection, known.person, role)
        elif role is not Role.LEAD and not people.any_account(connection):
            raise ProjectError("The project has no lead yet. Invite one first, and let them join.")
        return _invite(connection, name, role or Role.ANNOTATOR)


def invite_first_lead(database: Database) -> str:
    with database.write() as connection:
        if people.any_account(connection):
            raise ProjectError("The project already has accounts. Sign in.")
        return _invite(connection, "", Role.LEAD)


def _invite(connection: Connection, name: str, role: Role) -> str:
    token = secrets.token_urlsafe(24)
    people.invite(connection, _hashed(token), Invitation(name, role, now() + INVITATION_TIME))
    return token


def invited(database: Database, token: str) -> Invitation:
    with database.read() as connection:
        return _invitation(connection, token)


def _invitation(connection: Connection, token: str) -> Invitation:
    found = people.invitations(connection).get(_hashed(token))
    if found is None:
        raise ProjectError("This link has been used, or has run out. Ask the lead for a new one.")
    return found


def join(database: Database, token: str, name: str, password: str) -> str:
    """Uses up the invitation, and gives the token of a sign-in."""
    invited(database, token)
    if len(password) not in PASSWORD_LENGTHS:
        raise ProjectError(
            f"Choose a password of {PASSWORD_LENGTHS[0]} to {PASSWORD_LENGTHS[-1]} characters."
        )
    with _one_at_a_time:
        password_hash = _hasher.hash(_normal(password))
    with database.write() as connection:
        offer = _invitation(connection, token)
        name = offer.name or clean_name(name, "yourself")
        if known := people.account(connection, name):
            _keep_a_lead(connection, known.person, offer.role)
        for used in (name, ""):
            people.cancel_invitation(connection, used)
        if not people.any_account(connection):
            identity.set_study(connection, on=True)
        return _start(connection, people.put(connection, name, offer.role, password_hash))


def sign_in(database: Database, name: str, password: str) -> str:
    with database.write() as connection:
        account = people.account(connection, clean_name(name, "yourself"))
        if account:
            if (wait := (account.next_try - now()).total_seconds()) > 0:
                raise SlowDownError(
                    f"Too many wrong passwords. Try again in {math.ceil(wait)} seconds."
                )
            # Counted before it is checked, so that guesses sent at once are slowed too.
            failures = account.failures + 1
            wait = 0 if failures < FREE_TRIES else 5 * 2 ** min(failures - FREE_TRIES, 10)
            next_try = now() + timedelta(seconds=min(wait, LONGEST_WAIT_SECONDS))
            people.change(connection, account.person.id, failures=failures, next_try=next_try)
    right = _is_right(account.password_hash if account else _nobodys_hash(), password)
    if not (account and right) or account.removed:
        raise ProjectError("The name or the password is wrong. A lead can send you a new link.")
    with database.write() as connection:
        people.change(connection, account.person.id, failures=0, next_try=now())
        return _start(connection, account.person.id)


def signed_in(database: Database, token: str | None) -> Person | None:
    with database.read() as connection:
        return all_signed_in(connection, [token or ""]).get(token or "")


def all_signed_in(connection: Connection, tokens: Iterable[str]) -> dict[str, Person]:
    """By token."""
    by_hash = {_hashed(each): each for each in tokens}
    return {by_hash[own]: each for own, each in people.signed_in(connection, by_hash).items()}


def sign_out(database: Database, token: str) -> None:
    with database.write() as connection:
        people.end_sign_in(connection, _hashed(token))


def set_role(database: Database, person: Person, role: Role) -> None:
    with database.write() as connection:
        _keep_a_lead(connection, person, role)
        people.change(connection, person.id, role=role)
        people.cancel_invitation(connection, person.name)  # it would bring the old role back


def remove(database: Database, person: Person) -> None:
    """Their verdicts stay."""
    with database.write() as connection:
        _keep_a_lead(connection, person, None)
        people.change(connection, person.id, removed=True)
        people.end_sign_ins(connection, person.id)
        people.cancel_invitation(connection, person.name)


def _keep_a_lead(connection: Connection, person: Person, role: Role | None) -> None:
    leads = [each.id for each in people.listed(connection) if each.role is Role.LEAD]
    if leads == [person.id] and role is not Role.LEAD:
        raise ProjectError(f"{person.name} is the only lead. Make someone else a lead first.")


def _start(connection: Connection, person_id: int) -> str:
    token = secrets.token_urlsafe(32)
    people.add_sign_in(connection, _hashed(token), person_id, now() + SIGN_IN_TIME)
    return token


def _is_right(password_hash: str, password: str) -> bool:
    try:
        with _one_at_a_time:
            return _hasher.verify(password_hash, _normal(password))
    except VerifyMismatchError:
        return False


@cache
def _nobodys_hash() -> str:
    """So that an unknown name takes as long as a known one."""
    return _hasher.hash(secrets.token_hex())


def _normal(password: str) -> str:
    return unicodedata.normalize("NFKC", password)


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
