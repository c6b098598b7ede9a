from dataclasses import asdict
from pathlib import PureWindowsPath

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ed_assist import importing
from ed_assist.corpus import Split, sentences_of
from ed_assist.formats import FORMATS
from ed_assist.formats.base import Source
from ed_assist.formats.files import CorpusFile, read_uploads, some_of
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


@st.cache_resource(max_entries=2, ttl=600, show_spinner="Reading the files…")
def read(file_ids: list[str], format: str, _uploads: list[UploadedFile]) -> list[CorpusFile]:
    sources = [Source(PureWindowsPath(each.name).name, each.getvalue()) for each in _uploads]
    return read_uploads(sources, format.strip() or None)


def choose_types(files: list[CorpusFile]) -> list[CorpusFile]:
    labels = sorted(
        {x for file in filter(importing.may_hold_entities, files) for x in file.labels()}
    )
    if not labels:
        return files
    types = st.multiselect("Which of these labels are event types?", labels, labels)
    return [file.keeping(types) if importing.may_hold_entities(file) else file for file in files]


def preview(line: ImportedFile, files: list[CorpusFile], key: str) -> list[CorpusFile]:
    """Shows what was understood. Gives the files once they are fit to import."""
    with st.container(horizontal=True, vertical_alignment="center"):
        file_line(line)
        split = choose_split("Split of the upload", line.split, f"split-{key}")
    sentences = sentences_of(document for file in files for document in file.documents)
    for name in sorted({x.type for each in sentences for x in each.triggers}):
        colours.setdefault(name, len(colours))
    for sentence in ([s for s in sentences if s.triggers] or sentences)[:PREVIEW_SENTENCES]:
        labels = [(x.start, x.end, x.type, colours[x.type]) for x in sentence.triggers]
        marked_sentence(sentence.tokens, labels)
    if warnings := importing.cautions(files):
        notice("\n".join(warnings[:LISTED_PROBLEMS]))
    if bad := [message for file in files for message in file.bad_triggers]:
        notice("\n".join(bad[:LISTED_PROBLEMS]), "error")
        label = f"Import without the triggers that do not fit ({len(bad)})"
        if not st.checkbox(label, key=f"skip-{key}"):
            return []
    return [file.in_split(split) for file in files]


if stored:
    listed = [ImportedFile(x.name, x.format, x.split, **asdict(counts[x.id])) for x in stored]
    for line, places in importing.grouped(listed):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            file_line(line)
            key = f"stored-{project.uid}-{stored[places[0]].id}-{line.split}"
            split = choose_split("Split", line.split, key)
        if split != line.split:
            with project.database.write() as connection:
                for place in places:
                    corpus.set_split(connection, stored[place].id, split)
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

round_key = f"{project.uid}-{st.session_state.get('imports', 0)}"
uploads = st.file_uploader(
    f"Upload the corpus's files, or a zip of its folder. Formats: {', '.join(sorted(FORMATS))}.",
    accept_multiple_files=True,
    key=f"uploads-{round_key}",
)
if uploads:
    above_previews = st.container(horizontal=True, vertical_alignment="center")
    format = st.text_input(
        "Format, if it is not recognised rightly",
        placeholder="For example conll, or table:text=Sentence,trigger=Word,type=Kind",
        key=f"format-{round_key}",
    )
    files: list[CorpusFile] = []
    ready = []
    with refusals():
        files = choose_types(read([each.file_id for each in uploads], format, uploads))
    for line, places in importing.grouped([importing.describe(file) for file in files]):
        group = [files[place] for place in places]
        with st.container(border=True):
            ready += preview(line, group, f"{round_key}-{places[0]}-{group[0].source.name}")
    unfit = not files or len(ready) < len(files)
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
                flash(f"Imported {some_of([file.name for file in report.files])}.")
            if report.warnings:
                flash("\n".join(report.warnings), "warning")
            st.session_state["imports"] = st.session_state.get("imports", 0) + 1
            st.rerun()
