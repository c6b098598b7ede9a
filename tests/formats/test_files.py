import pytest

from ed_assist.errors import FormatError
from ed_assist.formats import archives, files
from tests.corpora import json_lines, oneie_line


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
    assert files.split_in_name(name) == split


def test_a_folder_gives_its_corpus_files_and_no_others(tmp_path):
    for name in ["a/DEV.JSON", "news.jsonl", "._news.jsonl", "__MACOSX/x.json", "README.md"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(json_lines(oneie_line("Hello")))
    found = [(file.source.name, file.split) for file in files.read_paths([tmp_path])]
    assert found == [("a/DEV.JSON", "dev"), ("news.jsonl", "train")]


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.jsonl").open("wb") as file:
        file.truncate(archives.MAX_FILE_MEGABYTES * 2**20 + 1)
    with pytest.raises(FormatError, match="over the limit of 500 MB"):
        files.read_paths([tmp_path])
