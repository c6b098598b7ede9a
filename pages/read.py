import streamlit as st

from ed_assist.web import review, session
from ed_assist.web.navigation import open_project_page

#: A longer menu is slow. The search narrows it.
MOST_LISTED = 2000

project = open_project_page("Read")
session.require_no_round(project)
audit_id = project.audits.latest_id()
reviewer = session.require_reviewer()

with st.container(horizontal=True, vertical_alignment="bottom"):
    what = audit_id and st.segmented_control(
        "What to read",
        ["The audit", "Documents"],
        default="The audit" if project.audits.is_unfinished() else "Documents",
        key=f"what-{project.uid}-{audit_id}",
    )
    if what == "The audit":
        st.caption("Add every trigger that the large sentence lacks, then press Enter.")
    else:
        documents = project.corpus.document_titles()
        ids = list(documents)
        if len(ids) > MOST_LISTED:
            typed = st.text_input("Part of an id", width=200).casefold()
            ids = [key for key, (name, _) in documents.items() if typed in name.casefold()] or ids
        chosen = st.selectbox(
            "Document",
            ids[:MOST_LISTED],
            format_func=lambda document_id: documents[document_id][1],
            key=f"document-{project.uid}",
        )
        parts = project.corpus.parts_of(chosen) or [range(0)]
        part = 1
        if len(parts) > 1:
            part = st.number_input(
                f"Part, of {len(parts):,}", 1, len(parts), key=f"part-{chosen}", width=150
            )
if audit_id and what == "The audit":
    review.show_audit(project, reviewer, audit_id)
else:
    review.show_document(project, reviewer, parts[part - 1])
