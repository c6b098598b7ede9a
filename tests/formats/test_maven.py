import hashlib
import json
import re

import pytest

from ed_assist.core.corpus import Trigger
from ed_assist.errors import FormatError
from ed_assist.formats import maven
from ed_assist.formats.support.loading import read_source
from ed_assist.formats.support.revision import Revision
from tests.corpora import source
from tests.formats.samples import adding

TOKENS = ["The", "siege", "ended", "and", "troops", "left"]


def word(at):
    return {"id": f"w{at}", "trigger_word": TOKENS[at], "sent_id": 1, "offset": [at, at + 1]}


def document(name="Attack", type_id=23):
    return {
        "id": "doc",
        "title": "A siege",
        "content": [{"sentence": "Hello", "tokens": ["Hello"]}, {"tokens": TOKENS}],
        "events": [{"id": "e", "type": name, "type_id": type_id, "mention": [word(1)]}],
        "negative_triggers": [word(2), word(4), word(5)],
    }


def accepting(file, *triggers):
    return Revision(file, [adding(0, 1, trigger) for trigger in triggers])


def test_triggers_are_read_into_their_sentences():
    file = read_source(source(document()))
    assert file.format == "maven"
    assert [s.triggers for s in file.documents[0].sentences] == [(), (Trigger(1, 2, "Attack"),)]


@pytest.mark.parametrize("accepted", [[2], [4], [5], [2, 5], [2, 4, 5], [0]])
def test_an_accepted_trigger_leaves_the_negatives(accepted):
    triggers = [Trigger(at, at + 1, "Attack") for at in accepted]
    [file] = maven.revise([accepting(source(document()), *triggers)])
    revised = json.loads(file.data)
    assert revised["negative_triggers"] == [word(at) for at in (2, 4, 5) if at not in accepted]
    assert revised["events"][0] == document()["events"][0]
    assert [event["mention"][0]["offset"][0] for event in revised["events"][1:]] == accepted
    ids = [x["id"] for event in revised["events"][1:] for x in (event, *event["mention"])]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch("[0-9a-f]{32}", each) for each in ids)


def test_type_numbers_come_from_all_the_files():
    train = source(document("Departing", 41), name="train.jsonl")
    dev = accepting(source(document()), Trigger(5, 6, "Departing"), Trigger(2, 3, "Brand_new"))
    unchanged, revised = maven.revise([Revision(train, []), dev])
    assert unchanged == train
    numbers = {event["type"]: event["type_id"] for event in json.loads(revised.data)["events"]}
    assert numbers == {"Attack": 23, "Departing": 41, "Brand_new": 42}


def test_a_long_document_is_hashed_once_however_many_triggers_it_gains(monkeypatch):
    long = document() | {"content": [{"tokens": TOKENS}] * 500}
    file = read_source(source(long)).source
    hashed, sha256 = [], hashlib.sha256
    monkeypatch.setattr(hashlib, "sha256", lambda data: hashed.append(len(data)) or sha256(data))
    maven.revise([Revision(file, [adding(0, at, Trigger(0, 1, "Die")) for at in range(500)])])
    assert len(hashed) > 500
    assert sum(size > len(file.data) / 2 for size in hashed) == 1


def test_the_test_form_is_unlabelled_and_keeps_its_candidates():
    hidden = {"id": "t", "content": document()["content"], "candidates": [word(1)]}
    assert not read_source(source(hidden)).documents[0].sentences[1].annotated
    [file] = maven.revise([accepting(source(hidden), Trigger(1, 2, "Attack"))])
    revised = json.loads(file.data)
    assert revised.pop("events")[0]["mention"][0]["trigger_word"] == "siege"
    assert revised == hidden


def test_a_sentence_number_out_of_range_is_named():
    bad = document()
    bad["events"][0]["mention"][0]["sent_id"] = 2
    [problem] = read_source(source(bad)).bad_triggers
    assert "sent_id 2, but the document has 2 sentences" in problem


def test_naming_the_wrong_format_is_told_the_right_one():
    with pytest.raises(FormatError, match="in the maven format, not oneie"):
        read_source(source(document()), format="oneie")
