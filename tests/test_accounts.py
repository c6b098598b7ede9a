from datetime import timedelta

import pytest

from ed_assist import EdAssistError, accounts
from ed_assist.store import tables
from ed_assist.store.people import Role
from tests.studies import PASSWORD, enrol


@pytest.fixture
def people(empty_project):
    enrol(empty_project, "Lea", Role.LEAD)
    return empty_project.people


@pytest.fixture
def wait(monkeypatch):
    def later(**time):
        then = tables.now() + timedelta(**time)
        for module in (tables, accounts):
            monkeypatch.setattr(module, "now", lambda: then)

    return later


def test_a_link_works_once_and_no_secret_is_stored(people, empty_project):
    link = people.invite("Ann", Role.ADJUDICATOR)
    with pytest.raises(EdAssistError, match="10 to 200 characters"):
        people.join(link, "", "short")
    token = people.join(link, "Someone else", PASSWORD)
    person = people.signed_in(token)
    assert (person.name, person.role) == ("Ann", Role.ADJUDICATOR)
    with pytest.raises(EdAssistError, match="has been used"):
        people.join(link, "", PASSWORD)
    stored = empty_project.database.path.read_bytes()
    assert b"$argon2id$" in stored
    assert not any(secret.encode() in stored for secret in (PASSWORD, link, token))
    assert people.signed_in(people.sign_in(" aNN", PASSWORD)) == person


def test_links_and_sign_ins_run_out(people, wait):
    link = people.invite("Ann", Role.ANNOTATOR)
    token = people.sign_in("Lea", PASSWORD)
    wait(days=8)
    with pytest.raises(EdAssistError, match="run out"):
        people.join(link, "", PASSWORD)
    assert people.signed_in(token)
    wait(days=23)
    assert people.signed_in(token) is None


def test_wrong_passwords_are_slowed_more_and_more(people, wait):
    def attempt(password):
        with pytest.raises(EdAssistError) as refusal:
            people.sign_in("Lea", password)
        return str(refusal.value)

    wait(seconds=0)
    assert all("is wrong" in attempt("guess") for _ in range(3))
    assert "in 5 seconds" in attempt(PASSWORD)
    wait(seconds=5)
    assert "is wrong" in attempt("guess")
    assert "in 10 seconds" in attempt(PASSWORD)
    wait(seconds=10)
    assert people.sign_in("Lea", PASSWORD)


def test_removal_ends_sign_ins_and_links_and_a_new_password_ends_the_old(people, empty_project):
    first = enrol(empty_project, "Ann")
    second = enrol(empty_project, "ann")
    assert people.signed_in(first) is None
    link = people.invite("Ann", Role.ANNOTATOR)
    people.remove(people.signed_in(second))
    assert people.signed_in(second) is None
    with pytest.raises(EdAssistError, match="is wrong"):
        people.sign_in("Ann", PASSWORD)
    with pytest.raises(EdAssistError, match="has been used"):
        people.join(link, "", PASSWORD)


def test_there_is_always_a_lead(people):
    [lead] = people.listed()
    for act in (
        lambda: people.remove(lead),
        lambda: people.set_role(lead, Role.ADJUDICATOR),
        lambda: people.invite("LEA", Role.ANNOTATOR),
    ):
        with pytest.raises(EdAssistError, match="only lead"):
            act()


def test_the_first_leads_link_dies_once_there_is_one(empty_project):
    link = empty_project.people.invite_first_lead()
    assert not empty_project.people.have_accounts()
    enrol(empty_project, "Lea", Role.LEAD)
    with pytest.raises(EdAssistError, match="has been used"):
        empty_project.people.join(link, "Eve", PASSWORD)
