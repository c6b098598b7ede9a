import pandas as pd
import streamlit as st

from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import flash, notice, refusals

HINT = "What counts, what does not, and which word to mark. It is shown beside each card."

project = open_project_page("Event types")
types = {event_type.name: event_type for event_type in project.event_types.listed()}

# What was typed and not yet saved, by type id. Streamlit forgets a field that is off the screen.
drafts: dict[int, str] = st.session_state.setdefault(f"guideline-drafts-{project.uid}", {})


def edit_guideline(name: str) -> None:
    type_id, saved = types[name].id, types[name].guideline
    key = f"guideline-{project.uid}-{type_id}-{hash(saved)}"
    guideline = st.text_area(
        "Guideline",
        drafts.get(type_id, saved),
        180,
        key=key,
        placeholder=HINT,
        on_change=lambda: drafts.update({type_id: st.session_state[key]}),
    )
    if st.button("Save the guideline", type="primary"):
        project.set_event_type(name, guideline)
        drafts.pop(type_id, None)
        flash(f"Saved the guideline of {name}.")
        st.rerun()
    if unsaved := [x.name for x in types.values() if drafts.get(x.id, x.guideline) != x.guideline]:
        notice(f"Not saved yet: {', '.join(unsaved)}.", "warning")


def change_type() -> None:
    st.caption(
        "Cards, counts and training follow at once. Labels and verdicts stay stored, "
        "so each change can be undone."
    )
    key = f"{project.uid}-{hash(tuple(types))}"  # the fields start afresh after a change
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("The type to change", list(types), key=f"change-{key}", width=260)
        action = st.selectbox("What to do", ["Rename", "Merge", "Remove"], width=140)
        if action == "Rename":
            new = st.text_input("Its new name", key=f"new-name-{key}", width=260)
        elif action == "Merge":
            others = [other for other in types if other != name]
            new = st.selectbox("Into", others, key=f"into-{key}-{name}", width=260)
        is_asked = st.button(f"{action} the type", disabled=action == "Merge" and not new)
    if is_asked:
        with refusals():
            if action == "Remove":
                project.event_types.remove(name)
            else:
                project.event_types.rename(name, new, merge=action == "Merge")
            flash(f"{project.event_types.changes()[-1]}.")
            st.rerun()


def show_changes() -> None:
    for position, change in enumerate(changes):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.text(str(change), width="stretch")
            is_asked = st.button("Undo", key=f"undo-{position}-{change}", type="tertiary")
        if is_asked:
            with refusals():
                project.event_types.undo(position)
                flash(f"Undone: {change}.")
                st.rerun()
    exported = project.event_types.changes_are_exported()
    label = "Exports carry these changes. Otherwise the files keep their own names and labels"
    if st.toggle(label, exported) != exported:
        project.event_types.export_changes(on=not exported)
        st.rerun()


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

changes = project.event_types.changes()
if types or changes:
    with st.expander("Rename, merge or remove a type", key="changing-types"):
        if types:
            change_type()
        if changes:
            show_changes()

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
