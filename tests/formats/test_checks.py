"""What the user is told about a file that was misread, or that cannot be read."""

import json
import sys

import pytest
from streamlit.testing.v1 import AppTest

from ed_assist.errors import FormatError
from ed_assist.formats.support.loading import read_paths
from tests.corpora import json_lines, oneie_line
from tests.formats.samples import SAMPLES, labelled, read, triggers, write
from tests.formats.test_archives import zipped

WORDS = ["Rebels", "attacked", "the", "port", "."]
MISREAD = {
    "field.jsonl": (
        json_lines({"doc_key": "d", "sentences": [WORDS], "triggers": [[[1, "Attack"]]]}),
        'hold labels in the field "triggers", but as dygie it gives no trigger',
    ),
    "answer.jsonl": (
        json_lines({"text": "It sank", "spans": [{"start": 3, "end": 7, "label": "Sink"}]}),
        'tasks that lack "answer": "accept"',
    ),
    "control.json": (labelled("It opened", "other", start=3, end=9), 'of the type "other"'),
    "slashes.txt": ("Rebels/O attacked/B-Attack the/O port/O ./O\n", "tags like O and B-Attack"),
    "markup.txt": ('Rebels <event type="Attack">attacked</event>.\n', "hold labels such as"),
    "words.conll": ("".join(f"{x} O\n\n" for x in WORDS), "every sentence is one token"),
    "numbers.jsonl": (
        json_lines({"tokens": [101, 2054, 2003, 102], "tags": ["O", "B-Attack", "O", "O"]}),
        'most tokens are numbers or ids, as in "101 2054',
    ),
    "candidates.csv": (
        "sentence,word,label\n"
        + "".join(f"Rebels attacked the old port at dawn,{x}\n" for x in ("attacked,A", "port,O")),
        "has only some of the words",
    ),
    "outside.jsonl": (
        json_lines({"tokens": WORDS, "tags": ["Plain", "Attack", "Plain", "Die", "Plain"]}),
        'nearly every token is a trigger, most often of "Plain"',
    ),
}


@pytest.mark.parametrize("name", MISREAD)
def test_a_misread_file_is_not_stored_until_the_user_insists(name, empty_project, tmp_path):
    data, message = MISREAD[name]
    folder = write(tmp_path / "in", {name: data.encode() if isinstance(data, str) else data})
    with pytest.raises(FormatError, match=message) as refusal:
        empty_project.import_files(folder)
    format = str(refusal.value).rpartition(" ")[2].rstrip(".")
    report = empty_project.import_files(folder, format=format)
    assert [each.name for each in report.files] == [name]
    assert message in "\n".join(report.warnings)


@pytest.mark.parametrize(
    "record",
    [
        {"tokens": WORDS, "event_mentions": [], "entity_mentions": [{"entity_type": "PER"}]},
        {"tokens": WORDS, "tags": ["O"] * 5, "pos_tags": ["NN"] * 5},
        {"doc_key": "d", "sentences": [WORDS], "ner": [[[0, 0, "PER"]]], "events": [[]]},
    ],
)
def test_a_file_that_only_has_no_events_raises_no_doubt(record):
    assert read({"d.jsonl": json.dumps(record)}).doubts == ()


def test_quoted_triggers_are_not_suspected_of_a_shift():
    line = oneie_line("It was the end ,", (2, 3, "End"), (4, 5, "End"))
    assert read({"d.jsonl": json_lines(line)}).warnings == ()


@pytest.mark.parametrize(
    ("words", "end", "fits"),
    [
        ("an anti-war war", 2, False),
        ("an anti-war crowd", 3, False),
        ("an anti-war crowd", 2, True),
    ],
)
def test_a_quote_may_be_part_of_its_token_unless_the_offsets_look_shifted(words, end, fits):
    mention = {"event_type": "Attack", "trigger": {"start": 1, "end": end, "text": "war"}}
    file = read({"d.jsonl": json.dumps({"tokens": words.split(), "event_mentions": [mention]})})
    assert (bool(triggers(file)), bool(file.bad_triggers)) == (fits, not fits)


@pytest.mark.parametrize(
    ("name", "data", "advice", "unfitting"),
    [
        ("d.json", b'{"body": "It sank", "hopper": []}', "convert the file", "Remove"),
        ("d.json", b"Exported today\n" + SAMPLES["oneie"]["d.jsonl"], "Remove anything", "Convert"),
        ("d.csv", b"text,label\nIt sank,\"[[3, 7, 'Sink']]\"\n", "JSONL export", "Rename"),
        ("d.pdf", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", "is a PDF.*Save its text", "encoding"),
        ("d.docx", zipped({"word/document.xml": b""}), "Save its text", "workbook"),
        ("d.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "Save it as XLSX", "encoding"),
        ("d.jsonl", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull", "Remove"),
        ("d.txt", "café".encode("cp1252"), "Name the file's encoding", "--"),
        ("d.txt", "cafe".encode("utf-16-le"), "Name its encoding", "--"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_advice_for_an_upload_fits_its_cause(name, data, advice, unfitting):
    with pytest.raises(FormatError, match=advice) as refusal:
        read({name: data})
    assert unfitting not in str(refusal.value)


def test_the_command_line_is_told_its_option_for_an_encoding(tmp_path):
    with pytest.raises(FormatError, match="--encoding"):
        read_paths([write(tmp_path, {"d.txt": "café".encode("cp1252")})])


def test_the_browser_imports_a_misread_file_only_after_a_tick(empty_project, monkeypatch):
    # Streamlit replaces this module, which workers that later tests spawn would then run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])

    def page(folder):
        from ed_assist import Project
        from ed_assist.web.uploading import add_files

        add_files(Project(folder))

    app = AppTest.from_function(page, args=(empty_project.folder,), default_timeout=60).run()
    app.file_uploader[0].upload("words.conll", MISREAD["words.conll"][0].encode()).run()
    assert app.button[0].disabled
    app.checkbox[0].check().run().button[0].click().run()
    assert empty_project.withdraw("words.conll") == ["words.conll"]
