"""Runs the code in each data card with Hugging Face's own library, offline."""

import json
import re

import datasets
import pytest
from huggingface_hub import DatasetCard

from tests.corpora import accept, json_lines, oneie_line
from tests.formats.samples import DIED, SAMPLES, write
from tests.releases import card_in, revised_sample, unzipped

NO_READER = {"brat", "bionlp", "ace-apf", "timeml", "uima", "webanno", "text"}
#: A workbook, and CoNLL files whose sentences or comments the library's reader would mistake.
UNLOADABLE = {"table xlsx", "conll ids"}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")

    def run(folder):
        monkeypatch.chdir(folder.parent)
        names = {}
        exec(re.search(r"```python\n(.*?)```", card_in(folder)[1], re.DOTALL)[1], names)
        return {split: list(rows) for split, rows in names["corpus"].items()}

    return run


def without_nulls(value):
    """The library gives every record every field, with None for those that it lacks."""
    if isinstance(value, dict):
        return {key: without_nulls(x) for key, x in value.items() if x is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("key", SAMPLES)
def test_a_release_loads_or_its_card_says_that_it_does_not(key, empty_project, tmp_path, load):
    folder = unzipped(
        revised_sample(empty_project, SAMPLES[key]), tmp_path / "release", marked=True
    )
    assert DatasetCard.load(folder / "README.md").data.pretty_name == "Event corpus, revision v1"
    if key.split()[0] in NO_READER or key in UNLOADABLE:
        assert "cannot read these files, because" in card_in(folder)[1]
        return
    [rows], [name] = load(folder).values(), SAMPLES[key]
    assert "died" in str(rows)
    if ".json" in name:
        text = (folder / name).read_text("utf-8")
        written = json.loads(text) if text[0] == "[" else list(map(json.loads, text.splitlines()))
        assert without_nulls(rows) == without_nulls(written)


def test_a_later_split_may_have_fields_that_the_first_lacks(empty_project, tmp_path, load):
    lines = {"train": oneie_line("It was calm"), "dev": oneie_line("Two guards died") | {"x": 0.5}}
    files = {f"{split} [1].jsonl": json_lines(line) for split, line in lines.items()}
    project = empty_project
    project.import_files(*(write(tmp_path / "original", files) / name for name in files))
    project.set_event_type("Die")
    accept(project, 2, DIED.after, "Ann")
    loaded = load(unzipped(project, tmp_path / "release", marked=True))
    assert loaded["train"][0]["event_mentions"] == []
    assert loaded["validation"][0]["event_mentions"][0]["added_by"] == "ed-assist"


def test_a_tables_title_dialect_and_words_are_read_as_they_are(empty_project, tmp_path, load):
    rows = "Our events\n\ntext; trigger; type\nnull; ; \nTwo guards died; ; \nIt hit; hit; Attack\n"
    project = revised_sample(empty_project, {"dev.csv": rows.encode("utf-8-sig")})
    assert [
        [*row.values()] for row in load(unzipped(project, tmp_path / "release"))["validation"]
    ] == [
        ["null", "", ""],
        ["Two guards died", "died", "Die"],
        ["It hit", "hit", "Attack"],
    ]
