from collections import Counter

import streamlit as st

from ed_assist.review import reading
from ed_assist.store import files, identity, readings
from ed_assist.web import review as desk
from ed_assist.web import session
from ed_assist.web.navigation import open_project_page

#: A longer menu is slow. The search narrows it.
MOST_LISTED = 2000

project = open_project_page("Read")
session.require_no_round(project)
with project.database.read() as connection:
    documents, revised_splits = files.documents(connection), identity.revised_splits(connection)
    audit = next(reversed(readings.audits(connection)), None)
    waiting = readings.audit_waits(connection)
reviewer = session.require_reviewer()

with st.container(horizontal=True, vertical_alignment="bottom"):
    what = audit and st.segmented_control(
        "What to read",
        ["The audit", "Documents"],
        default="The audit" if waiting else "Documents",
        key=f"what-{project.uid}-{audit.id}",
    )
    if what == "The audit":
        st.caption("Add every trigger that the large sentence lacks, then press Enter.")
    else:
        if len(documents) > MOST_LISTED:
            typed = st.text_input("Part of an id", width=200).casefold()
            documents = [each for each in documents if typed in each.name.casefold()] or documents
        documents.sort(key=lambda each: each.split not in revised_splits)
        # Streamlit tells options apart by their labels, and ids can repeat.
        names, seen = {}, Counter[str]()
        for each in documents[:MOST_LISTED]:
            seen[each.name] += 1
            again = f", number {seen[each.name]}" * (seen[each.name] > 1)
            names[each.id] = f"{each.name} ({each.split}{again})"
        chosen = st.selectbox(
            "Document", list(names), format_func=names.__getitem__, key=f"document-{project.uid}"
        )
        with project.database.read() as connection:
            parts = reading.parts_of(connection, chosen) or [range(0)]
        part = 1
        if len(parts) > 1:
            part = st.number_input(
                f"Part, of {len(parts):,}", 1, len(parts), key=f"part-{chosen}", width=150
            )
if audit and what == "The audit":
    desk.in_audit(project, reviewer, audit.id)
else:
    desk.read(project, reviewer, parts[part - 1])
