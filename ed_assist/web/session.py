"""Which project this tab has open, and who is reviewing. Both survive a reload and a restart."""

from pathlib import Path
from urllib.parse import quote, unquote

import streamlit as st

from ed_assist.project import Project
from ed_assist.review.labels import MAX_NAME_LENGTH, clean_name
from ed_assist.web import workspace
from ed_assist.web.access import Visitor
from ed_assist.web.widgets import nothing_yet, refusals

#: The name is kept in a cookie, not in the address: a shared link must not carry its sender's name.
NAME_COOKIE = "ed_assist_reviewer"
COOKIE_SECONDS = 365 * 24 * 3600


def current_project() -> Project | None:
    known, served = workspace.known(), workspace.served()
    key = st.session_state.get("open_project") or st.query_params.get("project")
    if key not in known:
        key = served and workspace.key_of(served)
    if key not in known:
        return None
    st.session_state["open_project"] = key
    if st.query_params.get("project") != key:
        st.query_params["project"] = key
    project, typed = Project(known[key]), _typed_name()
    st.session_state["known_as"] = typed and project.people.known_name(typed)
    return project


def switch_to(project: Project) -> None:
    st.session_state["open_project"] = workspace.key_of(project.folder)


def follow(old: Path, new: Path) -> None:
    """Keeps a project open in this tab when its folder has been renamed."""
    if st.session_state.get("open_project") == workspace.key_of(old):
        st.session_state["open_project"] = workspace.key_of(new)


def visitor() -> Visitor:
    """The visitor as identified at the start of this run of the page."""
    identified: Visitor = st.session_state["visitor"]
    return identified


def reviewer() -> str | None:
    """The name that goes with verdicts: the account's, or else the one typed in this browser.

    A typed name is spelled as the open project has it.
    """
    if person := visitor().person:
        return person.name
    return st.session_state.get("known_as") or _typed_name()


def spellings_of(name: str) -> list[str]:
    """The reviewer's name, after the typed one if that is the same name in another case."""
    typed = _typed_name()
    return [typed, name] if typed and typed != name == st.session_state.get("known_as") else [name]


def _typed_name() -> str | None:
    if "reviewer" not in st.session_state:
        cookie = st.context.cookies.get(NAME_COOKIE)
        st.session_state["reviewer"] = unquote(cookie) if isinstance(cookie, str) else None
    name: str | None = st.session_state["reviewer"]
    return name or None


def remember_reviewer(name: str) -> None:
    cookie = f"{NAME_COOKIE}={quote(name, safe='')}; max-age={COOKIE_SECONDS}; path=/; samesite=lax"
    st.html(f'<script>document.cookie = "{cookie}"</script>', unsafe_allow_javascript=True)


def name_form(key: str, button: str) -> None:
    with st.form(key, border=False):
        typed = st.text_input("Your name", max_chars=MAX_NAME_LENGTH, width=360)
        if st.form_submit_button(button, type="primary"):
            with refusals():
                st.session_state["reviewer"] = clean_name(typed, "yourself")
                st.rerun()


def require_reviewer() -> str:
    """Returns the reviewer's name, or asks for one and stops the page."""
    name = reviewer()
    if name is None:
        with st.container(border=True):
            st.text("Who is reviewing? Your name goes with each verdict. This browser keeps it.")
            name_form("first_name", "Start reviewing")
        st.stop()
    return name


def require_no_round(project: Project) -> None:
    """Stops a page that would show the reviewer what their open blind round hides."""
    if open_rounds := project.rounds.open_for(reviewer() or ""):
        text = (
            f'You are in the blind round "{open_rounds[0].name}". '
            "This page opens again when it is closed."
        )
        nothing_yet(text, "Go to your cards", "review")
