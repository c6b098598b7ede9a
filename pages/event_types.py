import pandas as pd
import streamlit as st

from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import flash, notice, refusals

HINT = "What counts, what does not, and which word to mark. It is shown beside x card."

project = open_project_page("Event types")
types = {event_type.name: event_type for event_type in project.event_types.listed()}

if warning := project.event_types.few_labels_warning():
    notice(warning, "warning")

editing, adding = st.columns(2, gap="large")
with editing:
    st.subheader("Write a guideline", anchor=False)
    if types:
        name = st.selectbox("Type", list(types))
        with st.form(f"guideline-{project.uid}-{types[name].id}", border=False):
            guideline = st.text_area("Guideline", types[name].guideline, 180, placeholder=HINT)
            if st.form_submit_button("Save the guideline", type="primary"):
                project.set_event_type(name, guideline)
                flash(f"Saved the guideline of {name}.")
                st.rerun()
    else:
        st.text("Import a corpus, and its types will be listed here.")
with adding:
    st.subheader("Add a type", anchor=False)
    with st.form(f"new-type-{len(types)}", border=False):
        new_name = " ".join(st.text_input("Name").split())
        new_guideline = st.text_area("Its guideline", placeholder=HINT)
        if st.form_submit_button("Add the type"):
            with refusals():
                project.event_types.add(new_name, new_guideline)
                flash(f"Added {new_name}. In Review, press T to give a trigger this type.")
                st.rerun()

if types:
    rows = [(x.name, x.labels, x.guideline) for x in types.values()]
    table = pd.DataFrame(rows, columns=["type", "labels", "guideline"])
    lines = 3 if any(len(x.guideline) > 120 for x in types.values()) else 1
    wide = {"guideline": st.column_config.TextColumn(width=760)}
    st.dataframe(table, hide_index=True, column_config=wide, row_height=15 + 20 * lines)

with st.expander("Reasons that a reviewer can give"), st.form("reasons", border=False):
    reasons = []
    for column, (kind, saved) in zip(
        st.columns(2), project.event_types.reasons().items(), strict=True
    ):
        typed = column.text_area(f"{kind}, one a line", "\n".join(saved), max_chars=500)
        reasons.append([" ".join(line.split()) for line in typed.splitlines() if line.strip()])
    if st.form_submit_button("Save the reasons"):
        with refusals():
            project.event_types.set_reasons(*reasons)
            flash("Saved the reasons.")
            st.rerun()
