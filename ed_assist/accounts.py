"""A project's people: their roles, invitations, passwords and sign-ins."""

import hashlib
import math
import secrets
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from sqlalchemy import Connection

from ed_assist.errors import ProjectError
from ed_assist.review import ledger
from ed_assist.review.labels import clean_name
from ed_assist.store import people, project_settings, study, verdicts
from ed_assist.store.database import Database
from ed_assist.store.people import Invitation, Person, Role
from ed_assist.store.tables import now

INVITATION_TIME = timedelta(days=7)
SIGN_IN_TIME = timedelta(days=30)
PASSWORD_LENGTHS = range(10, 201)
FREE_TRIES = 3
LONGEST_WAIT_SECONDS = 300

_hasher = PasswordHasher()
_hashing_lock = threading.Lock()  # each hash takes 64 MB


class SlowDownError(ProjectError):
    """A sign-in came too soon after several wrong passwords."""


@dataclass(frozen=True)
class People:
    """The reviewers and accounts of one project. Tokens are stored only as hashes."""

    _database: Database

    def have_accounts(self) -> bool:
        with self._database.read() as connection:
            return people.any_account(connection)

    def listed(self) -> list[Person]:
        with self._database.read() as connection:
            return people.listed(connection)

    def known_name(self, name: str) -> str:
        with self._database.read() as connection:
            return people.known_name(connection, name)

    def alike_names(self) -> list[list[str]]:
        """The groups of stored names that differ only in case."""
        groups = defaultdict(list)
        with self._database.read() as connection:
            for name in people.names(connection):
                groups[name.casefold()].append(name)
        return [names for names in groups.values() if len(names) > 1]

    def merge_names(self, chosen: str) -> None:
        """Makes one person of all whose names differ from this one only in case."""
        with self._database.write() as connection:
            if study.any_round_open(connection):
                raise ProjectError("An open round's people are fixed. Close the round first.")
            for name in people.names(connection):
                if name != chosen and name.casefold() == chosen.casefold():
                    people.merge_names(connection, name, chosen)
            if account := people.account(connection, chosen):
                people.change(connection, account.person.id, name=chosen)
            ledger.resettle(connection, verdicts.judged_sentences(connection))

    def invite(self, name: str, role: Role | None = None) -> str:
        """Returns a one-time token that makes an account, or sets an account's new password.

        Without a `role`, an account keeps its role, and a newcomer is an annotator.
        """
        name = clean_name(name, "the person")
        with self._database.write() as connection:
            if account := people.account(connection, name):
                name, role = account.person.name, role or account.person.role
                _require_a_lead_after(connection, account.person, role)
            elif role is not Role.LEAD and not people.any_account(connection):
                raise ProjectError(
                    "The project has no lead yet. Invite one first, and let them join."
                )
            return _new_invitation(connection, name, role or Role.ANNOTATOR)

    def invite_first_lead(self) -> str:
        """Returns a one-time token for the first account, whose owner chooses its name."""
        with self._database.write() as connection:
            if people.any_account(connection):
                raise ProjectError("The project already has accounts. Sign in.")
            return _new_invitation(connection, "", Role.LEAD)

    def invitation(self, token: str) -> Invitation:
        with self._database.read() as connection:
            return _valid_invitation(connection, token)

    def open_invitations(self) -> dict[str, Invitation]:
        """The invitations that can still be used, by their token's hash."""
        with self._database.read() as connection:
            return people.invitations(connection)

    def cancel_invitation(self, name: str) -> None:
        with self._database.write() as connection:
            people.cancel_invitation(connection, name)

    def join(self, token: str, name: str, password: str) -> str:
        """Uses up an invitation to set a password, and returns the token of a new sign-in."""
        self.invitation(token)  # a bad token is refused before the costly hash
        if len(password) not in PASSWORD_LENGTHS:
            raise ProjectError(
                f"Choose a password of {PASSWORD_LENGTHS[0]} to {PASSWORD_LENGTHS[-1]} characters."
            )
        with _hashing_lock:
            password_hash = _hasher.hash(_normalized(password))
        with self._database.write() as connection:
            invitation = _valid_invitation(connection, token)
            name = people.known_name(connection, invitation.name or clean_name(name, "yourself"))
            if account := people.account(connection, name):
                _require_a_lead_after(connection, account.person, invitation.role)
            people.cancel_invitation(connection, name)
            people.cancel_invitation(connection, "")  # the first lead's has no name
            if not people.any_account(connection):
                project_settings.set_study(connection, on=True)
            person_id = people.put(connection, name, invitation.role, password_hash)
            return _new_sign_in(connection, person_id)

    def sign_in(self, name: str, password: str) -> str:
        """Returns the token of a new sign-in. Each wrong password lengthens the wait."""
        with self._database.write() as connection:
            account = people.account(connection, clean_name(name, "yourself"))
            if account:
                if (wait := (account.next_try - now()).total_seconds()) > 0:
                    raise SlowDownError(
                        f"Too many wrong passwords. Try again in {math.ceil(wait)} seconds."
                    )
                # A try is counted before it is checked, so that parallel guesses are slowed too.
                failures = account.failures + 1
                wait = 0 if failures < FREE_TRIES else 5 * 2 ** min(failures - FREE_TRIES, 10)
                next_try = now() + timedelta(seconds=min(wait, LONGEST_WAIT_SECONDS))
                people.change(connection, account.person.id, failures=failures, next_try=next_try)
        matches = _password_matches(account.password_hash if account else _decoy_hash(), password)
        if not (account and matches) or account.removed:
            raise ProjectError("The name or the password is wrong. A lead can send you a new link.")
        with self._database.write() as connection:
            people.change(connection, account.person.id, failures=0, next_try=now())
            return _new_sign_in(connection, account.person.id)

    def signed_in(self, token: str | None) -> Person | None:
        """The person whose sign-in has this token, if it is still valid."""
        with self._database.read() as connection:
            return all_signed_in(connection, [token or ""]).get(token or "")

    def sign_out(self, token: str) -> None:
        with self._database.write() as connection:
            people.end_sign_in(connection, _token_hash(token))

    def set_role(self, person: Person, role: Role) -> None:
        with self._database.write() as connection:
            _require_a_lead_after(connection, person, role)
            people.change(connection, person.id, role=role)
            people.cancel_invitation(connection, person.name)  # it would bring the old role back

    def remove(self, person: Person) -> None:
        """Closes a person's account and signs them out. Their verdicts stay."""
        with self._database.write() as connection:
            _require_a_lead_after(connection, person, None)
            people.change(connection, person.id, removed=True)
            people.end_sign_ins(connection, person.id)
            people.cancel_invitation(connection, person.name)


