from collections.abc import Mapping
from dataclasses import asdict

import pandas as pd
import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.review.order import calibration_error
from ed_assist.review.status import LabelCounts, LinkCounts
from ed_assist.web import charts, outlook_view
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import go_button, notice, page_path

#: The next step's button, for each page where it does not say "Go to" that page.
BUTTONS = {"corpus": "Import a corpus", "review": "Review suggestions", "adjudicate": "Adjudicate"}
RATIO_COLUMN = {"new / original": st.column_config.NumberColumn(format="%.1f%%")}
ABOUT_CARDS = "A card is one word. Most of these are unlikely: nobody needs to finish them."

project = open_project_page("Overview")
counts = project.queue.status()
step = project.queue.next_step(counts)


def show_totals() -> None:
    revised = [counts.splits[split] for split in counts.revised_splits if split in counts.splits]
    accepted = sum(status.accepted for status in revised)
    original = sum(status.triggers for status in revised)
    ratio = f"{accepted / original:.1%}" if original else "–"
    with st.container(horizontal=True):
        st.metric("Misses found", f"{accepted:,}", border=True)
        st.metric("New over original labels", ratio, border=True)
        st.metric("Cards decided", f"{counts.cards_decided:,}", border=True)
        st.metric("Cards left", f"{counts.cards_left:,}", help=ABOUT_CARDS, border=True)


def show_unsettled() -> None:
    if counts.unsettled and step.page != "adjudicate":
        with st.container(horizontal=True, vertical_alignment="center"):
            notice(f"Unsure or disputed: {counts.unsettled:,}.", "warning")
            go_button("Settle them", "adjudicate", primary=False)


def show_splits() -> None:
    table = pd.DataFrame(
        {
            "split": split.value,
            "sentences": status.sentences,
            "original labels": status.triggers,
            "misses found": status.accepted,
            "new / original": 100 * status.accepted / status.triggers if status.triggers else None,
            "rejected": status.rejected,
            "unsettled": status.unsettled,
            "open suggestions": status.suggestions,
            "misses left in the queue": outlook_view.in_words(status.left),
        }
        for split, status in counts.splits.items()
    )
    st.dataframe(table, hide_index=True, column_config=RATIO_COLUMN)
    st.caption("The table counts suggestions. Taking another type both finds one and rejects one.")


def show_counts(title: str, by_split: Mapping[Split, LabelCounts | LinkCounts]) -> None:
    st.subheader(title, anchor=False)
    table = pd.DataFrame({"split": x.value} | asdict(counts) for x, counts in by_split.items())
    table["open suggestions"] = table.pop("suggestions")
    st.dataframe(table, hide_index=True)


def show_labels() -> None:
    on_labels = {split: status.labels for split, status in counts.splits.items()}
    if any(x.judged for x in on_labels.values()):
        show_counts("Existing labels", on_labels)
    if any(x.suggestions for x in on_labels.values()):
        text = "The scan has also ranked the existing labels by how likely each is wrong."
        mention(text, "Review doubtful labels", "review", queue="Doubtful labels")


def show_links() -> None:
    on_links = {split: status.links for split, status in counts.splits.items()}
    if any(x != LinkCounts() for x in on_links.values()):
        show_counts("Temporal links", on_links)
    if project.links.exist():
        mention("Missing temporal links have a scan of their own.", "Go to Links", "links")


def mention(text: str, label: str, page: str, **query: str) -> None:
    """A quiet pointer to another page."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(text, width="content")
        st.page_link(
            page_path(page), label=label, icon=":material/arrow_forward:", query_params=query
        )


def show_acceptance() -> None:
    st.subheader("Acceptance down the ranking", anchor=False)
    if (groups := counts.acceptance_down_the_ranking()).empty:
        st.caption(
            "Review some cards of the queue, and this will show where going on stops paying."
        )
    else:
        charts.acceptance(groups)
    if not (bins := project.queue.reliability()).empty:
        st.subheader("Reliability of the chances", anchor=False)
        charts.reliability(bins)
        st.caption(
            "On the dotted line, the predicted chances were right. The mean gap from it is "
            f"{100 * calibration_error(bins):.0f} points, over {bins['cards'].sum():,} cards."
        )


def show_misses_by_type(misses: pd.DataFrame) -> None:
    st.subheader("Misses found by type", anchor=False)
    if misses["found"].any():
        charts.misses_by_type(misses, project.event_types.colours())
    else:
        st.caption("The triggers that you accept will be counted here.")


def show_misses_table(misses: pd.DataFrame) -> None:
    st.subheader("By split and type", anchor=False)
    table = misses[misses["found"] > 0].sort_values("found", ascending=False)
    table["new / original"] = 100 * table["found"] / table["original"].where(table["original"] > 0)
    st.dataframe(table, hide_index=True, column_config=RATIO_COLUMN)


with st.container(border=True, horizontal=True, vertical_alignment="center"):
    st.text(f"Next: {step.advice}" if counts.splits else step.advice, width="stretch")
    go_button(BUTTONS.get(step.page, f"Go to {step.page.capitalize()}"), step.page)
if not counts.splits:
    st.stop()
show_totals()
if counts.scanned:
    outlook_view.show(project, counts)
show_unsettled()
show_splits()
show_labels()
show_links()
misses = counts.misses()
left, right = st.columns(2, gap="large")
with left:
    show_acceptance()
with right:
    show_misses_by_type(misses)
if misses["found"].any():
    show_misses_table(misses)
