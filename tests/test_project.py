import ast
import csv
import io
import json

import pytest
from typer.testing import CliRunner

from ed_assist import EdAssistError, Project
from ed_assist.cli import app
from ed_assist.core.corpus import Split
from ed_assist.runtime import output
from ed_assist.runtime.paths import APP_FOLDER
from ed_assist.store import schema
from ed_assist.study.scoring import model_scores
from ed_assist.transfer import exporting
from tests.corpora import demo_misses, json_lines, oneie_line, triggers_in, write_demo


def test_pages_and_commands_never_take_a_projects_database():
    """import-linter sees imports, but not this way around them."""
    patterns = ("pages/*.py", "ed_assist/cli/*.py", "ed_assist/web/*.py")
    files = [file for pattern in patterns for file in APP_FOLDER.glob(pattern)]
    assert len(files) > 30
    offenders = {
        file.name
        for file in files
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in ("database", "_database")
    }
    assert not offenders


def cut_to_nothing(data):
    return b""


def cut_in_half(data):
    return data[: len(data) // 2]


def zero_the_second_half(data):
    return cut_in_half(data).ljust(len(data), b"\0")


@pytest.mark.parametrize("damage", [cut_to_nothing, cut_in_half])
def test_a_cut_database_is_refused_untouched_with_the_advice_to_restore(empty_project, damage):
    path = empty_project.database.path
    path.write_bytes(damaged := damage(path.read_bytes()))
    for create in (False, True):
        with pytest.raises(EdAssistError, match=r"damaged.*Restore a backup"):
            Project(empty_project.folder, create=create)
    assert path.read_bytes() == damaged


@pytest.mark.parametrize("damage", [cut_to_nothing, cut_in_half, zero_the_second_half])
def test_a_damaged_database_fails_its_check_and_replaces_no_backup(empty_project, tmp_path, damage):
    empty_project.backups.write(backup := tmp_path / "nightly.zip")
    good_backup, path = backup.read_bytes(), empty_project.database.path
    path.write_bytes(damaged := damage(path.read_bytes()))
    for command in (["check"], ["backup", str(backup), "--overwrite"]):
        result = CliRunner().invoke(app, [command[0], str(empty_project.folder), *command[1:]])
        assert result.exit_code == 1
        assert "Restore a backup" in f"{result.stdout} {result.exception}"
    with pytest.raises(EdAssistError, match="Restore a backup"):  # as in a running server
        empty_project.backups.write(backup, overwrite=True)
    assert (backup.read_bytes(), path.read_bytes()) == (good_backup, damaged)


def test_an_interrupted_creation_can_be_tried_again(tmp_path, monkeypatch):
    def interrupt(connection):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(schema, "upgrade", interrupt)
        with pytest.raises(KeyboardInterrupt):
            Project(tmp_path, create=True)
    assert list(tmp_path.iterdir()) == []
    assert Project(tmp_path, create=True).status() == {}


def test_the_top_of_the_demos_queue_is_mostly_its_misses(project):
    misses, queue = demo_misses(), project.suggestions()
    assert sum((s.doc, s.sentence, s.start, s.type) in misses for s in queue[:50]) >= 35
    assert {s.split for s in queue[:50]} == set(Split)
    assert any(s.text == "taken into custody" for s in queue)
    assert [s.score for s in queue] == sorted((s.score for s in queue), reverse=True)
    assert all(0 <= s.confidence <= 1 for s in queue)
    votes = {s.votes for s in queue}
    assert (min(votes), max(votes)) == (0, 20)
    assert len(votes) > 10, "dropout makes the samples differ"


def test_a_rescan_keeps_verdicts_and_ids_and_reuses_the_features(project):
    before = project.suggestions()
    project.decide([(s.id, "accept") for s in before[:10]], reviewer="ann")
    project.decide([(s.id, "reject") for s in before[10:15]], reviewer="ann")
    waiting = {s.id for s in project.suggestions()}
    summary = project.scan()
    after = project.suggestions()

    assert (summary.accepted, summary.rejected, summary.encoded) == (10, 5, 0)
    assert summary.added == len({s.id for s in after} - waiting)
    assert summary.dropped == len(waiting - {s.id for s in after})
    counts = project.status().values()
    assert (sum(c.accepted for c in counts), sum(c.rejected for c in counts)) == (10, 5)
    ids = {(s.doc, s.sentence, s.start, s.type): s.id for s in before}
    assert all(ids.get((s.doc, s.sentence, s.start, s.type), s.id) == s.id for s in after)
    assert not any(
        (s.doc, s.sentence, s.type) == (d.doc, d.sentence, d.type)
        and d.start < s.end > s.start < d.end
        for s in after
        for d in before[:15]
    )
    # A suggestion that has left the queue can still be decided again.
    project.decide([(before[12].id, "accept")], reviewer="ann")
    assert sum(counts.accepted for counts in project.status().values()) == 11


def test_an_export_holds_exactly_the_settled_acceptances(project, tmp_path):
    original = write_demo(tmp_path / "original")
    agreed, disputed, rejected = project.suggestions("test", 3)
    project.decide([(agreed.id, "accept"), (disputed.id, "accept")], reviewer="ann")
    project.decide([(disputed.id, "reject"), (rejected.id, "reject")], reviewer="bo")
    train, dev, test = project.export(tmp_path / "out")

    assert train.read_bytes() == (original / "train.jsonl").read_bytes()
    assert dev.read_bytes() == (original / "dev.jsonl").read_bytes()
    new = (f"{agreed.doc}-{agreed.sentence}", agreed.start, agreed.end, agreed.type)
    assert triggers_in(test) == sorted([*triggers_in(original / "test.jsonl"), new])
    assert project.status()["test"].unsettled == 1


def test_an_export_overwrites_nothing_unasked(project, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "test.jsonl").write_text("mine")
    with pytest.raises(EdAssistError, match="already exists"):
        project.export(tmp_path / "out")
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]
    assert len(project.export(tmp_path / "out", overwrite=True)) == 3


