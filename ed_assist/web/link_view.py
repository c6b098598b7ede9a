"""What the Export page says of temporal links."""

from collections.abc import Collection

import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.core.verdict import State
from ed_assist.project import Project
from ed_assist.runtime import output
from ed_assist.web.widgets import download, go_button, notice

#: The CSV has the events' positions too.
SHOWN = ("split", "doc", "event", "relation", "to_event", "reviewers")


def warn_of_unsettled(project: Project, splits: Collection[Split]) -> None:
    if not (links := project.links.changes(splits, State.UNSETTLED)).empty:
        notice(f"Links that are unsure or disputed, and so left out: {len(links):,}.", "warning")
        height = min(35 * len(links) + 38, 215)
        st.dataframe(links, hide_index=True, column_order=SHOWN, height=height)
        go_button("Settle the links", "adjudicate", primary=False)


def show_added(project: Project, splits: Collection[Split]) -> None:
    links = project.links.changes(splits, State.ACCEPTED)
    st.dataframe(links, hide_index=True, column_order=SHOWN)
    download("Download the added links as CSV", "links.csv", output.spreadsheet_csv(links))
