"""The formats whose offsets count characters."""

import json

import pytest

from ed_assist.core.corpus import Trigger, sentences_of
from ed_assist.errors import FormatError
from ed_assist.formats.support.loading import read_uploads
from ed_assist.formats.support.source import Source
from tests.corpora import json_lines
from tests.formats.samples import (
    APF,
    CAS,
    DIED,
    REBELS,
    SAMPLES,
    TEXT,
    TML,
    XMI,
    adding,
    read,
    revise,
    task,
    tokens,
    triggers,
)


def accepting(start, end, name="Die", sentence=0):
    return adding(0, sentence, Trigger(start, end, name))


def annotated(file):
    return {each.annotated for each in sentences_of(file.documents)}


def test_chinese_is_split_into_sentences_and_words():
    file = read({"d.txt": "警方逮捕了他们。他们袭击了银行。"})
    assert tokens(file) == [
        ["警方", "逮捕", "了", "他们", "。"],
        ["他们", "袭击", "了", "银行", "。"],
    ]
    assert (
        revise(file, accepting(1, 2, sentence=1))[0]["d.ann"]
        .decode()
        .startswith("T1\tDie 10 12\t袭击")
    )


def test_spacing_and_invisible_marks_change_no_token():
    clean = read({"d.txt": "Mr. Li met the U.S. envoy\nin Rome. They left.\n\nA title"})
    odd = read(
        {
            "d.txt": "\ufeffMr.  Li\u00a0met \u200bthe U.S. envoy\r\n"
            "in Rome.  They\u2060 left.\r\n \r\nA title"
        }
    )
    assert odd.documents == clean.documents
    assert [each[0] for each in tokens(clean)] == ["Mr", "They", "A"]
    assert annotated(clean) == {False}


def test_text_that_starts_with_a_bracket_is_not_json():
    assert read({"d.txt": "[Reuters] A bomb exploded."}).format == "text"


def test_a_triggers_edge_cuts_a_word_and_no_sentence_ends_inside_it():
    labels = "T1\tA 9 18\tregulated\nT2\tB 22 26;27 30\tshut off\n"
    file = read({"d.txt": "It was upregulated, a shut\noff.", "d.ann": labels})
    assert tokens(file) == [["It", "was", "up", "regulated", ",", "a", "shut", "off", "."]]
    assert triggers(file) == [("regulated", "A"), ("shut off", "B")]
    assert revise(file, accepting(6, 8))[0]["d.ann"].endswith(b"T3\tDie 22 26;27 30\tshut off\n")


def test_a_long_paragraph_is_split_but_an_endless_sentence_is_refused():
    assert (
        tokens(read({"d.txt": "It rained again. " * 3000}))
        == [["It", "rained", "again", "."]] * 3000
    )
    with pytest.raises(FormatError, match=r"d\.txt: a sentence is over the limit of 10,000"):
        read({"d.txt": "word " * 10_001})


def test_brat_counts_the_cr_of_a_text_that_was_labelled_with_it():
    file = read({"d.txt": "Hi\r\nThey died here", "d.ann": "T1\tA 4 8\tThey\n"})
    assert revise(file, accepting(1, 2, sentence=1))[0]["d.ann"].endswith(b"Die 9 13\tdied\n")


def test_brat_entities_are_no_triggers_where_other_files_have_events():
    files = SAMPLES["brat"] | {
        "e.txt": TEXT.encode(),
        "e.ann": REBELS.encode(),
        "f.txt": b"",
        "f.ann": b"",
    }
    found = read_uploads([Source(*each) for each in files.items()])
    assert [triggers(each) for each in found] == [[("opened", "Attack")], [], []]
    assert triggers(read({"e.txt": TEXT, "e.ann": REBELS}, "brat:lines=E")) == []


def test_a_type_is_respelled_where_brat_cannot_write_it():
    files, _ = revise(read(SAMPLES["brat"]), accepting(2, 3, "Life: Die", sentence=1))
    assert files["d.ann"].endswith(b"T3\tLife__Die 39 43\tdied\nE2\tLife__Die:T3\n")


def test_a_bionlp_test_file_is_unlabelled_and_gains_its_a2():
    file = read({"d.txt": TEXT, "d.a1": REBELS})
    assert annotated(file) == {False}
    assert revise(file, DIED)[0]["d.a2"] == b"T2\tDie 39 43\tdied\nE1\tDie:T2\n"


@pytest.mark.parametrize(
    ("key", "name", "old", "new", "message"),
    [
        (
            "brat",
            "d.ann",
            "15 21",
            "16 22",
            'd.ann, line 2: trigger "opened" has offsets 16–22, but the text there is "pened "',
        ),
        ("brat", "d.ann", "15 21", "15 99", "do not fit a text of 50 characters"),
        ("bionlp", "d.a2", "T2\t", "T3\t", "line 2: the event's trigger T2 has no line"),
        ("ace-apf", "d.apf.xml", 'END="26"', 'END="25"', 'd.apf.xml, line 7: trigger "opened"'),
        ("label-studio", "d.json", '"start": 15', '"start": 12', 'there is "ls opened"'),
        ("prodigy", "d.jsonl", '"token_end": 3', '"token_end": 4', 'trigger "opened fire"'),
        ("doccano", "d.jsonl", "15, 21", "14, 15", "cover no word"),
        ("uima", "d.xmi", 'end="22"', 'end="220"', "d.xmi, line 4: a trigger has offsets 16–220"),
        ("ace-json", "d.json", '"start": 3', '"start": 2', 'the tokens there are "rebels opened"'),
        ("wikievents", "d.jsonl", '"end": 4', '"end": 40', "the document has 11 tokens"),
        ("dygie", "d.json", '[3, "Attack"]', '[6, "Attack"]', "the sentence has tokens 0–5"),
        ("table rows", "d.csv", ";opened;", ";closed;", 'line 4: trigger "closed" is not in'),
    ],
)
def test_shifted_offsets_are_named(key, name, old, new, message):
    file = read(SAMPLES[key] | {name: SAMPLES[key][name].decode().replace(old, new)})
    [problem] = file.bad_triggers
    assert message in problem
    assert triggers(file) == []


