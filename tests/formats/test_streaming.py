"""A file that is read and written in tiny parts gives what it gives when it is whole."""

import json
import pickle
from dataclasses import replace
from tempfile import SpooledTemporaryFile

import pytest

from ed_assist import Project, demo
from ed_assist.core.corpus import Document, Sentence, Split, Trigger
from ed_assist.errors import FormatError, ProjectError
from ed_assist.formats import FORMATS
from ed_assist.formats.support import archives
from ed_assist.formats.support.loading import read_paths
from ed_assist.formats.support.source import Source
from ed_assist.review.labels import all_sentences
from ed_assist.runtime import spool
from ed_assist.store import corpus, files
from ed_assist.transfer import backups
from ed_assist.transfer.converting import NewFile, convert
from tests.corpora import accept, json_lines, oneie_line
from tests.formats.samples import BINARY, DIED, SAMPLES, read, revise, write
from tests.formats.test_every_format import AS_SAVED

STREAMED = [key for key in SAMPLES if FORMATS[key.split()[0]].streams and key not in BINARY]
LINE = json_lines(oneie_line("Émile left", (1, 2, "Move")))


@pytest.fixture
def in_tiny_parts(monkeypatch):
    """From its call on, parts end within lines and characters, and no file may be whole."""

    def refuse(source):
        raise AssertionError(f"{source.name} is read whole")

    def start(part_bytes=7):
        monkeypatch.setattr(spool, "PART_BYTES", part_bytes)
        monkeypatch.setattr(spool, "BLOCK_ITEMS", 2)
        monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 1)
        monkeypatch.setattr(files, "ROWS_PER_WRITE", 20)
        monkeypatch.setattr(files, "SENTENCES_PER_READ", 7)
        monkeypatch.setattr(Source, "text", property(refuse))

    return start


