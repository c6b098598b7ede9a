"""CoNLL columns and tables."""

import io

import openpyxl
import pytest
from pyarrow import parquet

from ed_assist.core.corpus import Trigger
from ed_assist.errors import FormatError
from tests.corpora import json_lines
from tests.formats.samples import (
    DIED,
    ROWS,
    SAMPLES,
    adding,
    read,
    revise,
    tokens,
    triggers,
    workbook,
)


def columns(tags):
    return "".join(f"w{at} {tag}\n" for at, tag in enumerate(tags.split()))


def accepting(start, end, name="X"):
    return adding(0, 0, Trigger(start, end, name))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("X X O O O", "X X O X X"),
        ("I-X I-X O O O", "I-X I-X O I-X I-X"),
        ("B-X I-X O O O", "B-X I-X O B-X I-X"),
        ("B_X I_X O O O", "B_X I_X O B_X I_X"),
        ("B-X E-X O O O", "B-X E-X O B-X E-X"),
        ("B-X L-X O O O", "B-X L-X O B-X L-X"),
    ],
)
def test_new_tags_follow_the_files_scheme(before, after):
    file = read({"d.txt": columns(before)})
    assert triggers(file) == [("w0 w1", "X")]
    assert revise(file, accepting(3, 5)) == ({"d.txt": columns(after).encode()}, {})


@pytest.mark.parametrize(
    ("tags", "reason"),
    [("O B-Y O", "only one tag"), ("X O O", "cannot tell it from its neighbour")],
)
def test_what_tags_cannot_hold_is_left_out_with_the_reason(tags, reason):
    files, left_out = revise(read({"d.conll": columns(tags)}), accepting(1, 2))
    assert files == {"d.conll": columns(tags).encode()}
    assert reason in left_out[accepting(1, 2)]


def test_conll_tells_tokens_from_comments_headings_and_numbers():
    text = "Word\tTag\n# doc_id = a\n#\tO\n\tO\nNew York\tB-X\n\n# doc_id = b\n# note\n#go O\n"
    file = read({"d.tsv": text})
    assert [each.id for each in file.documents] == ["a", "b"]
    assert tokens(file) == [["#", "", "New York"], ["#go"]]
    assert tokens(read({"d.conll": "1 It O\n2 fell B-X\n"})) == [["It", "fell"]]


def test_integer_tags_are_read_and_written_by_their_names():
    format = "table:tokens=w,tags=t,names=O,B-X"
    file = read({"d.jsonl": json_lines({"w": ["a", "b", "c"], "t": [1, 0, 0]})}, format)
    files, left_out = revise(file, accepting(1, 2), accepting(2, 3, "Y"))
    assert files["d.jsonl"] == json_lines({"w": ["a", "b", "c"], "t": [1, 1, 0]})
    assert left_out == {accepting(2, 3, "Y"): "the integer tags have no number for it"}


def test_parquet_and_xlsx_keep_their_other_cells():
    before, after = (
        parquet.read_table(io.BytesIO(files["d.parquet"]))
        for files in (SAMPLES["table parquet"], revise(read(SAMPLES["table parquet"]), DIED)[0])
    )
    assert after.schema.equals(before.schema, check_metadata=True)
    assert (after["id"], after["ner_tags"][1].as_py()) == (before["id"], [0, 0, 3, 0, 0])
    files, _ = revise(read(SAMPLES["table xlsx"]), adding(0, 1, Trigger(2, 3, "=1")))
    sheet = openpyxl.load_workbook(io.BytesIO(files["d.xlsx"])).active
    assert [cell.value for cell in sheet[5]][2:] == ["died", "=1", "a, b"]
    assert (sheet["A1"].value, sheet["D5"].data_type) == ("Our events", "s")


def test_a_list_as_numpy_or_json_prints_it():
    text = "tokens;tags\n['a' \"it's\"];['O' 'B-X']\n[\"\\ud83d\\ude00\"];[\"O\"]\n[ ha ];O O O\n"
    assert tokens(read({"d.csv": text})) == [["a", "it's"], ["😀"], ["[", "ha", "]"]]


def test_a_trigger_is_found_as_a_word_in_another_case_or_in_chinese():
    text = "text,trigger,type\nWhite cars hit,hit,X\nHit hard,hit,X\n他们袭击了银行,袭击,X\n"
    assert triggers(read({"d.csv": text})) == [("Hit", "X"), ("hit", "X"), ("袭击", "X")]


def test_a_word_that_occurs_twice_needs_its_offset():
    file = read({"d.csv": "text,trigger,type\nhit or hit - so,hit,X\n"})
    assert 'line 2: trigger "hit" occurs 2 times' in file.bad_triggers[0]
    files, left_out = revise(file, accepting(2, 3), accepting(3, 4))
    assert list(left_out) == [accepting(2, 3)]
    assert files["d.csv"].endswith(b"\nhit or hit - so,'-,X\n")
    assert triggers(read(files)) == [("-", "X")]
    file = read({"d.csv": "text,trigger,type,start\nhit or hit,hit,X,7.0\n"})
    assert file.documents[0].sentences[0].triggers == (Trigger(2, 3, "X"),)
    assert revise(file, accepting(0, 1))[0]["d.csv"].endswith(b"\nhit or hit,hit,X,0\n")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("d.conll", "a O\nb O\nNew York O\n", "line 3: there should be 2 columns"),
        ("d.conll", "a O\nb B-X\nc 0\n", 'line 3: "0" is not a tag'),
        ("d.conll", "a O\n" * 10_001, "line 10001: a sentence is over the limit"),
        ("d.csv", "tokens,tags\na b,O\n", "line 2: there are 2 tokens but 1 tags"),
        ("d.csv", "tokens,tags\na,B-X\nb,Oo\n", 'line 3: "Oo" is not a tag'),
        ("d.csv", "tokens,tags\na b,0 1\n", "name integer tags"),
        ("d.csv", "text,trigger,type\nOh, no,no,X\n", "line 2: .*4 cells under 3 columns"),
        ("d.csv", 'text,trigger,type\n"open,no,X\n', "line 2: the row is not valid CSV"),
        ("d.csv", "text,trigger,type,type\n", "two columns"),
        ("d.csv", "text,trigger,type\n", "d.csv is empty"),
        ("d.csv", "a,b\n1,2\n", "has no header with the columns"),
        ("d.csv", "text,trigger,type\n".encode("utf-16"), "not UTF-8"),
        ("d.xlsx", workbook(ROWS, ROWS), "several sheets with a corpus"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_table_is_refused_with_the_cause(name, data, message):
    with pytest.raises(FormatError, match=message):
        read({name: data})
