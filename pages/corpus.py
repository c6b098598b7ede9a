from dataclasses import asdict
from pathlib import PureWindowsPath

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ed_assist import importing
from ed_assist.corpus import Split, sentences_of
from ed_assist.formats import FORMATS
from ed_assist.formats.base import Source
from ed_assist.formats.files import CorpusFile, read_source
from ed_assist.importing import ImportedFile
from ed_assist.store import corpus, event_types, identity
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import flash, go_button, marked_sentence, notice, refusals

SPLITS = list(Split)
PREVIEW_SENTENCES = 2
LISTED_PROBLEMS = 5

project = open_project_page("Corpus")
with project.database.read() as connection:
    stored, counts = corpus.files(connection), corpus.file_counts(connection)
    revised_splits = identity.revised_splits(connection)
    colours = {each.name: each.colour for each in event_types.listed(connection)}


def choose_split(label: str, current: Split, key: str) -> Split:
    return st.selectbox(
        label, SPLITS, SPLITS.index(current), key=key, width=110, label_visibility="collapsed"
    )


def file_line(file: ImportedFile) -> None:
    st.text(f"{file.name}  ·  {file.format}  ·  {file.counts}", width="stretch")


@st.cache_resource(max_entries=8, ttl=600, show_spinner="Reading the file…")
def read_upload(file_id: str, _upload: UploadedFile) -> CorpusFile:
    return read_source(Source(PureWindowsPath(_upload.name).name, _upload.getvalue()))


def preview(upload: UploadedFile) -> CorpusFile | None:
    """Shows what was understood. Gives the file once it is fit to import."""
    file = read_upload(upload.file_id, upload)
    with st.container(horizontal=True, vertical_alignment="center"):
        file_line(importing.describe(file))
        split = choose_split("Split of the upload", file.split, f"split-{upload.file_id}")
    sentences = sentences_of(file.documents)
    for name in sorted({x.type for each in sentences for x in each.triggers}):
        colours.setdefault(name, len(colours))
    for sentence in ([s for s in sentences if s.triggers] or sentences)[:PREVIEW_SENTENCES]:
        labels = [(x.start, x.end, x.type, colours[x.type]) for x in sentence.triggers]
        marked_sentence(sentence.tokens, labels)
    if warning := importing.unannotated(file):
        notice(warning)
    if file.bad_triggers:
        notice("\n".join(file.bad_triggers[:LISTED_PROBLEMS]), "error")
        label = f"Import without the triggers that do not fit ({len(file.bad_triggers)})"
        if not st.checkbox(label, key=f"skip-{upload.file_id}"):
            return None
    return file.in_split(split)


if stored:
    for each in stored:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            file_line(ImportedFile(each.name, each.format, each.split, **asdict(counts[each.id])))
            split = choose_split(
                "Split", each.split, f"stored-{project.uid}-{each.id}-{each.split}"
            )
        if split != each.split:
            project.set_split(each.name, split)
            st.rerun()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.pills(
            "Splits to revise: Review and Export start with these",
            SPLITS,
            selection_mode="multi",
            default=revised_splits,
            format_func=str,
        )
        st.space("stretch")
        go_button("Go to Train", "train")
    if not chosen:
        notice("Choose at least one split to revise.", "warning")
    elif set(chosen) != set(revised_splits):
        with project.database.write() as connection:
            identity.set_revised_splits(connection, chosen)
        flash(f"Now revising {', '.join(split for split in SPLITS if split in chosen)}.")
        st.rerun()
    st.subheader("Add files", anchor=False)

formats = "; ".join(f"{each.name} ({each.shape})" for each in FORMATS.values())
uploads = st.file_uploader(
    f"Upload a file for each split. Formats: {formats}.",
    accept_multiple_files=True,
    key=f"uploads-{project.uid}-{st.session_state.get('imports', 0)}",
)
above_previews, ready = st.container(horizontal=True, vertical_alignment="center"), []
for upload in uploads:
    with st.container(border=True), refusals():
        if file := preview(upload):
            ready.append(file)
if uploads:
    unfit = len(ready) < len(uploads)
    confirmed = above_previews.button("Import", type="primary", disabled=unfit)
    above_previews.caption(
        "Mend or remove the files with a problem first."
        if unfit
        else "Check each file and its split below. Nothing is stored until you import."
    )
    if confirmed:
        with above_previews, refusals(), st.spinner("Importing…"):
            report = importing.store_files(project.database, ready)
            if report.files:
                flash(f"Imported {', '.join(file.name for file in report.files)}.")
            if report.warnings:
                flash("\n".join(report.warnings), "warning")
            st.session_state["imports"] = st.session_state.get("imports", 0) + 1
            st.rerun()
