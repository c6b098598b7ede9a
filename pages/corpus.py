from pathlib import PurePosixPath

import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.formats.support.loading import some_of
from ed_assist.project.corpus import FileRow
from ed_assist.transfer.splitting import Splitting
from ed_assist.web import uploading
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import flash, go_button, notice, refusals

#: An opened row lists this many of its files. The search finds the others.
MOST_LISTED = 20

project = open_project_page("Corpus")
rows, revised_splits = project.corpus.file_rows(), project.corpus.revised_splits()


def show_row(row: FileRow) -> None:
    key = f"{project.uid}-{row.summary.name}-{row.split}"
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        uploading.file_line(row.summary)
        split = uploading.choose_split("Split", row.split, f"stored-{key}")
        with st.popover("Withdraw", type="tertiary", key=f"ask-{key}"):
            st.text(
                "Its verdicts stay in the log. If you import it again, they come back to each "
                "sentence whose text is unchanged."
            )
            if st.button("Withdraw from the project", key=f"withdraw-{key}"):
                withdrawn = project.withdraw(*row.names)
                flash(f"Withdrew {some_of(withdrawn)}. Retrain, so that the model forgets it.")
                st.rerun()
    if split and split != row.split:
        project.corpus.move(row.names, split)
        st.rerun()


def show_members(row: FileRow) -> None:
    """Lets a row that sums up many files be opened, to move or withdraw one of them."""
    folder = PurePosixPath(row.names[0]).parent
    key = f"{project.uid}-{folder}-{row.summary.format}-{row.summary.split}"
    if not st.toggle(f"Show these {len(row.members):,} files", key=f"open-{key}"):
        return
    members = row.members
    with st.columns([1, 24])[1]:
        if len(members) > MOST_LISTED:
            typed = st.text_input("Part of a file's name", key=f"find-{key}", width=300).casefold()
            members = [member for member in members if typed in member.summary.name.casefold()]
            st.caption(f"Showing {min(len(members), MOST_LISTED)} of {len(members):,} matches.")
        for member in members[:MOST_LISTED]:
            show_row(member)


def show_new_splits(result: Splitting) -> None:
    flash(str(result))
    for warning in result.warnings:
        flash(warning, "warning")
    st.rerun()


def split_by_document() -> None:
    listing, drawing = st.columns(2, gap="large")
    with listing, st.form("lists", border=False, clear_on_submit=True):
        lists = st.file_uploader(
            "Lists of ids, one a line, with train, dev or test in each file's name",
            accept_multiple_files=True,
        )
        if st.form_submit_button("Use these lists"):
            with refusals():
                show_new_splits(project.corpus.split_by_lists(uploading.sources_of(lists)))
    with drawing:
        with st.container(horizontal=True):
            dev, test = (st.number_input(f"{x}, in %", 0, 99, 10) / 100 for x in ("Dev", "Test"))
            seed = st.number_input("Seed", 0, 2**31, 0)
        st.caption("The rest of the documents are train.")
        buttons = st.container(horizontal=True)
        # A new key closes the question once it has been answered.
        with buttons.popover("Draw the splits", key=f"draw-{st.session_state.get('draws', 0)}"):
            st.text(
                "A draw replaces the present splits of all the documents. Verdicts are kept, "
                "scores on the present splits become outdated, and you can undo it here."
            )
            confirmed = st.button("Replace the splits", type="primary")
        with refusals():
            if confirmed:
                st.session_state["draws"] = st.session_state.get("draws", 0) + 1
                show_new_splits(project.corpus.split_by_draw(dev, test, seed))
            if project.corpus.splits_before_draws() and buttons.button("Undo the draw"):
                show_new_splits(project.corpus.undo_draws())


if rows:
    for row in rows:
        show_row(row)
        if row.members:
            show_members(row)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.pills(
            "Splits to revise: Review and Export start with these",
            list(Split),
            selection_mode="multi",
            default=revised_splits,
            format_func=str,
        )
        st.space("stretch")
        go_button("Go to Train", "train")
    if not chosen:
        notice("Choose at least one split to revise.", "warning")
    elif set(chosen) != set(revised_splits):
        project.corpus.set_revised_splits(chosen)
        flash(f"Now revising {', '.join(split for split in Split if split in chosen)}.")
        st.rerun()
    st.subheader("Add files", anchor=False)

uploading.add_files(project)
if rows:
    with st.expander("Split by document: from lists of ids, or by a draw"):
        split_by_document()
