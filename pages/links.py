import streamlit as st

from ed_assist.web.job_view import show_job_result, show_running_job
from ed_assist.web.navigation import open_project_page
from ed_assist.web.uploading import sources_of
from ed_assist.web.widgets import flash, go_button, nothing_yet, notice, refusals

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
    names, tip = set(documents["document"].iloc[rows]), None if rows else "Tick documents first."
    with st.container(horizontal=True):
        if warning := project.links.vague_pairs_warning(names):
            with st.popover("Mark as full"):
                notice(warning, "warning")
                as_full = st.button("Every pair has been judged")
        else:
            as_full = st.button("Mark as full", disabled=not rows, help=tip)
        if st.button("Mark as partial", disabled=not rows, help=tip) or as_full:
            project.links.mark(names, is_full=as_full)
            st.rerun()
    with st.form(f"table-{full}", border=False):
        uploads = st.file_uploader(
            "A table of links in TimeBank-Dense's format",
            accept_multiple_files=True,
        )
        skip = st.checkbox("Go on without links to unknown events")
        overwrite = any(documents["table"]) and st.checkbox("Replace a document's earlier table")
        if st.form_submit_button("Add the table"):
            sources = sources_of(uploads)
            notes = project.links.add_tables(sources, skip_unknown=skip, overwrite=overwrite)
            flash("\n".join(notes), "warning" if notes[1:] else "success")
            st.rerun()

st.subheader(f"Contradictions: {len(contradictions):,}", anchor=False)
if contradictions:
    st.caption(
        "The links of each cannot all be true. Nothing is inferred from them; they are kept."
    )
for name, chain in contradictions[:LISTED_CONTRADICTIONS]:
    with st.container(border=True):
        st.text("\n".join([name, *chain]))
