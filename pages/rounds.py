from typing import Any

import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.project import Origin, Role, Round
from ed_assist.study.rounds import Plan
from ed_assist.web import access
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import flash, notice, refusals

USUAL_CARDS = 200
SUBJECTS = {"trigger": "Missed triggers", "label": "Original labels", "link": "Temporal links"}
SETS = {
    Origin.CHALLENGE: "Cards of the challenge set",
    Origin.CONTROL: "Cards of the control set",
    Origin.QUESTIONED: "Open questions",
    Origin.SUGGESTED: "Cards from the scan",
}
#: For each kind of round: where its candidates come from, and which of them go first.
SOURCES = {
    "trigger": (
        "a scan and the committee",
        "Voters: {voters}. More than half of them propose a challenge card. Those with the most "
        "votes go first",
    ),
    "label": (
        "a scan and readers' questions",
        "A card shows a label, and proposes no correction. The most doubtful labels go first",
    ),
    "link": ("a scan for links", "Links that others imply go first, then the model's best"),
}

project = open_project_page("Rounds")
listed, team = project.rounds.listed(), project.people.listed()
annotators = [person.name for person in team if person.role is Role.ANNOTATOR]


def choose_people(label: str, usual: list[str], key: str) -> list[str]:
    """Offers the accounts, or takes any name in a project without accounts."""
    known = [person.name for person in team] or usual
    hint = "Choose people" if team else "Type each name, as they will give it on the Review page"
    return st.multiselect(
        label, known, usual, key=key, accept_new_options=not team, placeholder=hint
    )


def reassign(round_: Round, names: list[str]) -> None:
    absent = st.selectbox("The undecided cards of", names, key=f"absent-{round_.id}")
    others = [name for name in annotators if name != absent]
    takers = choose_people("go to", others, f"takers-{round_.id}-{absent}")
    if st.button("Hand them on", key=f"hand-{round_.id}"):
        moved, staying = project.rounds.reassign(round_.id, absent, takers)
        if moved or not staying:
            flash(f"Cards handed on: {moved:,}.")
        if staying:
            flash(
                f"Cards that those people have had already: {staying:,}. Bring in someone else.",
                "warning",
            )
        st.rerun()


@st.fragment(run_every=5)
def follow_round(round_: Round) -> None:
    access.recheck(project)
    with refusals():
        show_round(round_)


def show_round(round_: Round) -> None:
    table, names, missing = project.rounds.progress(round_)
    state = f"closed {round_.closed_at:%Y-%m-%d}" if round_.closed_at else "open"
    subject = [] if round_.kind == "trigger" else [SUBJECTS[round_.kind].lower()]
    reviewers = f"reviewers for each card: {round_.reviewers}"
    st.text("  ·  ".join([round_.name, *subject, state, reviewers]))
    st.dataframe(table, hide_index=True)
    if round_.closed_at:
        return
    judged = f"Verdicts still missing: {missing:,}." if missing else "Every card has been judged."
    with st.container(horizontal=True):
        with st.popover(
            "Close the round", type="secondary" if missing else "primary", key=f"ask-{round_.id}"
        ):
            st.text(f"Its verdicts then count, and its conflicts go to adjudication. {judged}")
            if st.button("Close it for good", key=f"close-{round_.id}"):
                project.rounds.close(round_.id)
                flash(f"Closed {round_.name}. Its conflicts are on the Adjudicate page.")
                st.rerun()
        with st.popover("Hand on cards", key=f"handing-{round_.id}"):
            reassign(round_, names)


def plan_round() -> None:
    key = f"{project.uid}-{len(listed)}"
    kinds = [x for x in SUBJECTS if x != "link" or project.links.any_suggestions()]
    kind = st.segmented_control(
        "Cards on",
        kinds,
        default="trigger",
        format_func=SUBJECTS.__getitem__,
        required=True,
        key=f"kind-{key}",
    )
    naming, by_split, by_type = st.columns(3)
    name = naming.text_input("The round's name", f"Round {len(listed) + 1}", key=f"name-{key}")
    usual = project.corpus.splits_to_study()
    splits = by_split.multiselect("Splits", list(Split), usual, key=f"splits-{key}")
    chosen_types = by_type.multiselect(
        "Types",
        project.event_types.names(),
        placeholder="all",
        key=f"types-{key}",
        disabled=kind == "link",
    )
    pool, (source, order) = project.rounds.candidates(splits, chosen_types, kind), SOURCES[kind]
    if not any(pool.sizes.values()):
        notice(f"There are no candidates in these splits. They come from {source}.")
        return
    *by_set, by_count = st.columns(3)[: len(pool.sizes) + 1]
    sizes: dict[str, Any] = {}
    for column, (origin, most) in zip(by_set, pool.sizes.items(), strict=True):
        label, usual_size = f"{SETS[origin]}, of {most:,}", min(most, USUAL_CARDS)
        sizes[origin] = column.number_input(
            label, 0, most, usual_size, key=f"{origin}-{key}-{most}"
        )
    reviewers = by_count.number_input("Reviewers for each card", 1, 20, 2, key=f"reviewers-{key}")
    st.caption(
        f"{order.format(voters=len(pool.voters))}, and about a tenth of each person's cards are "
        "disguised checks."
    )
    names = choose_people("People", annotators, f"people-{key}")
    if st.button("Open the round", type="primary"):
        project.rounds.open(
            Plan(name, names, reviewers, splits, types=chosen_types, kind=kind, **sizes)
        )
        flash("The round is open. Its people find their cards on the Review page.")
        st.rerun()


for round_ in reversed(listed):
    with st.container(border=True):
        if round_.closed_at:
            show_round(round_)
        else:
            follow_round(round_)
st.subheader("New round", anchor=False)
with refusals():
    plan_round()
