"""The frame around every page: the menu, the check of the role, the reviewer and the job."""

from pathlib import Path
from typing import NamedTuple, NoReturn

import streamlit as st

from ed_assist.project import Project, Role
from ed_assist.web import access, review, session, workspace
from ed_assist.web.access import Visitor
from ed_assist.web.job_view import show_job_in_sidebar
from ed_assist.web.widgets import leave_for, nothing_yet, notice, page_path, refusals, show_flashes


class MenuEntry(NamedTuple):
    section: str
    name: str  # of its file in pages/
    title: str
    icon: str
    role: Role = Role.LEAD  # the least that may open it


MENU = [
    MenuEntry("Revise", "overview", "Overview", "dashboard"),
    MenuEntry("Revise", "review", "Review", "fact_check", Role.ANNOTATOR),
    MenuEntry("Revise", "words", "Words", "manage_search", Role.ANNOTATOR),
    MenuEntry("Revise", "read", "Read", "menu_book", Role.ANNOTATOR),
    MenuEntry("Revise", "verdicts", "Verdicts", "history", Role.ANNOTATOR),
    MenuEntry("Revise", "train", "Train", "model_training"),
    MenuEntry("Revise", "export", "Export", "download"),
    MenuEntry("Temporal", "review_links", "Review links", "timeline", Role.ANNOTATOR),
    MenuEntry("Temporal", "links", "Links", "account_tree"),
    MenuEntry("Study", "people", "People", "group"),
    MenuEntry("Study", "committee", "Committee", "how_to_vote"),
    MenuEntry("Study", "rounds", "Rounds", "shuffle"),
    MenuEntry("Study", "adjudicate", "Adjudicate", "balance", Role.ADJUDICATOR),
    MenuEntry("Study", "audit", "Audit", "query_stats"),
    MenuEntry("Study", "releases", "Releases", "sell"),
    MenuEntry("Study", "report", "Report", "summarize"),
    MenuEntry("Research", "experiments", "Experiments", "science"),
    MenuEntry("Set up", "corpus", "Corpus", "upload_file"),
    MenuEntry("Set up", "event_types", "Event types", "label"),
    MenuEntry("Set up", "projects", "Projects", "folder_open"),
]
ROLES = {entry.title: entry.role for entry in MENU}
#: Without a corpus, these pages only say that one is needed.
NEED_A_CORPUS = {
    *("Review", "Read", "Train", "Export", "Committee", "Rounds", "Adjudicate", "Audit"),
    *("Words", "Experiments"),
}
WITH_A_CARD = ("Review", "Words", "Read", "Adjudicate", "Review links")


def show_app() -> None:
    """Draws the menu and the sidebar, and runs the chosen page."""
    st.session_state["framed"] = True
    st.set_page_config(page_icon="🔎", layout="wide", initial_sidebar_state=220)
    project, sections = None, {"Revise", "Set up"}
    with st.sidebar, refusals():
        project = session.current_project()
    visitor = Visitor(None if workspace.is_shared() else Role.LEAD)
    if project:
        visitor = access.visitor(project)
        optional = {
            "Study": project.study.is_on(),
            "Research": project.experiments.any_submitted(),
            "Audit": project.audits.latest_id() is not None,
            **dict.fromkeys(["Releases", "Report"], project.releases.any_made()),
            "Temporal": project.links.exist(),
        }
        sections.update(name for name, is_used in optional.items() if is_used)
    st.session_state["visitor"] = visitor
    page = st.navigation(_pages(visitor, sections), expanded=True)
    st.set_page_config(page_title=f"{page.title} · ed-assist")
    st.html(Path(__file__).with_name("app.css"))
    if project and visitor.role:
        with st.sidebar, refusals():
            _sidebar(project, visitor, has_card=page.title in WITH_A_CARD)
    with refusals():
        page.run()


def _pages(visitor: Visitor, in_use: set[str]) -> dict[str, list[st.Page]]:
    """The menu by section. A page that is not for this visitor, or not yet in use, is hidden."""
    sections: dict[str, list[st.Page]] = {}
    for entry in MENU:
        shown = visitor.may(entry.role) and not in_use.isdisjoint([entry.section, entry.title])
        if entry.name == "projects":
            shown = not workspace.is_shared()
        page = st.Page(
            page_path(entry.name),
            title=entry.title,
            icon=f":material/{entry.icon}:",
            default=entry.name == "overview",
            visibility="visible" if shown else "hidden",
        )
        sections.setdefault(entry.section, []).append(page)
    return sections


def open_page(title: str) -> None:
    """Starts a page. If `streamlit run` has served it by its address, the frame is added first."""
    if "framed" not in st.session_state:
        show_app()
        st.stop()
    st.title(title, anchor=False)
    show_flashes()


def open_project_page(title: str) -> Project:
    """Starts a page and returns the open project, or stops if the visitor may not see it."""
    open_page(title)
    project = session.current_project()
    if project is None:
        nothing_yet(
            "ed-assist finds the events that a corpus's annotators missed. "
            "Open or create a project, or try the demo.",
            "Choose a project",
            "projects",
        )
    visitor = access.visitor(project)
    if visitor.role is None:
        _ask_for_sign_in(project)
    if not visitor.may(ROLES[title]):
        if title == "Overview":  # where everyone arrives
            st.switch_page(page_path("review"))
        nothing_yet(f"This page is for the {ROLES[title]}.", "Go to Review", "review")
    if title in NEED_A_CORPUS:
        require_corpus(project)
    return project


def require_corpus(project: Project) -> None:
    if project.corpus.has_files():
        return
    if not session.visitor().may(Role.LEAD):
        notice("The project has no corpus yet. The lead imports one.")
        st.stop()
    nothing_yet("The project has no corpus yet.", "Import a corpus", "corpus")


def _ask_for_sign_in(project: Project) -> NoReturn:
    if not workspace.has_gate():
        notice("This project has accounts, so it needs a sign-in. Start it with: ed-assist serve")
    elif workspace.is_shared():
        leave_for("/sign-in", "Sign in")
    else:
        st.text("This project has accounts.")
        leave_for(f"/sign-in?project={workspace.key_of(project.folder)}", "Sign in", at_once=False)
    st.stop()


def _sidebar(project: Project, visitor: Visitor, *, has_card: bool) -> None:
    with st.container(gap=None):
        st.caption("Project")
        st.text(project.folder.name)
    if name := session.reviewer():
        with st.container(gap=None):
            st.caption(f"Signed in as {visitor.role}" if visitor.person else "Reviewing as")
            st.text(name)
        if not visitor.person:
            with st.popover("Change name", type="tertiary"):
                session.name_form("other_name", "Use this name")
            session.remember_reviewer(name)
        elif st.button("Sign out", type="tertiary"):
            project.people.sign_out(access.token_of(project))
            st.rerun()
    job = project.jobs.latest()
    if job and job.active and visitor.may(Role.LEAD):
        show_job_in_sidebar(project)
    if name and not has_card:
        review.send_leftovers(project, name)
