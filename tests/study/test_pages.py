"""What the study's pages say, without a browser."""

import pytest
from streamlit.testing.v1 import AppTest

from ed_assist.core.corpus import Split
from ed_assist.web import navigation
from ed_assist.web.widgets import page_path
from tests.studies import open_round


@pytest.fixture
def open_page(project, monkeypatch):
    monkeypatch.setattr(navigation, "open_project_page", lambda _: project)
    return lambda name: AppTest.from_file(page_path(name), default_timeout=60).run()


def notices(page):
    assert not page.exception
    return " ".join(x.proto.body for x in page.get("html"))


def button(page, label):
    return next(x for x in page.button if x.label == label)


def test_an_unfinished_audit_is_abandoned_only_on_request(project, open_page):
    assert "unfinished" not in notices(open_page("audit"))
    project.audits.draw([Split.DEV], 5)
    open_round(project)
    page = open_page("audit")
    assert "The last audit is unfinished" in notices(page)
    assert "A round is open" in notices(page)
    assert button(page, "Draw the sentences").disabled
    page.checkbox[0].check().run()
    button(page, "Draw the sentences").click().run()
    assert project.audits.latest_id() == 2
    assert button(page, "Draw the sentences").disabled


def test_adding_a_system_without_a_file_says_so(open_page):
    page = open_page("committee")
    assert "Choose a file first." in notices(button(page, "Add the system").click().run())
