import hashlib
from pathlib import PurePosixPath

import streamlit as st

from ed_assist import exporting
from ed_assist.review.tally import tally
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import nothing_yet, notice


def download(label: str, name: str, data: bytes, *, primary: bool = False) -> None:
    # Streamlit tells large downloads apart by a sample of their bytes, their name and their
    # type. With the whole content's hash in the type, an older export is never served instead.
    mime = f"application/octet-stream; sha256={hashlib.sha256(data).hexdigest()}"
    st.download_button(
        label,
        data,
        PurePosixPath(name).name,
        mime,
        key=f"{label}-{name}",
        type="primary" if primary else "secondary",
        on_click="ignore",
    )


project = open_project_page("Export")
counts = tally(project.database)
if not counts.splits:
    nothing_yet("There is nothing to export yet.", "Import a corpus", "corpus")

splits = st.pills(
    "Splits",
    list(counts.splits),
    selection_mode="multi",
    default=[split for split in counts.revised_splits if split in counts.splits],
    format_func=str,
)
files = exporting.revised_files(project.database, splits)
if not files:
    notice("Choose a split to export.")
    st.stop()
if unsettled := sum(counts.splits[split].unsettled for split in splits):
    notice(
        f"Unsure or disputed, and so left out: {unsettled}. Settle them on the Verdicts page.",
        "warning",
    )

st.caption("Each file keeps its name and format, and differs only by the accepted triggers.")
for file in files:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        added = f"triggers added: {len(file.changes):,}" if file.changes else "unchanged"
        st.text(f"{file.name}  ·  {file.split}  ·  {added}", width="stretch")
        download(f"Download {file.split}", file.name, file.data, primary=bool(file.changes))

st.subheader("Changes", anchor=False)
changes = exporting.changes_table(files)
if changes.empty:
    st.caption("No trigger has been accepted in these splits yet.")
else:
    st.dataframe(changes, hide_index=True)
    download("Download the changes as CSV", "changes.csv", exporting.spreadsheet_csv(changes))
