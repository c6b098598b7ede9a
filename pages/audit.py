import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import flash, go_button, notice, refusals

project = open_project_page("Audit")
estimates, is_unfinished = project.audits.estimates(), project.audits.is_unfinished()

st.text(
    "Random sentences, read with no suggestions shown, tell how many misses remain. "
    "Draw them when the review is over."
)
if not estimates.empty:
    st.dataframe(estimates, hide_index=True)
    st.caption(
        "With 95% intervals. They hold if you stop early, but not if the result made you stop."
    )
    if is_unfinished:
        go_button("Read the audit's sentences", "read")

if project.rounds.any_open():
    notice(
        "A round is open, so the review is not over. Its finds count in an audit's figures only "
        "once it is closed.",
        "warning",
    )

st.subheader("New audit", anchor=False)
by_split, by_guess, by_margin = st.columns(3)
splits = by_split.multiselect("Splits", list(Split), project.corpus.splits_to_study())
missing = by_guess.number_input("Your guess of what is missing, in % of the labels", 0, 500, 10)
margin = by_margin.number_input("The precision wanted, ± % of the labels", 1, 100, 5)
population = project.audits.population(splits)
if population.labels.empty:
    notice("These splits have no sentences. Choose others.")
    st.stop()
size, labels = len(population.labels), int(population.labels.sum())
needed = population.sentences_needed(missing / 100, margin / 100)
notice(
    f"These splits have {size:,} sentences and {labels:,} labels. Read {needed:,} sentences to "
    f"know what is missing to about ± {margin * labels / 100:,.0f} triggers."
)
may_draw = True
if is_unfinished:
    notice(
        "The last audit is unfinished. A new one takes its place on Read, and its estimate then "
        "rests on the sentences read so far.",
        "warning",
    )
    may_draw = st.checkbox("Abandon the unfinished audit", key=f"abandon-{len(estimates)}")
with st.container(horizontal=True, vertical_alignment="bottom"):
    count = st.number_input(
        "Sentences to draw", 1, size, needed, key=f"size-{size}-{needed}", width=200
    )
    drawing = st.button("Draw the sentences", type="primary", disabled=not may_draw)
if drawing and may_draw:
    with refusals():
        project.audits.draw(splits, count)
        flash("The sentences are drawn. Everyone finds them on the Read page.")
        st.rerun()
