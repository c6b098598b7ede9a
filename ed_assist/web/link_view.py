"""What the Export page says of temporal links."""

from collections.abc import Collection

import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.core.verdict import State
from ed_assist.project import Project
from ed_assist.runtime import output
from ed_assist.web.widgets import download, go_button, notice


def warn_of_unsettled(project: Project, splits: Collection[Split]) -> None:
    if not (links := project.links.changes(splits, State.UNSETTLED)).empty:
        notice(f"Links that are unsure or disputed, and so left out: {len(links):,}.", "warning")
        st.dataframe(links, hide_index=True, height=min(35 * len(links) + 38, 215))
        go_button("Settle the links", "adjudicate", primary=False)


def show_added(project: Project, splits: Collection[Split]) -> None:
    links = project.links.changes(splits, State.ACCEPTED)
    st.dataframe(links, hide_index=True)
    download("Download the added links as CSV", "links.csv", output.spreadsheet_csv(links))
