import pandas as pd
import streamlit as st

from ed_assist.models.committee.members import DEFAULT_SIZE, MEMBERS
from ed_assist.web.job_view import show_job_result, show_running_job
from ed_assist.web.navigation import open_project_page
from ed_assist.web.uploading import sources_of
from ed_assist.web.widgets import flash, go_button, refusals

project = open_project_page("Committee")
job = project.jobs.latest()
systems = project.committee.listed()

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
                project.jobs.start(project.committee.submit(size, on_train=on_train))
                st.rerun()
show_job_result(job, "committee")

if systems:
    rows = [(x.name, x.kind, x.votes, len(x.sentence_ids), len(x.predictions)) for x in systems]
    columns = ["system", "kind", "votes", "sentences", "triggers predicted"]
    st.dataframe(pd.DataFrame(rows, columns=columns), hide_index=True)
    go_button("Go to Rounds", "rounds", primary=False)

st.subheader("Other systems", anchor=False)
with st.form(f"system-{len(systems)}", border=False):
    uploads = st.file_uploader(
        "Predictions on the project's sentences: a corpus file, or OneIE's or `predict`'s output",
        accept_multiple_files=True,
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("The system's name", width=300)
        votes = st.checkbox("It votes, besides being scored in the report", value=True)
    if st.form_submit_button("Add the system"):
        with refusals():
            warnings = project.committee.add_system(name, sources_of(uploads), votes=votes)
            flash(f"Added {name.strip()}.")
            for warning in warnings:
                flash(warning, "warning")
            st.rerun()
for name, sentences in project.committee.imported_systems().items():
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.text(f"{name}  ·  sentences matched: {sentences:,}", width="stretch")
        if st.button("Remove", key=f"remove-{name}", type="tertiary"):
            project.committee.remove_system(name)
            st.rerun()
