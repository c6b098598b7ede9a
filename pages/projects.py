from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import streamlit as st

from ed_assist.demo import open_demo
from ed_assist.errors import ProjectError
from ed_assist.project import Project, Role
from ed_assist.web import access, session, workspace
from ed_assist.web.navigation import open_page
from ed_assist.web.uploading import sources_of
from ed_assist.web.widgets import flash, notice, page_path, refusals


def enter(project: Project, page: str = "overview") -> NoReturn:
    session.switch_to(project)
    st.switch_page(page_path(page))


def require_lead(folder: Path) -> None:
    is_lead = True
    with suppress(ProjectError):  # nobody can sign in to a damaged project
        is_lead = access.visitor(Project(folder)).may(Role.LEAD)
    if not is_lead:
        raise ProjectError("Only its lead can change this project. Open it, and sign in as a lead.")


def offer_renaming(key: str, folder: Path) -> None:
    with st.form(f"rename-{key}", border=False), refusals():
        name = st.text_input("Its new name", folder.name)
        if st.form_submit_button("Rename the project"):
            require_lead(folder)
            session.follow(folder, renamed := workspace.rename(folder, name))
            flash(f"Renamed {folder.name} to {renamed.name}.")
            st.rerun()


def offer_removal(key: str, folder: Path) -> None:
    with st.form(f"remove-{key}", border=False), refusals():
        if is_deleted := workspace.is_in_home(folder):
            st.text("This deletes its folder for good, with every verdict. Export a backup first.")
            typed = st.text_input("To confirm, type the project's name")
        else:
            st.text("This takes it off the list. Its folder stays, and can be opened again.")
        if st.form_submit_button("Delete the project" if is_deleted else "Take it off the list"):
            if is_deleted and typed.strip() != folder.name:
                raise ProjectError(f"Nothing was deleted. To confirm, type: {folder.name}")
            require_lead(folder)
            workspace.remove(folder)
            flash(f"Removed {folder.name}.")
            st.rerun()


open_page("Projects")
if workspace.is_shared():
    notice("This server has one project only.")
    st.stop()
known = workspace.known()
if not known:
    st.text("A project is a folder that holds a corpus, its suggestions and your verdicts.")
for key, folder in known.items():
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.text(f"{folder.name}  ·  {folder}", width="stretch")
        with st.popover("Rename", type="tertiary", key=f"renaming-{key}"):
            offer_renaming(key, folder)
        with st.popover("Remove", type="tertiary", key=f"removing-{key}"):
            offer_removal(key, folder)
        if st.button("Open", key=f"open-{key}"):
            with refusals():
                enter(Project(folder))

creating, opening, trying = st.columns(3, gap="large")
with creating, st.form("create", border=False):
    st.subheader("New project", anchor=False)
    name = st.text_input("Project name")
    if st.form_submit_button("Create project", type="primary"):
        with refusals():
            enter(workspace.create(name), "corpus")
with opening, st.form("open", border=False):
    st.subheader("Open a folder", anchor=False)
    path = st.text_input("The project's folder on this computer")
    if st.form_submit_button("Open folder"):
        with refusals():
            enter(workspace.open_folder(path))
with trying:
    st.subheader("Try it first", anchor=False)
    st.text("A small news corpus, model-written and model-labelled, with triggers left to find.")
    if st.button("Open the demo"):
        with refusals():
            enter(open_demo())

with st.expander("Restore a backup"), st.form("restore", border=False):
    backup = st.file_uploader("A backup. For one over 500 MB, use ed-assist restore")
    new_name = st.text_input("A name for the restored project", width=360)
    if st.form_submit_button("Restore"):
        with refusals():
            [source] = sources_of([backup] if backup else [])
            enter(workspace.restore(new_name, source.data))
