from dataclasses import replace

import pytest
from typer.testing import CliRunner

from ed_assist import EdAssistError, Project
from ed_assist.cli import app
from ed_assist.core.corpus import Split, Trigger
from ed_assist.formats.support.source import Source
from ed_assist.study.scoring import model_scores, models_table
from ed_assist.transfer import splitting
from tests.corpora import accept, json_lines, oneie_line, triggers_in
from tests.formats.samples import write

CORPUS = json_lines(*(oneie_line("He shot her", (1, 2, "Attack"), doc=f"d.{n}") for n in range(10)))


@pytest.fixture
def unsplit(empty_project, tmp_path):
    empty_project.import_files(write(tmp_path / "in", {"all.jsonl": CORPUS}))
    return empty_project


def assign(project, lists):
    sources = [Source(name, text.encode()) for name, text in lists.items()]
    return splitting.by_lists(project.database, sources)


def ids(project):
    return {k: v.decode().split() for k, v in splitting.id_lists(project.database).items()}


@pytest.mark.parametrize(
    "lists",
    [
        {"dev.doc.txt": "d.1\nd.2\n", "test.doc.txt": "d.3"},
        {"new_filelist_ACE_dev": "\ufeffnw/adj/d.1 \r\n\r\nbn\\d.2\r\n", "TEST.lst": "d.3\nd.3\n"},
        {"data_list.csv": 'type,path\ndev,nw/d.1\ndev,"d.2"\ntest,d.3\n'},
        {"splits.tsv": "d.1\tvalid\nd.2\tDev\nd.3\ttest\n"},
    ],
)
def test_lists_as_people_have_them_give_the_same_splits(unsplit, lists):
    done = assign(unsplit, lists)
    assert (ids(unsplit)["dev.ids"], ids(unsplit)["test.ids"]) == (["d.1", "d.2"], ["d.3"])
    assert {k: v.triggers for k, v in unsplit.status().items()} == {"train": 7, "dev": 2, "test": 1}
    assert done.warnings[0].startswith("On no list, and left in their split (7)")


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"dev": "d.1", "test": "d.2\nd.1"}, 'test, line 2: "d.1" is put in test, but in dev by'),
        ({"dev": "x\ny"}, r"no id on the lists .* look like: d\.0"),
        ({"ids.txt": "d.1"}, "does not say which split"),
        ({"dev": "d.1", "test": "\n"}, "test is empty"),
        ({"all.csv": "dev,d.1\ntset,d.2"}, "all.csv, line 2: this is not a split and an id"),
    ],
)
def test_bad_lists_change_nothing(unsplit, lists, message):
    with pytest.raises(EdAssistError, match=message):
        assign(unsplit, lists)
    assert list(unsplit.status()) == ["train"]


def test_a_path_tells_apart_two_annotations_of_one_text(empty_project, tmp_path):
    texts = {"nw/adj/a.txt": b"One.", "nw/fp1/a.txt": b"Two.", "nw/adj/b.txt": b"Three."}
    empty_project.import_files(write(tmp_path / "in", texts))
    done = assign(empty_project, {"test": "English/nw/adj/a\nb.txt\nc"})
    assert done.documents == {"train": 1, "dev": 0, "test": 2}
    assert done.warnings[0] == "Listed, but not in the project (1): c."


def test_a_draw_follows_its_seed_and_its_lists_restore_it(unsplit, cli, tmp_path):
    def drawn(seed):
        splitting.by_draw(unsplit.database, 0.2, 0.3, seed)
        return ids(unsplit)

    first = drawn(1)
    assert {k: len(v) for k, v in first.items()} == {"train.ids": 5, "dev.ids": 2, "test.ids": 3}
    assert drawn(2) != first == drawn(1)
    lists = cli("export-splits", unsplit.folder, tmp_path / "lists").stdout.split()
    drawn(2)
    assert cli("assign-splits", unsplit.folder, *lists).stderr == ""
    assert ids(unsplit) == first


@pytest.mark.parametrize("shares", [(0.5, 0.5), (-0.1, 0.3), (0, 0), (float("nan"), 0), (0.96, 0)])
def test_a_draw_must_leave_a_train_split(unsplit, shares):
    with pytest.raises(EdAssistError, match=r"must together lie|too few documents"):
        splitting.by_draw(unsplit.database, *shares, 0)


def test_a_file_of_several_splits_goes_out_whole_or_cut(unsplit, tmp_path, caplog):
    assign(unsplit, {"test": "d.3"})
    assert unsplit.export(tmp_path / "a")[0].read_bytes() == CORPUS
    assert "holds train and test, and goes out whole" in caplog.text
    accept(unsplit, 4, Trigger(0, 1, "Attack"))
    train, test = unsplit.export(tmp_path / "b", format="oneie")
    assert triggers_in(test) == [("d.3-0", 0, 1, "Attack"), ("d.3-0", 1, 2, "Attack")]
    [alone] = unsplit.export(tmp_path / "c", split="test")
    assert (alone.name, alone.read_bytes()) == (test.name.replace(".test", ""), test.read_bytes())
    parts = unsplit.exports.revised_files(list(Split), apart=True)
    assert [(x.split, len(x.changes)) for x in parts] == [("train", 0), ("test", 1)]
    again = Project(tmp_path / "again", create=True)
    again.import_files(train, test)
    assert ids(again) == ids(unsplit)


def test_a_detector_is_scored_on_the_splits_that_it_was_trained_with(project):
    before = model_scores(project.database, Split.DEV)
    splitting.by_draw(project.database, 0.4, 0.1, 0)
    after = model_scores(project.database, Split.DEV)
    assert after == [replace(scores, outdated=True) for scores in before] != before
    assert models_table(after)["split"].tolist() == ["outdated"]
    assert {each.doc for each in project.suggestions("test")} <= set(ids(project)["test.ids"])
    assert project.suggestions("test")
    project.corpus.undo_draws()
    assert model_scores(project.database, Split.DEV) == before


def test_undoing_draws_brings_back_the_corpuss_own_splits_but_keeps_later_choices(unsplit):
    assign(unsplit, {"dev": "d.1", "test": "d.2"})
    own = ids(unsplit)
    for seed in (1, 2):
        splitting.by_draw(unsplit.database, 0.4, 0.4, seed)
    result = CliRunner().invoke(app, ["draw-splits", str(unsplit.folder), "--undo"])
    assert (result.stdout, ids(unsplit)) == ("Documents: 8 in train, 1 in dev, 1 in test.\n", own)
    splitting.by_draw(unsplit.database, 0.5, 0, 0)
    unsplit.set_split("all.jsonl", "test")
    with pytest.raises(EdAssistError, match="nothing to undo"):
        unsplit.corpus.undo_draws()
