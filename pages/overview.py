import pandas as pd
import streamlit as st

from ed_assist.review.order import judged_cards
from ed_assist.review.reliability import calibration_error, reliability
from ed_assist.review.tally import DRY_RATE, OUTDATED_SCAN, RECENT, Step, tally
from ed_assist.store import event_types, readings, rounds
from ed_assist.transfer import linking
from ed_assist.web import charts, outlook_view
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import go_button, notice

project = open_project_page("Overview")
counts = tally(project.database)
pace = counts.pace

NEXT_STEPS = {
    Step.IMPORT: ("This project has no corpus yet.", "Import a corpus", "corpus"),
    Step.SCAN: (
        OUTDATED_SCAN if counts.outdated else "Scan the corpus for triggers that its labels miss.",
        "Go to Train",
        "train",
    ),
    Step.REVIEW: (
        "Suggestions are waiting, the likeliest first."
        + " Train learns from your verdicts at any time, and Export gives them back in your files."
        * bool(counts.outcomes),
        "Review suggestions",
        "review",
    ),
    Step.RETRAIN: (
        f"The model has not yet learned from {pace.not_yet_learned:,} verdicts. Retrain to "
        "improve the queue; review can go on meanwhile.",
        "Go to Train",
        "train",
    ),
    Step.EXPORT: (
        "The goal is reached. Export the revised corpus."
        if counts.outlook.reached
        else f"Fewer than {DRY_RATE:.0%} of the last {RECENT} cards were accepted, so going on "
        "finds little. Export the revised corpus."
        if counts.cards_left
        else "Every card has been decided. Export the revised corpus, or retrain to look again.",
        "Go to Export",
        "export",
    ),
}
advice, label, page = NEXT_STEPS[counts.next_step]
unsettled = sum(each.unsettled for each in counts.splits.values())
with project.database.read() as connection:
    study = [each.closed_at for each in rounds.listed(connection)]
    audited = bool(readings.audits(connection)) and not readings.audit_waits(connection)
if None in study:
    advice, label, page = "A round is open. Close it when it is judged.", "Go to Rounds", "rounds"
elif study and unsettled:
    advice, label, page = "Conflicts are waiting for an adjudicator.", "Adjudicate", "adjudicate"
elif study and not audited:
    advice, label, page = (
        "Open another round, or audit what is still missing.",
        "Go to Audit",
        "audit",
    )
elif study:
    advice, label, page = "Make a release, and take its report.", "Go to Releases", "releases"
with st.container(border=True, horizontal=True, vertical_alignment="center"):
    st.text(f"Next: {advice}" if counts.splits else advice, width="stretch")
    go_button(label, page)
if not counts.splits:
    st.stop()
if on_links := linking.verdicts_told(project.database):
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.text(f"{on_links} The rest of this page is about triggers.", width="stretch")
        go_button("Go to Links", "links", primary=False)

revised = [counts.splits[split] for split in counts.revised_splits if split in counts.splits]
found, original = sum(each.accepted for each in revised), sum(each.triggers for each in revised)
with st.container(horizontal=True):
    st.metric("Misses found", f"{found:,}", border=True)
    st.metric(
        "New over original labels", f"{found / original:.1%}" if original else "–", border=True
    )
    st.metric("Cards decided", f"{counts.cards_decided:,}", border=True)
    about_cards = "A card is one word. Most of these are unlikely: nobody needs to finish them."
    st.metric("Cards left", f"{counts.cards_left:,}", help=about_cards, border=True)
if counts.scanned:
    outlook_view.show(project, counts)
if unsettled and page != "adjudicate":
    with st.container(horizontal=True, vertical_alignment="center"):
        notice(f"Unsure or disputed: {unsettled}.", "warning")
        go_button("Settle them", "adjudicate", primary=False)

RATIO = {"new / original": st.column_config.NumberColumn(format="%.1f%%")}
st.dataframe(
    pd.DataFrame(
        {
            "split": split.value,
            "sentences": each.sentences,
            "original labels": each.triggers,
            "misses found": each.accepted,
            "new / original": 100 * each.accepted / each.triggers if each.triggers else None,
            "rejected": each.rejected,
            "unsettled": each.unsettled,
            "open suggestions": each.suggestions,
            "misses left in the queue": outlook_view.in_words(each.left),
        }
        for split, each in counts.splits.items()
    ),
    hide_index=True,
    column_config=RATIO,
)
st.caption("The table counts suggestions. Taking another type both finds one and rejects one.")

left, right = st.columns(2, gap="large")
with left:
    st.subheader("Acceptance down the ranking", anchor=False)
    groups = counts.acceptance_down_the_ranking()
    if groups.empty:
        st.caption(
            "Review some cards of the queue, and this will show where going on stops paying."
        )
    else:
        charts.acceptance(groups)
with right:
    st.subheader("Misses found by type", anchor=False)
    misses = counts.misses()
    if misses["found"].any():
        with project.database.read() as connection:
            colours = {each.name: each.colour for each in event_types.listed(connection)}
        charts.misses_by_type(misses, colours)
    else:
        st.caption("The triggers that you accept will be counted here.")

with project.database.read() as connection:
    bins = reliability(judged_cards(connection))
if not bins.empty:
    with left:
        st.subheader("Reliability of the chances", anchor=False)
        charts.reliability(bins)
        st.caption(
            "On the dotted line, the predicted chances were right. The mean gap from it is "
            f"{100 * calibration_error(bins):.0f} points, over {bins['cards'].sum():,} cards."
        )
if misses["found"].any():
    st.subheader("By split and type", anchor=False)
    misses["new / original"] = (
        100 * misses["found"] / misses["original"].where(misses["original"] > 0)
    )
    table = misses[misses["found"] > 0].sort_values("found", ascending=False)
    st.dataframe(table, hide_index=True, column_config=RATIO)
