import pandas as pd
import streamlit as st

from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import flash, notice, refusals

HINT = "What counts, what does not, and which word to mark. It is shown beside each card."

project = open_project_page("Event types")
types = {event_type.name: event_type for event_type in project.event_types.listed()}

# What was typed and not yet saved, by type. Streamlit forgets a field that is not on the screen.
drafts: dict[str, str] = st.session_state.setdefault(f"guideline-drafts-{project.uid}", {})


def edit_guideline(name: str) -> None:
    saved = types[name].guideline
    key = f"guideline-{project.uid}-{types[name].id}-{hash(saved)}"
    guideline = st.text_area(
        "Guideline",
        drafts.get(name, saved),
        180,
        key=key,
        placeholder=HINT,
        on_change=lambda: drafts.update({name: st.session_state[key]}),
    )
    if st.button("Save the guideline", type="primary"):
        project.set_event_type(name, guideline)
        drafts.pop(name, None)
        flash(f"Saved the guideline of {name}.")
        st.rerun()
    if unsaved := [name for name, draft in drafts.items() if draft != types[name].guideline]:
        notice(f"Not saved yet: {', '.join(unsaved)}.", "warning")


if warning := project.event_types.few_labels_warning():
    notice(warning, "warning")

editing, adding = st.columns(2, gap="large")
with editing:
    st.subheader("Write a guideline", anchor=False)
    if types:
        edit_guideline(st.selectbox("Type", list(types)))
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
    saved_reasons, reasons = project.event_types.reasons(), []
    for column, (kind, saved) in zip(st.columns(2), saved_reasons.items(), strict=True):
        typed = column.text_area(f"{kind}, one a line", "\n".join(saved), max_chars=500)
        reasons.append([" ".join(line.split()) for line in typed.splitlines() if line.strip()])
    if st.form_submit_button("Save the reasons"):
        with refusals():
            project.event_types.set_reasons(*reasons)
            flash("Saved the reasons.")
            st.rerun()