@pytest.mark.parametrize("key", STREAMED)
def test_a_sample_is_read_and_revised_in_parts_as_it_is_whole(key, tmp_path, in_tiny_parts):
    saved = [dict(way(*each) for each in SAMPLES[key].items()) for way in AS_SAVED.values()]
    wholes = [(whole := read(each), revise(whole, DIED)) for each in saved]
    in_tiny_parts()
    for number, (each, (whole, revised)) in enumerate(zip(saved, wholes, strict=True)):
        [file] = read_paths([write(tmp_path / str(number), each)])
        assert len(file.source.content) > 10
        assert replace(file, source=whole.source) == whole
        assert revise(file, DIED) == revised


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("d.jsonl", LINE * 8 + b'{"tokens": [}\n' + LINE, "line 9: .* at line 9, column 13"),
        ("d.jsonl", LINE * 8 + LINE[:-9], "line 9: the record is not valid JSON"),
        ("d.jsonl", LINE * 8 + b'{"tokens": 3}', "line 9: this is not a oneie sentence"),
        ("d.jsonl", LINE * 30 + LINE.replace(b"\xc3\x89", b"\xc9"), "line 31: this is not UTF-8"),
        ("d.json", b"[\n" + (LINE + b",") * 7 + LINE * 2, "line 9: a comma or the file's closing"),
        ("d.conll", b"a O\nb B-X\n\n" * 9 + b"c d O\n", "line 28: there should be 2 columns"),
        ("d.conll", b"a O\r\nb B-X\r\n\r\n" * 9 + b"c B\r\n", 'line 28: "B" is not a tag'),
        ("d.csv", b"tokens,tags\n" + b'"a\nb",O B-X\n' * 9 + b"a b,O\n", "line 20: there are 2"),
        ("d.csv", b"tokens,tags\n" + b"a b,O B-X\n" * 9 + b'"a,O\n\n', "line 11: .* not valid CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_in_a_late_part_is_named_by_its_line(name, data, message, tmp_path, in_tiny_parts):
    with pytest.raises(FormatError, match=f"{name}, {message}") as whole:
        read({name: data})
    in_tiny_parts()
    with pytest.raises(FormatError) as streamed:
        read_paths([write(tmp_path, {name: data}) / name])
    assert str(streamed.value).startswith(str(whole.value))


def demo_documents():
    return [document for split in Split for document in demo.documents(split)[:2]]


def mixed_lines():
    """A file in which the documents' lines alternate."""
    [file] = convert([NewFile("d.jsonl", demo_documents())], FORMATS["oneie"])
    lines = file.source.data.splitlines(keepends=True)
    return b"".join(sorted(lines, key=lambda x: int(json.loads(x)["sent_id"].split("-")[-1])))


def word_rows():
    """A table with a word a row, and one long document in each of two splits."""
    rows = (
        f"{number},w{at},{'B-Attack' if at == 1 else 'O'},{'dev' if number % 3 else 'train'}\r\n"
        for number in range(30)
        for at in range(5)
    )
    return ("sentence_id,word,tag,split\r\n" + "".join(rows)).encode()


def imported_and_exported(project, source, folder):
    """All that a user can see of an import, a verdict, and exports in several ways."""
    report = project.import_files(source)
    sentences = list(all_sentences(project.database))
    for stored in sentences[::9]:
        accept(project, stored.id, Trigger(0, 1, "Attack"))
    ways = [{}, {"split": "dev"}, {"format": "dygie"}]
    exported = [project.export(folder / str(at), **way) for at, way in enumerate(ways)]
    return report, sentences, [{x.name: x.read_bytes() for x in paths} for paths in exported]


@pytest.mark.on_both
def test_a_project_stores_and_exports_parts_as_it_does_whole_files(
    empty_project, unopened, store, tmp_path, in_tiny_parts
):
    [conll] = convert([NewFile("test.conll", demo_documents())], FORMATS["conll"])
    given = {"d.jsonl": mixed_lines(), "d.csv": word_rows(), "test.conll": conll.source.data}
    source = write(tmp_path / "in", given)
    whole = imported_and_exported(empty_project, source, tmp_path / "whole")
    assert all(whole[2][0][name] != data for name, data in given.items())
    in_tiny_parts(part_bytes=500)
    project = store.copy(unopened, tmp_path / "streamed")
    assert imported_and_exported(project, source, tmp_path / "parts") == whole

    project.backups.write(tmp_path / "backup.zip")
    backups.restore(tmp_path / "backup.zip", tmp_path / "restored")
    restored = Project(tmp_path / "restored")
    assert backups.problems(restored.database) == []
    assert {x.name: x.read_bytes() for x in restored.export(tmp_path / "again")} == whole[2][0]


@pytest.mark.on_both
def test_an_import_that_fails_in_a_late_part_adds_nothing(
    empty_project, tmp_path, in_tiny_parts, monkeypatch
):
    in_tiny_parts(part_bytes=500)
    good, add_documents = {"a.csv": word_rows(), "b.jsonl": mixed_lines()}, corpus.add_documents
    with pytest.raises(FormatError, match=r"b\.jsonl, line \d\d: the record is not valid"):
        empty_project.import_files(write(tmp_path / "in", good | {"b.jsonl": mixed_lines()[:-5]}))

    def fail_at_the_last(connection, placed):
        if placed[-1][2].id == demo_documents()[-1].id:
            raise KeyboardInterrupt
        add_documents(connection, placed)

    with monkeypatch.context() as patch:
        patch.setattr(corpus, "add_documents", fail_at_the_last)
        with pytest.raises(KeyboardInterrupt):
            empty_project.import_files(write(tmp_path / "in", good))
    assert (empty_project.status(), list(empty_project.event_types.listed())) == ({}, [])
    assert [x.name for x in empty_project.import_files(tmp_path / "in").files] == list(good)


@pytest.mark.parametrize("name", [name for name, format in FORMATS.items() if format.streams])
def test_a_conversion_in_parts_equals_one_in_one_piece(name, in_tiny_parts):
    overlap = Sentence(("opened", "fire"), (Trigger(0, 2, "Open fire"), Trigger(1, 2, "Attack")))
    documents = [*demo_documents(), Document("last", (overlap,))]
    new = [NewFile(stem + FORMATS[name].suffixes[0], documents) for stem in "ab"]

    def converted():
        return [(x.source.data, x.left_out, x.respelled) for x in convert(new, FORMATS[name])]

    whole = converted()
    in_tiny_parts(part_bytes=500)
    assert converted() == whole


def test_only_a_file_that_is_read_whole_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_FILE_MEGABYTES", 0)
    for key in ("oneie", "conll", "table words"):
        assert read_paths([write(tmp_path / key, SAMPLES[key])])[0].documents
    for key in ("table rows", "table xlsx", "label-studio", "text"):
        with pytest.raises(FormatError, match="over the limit"):
            read_paths([write(tmp_path / key, SAMPLES[key])])


def test_a_file_and_a_long_document_reach_another_process(tmp_path, in_tiny_parts):
    in_tiny_parts()
    [file] = read_paths([write(tmp_path, {"d.jsonl": LINE * 5})])
    source, document = pickle.loads(pickle.dumps((file.source, file.documents[0])))
    sentence = Sentence(("Émile", "left"), (Trigger(1, 2, "Move"),))
    assert (source.data, document) == (LINE * 5, Document("d1", (sentence,) * 5))


def test_a_full_temporary_folder_is_named_and_gives_no_damaged_data(tmp_path, monkeypatch):
    def write_nothing(*_):
        raise OSError(28, "No space left on device")

    earlier = spool.Spool([LINE])
    with monkeypatch.context() as patch:
        patch.setattr(SpooledTemporaryFile, "write", write_nothing)
        with pytest.raises(ProjectError, match=r"No space left on device\. Make room .* TMPDIR"):
            read_paths([write(tmp_path, {"d.jsonl": LINE})])
    with pytest.raises(ProjectError, match="No space left"):
        list(earlier)
    assert read_paths([tmp_path])[0].source.data == LINE
