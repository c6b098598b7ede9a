from typing import Any

import pandas as pd
import streamlit as st

from ed_assist.formats.support.loading import parse_choice
from ed_assist.transfer import guidelines
from ed_assist.web import uploading
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import flash, go_button, notice, refusals

HINT = "What counts, what does not, and which word to mark. It is shown beside each card."
WORDS_HINT = "Optional: typical triggers, such as arrested, detain, taken into custody"

project = open_project_page("Event types")
types = {event_type.name: event_type for event_type in project.event_types.listed()}

# What was typed and not yet saved, by type id and field. Streamlit forgets a field that is off the
# screen.
drafts: dict[int, dict[str, str]] = st.session_state.setdefault(f"type-drafts-{project.uid}", {})


def saved_fields(name: str) -> dict[str, str]:
    return {"guideline": types[name].guideline, "words": ", ".join(types[name].seed_words)}


def edit_guideline(name: str) -> None:
    saved, draft = saved_fields(name), drafts.setdefault(types[name].id, {})

    def field(part: str) -> dict[str, Any]:
        key = f"{part}-{project.uid}-{types[name].id}-{hash(saved[part])}"
        return {
            "value": draft.get(part, saved[part]),
            "key": key,
            "on_change": lambda: draft.update({part: st.session_state[key]}),
        }

    guideline = st.text_area("Guideline", placeholder=HINT, **field("guideline"))
    words = st.text_input("Seed words", placeholder=WORDS_HINT, **field("words"))
    if st.button("Save the guideline", type="primary"):
        with refusals():
            project.event_types.describe(name, guideline, words)
            draft.clear()
            flash(f"Saved the guideline of {name}.")
            st.rerun()
    unsaved = [
        x.name
        for x in types.values()
        if drafts.get(x.id, {}).items() - saved_fields(x.name).items()
    ]
    if unsaved:
        notice(f"Not saved yet: {', '.join(unsaved)}.", "warning")


def import_table() -> None:
    uploads = st.file_uploader(
        "A CSV, TSV or Excel file with the columns type and guideline, and seed words if you like. "
        "New types are added. An empty cell changes nothing."
    )
    encoding = st.text_input("Encoding", placeholder="UTF-8", width=200).strip()
    if st.form_submit_button("Import the table"):
        with refusals():
            [source] = uploading.sources_of([uploads] if uploads else [])
            source = source.with_options(parse_choice(None, encoding or None).options)
            flash(project.event_types.import_table(guidelines.read_table(source)))
            st.rerun()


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
    about, onward = st.columns([5, 1], vertical_alignment="center")
    with about:
        notice(f"{warning} Scan after you change those.")
    with onward:
        go_button("Go to Train", "train", primary=False)

editing, adding = st.columns(2, gap="large")
with editing:
    st.subheader("Write a guideline", anchor=False)
    if types:
        edit_guideline(st.selectbox("Type", list(types)))
    else:
        st.text("There are no types yet. Add one, or import a table of them.")
with adding:
    st.subheader("Add a type", anchor=False)
    with st.form(f"new-type-{len(types)}", border=False):
        new_name = " ".join(st.text_input("Name").split())
        new_guideline = st.text_area("Its guideline", placeholder=HINT)
        new_words = st.text_input("Its seed words", placeholder=WORDS_HINT)
        if st.form_submit_button("Add the type"):
            with refusals():
                project.event_types.add(new_name, new_guideline, new_words)
                flash(f"Added {new_name}. The next scan will look for it.")
                st.rerun()

with (
    st.expander("Import types and guidelines from a table", expanded=not types),
    st.form("table", border=False, clear_on_submit=True),
):
    import_table()

if types:
    rows = [(x.name, x.labels, *saved_fields(x.name).values()) for x in types.values()]
    table = pd.DataFrame(rows, columns=["type", "labels", "guideline", "seed words"])
    if not any(x.seed_words for x in types.values()):
        del table["seed words"]
    lines = 3 if any(len(x.guideline) > 120 for x in types.values()) else 1
    wide = {"guideline": st.column_config.TextColumn(width=560 if "seed words" in table else 760)}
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
