from collections.abc import Mapping
from dataclasses import asdict

import pandas as pd
import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.project import ScanStage
from ed_assist.review.next_step import next_step
from ed_assist.review.order import calibration_error
from ed_assist.review.status import LabelCounts, LinkCounts
from ed_assist.web import charts, outlook_view
from ed_assist.web.job_view import follow_first_scan
from ed_assist.web.navigation import MENU, open_project_page
from ed_assist.web.widgets import go_button, go_link, headline, notice

TITLES = {entry.name: entry.title for entry in MENU}
RATIO_COLUMN = {"new / original": st.column_config.NumberColumn(format="%.1f%%")}
#: The steps of the main job, which are always on offer beside the one that is advised.
STEPS = {
    "review": "Review card by card",
    "words": "Judge a word's uses together",
    "train": "Retrain on the verdicts",
    "export": "Export or make a release",
}

project = open_project_page("Overview")
stage, job, counts = project.scans.stage(), project.jobs.latest(), project.queue.status()
if stage in (ScanStage.STARTED, ScanStage.EARLY):
    with st.sidebar:
        follow_first_scan(project, stage)
is_scanning = bool(job and job.active and job.kind == "scan")
step = next_step(counts, is_scanning=is_scanning, retrains_itself=project.retraining.is_automatic())
revised, where = counts.revised.values(), ", ".join(counts.revised)


def show_next_step() -> None:
    st.subheader("What to do next", anchor=False)
    st.text(step.advice)
    go_button(f"Go to {TITLES[step.page]}" if counts.splits else "Import a corpus", step.page)


def show_other_steps() -> None:
    with st.container(gap="xsmall"):
        for page, label in STEPS.items():
            if page != step.page:
                go_link(label, page)
        if any(status.labels.suggestions for status in revised):
            go_link("Review doubtful labels", "review", queue="Doubtful labels")
        if project.links.exist():
            go_link("Find missing temporal links", "links")


def show_found() -> None:
    st.subheader(f"Found in {where}", anchor=False)
    found, original = sum(x.accepted for x in revised), sum(x.triggers for x in revised)
    headline(f"{found:,}", "missed trigger" if found == 1 else "missed triggers")
    if found and original:
        st.text(f"That adds {found / original:.1%} to the original labels ({original:,}).")
    others = {
        "Labels corrected": sum(
            x.labels.retyped + x.labels.moved + x.labels.removed for x in revised
        ),
        "Temporal links added": sum(x.links.accepted for x in revised),
    }
    lines = [f"{name}: {count:,}." for name, count in others.items() if count]
    st.text("\n".join([f"Cards decided: {counts.cards_decided:,}.", *lines]))
    if unsettled := sum(x.all_unsettled for x in revised):
        notice(f"Unsure or disputed: {unsettled:,}.", "warning")
        go_link("Settle them", "adjudicate")


def show_left() -> None:
    st.subheader("What is left", anchor=False)
    if counts.provisional:
        headline(f"{counts.cards_left:,}", f"early card{'s' * (counts.cards_left != 1)}")
        st.text("How many misses are left can be estimated once a scan has covered the corpus.")
        return
    outlook_view.show(project, counts)
    go_link("Audit what the queue lacks", "audit")


def show_charts(misses: pd.DataFrame) -> None:
    by_type, by_rank = st.columns(2, gap="large")
    if (in_revised := misses[misses["split"].isin(counts.revised)])["found"].any():
        with by_type:
            st.subheader("Found by type", anchor=False)
            charts.misses_by_type(in_revised, project.event_types.colours())
    if not (groups := counts.acceptance_down_the_ranking()).empty:
        with by_rank:
            st.subheader("Acceptance down the ranking", anchor=False)
            charts.acceptance(groups)


def show_counts(title: str, by_split: Mapping[Split, LabelCounts | LinkCounts]) -> None:
    st.text(title)
    table = pd.DataFrame({"split": x.value} | asdict(counts) for x, counts in by_split.items())
    table["undecided"] = table.pop("suggestions")
    st.dataframe(table, hide_index=True)


def show_every_split(misses: pd.DataFrame) -> None:
    table = pd.DataFrame(
        {
            "split": split.value,
            "sentences": status.sentences,
            "original labels": status.triggers,
            "misses found": status.accepted,
            "new / original": 100 * status.accepted / status.triggers if status.triggers else None,
            "unsettled": status.unsettled,
            "misses left in the queue": outlook_view.in_words(status.left),
        }
        for split, status in counts.splits.items()
    )
    st.dataframe(table, hide_index=True, column_config=RATIO_COLUMN)
    on_labels = {split: status.labels for split, status in counts.splits.items()}
    if any(x.judged for x in on_labels.values()):
        show_counts("Existing labels", on_labels)
    on_links = {split: status.links for split, status in counts.splits.items()}
    if any(x != LinkCounts() for x in on_links.values()):
        show_counts("Temporal links", on_links)
    if not (table := misses[misses["found"] > 0].sort_values("found", ascending=False)).empty:
        st.text("Misses by split and type")
        original = table["original"].where(table["original"] > 0)
        table["new / original"] = 100 * table["found"] / original
        st.dataframe(table, hide_index=True, column_config=RATIO_COLUMN)


def show_reliability(bins: pd.DataFrame) -> None:
    charts.reliability(bins)
    st.caption(
        "On the dotted line, the predicted chances were right. The mean gap from it is "
        f"{100 * calibration_error(bins):.0f} points, over {bins['cards'].sum():,} cards of all "
        "splits."
    )


if revised and (counts.scanned or counts.cards_left or counts.outcomes):
    found_box, left_box, next_box = st.columns([3, 4, 4], border=True)
    with found_box:
        show_found()
    with left_box:
        show_left()
    with next_box:
        show_next_step()
        show_other_steps()
else:
    with st.container(border=True):
        show_next_step()
        if project.links.exist():
            go_link("Find missing temporal links", "links")
if counts.splits:
    misses = counts.misses()
    show_charts(misses)
    with st.expander("Counts for every split"):
        show_every_split(misses)
        go_link("Choose the splits to revise", "corpus")
    if not (bins := project.queue.reliability()).empty:
        with st.expander("How reliable the model's chances were"):
            show_reliability(bins)
