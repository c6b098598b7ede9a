"""What holds for all the formats alike."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ed_assist.core.corpus import Document, Sentence, Trigger
from ed_assist.errors import FormatError
from ed_assist.formats import FORMATS
from ed_assist.formats.support import segmenting
from ed_assist.formats.support.loading import read_uploads
from ed_assist.formats.support.source import Source
from ed_assist.transfer.converting import Names, convert, new_files
from tests.formats.samples import (
    BINARY,
    DIED,
    FIRST,
    SAMPLES,
    SECOND,
    TEXT,
    files_of,
    read,
    revise,
    tokens,
    triggers,
)

TEXTUAL = [key for key in SAMPLES if key not in BINARY]


def original(key):
    return [] if key == "text" else [("opened", "Attack")]


def test_every_format_has_a_sample():
    assert {key.split()[0] for key in SAMPLES} == set(FORMATS)


@pytest.mark.parametrize("key", SAMPLES)
def test_a_sample_is_recognised_read_and_left_as_it_is(key):
    file = read(SAMPLES[key])
    assert (file.format, file.bad_triggers, file.warnings) == (key.split()[0], (), ())
    assert (tokens(file), triggers(file)) == ([FIRST, SECOND], original(key))
    assert revise(file) == (SAMPLES[key], {})


@pytest.mark.parametrize(
    ("key", "name", "added"),
    [
        ("wikievents", "d.jsonl", '{"id": "d-E1", "event_type": "Die", "trigger": {"start": 8, '),
        ("wikievents", "d.jsonl", '"end": 9, "text": "died", "sent_idx": 1}, "arguments": []}'),
        (
            "ace-json",
            "d.json",
            '"trigger": {"start": 2, "end": 3, "text": "died"}, "arguments": []',
        ),
        ("dygie", "d.json", '"Agent"]]], [[[8, "Die"]]]]'),
        ("brat", "d.ann", "sure\nT3\tDie 39 43\tdied\nE2\tDie:T3\n"),
        ("brat spans", "d.ann", "opened\nT6\tDie 39 43\tdied\n"),
        ("bionlp", "d.a2", "T10\tDie 39 43\tdied\nE2\tDie:T10\n"),
        ("text", "d.ann", "T1\tDie 39 43\tdied\nE1\tDie:T1\n"),
        ("conll", "d.conll", "\ndied\tX\tB-Die\n"),
        ("ace-apf", "d.apf.xml", '<event ID="d-EV5" TYPE="Die" '),
        ("ace-apf", "d.apf.xml", '<anchor>\n      <charseq START="45" END="48">died</charseq>'),
        (
            "label-studio",
            "d.json",
            '"ev", "to_name": "story", "type": "labels", "value": {"start": 39',
        ),
        ("label-studio utf-16", "d.json", '{"start": 40, "end": 44, "text": "died"'),
        ("doccano", "d.jsonl", '"Attack"], [39, 43, "Die"]]'),
        ("doccano entities", "d.jsonl", '{"id": 5, "label": "Die", "start_offset": 39, '),
        ("prodigy", "d.jsonl", '"end": 43, "token_start": 8, "token_end": 8, "label": "Die"}'),
        ("uima", "d.xmi", '<custom:Event xmi:id="10" sofa="1" begin="40" end="44" label="Die"/>'),
        ("uima", "d.xmi", 'members="7 9 10"'),
        ("uima json", "d.json", '"my.Span", "@sofa": 1, "begin": 40, "end": 44, "kind": "Die"}'),
        ("timeml", "d.tml", 'guards <EVENT eid="e2" class="Die">died</EVENT> <SIGNAL'),
        ("timeml", "d.tml", '\n<MAKEINSTANCE eventID="e2" eiid="ei8" '),
        ("rams", "d.jsonlines", '[["Attack", 1.0]]], [8, 8, [["Die", 1.0]]]]'),
        ("maven-ere", "d.jsonl", ']}]}, {"id": "EVENT_'),
        ("dygie spans", "d.json", '[[[8, 8, "Die"]]]'),
        ("webanno", "d.tsv", "\n2-3\t40-44\tdied\t_\tDie\t_\t*\t\n"),
        ("conll ids", "d.conll", "\ns2 8 died Die-B O\n"),
        ("label-studio json-min", "d.json", '{"start": 39, "end": 43, "text": "died", "labels"'),
        ("label-studio csv", "d.csv", ']}, {""start"": 39, ""end"": 43, ""text"": ""died"", '),
        (
            "label-studio html",
            "d.json",
            '"end": "/p[2]/text()[2]", "startOffset": 1, "endOffset": 5, '
            '"globalOffsets": {"start": 38, "end": 42}, "text": "died", "hypertextlabels": ["Die"]',
        ),
        ("label-studio paragraphs", "d.json", '"end": "1", "startOffset": 11, "endOffset": 15'),
        ("label-studio taxonomy", "d.json", '"text": "died", "taxonomy": [["Die"]]'),
        ("doccano data", "d.jsonl", '"Attack"], [40, 44, "Die"]]'),
        ("table word rows", "d.csv", "\n2,died,B-Die\n"),
        ("table lists", "d.csv", "\"['O', 'O', 'B-Die', 'O', 'O']\"\n"),
        ("table doccano", "d.csv", f'\n43,4,Die,39,"{TEXT}",1\n'),
        ("table rows", "d.csv", '\n"d";Two guards died there.;died;Die\n'),
    ],
)
def test_an_accepted_trigger_is_written_in_the_formats_own_way(key, name, added):
    files, _ = revise(read(SAMPLES[key]), DIED)
    assert added in files[name].decode()


@pytest.mark.parametrize("key", TEXTUAL)
def test_a_revision_takes_nothing_away(key):
    files, _ = revise(read(SAMPLES[key]), DIED)
    for name, data in SAMPLES[key].items():
        rest = iter(re.sub(rb"B-Die|Die-B", b"O", files[name]).replace(b"Die\t_\t*", b"_\t_\t_"))
        assert all(byte in rest for byte in data)


def other_json_layout(data):
    if data.startswith(b"["):
        return "\n".join(map(json.dumps, json.loads(data))).encode()
    is_lines = data.startswith(b'{"')
    return (
        json.dumps([*map(json.loads, data.splitlines())], indent=1).encode() if is_lines else data
    )


AS_SAVED = {
    "byte-order mark": lambda name, data: (name, b"\xef\xbb\xbf" + data),
    "CRLF": lambda name, data: (name, data.replace(b"\n", b"\r\n")),
    "Notepad": lambda name, data: (name, b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")),
    "blank lines": lambda name, data: (
        name,
        data + b"\n \n" if name.endswith((".txt", ".sgm")) else b"\n" + data + b"\n \n",
    ),
    "no last newline": lambda name, data: (name, data.rstrip()),
    "array or lines": lambda name, data: (name, other_json_layout(data)),
    "spaces for tabs": lambda name, data: (
        name,
        data if ".tsv" in name else data.replace(b"\t", b"  "),
    ),
    "upper case": lambda name, data: (name.upper(), data),
}


@pytest.mark.parametrize("key", TEXTUAL)
@pytest.mark.parametrize("saved", AS_SAVED)
def test_files_as_people_save_them_read_and_revise_like_clean_ones(key, saved):
    files = dict(AS_SAVED[saved](*each) for each in SAMPLES[key].items())
    file = read(files)
    assert (tokens(file), triggers(file), file.bad_triggers) == ([FIRST, SECOND], original(key), ())
    assert revise(file)[0] == files
    revised, _ = revise(file, DIED)
    assert triggers(read(revised)) == [("died", "Die"), *original(key)]
    if saved == "CRLF" and key != "text":
        assert not any(b"\n" in data.replace(b"\r\n", b"") for data in revised.values())


@pytest.mark.parametrize("key", SAMPLES)
def test_an_export_does_not_depend_on_the_tokenizer(key, monkeypatch):
    file = read(SAMPLES[key])
    with monkeypatch.context() as patch:
        patch.setattr(segmenting, "word_edges", lambda text: range(len(text)))
        patch.setattr(segmenting, "sentence_starts", lambda *_, **__: [0])
        files, _ = revise(file, DIED)
    assert triggers(read(files)) == [("died", "Die"), *original(key)]


def test_stored_tokens_that_do_not_spell_the_text_are_refused():
    file = read(SAMPLES["brat"])
    other = Document("d", (Sentence(("Other",)), Sentence(tuple(SECOND))))
    with pytest.raises(FormatError, match="do not spell its text"):
        revise(replace(file, documents=(other,)), DIED)


AWKWARD = ["a", "<b>", "&amp;", '"', "'", "\\", "#", "=1", "O", "]]>", "-DOCSTART-"]
AWKWARD += ["😀", "e\u0301", "袭击", "New York", "x\u00a0y", "\u200bz", "", "\n"]
WORDS = st.lists(st.sampled_from(AWKWARD), max_size=4)


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=10)
@given(st.lists(st.lists(st.tuples(WORDS, WORDS), max_size=2), min_size=1, max_size=3))
def test_a_conversion_reads_back_with_the_same_triggers(name, parts):
    def sentence(before, after):
        trigger = Trigger(len(before), len(before) + 1, "Conflict.Attack")
        return Sentence((*before, "hit", *after), (trigger,))

    documents = [
        Document("../same id", (Sentence(()), sentence([], []), *(sentence(*x) for x in each)))
        for each in parts
    ]
    new = new_files("dev.jsonl", "dev", documents, FORMATS[name], Names())
    written = [x for each in convert(new, FORMATS[name]) for x in files_of(each.source).items()]
    files = read_uploads([Source(*each) for each in written])
    assert {file.format for file in files} == {"brat" if name == "text" else name}
    assert sum(len(file.documents) for file in files) == len(documents)
    found = [trigger for file in files for trigger in triggers(file)]
    assert found == [("hit", "Conflict.Attack")] * sum(len(each) + 1 for each in parts)


def test_a_shift_that_no_quoted_text_can_show_gives_a_warning():
    words = ["Rebels", "shot", "the", "guard", ",", "who", "died", "."]

    def warnings(shift):
        events = [[[1 + shift, "Attack"]], [[6 + shift, "Die"]]]
        line = {"doc_key": "d", "sentences": [words], "events": [events]}
        return read({"d.jsonl": json.dumps(line)}).warnings

    assert warnings(0) == ()
    assert "2 of 2 triggers are punctuation or a word like" in warnings(1)[0]
