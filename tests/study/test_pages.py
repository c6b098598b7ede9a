"""What the study's pages say, without a browser."""

import pytest
from streamlit.testing.v1 import AppTest

from ed_assist.core.corpus import Split
from ed_assist.web import navigation, review, session
from ed_assist.web.widgets import page_path
from tests.formats.samples import SAMPLES
from tests.releases import revised_sample
from tests.studies import dispute_a_link, open_round


@pytest.fixture
def open_page(monkeypatch):
    def run(project, name):
        monkeypatch.setattr(navigation, "open_project_page", lambda _: project)
        monkeypatch.setattr(session, "reviewer", lambda: "Jo")
        return AppTest.from_file(page_path(name), default_timeout=60).run()

    return run


def notices(page):
    assert not page.exception
    return " ".join(x.proto.body for x in page.get("html"))


def button(page, label):
    return next(x for x in page.button if x.label == label)


def test_an_unfinished_audit_is_abandoned_only_on_request(project, open_page):
    assert "unfinished" not in notices(open_page(project, "audit"))
    project.audits.draw([Split.DEV], 5)
    open_round(project)
    page = open_page(project, "audit")
    assert "The last audit is unfinished" in notices(page)
    assert "A round is open" in notices(page)
    assert button(page, "Draw the sentences").disabled
    page.checkbox[0].check().run()
    button(page, "Draw the sentences").click().run()
    assert project.audits.latest_id() == 2
    assert button(page, "Draw the sentences").disabled


def test_adding_a_system_without_a_file_says_so(empty_project, open_page):
    page = open_page(empty_project, "committee")
    assert "Choose a file first." in notices(button(page, "Add the system").click().run())


def test_adjudicate_and_releases_tell_of_unsettled_links(
    empty_project, tmp_path, open_page, monkeypatch
):
    views = []
    monkeypatch.setattr(review, "mount", lambda *given: views.append(given[2]["view"]))
    dispute_a_link(empty_project, tmp_path)
    page = open_page(empty_project, "adjudicate")
    page.session_state[f"task-{empty_project.uid}"] = "Unsettled triggers"
    assert "Links are unsettled too: 1." in notices(page.run())
    assert views == ["links", "triggers"]
    assert empty_project.releases.would_leave_out() == ["unsettled links (1)"]


def test_someone_who_works_alone_makes_a_release_with_its_source(empty_project, open_page):
    project = revised_sample(empty_project, SAMPLES["oneie"])
    page = open_page(project, "releases")
    next(x for x in page.text_input if x.label == "Source").set_value(" The  archive ")
    button(page, "Make the release").click().run()
    assert button(page, "Download v1.0")
    assert "One person judged 1 occurrence that they had found" in page.text[-1].value
    publication = project.releases.publication()
    assert (publication.source, publication.marked) == ("The archive", False)
    assert not project.study.is_on()
