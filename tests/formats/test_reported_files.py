"""Files shaped like those in public bug reports. `faults/expected.json` says what they give."""

import json
import unicodedata
from pathlib import Path

import pytest

from ed_assist.core.corpus import Trigger, sentences_of
from ed_assist.errors import FormatError
from ed_assist.formats.support.loading import read_paths
from tests.formats.samples import adding, files_of, read, revise, tokens, triggers
from tests.formats.test_archives import zipped

FAULTS = Path(__file__).parent / "faults"
EXPECTED = json.loads((FAULTS / "expected.json").read_text(encoding="utf-8"))
REFUSED = {
    "doccano-utf16.jsonl": "line 1: a span follows an emoji .* may count UTF-16 units",
    "ls-text-is-url.json": "line 2: the task holds the address of a file, not its text",
}
READ = sorted(EXPECTED.keys() - REFUSED.keys())
WARNINGS = {
    "ace-ldc-layout": "other copies: nw/adj/NEWS_01.sgm, nw/fp1/NEWS_01.sgm, nw/fp2/NEWS_01.sgm",
    "label-studio-two-texts.json": "spans on another of the task's texts",
}


def fault(name, format=None):
    [file] = read_paths([FAULTS / name], format=format)
    return file


def spelled(pairs):
    return sorted((unicodedata.normalize("NFC", text).replace(" ", ""), x) for text, x in pairs)


@pytest.mark.parametrize("name", READ)
def test_a_file_gives_its_triggers_and_sentences(name):
    file, expected = fault(name), EXPECTED[name]
    assert spelled(triggers(file)) == spelled(expected["triggers"])
    if "sentences" in expected:
        assert len(tokens(file)) == expected["sentences"]
    assert [WARNINGS[name] in each for each in file.warnings] == [True] * (name in WARNINGS)


@pytest.mark.parametrize("name", READ)
def test_a_file_comes_back_whole_and_takes_an_accepted_trigger(name):
    file = fault(name)
    assert revise(file) == (files_of(file.source), {})
    last = file.documents[-1].sentences
    added = adding(len(file.documents) - 1, len(last) - 1, Trigger(0, 1, "Attack"))
    files, left_out = revise(file, added)
    assert not left_out
    assert triggers(read(files)) == sorted([*triggers(file), (last[-1].tokens[0], "Attack")])
    assert tokens(read(files)) == tokens(file)


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_cannot_be_known_is_refused_with_the_cause(name):
    with pytest.raises(FormatError, match=REFUSED[name]):
        fault(name)


@pytest.mark.parametrize(("offsets", "word"), [("utf-16", "逮捕"), ("characters", "两名")])
def test_the_user_says_how_unclear_doccano_offsets_count(offsets, word):
    file = fault("doccano-utf16.jsonl", f"doccano:offsets={offsets}")
    assert spelled(triggers(file)) == [(word, "Arrest")]


def test_ace_leaves_out_the_headline_and_the_speaker_unless_a_trigger_is_there():
    file = fault("ace-headline")
    assert tokens(file) == [["Rebels", "attacked", "the", "port", "."]]
    files = files_of(file.source)
    moved = files["NEWS_02.apf.xml"].replace(b'START="80" END="87"', b'START="42" END="49"')
    with_headline = read(files | {"NEWS_02.apf.xml": moved})
    assert tokens(with_headline) == [["Port", "attacked", "at", "dawn"], *tokens(file)]


def test_ace_is_read_from_adj_where_there_is_no_timex2norm():
    stages = [FAULTS / "ace-ldc-layout" / "nw" / each for each in ("fp1", "adj", "fp2")]
    files = {f"{x.parent.name}/{x.name}": x.read_bytes() for each in stages for x in each.iterdir()}
    assert read({"ace.zip": zipped(files)}).source.name == "adj/NEWS_01.sgm"


def test_the_test_form_of_maven_ere_is_unlabelled():
    assert not any(x.annotated for x in sentences_of(fault("maven-ere-test.jsonl").documents))
