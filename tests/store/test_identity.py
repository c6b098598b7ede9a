"""Which outboxes a project takes, after its folder has been moved or copied."""

import shutil
from pathlib import Path

import pytest

from ed_assist import Project
from ed_assist.project import StoreError
from ed_assist.transfer import backups


def outbox_ids(folder):
    return Project(folder).outboxes.ids


@pytest.mark.on_both
def test_a_restored_or_copied_project_shares_no_outbox_with_the_original(tmp_path, store):
    original = Project(tmp_path / "original", create=True)
    before = original.outboxes.ids
    original.backups.write(tmp_path / "backup.zip")
    backups.restore(tmp_path / "backup.zip", tmp_path / "restored")
    store(Project(shutil.copytree(original.folder, tmp_path / "copy")))
    for name in ("restored", "copy"):
        assert Project(tmp_path / name).uid != original.uid
        assert set(outbox_ids(tmp_path / name)).isdisjoint(before)
        assert outbox_ids(tmp_path / name) == outbox_ids(tmp_path / name)
    assert outbox_ids(original.folder) == before


@pytest.mark.on_both
def test_a_moved_project_keeps_its_uid_and_takes_over_its_outbox(empty_project, tmp_path):
    before = empty_project.outboxes.ids
    moved = empty_project.folder.rename(tmp_path / "moved")
    Project(empty_project.folder, create=True)
    assert Project(moved).uid == empty_project.uid
    assert set(before) <= set(outbox_ids(moved))


def test_a_copy_that_passed_for_the_original_lets_go_when_that_is_back(empty_project, tmp_path):
    [own] = empty_project.outboxes.ids
    copy = shutil.copytree(empty_project.folder, tmp_path / "copy")
    away = empty_project.folder.rename(tmp_path / "away")
    assert outbox_ids(copy)[-1] != own
    away.rename(empty_project.folder)
    assert outbox_ids(empty_project.folder) == (own,)
    assert own not in outbox_ids(copy)


def test_copies_from_the_last_release_take_its_outbox_and_then_part(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        shutil.copy(
            Path(__file__).with_name("format-0001.sqlite"), tmp_path / name / "project.sqlite"
        )
    one, other = (Project(tmp_path / name) for name in "ab")
    assert one.outboxes.ids[0] == other.outboxes.ids[0] == one.uid
    assert one.outboxes.ids[-1] != other.outboxes.ids[-1]


def test_an_open_tab_saves_nothing_into_the_project_that_took_its_folder(empty_project):
    outboxes = empty_project.outboxes
    shutil.rmtree(empty_project.folder)
    Project(empty_project.folder, create=True)
    with pytest.raises(StoreError, match="Another project is in this folder"):
        outboxes.commit([], shared_server=False)
