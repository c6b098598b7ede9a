"""Adding files in the browser: a preview of what was understood, and then the import."""

from itertools import islice
from pathlib import PureWindowsPath

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ed_assist.core.corpus import Split
from ed_assist.errors import EdAssistError
from ed_assist.formats import FORMATS
from ed_assist.formats.support.loading import CorpusFile, read_uploads, some_of
from ed_assist.formats.support.source import Source
from ed_assist.project import Project
from ed_assist.transfer import importing
from ed_assist.transfer.importing import ImportedFile, Preview
from ed_assist.web.widgets import flash, marked_sentence, notice, refusals

SPLITS = list(Split)
PREVIEW_SENTENCES = 2
LISTED_PROBLEMS = 5


def choose_split(label: str, current: Split | None, key: str) -> Split | None:
    index = None if current is None else SPLITS.index(current)
    return st.selectbox(
        label, SPLITS, index, key=key, width=110, label_visibility="collapsed", placeholder="mixed"
    )


def file_line(file: ImportedFile) -> None:
    st.text(f"{file.name}  ·  {file.format}  ·  {file.counts}", width="stretch")


def sources_of(uploads: list[UploadedFile]) -> list[Source]:
    """The uploaded files as sources. A form that was sent without any is refused."""
    if not uploads:
        raise EdAssistError("Choose a file first.")
    return [Source(PureWindowsPath(upload.name).name, upload.getvalue()) for upload in uploads]


def add_files(project: Project) -> None:
    key = f"{project.uid}-{st.session_state.get('imports', 0)}"
    uploads = st.file_uploader(
        f"Upload the corpus's files, or an archive of them. Formats: {', '.join(sorted(FORMATS))}.",
        accept_multiple_files=True,
        key=f"uploads-{key}",
    )
    if not uploads:
        return
    colours = project.event_types.colours()
    above_previews = st.container(horizontal=True, vertical_alignment="center")
    wide, narrow = st.columns([3, 1])
    format = wide.text_input(
        "Format, if it is not recognised rightly",
        placeholder="For example conll, or table:text=Sentence,trigger=Word,type=Kind",
        key=f"format-{key}",
    )
    encoding = narrow.text_input("Encoding", placeholder="UTF-8", key=f"encoding-{key}")
    files: list[CorpusFile] = []
    # All that the files' reading depends on, to tell when a preview can be shown again.
    choices: list[object] = [key, [x.file_id for x in uploads], format, encoding]
    planned = None
    with refusals():
        files = _choose_types(_read([x.file_id for x in uploads], format, encoding, uploads))
        choices.append(sorted({label for file in files for label in file.labels()}))
        planned = _plan(choices, project, files)
    replacing, ready = st.container(), []
    lines = [
        planned.files[at] if planned and at in planned.files else importing.describe(file)
        for at, file in enumerate(files)
    ]
    for line, positions in importing.grouped(lines):
        group = [files[position] for position in positions]
        with st.container(border=True):
            ready += _preview(line, group, colours, f"{key}-{positions[0]}-{group[0].source.name}")
    unfit, replace = not files or len(ready) < len(files), False
    with replacing, refusals():
        if not unfit and any(file.is_split_chosen for file in ready):
            planned = _plan([*choices, [(x.source.name, x.split) for x in ready]], project, ready)
        replace = planned is not None and _offer_to_replace(planned, key)
    confirmed = above_previews.button(
        "Replace" if replace else "Import", type="primary", disabled=unfit
    )
    above_previews.caption(
        "Mend or remove the files with a problem first."
        if unfit
        else "Check each file and its split below. Nothing is stored until you import."
    )
    if confirmed:
        with above_previews, refusals(), st.spinner("Importing…"):
            report = project.corpus.add(ready, replace=replace)
            if report.files:
                flash(f"Imported {some_of([file.name for file in report.files])}.")
            if report.warnings:
                flash("\n".join(report.warnings), "warning")
            st.session_state["imports"] = st.session_state.get("imports", 0) + 1
            st.rerun()


@st.cache_resource(max_entries=4, ttl=60, show_spinner="Comparing with the project's files…")
def _plan(choices: list[object], _project: Project, _files: list[CorpusFile]) -> Preview:
    return _project.corpus.preview(_files)


def _offer_to_replace(planned: Preview, key: str) -> bool:
    """Shows what would become of earlier versions, and returns whether to replace them."""
    label = "Replace the earlier version that is in the project"
    replace = bool(planned.replaced) and st.checkbox(label, True, key=f"replace-{key}")
    if planned.replaced and not replace:
        names = some_of(planned.replaced)
        notice(f"{names} would stay in the project. Any text in both would count twice.", "warning")
    elif planned.outcome:
        notice(planned.outcome, "warning" if planned.verdicts_left else "info")
    if planned.warnings:
        notice("\n".join(planned.warnings[:LISTED_PROBLEMS]))
    return replace


@st.cache_resource(max_entries=2, ttl=600, show_spinner="Reading the files…")
def _read(
    file_ids: list[str], format: str, encoding: str, _uploads: list[UploadedFile]
) -> list[CorpusFile]:
    return read_uploads(sources_of(_uploads), format.strip() or None, encoding.strip() or None)


def _choose_types(files: list[CorpusFile]) -> list[CorpusFile]:
    """Asks which labels are event types, where a format holds entities too."""
    labels = sorted(
        {x for file in filter(importing.may_hold_entities, files) for x in file.labels()}
    )
    if not labels:
        return files
    types = st.multiselect("Which of these labels are event types?", labels, labels)
    return [file.keeping(types) if importing.may_hold_entities(file) else file for file in files]


def _preview(
    line: ImportedFile, files: list[CorpusFile], colours: dict[str, int], key: str
) -> list[CorpusFile]:
    """Shows what was read, and returns the files in their chosen split, or none if unfit."""
    with st.container(horizontal=True, vertical_alignment="center"):
        file_line(line)
        split = choose_split(
            "Split of the upload", line.only_split, f"split-{key}-{line.only_split}"
        )
    types = sorted({label for file in files for label in file.labels()})
    st.text(f"Event types ({len(types):,}): {some_of(types) or 'none'}")
    for name in types:
        colours.setdefault(name, len(colours))
    sentences = (x for file in files for x in file.documents.sentences() if x.triggers or not types)
    for sentence in islice(sentences, PREVIEW_SENTENCES):
        labels = [(x.start, x.end, x.type, colours[x.type]) for x in sentence.triggers]
        marked_sentence(sentence.tokens, labels)
    if warnings := importing.cautions(files):
        notice("\n".join(warnings[:LISTED_PROBLEMS]))
    if doubts := [message for file in files for message in file.doubts]:
        notice("\n".join(doubts[:LISTED_PROBLEMS]), "error")
        if not st.checkbox("Import it as it was read", key=f"as-read-{key}"):
            return []
    if bad := [message for file in files for message in file.bad_triggers]:
        notice("\n".join(bad[:LISTED_PROBLEMS]), "error")
        label = f"Import without the triggers that do not fit ({len(bad)})"
        if not st.checkbox(label, key=f"skip-{key}"):
            return []
    return [file.in_split(split) for file in files] if split and split != line.only_split else files
