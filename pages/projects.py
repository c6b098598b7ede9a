from typing import NoReturn

import streamlit as st

from ed_assist.demo import open_demo
from ed_assist.project import Project
from ed_assist.web import session, workspace
from ed_assist.web.navigation import open_page
from ed_assist.web.uploading import sources_of
from ed_assist.web.widgets import notice, page_path, refusals


def enter(project: Project, page: str = "overview") -> NoReturn:
    session.switch_to(project)
    st.switch_page(page_path(page))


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
