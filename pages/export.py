from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.core.edit import count_changes, summary_of
from ed_assist.core.kinds import CORRECTIONS, LINKS, TRIGGERS, Kind
from ed_assist.errors import EdAssistError
from ed_assist.formats import FORMATS
from ed_assist.runtime import output
from ed_assist.transfer import exporting
from ed_assist.transfer.exporting import RevisedFile
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import download, download_later, go_button, notice, page_path

LISTED_NOTES = 10
OWN_FORMAT = "As imported"
#: Preparing the files of more sentences than this takes seconds, so it waits for a click.
PREPARED_AT_ONCE = 20_000
#: Of the table of changes, unless they are empty. The CSV has the positions too.
SHOWN_COLUMNS = (
    *("change", "text", "type", "was_text", "was", "sentence_text", "went_with"),
    *("reviewer", "reason", "comment", "file", "split", "doc", "sentence"),
)
SHOWN_LINK_COLUMNS = "split", "doc", "event", "relation", "to_event", "reviewers"
UNSETTLED: dict[Kind[Any, Any], str] = {
    TRIGGERS: "Unsure or disputed, and so left out",
    CORRECTIONS: "Labels that are unsure or disputed, and so left as they came",
    LINKS: "Links that are unsure or disputed, and so left out",
}


def show_files(splits: list[Split], format: str | None, additions_only: bool) -> list[RevisedFile]:
    """Offers each split's download, and returns the files."""
    try:
        files = project.exports.revised_files(
            splits, format, apart=True, additions_only=additions_only
        )
    except EdAssistError as error:
        notice(str(error), "error")
        return []
    if notes := exporting.notes_on(files):
        more = [f"And {len(notes) - LISTED_NOTES:,} more like these."] * (len(notes) > LISTED_NOTES)
        notice("\n".join(notes[:LISTED_NOTES] + more), "warning")

    if not format:
        st.caption("Each file keeps its format, and differs only by the changes listed below.")
    for split in dict.fromkeys(file.split for file in files):
        in_split = [file for file in files if file.split is split]
        name, data = in_split[0].name, in_split[0].data
        if len(in_split) > 1:
            name, data = f"{split}.zip", output.zip_of(exporting.by_name(in_split))
        kinds = [change.change for file in in_split for change in file.changes]
        links = sum(len(file.links) for file in in_split)
        parts = [summary_of(count_changes(kinds))] * bool(kinds)
        state = ", ".join(parts + [f"links added: {links:,}"] * bool(links))
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            file_count = f" ({len(in_split):,} files)" if len(in_split) > 1 else ""
            summary = state or ("triggers added: 0" if format else "unchanged")
            st.text(f"{name}{file_count}  ·  {split}  ·  {summary}", width="stretch")
            download(f"Download {split}", name, data, primary=bool(state))
    return files


def show_changes(files: list[RevisedFile], splits: list[Split]) -> None:
    st.subheader("Changes", anchor=False)
    table = exporting.changes_table(files)
    if table.empty:
        st.caption("No trigger has been added or corrected in these splits yet.")
    else:
        shown = [name for name in SHOWN_COLUMNS if table[name].ne("").any()]
        names = {"sentence_text": "in the sentence"}
        st.dataframe(table, hide_index=True, column_order=shown, column_config=names)
        download("Download the changes as CSV", "changes.csv", output.spreadsheet_csv(table))
    if any(file.links for file in files):
        show_links(splits)


def show_links(splits: list[Split]) -> None:
    links = project.links.added(splits)
    st.dataframe(links, hide_index=True, column_order=SHOWN_LINK_COLUMNS)
    download("Download the added links as CSV", "links.csv", output.spreadsheet_csv(links))


def warn_of_unsettled(splits: list[Split]) -> None:
    for kind, warning in UNSETTLED.items():
        if len(cases := project.queue.unsettled(splits, kind)):
            notice(f"{warning}: {len(cases):,}.", "warning")
            st.dataframe(cases, hide_index=True, height=min(35 * len(cases) + 38, 215))
    go_button("Settle them", "adjudicate", primary=False)


project = open_project_page("Export")
counts = project.queue.status()

with st.container(horizontal=True, gap="medium", vertical_alignment="bottom"):
    splits = st.pills(
        "Splits",
        list(counts.splits),
        selection_mode="multi",
        default=[split for split in counts.revised_splits if split in counts.splits],
        format_func=str,
    )
    chosen = st.selectbox("Format", [OWN_FORMAT, *sorted(FORMATS)], width=200)
    additions_only = project.exports.any_corrections() and st.toggle(
        "Additions only", help="Leaves every label that the files came with as it is."
    )
format = None if chosen == OWN_FORMAT else chosen
if not splits:
    notice("Choose a split to export.")
    st.stop()
if any(counts.splits[split].all_unsettled for split in splits):
    warn_of_unsettled(splits)

if project.event_types.changes() and not project.event_types.changes_are_exported():
    notice(
        "The files keep their own types, although some have been renamed, merged or removed here. "
        "You can change that on the Event types page."
    )

sentences = sum(counts.splits[split].sentences for split in splits)
is_prepared = sentences <= PREPARED_AT_ONCE or st.button("Prepare the files", type="primary")
revised = show_files(splits, format, additions_only) if is_prepared else []
with st.container(horizontal=True, vertical_alignment="center"):
    go_button("Make a release", "releases", primary=False)
    st.caption("To publish: one zip with the corpus, a data card and a methods paragraph.")
if revised:
    show_changes(revised, splits)

st.subheader("For others", anchor=False)
exports = project.exports
with st.container(horizontal=True):
    download_later(
        "All revised files",
        "revised.zip",
        partial(exports.whole_corpus, additions_only=additions_only),
    )
    download_later(
        "Patch, without the text",
        "revision.patch.json",
        partial(exports.patch, additions_only=additions_only),
    )
    download_later("Log of verdicts", "verdicts.csv", lambda: exports.verdicts_csv(splits))
    download_later(
        "Each split's document ids", "splits.zip", lambda: output.zip_of(exports.id_lists())
    )
if counts.cards_left:
    with st.expander("Review the suggestions in Label Studio instead"):
        st.text(
            "The tasks are the sentences with likely suggestions. The screen is the XML that tells "
            "Label Studio how to show them, with your event types. Paste it into a new project "
            "there, under Settings, Labeling Interface, Code, and then import the tasks."
        )
        with st.container(horizontal=True):
            download_later(
                "Label Studio tasks",
                "label-studio-tasks.json",
                lambda: exports.label_studio_tasks(splits),
            )
            download_later(
                "Label Studio screen", "label-studio-config.xml", exports.label_studio_config
            )

st.subheader("For safekeeping", anchor=False)
backup_name = f"{project.folder.name}-{date.today()}.zip"
download_later("Backup of the whole project", backup_name, project.backups.as_bytes)

if not project.study.is_on():
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Will a team judge blind, and report its agreement?", width="content")
        if st.button("Make this a study", type="tertiary"):
            project.study.switch(on=True)
            st.switch_page(page_path("people"))
