"""A table's column that gives each row's split."""

from dataclasses import replace

import pytest

from ed_assist.core.corpus import Trigger
from ed_assist.formats import FORMATS
from tests.formats.samples import adding, read, revise, write

TABLES = {
    "a trigger a row": "text,trigger,type,Split\n"
    "He shot her,shot,Attack,Training\nShe fell,fell,Fall,validation\n"
    "It sank,,,\nHe shot her,shot,Attack,TEST\n",
    "a sentence a row": "tokens,tags,split\n"
    "He shot her,O B-Attack O,train\nShe fell,O B-Fall,val\n"
    "It sank,O O,dev\nHe shot her,O B-Attack O,test\n",
    "a word a row": "sentence_id,word,tag,partition\n"
    "1,He,O,train\n1,shot,B-Attack,\n1,her,O,\n1,She,O,valid\n1,fell,B-Fall,\n"
    "2,It,O,\n2,sank,O,\n1,He,O,test\n1,shot,B-Attack,\n1,her,O,\n",
}


def placed(file):
    return [(x.text(), document.split) for document in file.documents for x in document.sentences]


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_each_row_gets_its_split_before_and_after_an_edit(table):
    file = read({"all.csv": table})
    assert placed(file) == [
        ("He shot her", "train"),
        ("She fell", "dev"),
        ("It sank", "dev"),
        ("He shot her", "test"),
    ]
    again = read(revise(file, adding(1, 0, Trigger(0, 1, "Fall")))[0])
    assert placed(again) == placed(file)
    assert len(again.documents[1].sentences[0].triggers) == 2


def test_a_named_split_wins_over_the_column(empty_project, tmp_path):
    table = TABLES["a sentence a row"].encode()
    empty_project.import_files(write(tmp_path / "in", {"all.csv": table}), split="test")
    assert {k: v.sentences for k, v in empty_project.status().items()} == {"test": 4}


def test_a_value_that_is_no_split_is_named_and_a_column_of_folds_is_passed_over():
    file = read({"dev.csv": TABLES["a sentence a row"].replace(",test", ",tset")})
    assert placed(file)[-1] == ("He shot her", "dev")
    assert 'line 5: "tset" is not train, dev or test' in file.warnings[0]
    folds = read({"dev.csv": "tokens,tags,split\nHe shot,O B-Attack,0\nShe fell,O B-Fall,1\n"})
    assert ([x.split for x in folds.documents], folds.warnings) == (["dev"], ())


def test_a_table_that_the_first_release_imported_is_read_and_edited_as_it_was():
    file = read({"all.csv": TABLES["a sentence a row"]})
    source = replace(file.source, options={})
    [document] = FORMATS["table"].read(source).documents
    legacy = replace(file, source=source, documents=(document,))
    revised, _ = revise(legacy, adding(0, 2, Trigger(1, 2, "Fall")))
    assert b"It sank,O B-Fall,dev" in revised["all.csv"]
