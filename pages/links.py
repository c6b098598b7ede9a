import streamlit as st

from ed_assist.web.job_view import show_job_result, show_running_job
from ed_assist.web.navigation import open_project_page
from ed_assist.web.uploading import sources_of
from ed_assist.web.widgets import flash, go_button, nothing_yet, refusals

LISTED_CONTRADICTIONS = 100

project = open_project_page("Links")
job, scanned = project.jobs.latest(), project.links.any_suggestions()
if not project.links.documents():
    nothing_yet("Temporal links come from TimeML files.", "Import a corpus", "corpus")

with st.container(border=True):
    if job and job.active:
        show_running_job(project)
    else:
        with st.container(horizontal=True, vertical_alignment="center"), refusals():
            st.text(
                "A scan suggests the temporal links that are missing between nearby events. It "
                "learns from the documents' links, and from the links and triggers you accept.",
                width="stretch",
            )
            if st.button("Scan for links", type="secondary" if scanned else "primary"):
                project.jobs.start(project.links.submit_scan())
                st.rerun()
            if scanned:
                go_button("Review links", "review_links")
show_job_result(job, "link scan")

st.text(project.links.verdict_summary() or "The files have no links between events yet.")
if agreement := project.links.agreement_summary():
    st.text(agreement)

with st.spinner("Reading the links…"):
    documents, contradictions = project.links.overview()
full = int((documents["annotated"] == "fully").sum())
st.subheader("Documents", anchor=False)
st.text(
    f"{full:,} fully and {len(documents) - full:,} partly annotated. In a fully annotated one, "
    "nearby events without a link have no clear order."
)
table, changes = st.columns([3, 2], gap="large")
rows = table.dataframe(documents, hide_index=True, height=290, on_select="rerun").selection.rows
with changes, refusals():
    with st.container(horizontal=True):
        for label, is_full in ("Mark as full", True), ("Mark as partial", False):
            if st.button(label, disabled=not rows, help=None if rows else "Tick documents first."):
                project.links.mark(set(documents["document"].iloc[rows]), is_full=is_full)
                st.rerun()
    with st.form(f"table-{full}", border=False):
        uploads = st.file_uploader(
            "A table of links in TimeBank-Dense's format",
            accept_multiple_files=True,
        )
        skip = st.checkbox("Go on without links to unknown events")
        if st.form_submit_button("Add the table"):
            flash("\n".join(project.links.add_tables(sources_of(uploads), skip_unknown=skip)))
            st.rerun()

st.subheader(f"Contradictions: {len(contradictions):,}", anchor=False)
if contradictions:
    st.caption(
        "The links of each cannot all be true. Nothing is inferred from them; they are kept."
    )
for name, chain in contradictions[:LISTED_CONTRADICTIONS]:
    with st.container(border=True):
        st.text("\n".join([name, *chain]))
