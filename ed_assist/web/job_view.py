"""A job while it runs."""

import streamlit as st

from ed_assist.jobs import queue
from ed_assist.project import Project
from ed_assist.web import access, charts


@st.fragment(run_every=1)
def show_running_job(project: Project) -> None:
    access.recheck(project)
    running = queue.latest(project.database)
    if running is None or not running.active:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        stage = "Cancelling" if running.cancel_requested else running.stage
        st.progress(running.progress, f"{stage} · {running.progress:.0%}")
        if st.button("Cancel", disabled=running.cancel_requested):
            queue.cancel(project.database, running.id)
            st.rerun()
    st.caption("You can go on reviewing, or close this tab.")
    if running.losses:
        charts.losses(running.losses)
