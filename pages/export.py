from collections.abc import Callable
from datetime import date

import pandas as pd
import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.core.verdict import State
from ed_assist.errors import EdAssistError
from ed_assist.formats import FORMATS
from ed_assist.review import history
from ed_assist.review.tally import tally
from ed_assist.runtime import output
from ed_assist.store import identity
from ed_assist.transfer import backups, exporting, interchange, patches, splitting
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import (
    download,
    download_later,
    go_button,
    notice,
    page_path,
)

LISTED_NOTES = 10
OWN_FORMAT = "As imported"
#: More sentences than this take seconds, so their files wait for a click.
PREPARED_AT_ONCE = 20_000


def show_files(splits: list[Split], format: str | None) -> None:
    try:
        files = exporting.revised_files(project.database, splits, format)
    except EdAssistError as error:
        notice(str(error), "error")
        return
    if notes := exporting.notes_on(files):
        more = [f"And {len(notes) - LISTED_NOTES:,} more like these."] * (len(notes) > LISTED_NOTES)
        notice("\n".join(notes[:LISTED_NOTES] + more), "warning")

    if not format:
        st.caption("Each file keeps its name and format, and differs only by what was accepted.")
    for split in dict.fromkeys(file.split for file in files):
        own = [file for file in files if file.split is split]
        name, data = own[0].name, own[0].data
        if len(own) > 1:
            name, data = f"{split}.zip", output.zip_of(exporting.by_name(own))
        added = sum(len(file.changes) for file in own)
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            holds = f" ({len(own):,} files)" if len(own) > 1 else ""
            state = f"triggers added: {added:,}" if added or format else "unchanged"
            if links := sum(file.links for file in own):
                state = f"triggers added: {added:,}, links added: {links:,}"
            st.text(f"{name}{holds}  ·  {split}  ·  {state}", width="stretch")
            download(f"Download {split}", name, data, primary=bool(added or links))

    st.subheader("Changes", anchor=False)
    changes = exporting.changes_table(files)
    if changes.empty:
        st.caption("No trigger has been accepted in these splits yet.")
    else:
        st.dataframe(changes, hide_index=True)
        download("Download the changes as CSV", "changes.csv", output.spreadsheet_csv(changes))


project = open_project_page("Export")
counts = tally(project.database)

with st.container(horizontal=True, gap="large"):
    splits = st.pills(
        "Splits",
        list(counts.splits),
        selection_mode="multi",
        default=[split for split in counts.revised_splits if split in counts.splits],
        format_func=str,
    )
    chosen = st.selectbox("Format", [OWN_FORMAT, *sorted(FORMATS)], width=200)
format = None if chosen == OWN_FORMAT else chosen
if not splits:
    notice("Choose a split to export.")
    st.stop()
if unsettled := sum(counts.splits[split].unsettled for split in splits):
    notice(f"Unsure or disputed, and so left out: {unsettled}.", "warning")
    cases = {
        (each.verdict.sentence_id, each.verdict.subject): (
            each.split,
            each.document,
            each.excerpt,
            each.verdict.shown.type,
        )
        for each in history.entries(project.database)
        if each.state is State.UNSETTLED and each.split in splits
    }
    columns = ["split", "document", "sentence", "type"]
    st.dataframe(
        pd.DataFrame(cases.values(), columns=columns),
        hide_index=True,
        height=min(35 * len(cases) + 38, 215),
    )
    go_button("Settle them", "adjudicate", primary=False)

sentences = sum(counts.splits[split].sentences for split in splits)
if sentences <= PREPARED_AT_ONCE or st.button("Prepare the files", type="primary"):
    show_files(splits, format)

st.subheader("For others", anchor=False)
database = project.database
# Made on a click, since each reads the whole project.
others: list[tuple[str, str, Callable[[], bytes]]] = [
    ("Patch, without the text", "revision.patch.json", lambda: patches.create(database)),
    (
        "Log of verdicts",
        "verdicts.csv",
        lambda: output.spreadsheet_csv(interchange.verdict_log(database, splits)),
    ),
    (
        "Label Studio tasks",
        "label-studio-tasks.json",
        lambda: interchange.label_studio_tasks(database, splits),
    ),
    (
        "Label Studio screen",
        "label-studio-config.xml",
        lambda: interchange.label_studio_config(database),
    ),
    (
        "Each split's document ids",
        "splits.zip",
        lambda: output.zip_of(splitting.id_lists(database)),
    ),
]
with st.container(horizontal=True):
    for label, name, make in others:
        if counts.cards_left or not label.startswith("Label Studio"):
            download_later(label, name, make)

st.subheader("For safekeeping", anchor=False)
backup_name = f"{project.folder.name}-{date.today()}.zip"
download_later("Backup of the whole project", backup_name, lambda: backups.as_bytes(database))

with database.read() as connection:
    is_study = identity.is_study(connection)
if not is_study:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            "Will you publish this revision as a benchmark?",
            width="content",
        )
        if st.button("Make this a study", type="tertiary"):
            with database.write() as connection:
                identity.set_study(connection, on=True)
            st.switch_page(page_path("people"))
