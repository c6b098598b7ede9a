import pandas as pd
import streamlit as st

from ed_assist.jobs import queue
from ed_assist.jobs.requests import submit_committee
from ed_assist.models.committee.members import DEFAULT_SIZE, MEMBERS
from ed_assist.store import systems
from ed_assist.store.jobs import JobState
from ed_assist.study import predictions
from ed_assist.web.job_view import show_running_job
from ed_assist.web.navigation import open_project_page
from ed_assist.web.uploading import sources_of
from ed_assist.web.widgets import flash, go_button, notice, refusals

project = open_project_page("Committee")
database = project.database
job = queue.latest(database)

with st.container(border=True):
    if job and job.active:
        show_running_job(project)
    else:
        st.text(
            "A revision favours the model that proposed it, so let several kinds propose. They "
            "learn from train and vote on dev and test. They share one frozen encoder and read "
            "different parts of it, so they are less independent than separate models."
        )
        with st.container(horizontal=True, vertical_alignment="bottom"), refusals():
            size = st.number_input("Members", 1, len(MEMBERS), DEFAULT_SIZE, width=150)
            on_train = st.checkbox("Vote on train too (twice the time)")
            if st.button("Train the committee", type="primary"):
                queue.start_worker(database, submit_committee(database, size, on_train=on_train))
                st.rerun()
if job and job.kind == "committee" and not job.active:
    notice(job.message, "success" if job.state is JobState.DONE else "error")

with database.read() as connection:
    listed = systems.listed(connection)
if listed:
    rows = [(x.name, x.kind, x.votes, len(x.sentence_ids), len(x.predictions)) for x in listed]
    columns = ["system", "kind", "votes", "sentences", "triggers predicted"]
    st.dataframe(pd.DataFrame(rows, columns=columns), hide_index=True)
    go_button("Go to Rounds", "rounds", primary=False)

st.subheader("Other systems", anchor=False)
with st.form(f"system-{len(listed)}", border=False):
    uploads = st.file_uploader(
        "Predictions on the project's sentences: a corpus file, or OneIE's or `predict`'s output",
        accept_multiple_files=True,
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("The system's name", width=300)
        votes = st.checkbox("It votes, besides being scored in the report", value=True)
    if st.form_submit_button("Add the system") and uploads:
        with refusals():
            warnings = predictions.add(database, name, sources_of(uploads), votes=votes)
            flash(f"Added {name.strip()}.")
            for warning in warnings:
                flash(warning, "warning")
            st.rerun()
for each in (each for each in listed if each.kind == systems.FILE):
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.text(f"{each.name}  ·  sentences matched: {len(each.sentence_ids):,}", width="stretch")
        if st.button("Remove", key=f"remove-{each.name}", type="tertiary"):
            with database.write() as connection:
                systems.remove(connection, each.name)
            st.rerun()