def test_a_shift_without_a_quote_to_check_is_pointed_out():
    [warning] = read({"d.jsonl": json_lines({"text": TEXT, "label": [[17, 23, "A"]]})}).warnings
    assert warning.startswith('d.jsonl, line 1: "pened " in')


def test_ace_counts_an_entity_as_it_is_written():
    apf = APF.replace('"21" END="26">opened', '"0" END="7">AT&amp;T').replace(
        '"Attack"', '"A" SUBTYPE="B"'
    )
    file = read({"d.sgm": "<TEXT>AT&amp;T fell</TEXT>", "d.apf.xml": apf})
    assert triggers(file) == [("AT & T", "A:B")]
    written = revise(file, accepting(3, 4, "Life:Die"))[0]["d.apf.xml"]
    assert b'TYPE="Life" SUBTYPE="Die"' in written
    assert b'START="9" END="12">fell<' in written


def test_timeml_wraps_references_whole_and_overlaps_no_element():
    file = read(
        {"d.tml": "<TimeML>caf&#233; R&amp;D <TIMEX3>today</TIMEX3> <![CDATA[x]]></TimeML>"}
    )
    files, left_out = revise(
        file, accepting(0, 1), accepting(1, 3), accepting(4, 5), accepting(5, 6)
    )
    assert b'"Die">caf&#233;</EVENT> <EVENT eid="e2" class="Die">R&amp;</EVENT>D' in files["d.tml"]
    assert list(left_out) == [accepting(4, 5), accepting(5, 6)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '<!DOCTYPE TimeML [<!ENTITY a "aaaa">]><TimeML>&a;</TimeML>',
            'entity "a" is not expanded',
        ),
        ('<!DOCTYPE TimeML [<!ENTITY a SYSTEM "a.txt">]><TimeML>&a;</TimeML>', "is not expanded"),
        ('<!DOCTYPE TimeML SYSTEM "a.dtd"><TimeML>&a;</TimeML>', "is not expanded"),
        ("<TimeML>" + "<a>" * 200, "nested over 100 deep"),
        (TML.replace("</EVENT>", ""), "line 7: this is not valid XML"),
    ],
)
def test_unsafe_or_broken_xml_is_refused(text, message):
    with pytest.raises(FormatError, match=message):
        read({"d.tml": text})


def test_label_studio_reads_one_annotation_and_can_start_one():
    truth, other = task(15)["annotations"][0] | {"ground_truth": True}, {"result": []}
    file = read({"d.json": json.dumps([task(15, annotations=None, completions=[truth, other])])})
    assert triggers(file) == [("opened", "Attack")]
    assert "several annotations: 1" in file.warnings[0]
    file = read({"d.json": json.dumps([task(15, annotations=[truth | {"was_cancelled": True}])])})
    assert (triggers(file), annotated(file)) == ([], {False})
    assert triggers(read(revise(file, DIED)[0])) == [("died", "Die")]


def test_only_an_accepted_prodigy_task_has_labels():
    files = {"d.jsonl": SAMPLES["prodigy"]["d.jsonl"].replace(b"accept", b"reject")}
    assert (triggers(read(files)), annotated(read(files))) == ([], {False})
    assert revise(read(files), DIED) == (files, {DIED: "only a task that was accepted has labels"})


def test_a_prodigy_task_that_cannot_be_trusted_is_not_guessed_at():
    data = SAMPLES["prodigy"]["d.jsonl"]
    with pytest.raises(FormatError, match=r"line 1: .*'Accept'"):
        read({"d.jsonl": data.replace(b"accept", b"Accept")})
    slipped = read({"d.jsonl": data.replace(b'"start": 39, "end": 43', b'"start": 40, "end": 44')})
    assert tokens(slipped)[1][2] == "died"
    assert list(revise(slipped, DIED)[1]) == [DIED]


def test_the_user_names_a_uima_layer_that_is_not_clear():
    files = {"d.xmi": XMI.replace("custom:Event", "custom:Act")}
    with pytest.raises(FormatError, match=r"In use: webanno\.custom\.Act, webanno\.custom\.Person"):
        read(files)
    assert triggers(read(files, "uima:layer=Act,feature=note")) == [("opened", "sure")]


def test_a_uima_file_without_the_layer_gains_its_declaration():
    format = "uima:layer=my.Span,feature=kind"
    bare = CAS | {"%FEATURE_STRUCTURES": CAS["%FEATURE_STRUCTURES"][:1]}
    files, _ = revise(read({"d.json": json.dumps(bare)}, format), DIED)
    assert "kind" in json.loads(files["d.json"])["%TYPES"]["my.Span"]
    xmi = "\n".join(line for line in XMI.splitlines() if "<custom:" not in line)
    files, _ = revise(read({"d.xmi": xmi}, format), DIED)
    assert triggers(read(files)) == [("died", "Die")]
