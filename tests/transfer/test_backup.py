import shutil
import sqlite3
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from ed_assist import Detector, EdAssistError, Project
from ed_assist.jobs import queue
from ed_assist.jobs.requests import submit_scan
from ed_assist.store.people import Role
from ed_assist.study import releases
from ed_assist.transfer import backups
from tests.studies import PASSWORD, enrol

OLD = Path(__file__).parents[1] / "store" / "format-0002.sqlite"


def tamper(project, statement):
    with closing(sqlite3.connect(project.database.path)) as connection, connection:
        assert connection.execute(statement).rowcount


def test_a_restored_project_is_the_one_that_was_backed_up(project, tmp_path, cli):
    project.decide([(each.id, "accept") for each in project.suggestions(limit=3)], reviewer="ann")
    token = enrol(project, "Lea", Role.LEAD)
    submit_scan(project.database, {})
    cli("backup", project.folder, tmp_path / "backup.zip", check=True)
    cli("restore", tmp_path / "backup.zip", tmp_path / "elsewhere" / "back", check=True)
    back = Project(tmp_path / "elsewhere" / "back")
    assert (back.status(), back.suggestions()) == (project.status(), project.suggestions())
    one, other = (each.export(tmp_path / each.folder.name / "out") for each in (project, back))
    assert [x.read_bytes() for x in one] == [x.read_bytes() for x in other]
    assert "Attack" in Detector(back.save_detector(tmp_path / "detector")).types
    assert not queue.latest(back.database).active
    assert back.people.signed_in(token) is None
    assert back.people.sign_in("Lea", PASSWORD)
    assert cli("check", back.folder).stdout == "The project is whole.\n"


def test_a_backup_made_during_review_holds_every_verdict_stored_before_it(project, tmp_path):
    stored = []

    def review():
        for each in project.suggestions(limit=60):
            project.decide([(each.id, "reject")], reviewer="ann")
            stored.append(each)

    reviewer, counts = threading.Thread(target=review), []
    reviewer.start()
    while reviewer.is_alive() and len(counts) < 8:
        before = len(stored)
        backups.back_up(project.database, tmp_path / f"{len(counts)}.zip")
        counts.append((before, len(stored) + 1))
    reviewer.join()
    assert len(stored) == 60
    for number, (least, most) in enumerate(counts):
        backups.restore(tmp_path / f"{number}.zip", tmp_path / str(number))
        back = Project(tmp_path / str(number))
        assert least <= sum(each.rejected for each in back.status().values()) <= most
        assert backups.problems(back.database) == []


def test_a_project_is_backed_up_before_it_is_upgraded(tmp_path):
    shutil.copy(OLD, tmp_path / "project.sqlite")
    counts = Project(tmp_path).status()
    [backup] = (tmp_path / "backups").iterdir()
    zipfile.ZipFile(backup).extractall(tmp_path / "old")
    with (
        closing(sqlite3.connect(tmp_path / "old" / "project.sqlite")) as old,
        closing(sqlite3.connect(OLD)) as given,
    ):
        assert list(old.iterdump()) == list(given.iterdump())
    backups.restore(backup, tmp_path / "back")
    assert Project(tmp_path / "back").status() == counts


def test_without_its_backup_a_project_is_not_upgraded(tmp_path):
    shutil.copy(OLD, tmp_path / "project.sqlite")
    (tmp_path / "backups").write_text("A file in the way.")
    with pytest.raises(EdAssistError, match=r"backup .* could not be written"):
        Project(tmp_path)
    assert (tmp_path / "project.sqlite").read_bytes() == OLD.read_bytes()


def test_a_bad_backup_or_a_taken_name_leaves_nothing_behind(project, tmp_path):
    backups.back_up(project.database, tmp_path / "good.zip")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "good.zip").read_bytes()[:-2000])
    for name, member, data in (
        ("other", "../a", b""),
        ("junk", "project.sqlite", b"junk" * 999),
        ("bare", "project.sqlite", b""),
    ):
        with zipfile.ZipFile(tmp_path / f"{name}.zip", "w") as archive:
            archive.writestr(member, data)
    before = sorted(tmp_path.iterdir())
    for name, folder, message in [
        ("good", project.folder, "already exists"),
        ("cut", tmp_path / "new", "not a whole backup"),
        ("other", tmp_path / "new", "holds no project.sqlite"),
        ("junk", tmp_path / "new", "is damaged"),
        ("bare", tmp_path / "new", "is damaged"),
        ("absent", tmp_path / "new", "No such file"),
    ]:
        with pytest.raises(EdAssistError, match=message):
            backups.restore(tmp_path / f"{name}.zip", folder)
    assert sorted(tmp_path.iterdir()) == before
    with pytest.raises(EdAssistError, match="own database"):
        backups.back_up(project.database, project.database.path, overwrite=True)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE source_contents SET data = x'00' WHERE source_id = 2", "file dev.jsonl differs"),
        ("UPDATE releases SET archive = x'00'", "release v1 differs"),
        ("DELETE FROM sentences WHERE id = 2", "refers to"),
        ("DELETE FROM outcomes", "do not follow from the log: 1"),
    ],
)
def test_check_finds_each_kind_of_damage(project, statement, message):
    project.decide([(project.suggestions()[0].id, "accept")], reviewer="ann")
    releases.create(project.database, "v1")
    assert backups.problems(project.database) == []
    tamper(project, statement)
    assert message in backups.problems(project.database)[0]


def test_repair_rebuilds_the_labels_from_the_log(project, cli):
    project.decide([(project.suggestions()[0].id, "accept")], reviewer="ann")
    counts = project.status()
    tamper(project, "UPDATE outcomes SET state = 'rejected'")
    assert cli("check", project.folder).returncode == 1
    assert cli("check", project.folder, "--repair").returncode == 0
    assert project.status() == counts
