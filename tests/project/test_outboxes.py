"""Outboxes that were written by release 0.1.0, and are still waiting after an upgrade."""

import json
import re

import pytest

from tests.stories import story
from tests.studies import send

# Sentence 1 is "Zoë & Al arrived, then ate, then spoke.", and sentence 2 is "Rain fell."
TRIGGER_ENTRIES = """[
{"decision":"accept","accepted":{"start":1,"end":2,"type":"OCCURRENCE"},"sentence_id":2,
 "shown":{"start":1,"end":2,"type":"OCCURRENCE"},
 "evidence":{"scan_id":1,"confidence":0.93,"votes":19,"score":0.71,"why":"","new_word":true,
  "accept_probability":0.68},
 "onCard":true,"reason":"","comment":"weather","uid":"0a000000000000000000000000000001",
 "time":1790000000001},
{"decision":"not_event","accepted":null,"sentence_id":2,
 "shown":{"start":0,"end":1,"type":"OCCURRENCE"},
 "evidence":{"scan_id":1,"confidence":0.4,"votes":7,"score":0.2,"why":"","new_word":true,
  "accept_probability":0.21},
 "onCard":true,"reason":"","comment":"","uid":"0a000000000000000000000000000002",
 "time":1790000000002},
{"decision":"accept","shown":{"start":5,"end":6,"type":"OCCURRENCE"},
 "accepted":{"start":5,"end":6,"type":"OCCURRENCE"},"sentence_id":1,"purpose":"reading",
 "reason":"","comment":"","uid":"0a000000000000000000000000000003","time":1790000000003},
{"decision":"undo","sentence_id":1,"shown":{"start":5,"end":6,"type":"OCCURRENCE"},
 "undoes":"0a000000000000000000000000000003","uid":"0a000000000000000000000000000004",
 "time":1790000000004},
{"decision":"flag","shown":{"start":3,"end":4,"type":"OCCURRENCE"},"accepted":null,
 "sentence_id":1,"purpose":"reading","reason":"","comment":"",
 "uid":"0a000000000000000000000000000005","time":1790000000005},
{"decision":"read","sentence_id":1,"uid":"0a000000000000000000000000000006","time":1790000000006}
]"""
LINK_ENTRIES = """[
{"decision":"accept","purpose":"review","sentence_id":1,"key":[1,12006],"onCard":true,
 "shown":{"start":3,"end":4,"type":"OCCURRENCE"},
 "on_link":{"shown":{"link":{"first":[0,3],"second":[0,6],"relation":"before"},"confidence":0.8,
  "implied":false},"accepted":"includes"},
 "uid":"0b000000000000000000000000000001","time":1790000000001},
{"decision":"reject","purpose":"review","sentence_id":1,"key":[1,12009],"onCard":true,
 "shown":{"start":3,"end":4,"type":"OCCURRENCE"},
 "on_link":{"shown":{"link":{"first":[0,3],"second":[0,9],"relation":"before"},"confidence":null,
  "implied":true},"accepted":null},
 "uid":"0b000000000000000000000000000002","time":1790000000002},
{"decision":"accept","purpose":"review","sentence_id":1,"key":[1,24009],"onCard":true,
 "shown":{"start":6,"end":7,"type":"OCCURRENCE"},
 "on_link":{"shown":{"link":{"first":[0,6],"second":[0,9],"relation":"before"},"confidence":0.7,
  "implied":false},"accepted":"before"},
 "uid":"0b000000000000000000000000000003","time":1790000000003},
{"decision":"undo","sentence_id":1,"shown":{"start":6,"end":7,"type":"OCCURRENCE"},
 "on_link":{"shown":{"link":{"first":[0,6],"second":[0,9],"relation":"before"},"confidence":0.7,
  "implied":false},"accepted":"before"},
 "undoes":"0b000000000000000000000000000003","uid":"0b000000000000000000000000000004",
 "time":1790000000004}
]"""


@pytest.fixture
def one_story(empty_project, tmp_path):
    (file := tmp_path / "story.tml").write_text(
        story("story", ["arrived", "ate", "spoke"]), "utf-8"
    )
    empty_project.import_files(file)
    return empty_project


def exported(project, folder):
    project.export(folder)
    return (folder / "story.tml").read_text("utf-8")


def test_an_old_outbox_of_trigger_verdicts_is_saved(one_story, tmp_path):
    assert send(one_story, "Ann", *json.loads(TRIGGER_ENTRIES)) == []
    [status] = [x for x in one_story.status().values() if x.sentences]
    assert (status.accepted, status.rejected, status.unsettled) == (1, 1, 0)
    revised = exported(one_story, tmp_path / "revised")
    assert re.findall(r">(\w+)</EVENT>", revised) == ["arrived", "ate", "spoke", "fell"]


def test_an_old_outbox_of_link_verdicts_is_saved(one_story, tmp_path):
    assert send(one_story, "Ann", *json.loads(LINK_ENTRIES)) == []
    assert re.findall(r"<TLINK .*", exported(one_story, tmp_path / "revised")) == [
        '<TLINK lid="l1" relType="INCLUDES" eventInstanceID="ei1" relatedToEventInstance="ei2"/>'
    ]
