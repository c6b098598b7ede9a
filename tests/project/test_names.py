"""Reviewers' names that differ only in case."""

import msgspec
import pytest

from ed_assist.core.corpus import Trigger
from ed_assist.project.outboxes import Sender
from ed_assist.store.people import Role
from ed_assist.store.study import Origin, RoundCard
from tests.corpora import json_lines, oneie_line
from tests.studies import enrol, entry, send

CARD = RoundCard(1, Trigger(2, 3, "Attack"), Origin.CONTROL)


@pytest.fixture
def small(empty_project, tmp_path):
    (tmp_path / "d.jsonl").write_bytes(json_lines(oneie_line("Shot and beaten", (0, 1, "Attack"))))
    empty_project.import_files(tmp_path / "d.jsonl")
    return empty_project


def standing(project):
    return sorted((x.verdict.reviewer, x.state) for x in project.queue.history())


def test_a_new_name_matches_a_stored_one_in_any_case(small):
    send(small, "Émile", entry(CARD, "reject"))
    small.decide([(1, "accept")], reviewer="émile")
    assert standing(small) == [("Émile", "accepted")]
    outbox = msgspec.to_builtins([entry(CARD, "reject")])
    small.outboxes.commit([(Sender("ÉMILE", ""), outbox)], shared_server=False)
    assert standing(small) == [("Émile", "rejected")]
    assert small.people.signed_in(enrol(small, "émile", Role.LEAD)).name == "Émile"
    assert small.people.alike_names() == []


@pytest.mark.on_both
def test_names_that_are_stored_twice_merge_only_when_a_lead_asks(small):
    for name, decision in [("ada", "reject"), ("Ada", "reject")]:
        read = {"uid": name, "decision": "read", "sentence_id": 1}
        assert not send(small, name, entry(CARD, decision), read)
    small.decide([(1, "accept")], reviewer="ada")
    assert standing(small) == [("Ada", "unsettled"), ("ada", "unsettled")]
    assert small.people.alike_names() == [["Ada", "ada"]]
    small.people.merge_names("Ada")
    assert standing(small) == [("Ada", "accepted")]
    assert (small.people.alike_names(), small.backups.problems()) == ([], [])
