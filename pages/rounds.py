from dataclasses import asdict

import pandas as pd
import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.store import event_types, identity, people
from ed_assist.store import rounds as stored_rounds
from ed_assist.store.people import Role
from ed_assist.store.rounds import Origin, Round
from ed_assist.study import candidates, rounds, tables
from ed_assist.web import access
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import flash, notice, refusals

USUAL_CARDS = 200

project = open_project_page("Rounds")
database = project.database
with database.read() as connection:
    listed, team = stored_rounds.listed(connection), people.listed(connection)
    types = [each.name for each in event_types.listed(connection)]
    revised_splits = identity.revised_splits(connection)


def choose_people(label: str, usual: list[str], key: str) -> list[str]:
    known = [each.name for each in team] or usual
    hint = "Choose people" if team else "Type each name, as they will give it on the Review page"
    return st.multiselect(
        label, known, usual, key=key, accept_new_options=not team, placeholder=hint
    )


def hand_on(own: Round, names: list[str]) -> None:
    absent = st.selectbox("The undecided cards of", names, key=f"absent-{own.id}")
    others = [each.name for each in team if each.role is Role.ANNOTATOR and each.name != absent]
    to = choose_people("go to", others, f"takers-{own.id}-{absent}")
    if st.button("Hand them on", key=f"hand-{own.id}"):
        moved, staying = rounds.hand_on(database, own.id, absent, to)
        if moved or not staying:
            flash(f"Cards handed on: {moved:,}.")
        if staying:
            flash(
                f"Cards that those people have had already: {staying:,}. Bring in someone else.",
                "warning",
            )
        st.rerun()


@st.fragment(run_every=5)
def follow_round(own: Round) -> None:
    access.recheck(project)
    with refusals():
        show_round(own)


def show_round(own: Round) -> None:
    with database.read() as connection:
        standings = rounds.standings(connection, own)
    state = f"closed {own.closed_at:%Y-%m-%d}" if own.closed_at else "open"
    st.text(f"{own.name}  ·  {state}  ·  reviewers for each card: {own.reviewers}")
    rows = [tables.reviewer(asdict(each)) for each in standings]
    st.dataframe(pd.DataFrame(rows), hide_index=True)
    if own.closed_at:
        return
    left = sum(each.cards - each.done for each in standings)
    with st.container(horizontal=True):
        with st.popover(
            "Close the round", type="secondary" if left else "primary", key=f"ask-{own.id}"
        ):
            st.text(
                "Its verdicts then count, and its conflicts go to adjudication. "
                + (f"Verdicts still missing: {left:,}." if left else "Every card has been judged.")
            )
            if st.button("Close it for good", key=f"close-{own.id}"):
                rounds.close(database, own.id)
                flash(f"Closed {own.name}. Its conflicts are on the Adjudicate page.")
                st.rerun()
        with st.popover("Hand on cards", key=f"handing-{own.id}"):
            hand_on(own, [each.person for each in standings])


def plan_round() -> None:
    key = f"{project.uid}-{len(listed)}"
    naming, by_split, by_type = st.columns(3)
    name = naming.text_input("The round's name", f"Round {len(listed) + 1}", key=f"name-{key}")
    usual = [each for each in revised_splits if each is not Split.TRAIN] or revised_splits
    splits = by_split.multiselect("Splits", list(Split), usual, key=f"splits-{key}")
    chosen_types = by_type.multiselect("Types", types, placeholder="all", key=f"types-{key}")
    with database.read() as connection:
        pool = candidates.pool(connection, splits, chosen_types)
    if pool.words.empty:
        notice("There are no candidates in these splits. They come from a scan and the committee.")
        return
    *by_set, by_count = st.columns(3)
    sizes = []
    for column, origin in zip(by_set, (Origin.CHALLENGE, Origin.CONTROL), strict=True):
        most = pool.size(origin)
        label = f"Cards of the {origin} set, of {most:,}"
        sizes.append(
            column.number_input(
                label, 0, most, min(most, USUAL_CARDS), key=f"{origin}-{key}-{most}"
            )
        )
    reviewers = by_count.number_input("Reviewers for each card", 1, 20, 2, key=f"reviewers-{key}")
    st.caption(
        f"Voters: {len(pool.voters)}. More than half of them propose a challenge card. Those with "
        "the most votes go first, and about a tenth of each person's cards are disguised checks."
    )
    annotators = [each.name for each in team if each.role is Role.ANNOTATOR]
    names = choose_people("People", annotators, f"people-{key}")
    if st.button("Open the round", type="primary"):
        rounds.open_round(
            database, rounds.Plan(name, names, reviewers, splits, sizes[0], sizes[1], chosen_types)
        )
        flash("The round is open. Its people find their cards on the Review page.")
        st.rerun()


for each in reversed(listed):
    with st.container(border=True):
        (show_round if each.closed_at else follow_round)(each)
st.subheader("New round", anchor=False)
with refusals():
    plan_round()