def all_signed_in(connection: Connection, tokens: Iterable[str]) -> dict[str, Person]:
    """The person behind each of these tokens that is a valid sign-in."""
    tokens_by_hash = {_token_hash(token): token for token in tokens}
    people_by_hash = people.signed_in(connection, tokens_by_hash)
    return {tokens_by_hash[hashed]: person for hashed, person in people_by_hash.items()}


def _require_a_lead_after(connection: Connection, person: Person, new_role: Role | None) -> None:
    lead_ids = [member.id for member in people.listed(connection) if member.role is Role.LEAD]
    if lead_ids == [person.id] and new_role is not Role.LEAD:
        raise ProjectError(f"{person.name} is the only lead. Make someone else a lead first.")


def _new_invitation(connection: Connection, name: str, role: Role) -> str:
    token = secrets.token_urlsafe(24)
    people.invite(connection, _token_hash(token), Invitation(name, role, now() + INVITATION_TIME))
    return token


def _valid_invitation(connection: Connection, token: str) -> Invitation:
    invitation = people.invitations(connection).get(_token_hash(token))
    if invitation is None:
        raise ProjectError("This link has been used, or has run out. Ask the lead for a new one.")
    return invitation


def _new_sign_in(connection: Connection, person_id: int) -> str:
    token = secrets.token_urlsafe(32)
    people.add_sign_in(connection, _token_hash(token), person_id, now() + SIGN_IN_TIME)
    return token


def _password_matches(password_hash: str, password: str) -> bool:
    try:
        with _hashing_lock:
            return _hasher.verify(password_hash, _normalized(password))
    except VerifyMismatchError:
        return False


@cache
def _decoy_hash() -> str:
    """A hash to check for an unknown name, so that it takes as long as a known one."""
    return _hasher.hash(secrets.token_hex())


def _normalized(password: str) -> str:
    return unicodedata.normalize("NFKC", password)


def _token_hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
