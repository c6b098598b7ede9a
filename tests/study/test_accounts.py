from datetime import timedelta

import pytest

from ed_assist import EdAssistError, accounts
from ed_assist.store import people, tables
from ed_assist.store.people import Role
from tests.studies import PASSWORD, enrol


@pytest.fixture
def database(empty_project):
    enrol(empty_project, "Lea", Role.LEAD)
    return empty_project.database


@pytest.fixture
def wait(monkeypatch):
    def later(**time):
        then = tables.now() + timedelta(**time)
        for module in (tables, accounts):
            monkeypatch.setattr(module, "now", lambda: then)

    return later


def test_a_link_works_once_and_no_secret_is_stored(database):
    link = accounts.invite(database, "Ann", Role.ADJUDICATOR)
    with pytest.raises(EdAssistError, match="10 to 200 characters"):
        accounts.join(database, link, "", "short")
    token = accounts.join(database, link, "Someone else", PASSWORD)
    person = accounts.signed_in(database, token)
    assert (person.name, person.role) == ("Ann", Role.ADJUDICATOR)
    with pytest.raises(EdAssistError, match="has been used"):
        accounts.join(database, link, "", PASSWORD)
    stored = database.path.read_bytes()
    assert b"$argon2id$" in stored
    assert not any(secret.encode() in stored for secret in (PASSWORD, link, token))
    assert accounts.signed_in(database, accounts.sign_in(database, " aNN", PASSWORD)) == person


def test_links_and_sign_ins_run_out(database, wait):
    link = accounts.invite(database, "Ann", Role.ANNOTATOR)
    token = accounts.sign_in(database, "Lea", PASSWORD)
    wait(days=8)
    with pytest.raises(EdAssistError, match="run out"):
        accounts.join(database, link, "", PASSWORD)
    assert accounts.signed_in(database, token)
    wait(days=23)
    assert accounts.signed_in(database, token) is None


def test_wrong_passwords_are_slowed_more_and_more(database, wait):
    def attempt(password):
        with pytest.raises(EdAssistError) as refusal:
            accounts.sign_in(database, "Lea", password)
        return str(refusal.value)

    wait(seconds=0)
    assert all("is wrong" in attempt("guess") for _ in range(3))
    assert "in 5 seconds" in attempt(PASSWORD)
    wait(seconds=5)
    assert "is wrong" in attempt("guess")
    assert "in 10 seconds" in attempt(PASSWORD)
    wait(seconds=10)
    assert accounts.sign_in(database, "Lea", PASSWORD)


def test_removal_ends_sign_ins_and_links_and_a_new_password_ends_the_old(database, empty_project):
    first = enrol(empty_project, "Ann")
    second = enrol(empty_project, "ann")
    assert accounts.signed_in(database, first) is None
    link = accounts.invite(database, "Ann", Role.ANNOTATOR)
    accounts.remove(database, accounts.signed_in(database, second))
    assert accounts.signed_in(database, second) is None
    with pytest.raises(EdAssistError, match="is wrong"):
        accounts.sign_in(database, "Ann", PASSWORD)
    with pytest.raises(EdAssistError, match="has been used"):
        accounts.join(database, link, "", PASSWORD)


def test_there_is_always_a_lead(database):
    with database.read() as connection:
        [lead] = people.listed(connection)
    for act in (
        lambda: accounts.remove(database, lead),
        lambda: accounts.set_role(database, lead, Role.ADJUDICATOR),
        lambda: accounts.invite(database, "LEA", Role.ANNOTATOR),
    ):
        with pytest.raises(EdAssistError, match="only lead"):
            act()


def test_the_first_leads_link_dies_once_there_is_one(empty_project):
    link = accounts.invite_first_lead(empty_project.database)
    assert not accounts.are_on(empty_project.database)
    enrol(empty_project, "Lea", Role.LEAD)
    with pytest.raises(EdAssistError, match="has been used"):
        accounts.join(empty_project.database, link, "Eve", PASSWORD)
