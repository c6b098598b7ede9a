"""Renaming and removing projects, on the Projects page."""

import pytest
from streamlit.testing.v1 import AppTest

from ed_assist import Project
from ed_assist.jobs.requests import submit_scan
from ed_assist.project import Role
from ed_assist.runtime.paths import APP_FOLDER
from ed_assist.web import workspace
from tests.corpora import write_demo
from tests.studies import enrol


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ED_ASSIST_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def submit(button, field=None, typed=""):
    """Sends a form of the first project, and returns the page's notices."""
    page = AppTest.from_file(APP_FOLDER / "pages" / "projects.py", default_timeout=60)
    page.session_state["framed"] = True
    page.run()
    if field:
        next(x for x in page.text_input if x.label == field).set_value(typed)
    next(x for x in page.button if x.label == button).click().run()
    assert not page.exception
    return " ".join(x.proto.body for x in page.get("html"))


def rename(name):
    return submit("Rename the project", "Its new name", name)


def delete(typed):
    return submit("Delete the project", "To confirm, type the project's name", typed)


def test_a_project_is_renamed_and_then_deleted_once_its_name_is_typed(own_home):
    uid = workspace.create("a").uid
    workspace.create("taken")
    assert "already exists" in rename("taken")
    assert "Renamed a to news" in rename("news")
    assert Project(own_home / "news").uid == uid
    assert "Nothing was deleted" in delete("")
    assert "Removed news" in delete("news")
    assert [x.name for x in own_home.iterdir()] == ["taken"]


def test_a_folder_from_elsewhere_is_renamed_in_place_and_never_deleted(own_home, empty_project):
    workspace.open_folder(str(empty_project.folder))
    rename("news")
    assert list(workspace.known().values()) == [renamed := empty_project.folder.with_name("news")]
    submit("Take it off the list")
    assert (workspace.known(), Project(renamed).status()) == ({}, {})


def test_a_running_job_and_a_missing_sign_in_keep_a_project_as_it_is(own_home, tmp_path):
    project = workspace.create("news")
    project.import_files(write_demo(tmp_path / "corpus") / "dev.jsonl")
    submit_scan(project.database, {})
    assert "scan is already running" in rename("other")
    assert "scan is already running" in delete("news")
    enrol(project, "Lea", Role.LEAD)
    assert "Only its lead" in delete("news")
    assert list(workspace.known().values()) == [project.folder]


def test_a_damaged_project_can_be_removed(own_home):
    workspace.create("news").database.path.write_bytes(b"")
    assert "Removed news" in delete("news")
