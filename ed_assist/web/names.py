"""Offers a lead to merge reviewers' names that differ only in case."""

import streamlit as st

from ed_assist.project import Project
from ed_assist.web.widgets import flash, refusals


def offer_merges(project: Project) -> None:
    for names in project.people.alike_names():
        with st.expander("Some names differ only in case"), refusals():
            st.text(
                f"{' and '.join(names)} count as different people. If they are one, merge them: "
                "where they disagree, the later verdict then stands. This cannot be undone."
            )
            key = f"{project.uid}-{names[0]}"
            with st.container(horizontal=True, vertical_alignment="bottom"):
                chosen = st.selectbox("The name to keep", names, key=f"keep-{key}", width=260)
                is_asked = st.button("Merge the names", key=f"merge-{key}")
            if is_asked:
                project.people.merge_names(chosen)
                flash(f"Their work is now all under the name {chosen}.")
                st.rerun()
