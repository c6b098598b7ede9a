import pytest

from ed_assist.errors import FormatError
from ed_assist.formats.support import archives, loading, splits
from tests.corpora import json_lines, oneie_line
from tests.formats.samples import SAMPLES, files_of, read, triggers, write


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("val.json", "dev"),
        ("ace_devel.oneie.json", "dev"),
        ("TEST.JSONL", "test"),
        ("myTestSet2.jsonl", "test"),
        ("test/train.jsonl", "train"),
        ("validation/part1.jsonl", "dev"),
        ("protest.jsonl", "train"),
        ("medieval.jsonl", "train"),
    ],
)
def test_the_split_comes_from_whole_words_of_the_name(name, split):
    assert splits.split_in_name(name) == split


def test_a_folder_gives_its_corpus_files_and_no_others(tmp_path):
    for name in ["a/DEV.JSON", "news.jsonl", "._news.jsonl", "__MACOSX/x.json", "README.md"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(json_lines(oneie_line("Hello")))
    found = [(file.source.name, file.split) for file in loading.read_paths([tmp_path])]
    assert found == [("a/DEV.JSON", "dev"), ("news.jsonl", "train")]


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.jsonl").open("wb") as file:
        file.truncate(archives.MAX_FILE_MEGABYTES * 2**20 + 1)
    with pytest.raises(FormatError, match="over the limit of 500 MB"):
        loading.read_paths([tmp_path])


def test_a_document_is_found_from_any_of_its_files(tmp_path):
    folder = write(tmp_path, SAMPLES["brat"] | {"annotation.conf": b"", "LICENSE": b"Ours"})
    for paths in ([folder], [folder / "d.ann"], [folder / "d.txt"], sorted(folder.iterdir())):
        [file] = loading.read_paths(paths)
        assert files_of(file.source) == SAMPLES["brat"] | {"annotation.conf": b""}
    (folder / "d.txt").unlink()
    with pytest.raises(FormatError, match=r"d\.ann has no \.txt file"):
        loading.read_paths([folder])


def test_notes_beside_a_corpus_are_passed_over_but_a_damaged_part_is_not(tmp_path):
    write(tmp_path, SAMPLES["conll"] | {"notes.txt": b"Hello", "counts.csv": b"a,b"})
    [file] = loading.read_paths([tmp_path])
    assert "counts.csv, notes.txt" in file.warnings[0]
    write(tmp_path, {"e.conll": b"Hello"})
    with pytest.raises(FormatError, match=r"e\.conll, line 1"):
        loading.read_paths([tmp_path])


def test_a_documents_folder_says_its_split_before_its_name_does(tmp_path):
    write(tmp_path, {"train/nuclear_test.txt": b"Hello", "dev_1.txt": b"Hello"})
    assert [file.split for file in loading.read_paths([tmp_path])] == ["dev", "train"]


def test_the_user_chooses_which_labels_are_event_types():
    assert triggers(read(SAMPLES["brat"], "brat:lines=T")) == [
        ("opened", "Attack"),
        ("rebels", "Person"),
    ]
    assert triggers(read(SAMPLES["brat"], "brat:types=Attack, lines=T")) == [("opened", "Attack")]


@pytest.mark.parametrize(
    ("format", "message"),
    [
        ("brat:types=Attack,Atack", 'Nothing is labelled "Atack". Choose .*: Attack'),
        ("brat:layer=A", "with one of: lines, types"),
        ("brat:lines=A", "Use E or T"),
        ("conll", "in the brat format, not conll"),
    ],
)
def test_a_wrong_format_or_option_is_named(format, message):
    with pytest.raises(FormatError, match=message):
        read(SAMPLES["brat"], format)
