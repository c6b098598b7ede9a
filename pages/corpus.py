from dataclasses import astuple

import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.formats.support.loading import some_of
from ed_assist.store import files, identity
from ed_assist.store.files import StoredFile
from ed_assist.transfer import importing, splitting
from ed_assist.transfer.importing import ImportedFile
from ed_assist.transfer.splitting import Splitting
from ed_assist.web import uploading
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import flash, go_button, notice, refusals

project = open_project_page("Corpus")
database = project.database
with database.read() as connection:
    stored, counts = files.listed(connection), files.counts(connection)
    revised_splits = identity.revised_splits(connection)


def described(file: StoredFile) -> ImportedFile:
    totals = map(sum, zip(*(astuple(counts[file.id, each]) for each in file.splits), strict=True))
    return ImportedFile(file.name, file.format, file.split, *totals)


def show_files(line: ImportedFile, group: list[StoredFile]) -> None:
    mixed = [each for each in group if len(each.splits) > 1]
    current = None if mixed else line.split
    key = f"{project.uid}-{group[0].id}-{current}"
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        uploading.file_line(line)
        split = uploading.choose_split("Split", current, f"stored-{key}")
        with st.popover("Withdraw", type="tertiary", key=f"ask-{key}"):
            st.text("Its verdicts stay in the log, and importing it again brings them back.")
            if st.button("Withdraw from the project", key=f"withdraw-{key}"):
                gone = project.withdraw(*(each.name for each in group))
                flash(f"Withdrew {some_of(gone)}. Retrain, so that the model forgets it.")
                st.rerun()
    if split and split != current:
        with database.write() as connection:
            for each in group:
                files.set_split(connection, each.id, split)
        st.rerun()


def report(done: Splitting) -> None:
    flash(str(done))
    for warning in done.warnings:
        flash(warning, "warning")
    st.rerun()


def split_by_document() -> None:
    listing, drawing = st.columns(2, gap="large")
    with listing, st.form("lists", border=False, clear_on_submit=True):
        lists = st.file_uploader(
            "Lists of ids, one a line, with train, dev or test in each file's name",
            accept_multiple_files=True,
        )
        if st.form_submit_button("Use these lists") and lists:
            with refusals():
                report(splitting.by_lists(database, uploading.sources_of(lists)))
    with drawing, st.form("draw", border=False):
        with st.container(horizontal=True):
            dev, test = (st.number_input(f"{x}, in %", 0, 99, 10) / 100 for x in ("Dev", "Test"))
            seed = st.number_input("Seed", 0, 2**31, 0)
        st.caption("A draw replaces the present splits. The rest of the documents are train.")
        if st.form_submit_button("Draw the splits"):
            with refusals():
                report(splitting.by_draw(database, dev, test, seed))


if stored:
    for line, places in importing.grouped([described(each) for each in stored]):
        show_files(line, [stored[place] for place in places])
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
        with database.write() as connection:
            identity.set_revised_splits(connection, chosen)
        flash(f"Now revising {', '.join(split for split in Split if split in chosen)}.")
        st.rerun()
    st.subheader("Add files", anchor=False)

uploading.add_files(project)
if stored:
    with st.expander("Split by document: from lists of ids, or by a draw"):
        split_by_document()
