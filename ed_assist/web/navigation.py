"""The frame around every page: the menu, the open project, the reviewer and the running job."""

from pathlib import Path

import streamlit as st

from ed_assist.jobs import queue
from ed_assist.project import Project
from ed_assist.store.jobs import JobState
from ed_assist.web import desk, session, workspace
from ed_assist.web.widgets import nothing_yet, page_path, refusals, show_flashes

MENU = {
    "Revise": [
        ("overview", "Overview", "dashboard"),
        ("review", "Review", "fact_check"),
        ("verdicts", "Verdicts", "history"),
        ("train", "Train", "model_training"),
        ("export", "Export", "download"),
    ],
    "Set up": [
        ("corpus", "Corpus", "upload_file"),
        ("event_types", "Event types", "label"),
        ("projects", "Projects", "folder_open"),
    ],
}


def show_app() -> None:
    st.session_state["framed"] = True
    st.set_page_config(page_icon="🔎", layout="wide", initial_sidebar_state=220)
    page = st.navigation(
        {
            section: [
                st.Page(
                    page_path(name),
                    title=title,
                    icon=f":material/{icon}:",
                    default=name == "overview",
                )
                for name, title, icon in pages
                if not (name == "projects" and workspace.is_shared())
            ]
            for section, pages in MENU.items()
        }
    )
    st.set_page_config(page_title=f"{page.title} · ed-assist")
    st.html(Path(__file__).with_name("app.css"))
    with st.sidebar, refusals():
        if project := session.current_project():
            _sidebar(project, on_review_page=page.title == "Review")
    with refusals():
        page.run()


def open_page(title: str) -> None:
    """Every page starts here: `streamlit run` can serve one by its address, without the frame."""
    if "framed" not in st.session_state:
        show_app()
        st.stop()
    st.title(title, anchor=False)
    show_flashes()


def open_project_page(title: str) -> Project:
    open_page(title)
    project = session.current_project()
    if project is None:
        nothing_yet(
            "ed-assist finds the events that a corpus's annotators missed. "
            "Open or create a project, or try the demo.",
            "Choose a project",
            "projects",
        )
    return project


def _sidebar(project: Project, *, on_review_page: bool) -> None:
    with st.container(gap=None):
        st.caption("Project")
        st.text(project.folder.name)
    if name := session.reviewer():
        with st.container(gap=None):
            st.caption("Reviewing as")
            st.text(name)
        with st.popover("Change name", type="tertiary"):
            session.name_form("other_name", "Use this name")
    job = queue.latest(project.database)
    if job and job.active:
        _job_progress(project)
    if name:
        session.remember_reviewer(name)
        if not on_review_page:
            desk.send_leftovers(project, name)


@st.fragment(run_every=2)
def _job_progress(project: Project) -> None:
    job = queue.latest(project.database)
    if job and job.active:
        st.progress(job.progress, f"Scanning: {job.progress:.0%}")
    elif job:
        st.caption("The scan is done." if job.state is JobState.DONE else "The scan stopped.")