def test_accepting_a_miss_on_dev_raises_the_revised_precision(project):
    project.decide([(s.id, "accept") for s in project.suggestions("dev", 5)], reviewer="ann")
    [model] = model_scores(project.database, Split.DEV)
    assert 0 < model.original.precision < model.revised.precision


def test_one_unknown_id_stores_no_verdict(project):
    best = project.suggestions()[0]
    with pytest.raises(EdAssistError, match="no suggestion"):
        project.decide([(best.id, "accept"), (10**30, "accept")], reviewer="ann")
    assert project.suggestions()[0] == best


def test_the_table_of_changes_holds_no_formula(project):
    project.decide([(project.suggestions()[0].id, "accept")], reviewer="=1+1")
    table = exporting.changes_table(exporting.revised_files(project.database, list(Split)))
    [row] = csv.DictReader(io.StringIO(output.spreadsheet_csv(table).decode("utf-8-sig")))
    assert row["reviewer"] == "'=1+1"


def test_a_file_imported_twice_counts_once(empty_project, tmp_path):
    folder = write_demo(tmp_path / "corpus")
    empty_project.import_files(folder)
    report = empty_project.import_files(folder / "dev.jsonl")
    assert "already in the project" in report.warnings[0]
    assert empty_project.status()["dev"].sentences == 93


def test_an_import_is_all_or_nothing(empty_project, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "data.jsonl").write_bytes(json_lines(oneie_line(folder)))
    with pytest.raises(EdAssistError, match=r"already has another data\.jsonl"):
        empty_project.import_files(tmp_path / "a", tmp_path / "b")
    assert empty_project.status() == {}
    empty_project.import_files(tmp_path / "a")
    empty_project.import_files(tmp_path / "b", split="dev")
    written = empty_project.export(tmp_path / "out")
    assert [json.loads(path.read_bytes())["tokens"] for path in written] == [["a"], ["b"]]


def test_an_import_names_rare_types_and_sentences_shared_with_train(empty_project, tmp_path):
    for split in ("train", "dev"):
        line = oneie_line("The old mill burned down", (3, 4, "Fire"), doc=split)
        (tmp_path / f"{split}.jsonl").write_bytes(json_lines(line))
    rare, shared = empty_project.import_files(tmp_path).warnings
    assert "Fire (2)" in rare
    assert "also in train: 1" in shared


def test_maven_goes_out_as_oneie_on_request(empty_project, tmp_path):
    event = {"type": "Fire", "mention": [{"sent_id": 0, "offset": [1, 2]}]}
    document = {"id": "m", "content": [{"tokens": ["It", "burned"]}], "events": [event]}
    (tmp_path / "valid.jsonl").write_bytes(json_lines(document))
    empty_project.import_files(tmp_path / "valid.jsonl")
    [path] = empty_project.export(tmp_path / "out", format="oneie")
    assert triggers_in(path) == [("m-0", 1, 2, "Fire")]
