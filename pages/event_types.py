import pandas as pd
import streamlit as st

from ed_assist.store import event_types, identity
from ed_assist.transfer.importing import few_examples
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import flash, notice, refusals

MOST_REASONS = 7  # the keys 4 to 0
HINT = "What counts, what does not, and which word to mark. It is shown beside each card."

project = open_project_page("Event types")
with project.database.read() as connection:
    types = {each.name: each for each in event_types.listed(connection)}
    reasons = identity.reasons(connection)

if warning := few_examples(types.values()):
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
            if same := next((n for n in types if n.casefold() == new_name.casefold()), None):
                notice(f"There is already a type {same}. Write its guideline on the left.", "error")
            else:
                with refusals():
                    project.set_event_type(new_name, new_guideline)
                    flash(f"Added {new_name}. In Review, press T to give a trigger this type.")
                    st.rerun()

if types:
    rows = [(each.name, each.labels, each.guideline) for each in types.values()]
    table = pd.DataFrame(rows, columns=["type", "labels", "guideline"])
    lines = 3 if any(len(each.guideline) > 120 for each in types.values()) else 1
    wide = {"guideline": st.column_config.TextColumn(width=760)}
    st.dataframe(table, hide_index=True, column_config=wide, row_height=15 + 20 * lines)

with st.expander("Reasons that a reviewer can give"), st.form("reasons", border=False):
    missed, rejected = (
        [
            " ".join(x.split())
            for x in column.text_area(
                f"{why}, one a line", "\n".join(own), max_chars=500
            ).splitlines()
            if x.strip()
        ]
        for column, (why, own) in zip(st.columns(2), reasons.items(), strict=True)
    )
    if st.form_submit_button("Save the reasons"):
        if not len({*missed, *rejected}) == len(missed + rejected) <= MOST_REASONS:
            notice(f"Give up to {MOST_REASONS} reasons in all, each once: each has a key.", "error")
        else:
            with project.database.write() as connection:
                identity.set_reasons(connection, missed, rejected)
            flash("Saved the reasons.")
            st.rerun()
