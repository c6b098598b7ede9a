from typing import Any

import pandas as pd
import streamlit as st

from ed_assist.core.kinds import CORRECTIONS, LINKS, TRIGGERS, Kind, kind_of
from ed_assist.core.verdict import State
from ed_assist.project import Role
from ed_assist.web import review, session
from ed_assist.web.names import offer_merges
from ed_assist.web.navigation import open_project_page, require_corpus
from ed_assist.web.widgets import nothing_yet, notice

#: What a verdict is on, for each kind of item.
SUBJECTS: dict[Kind[Any, Any], str] = {TRIGGERS: "Miss", CORRECTIONS: "Label", LINKS: "Link"}
SHOWN = {
    "All": set(State),
    "Accepted": {State.ACCEPTED},
    "Rejected": {State.REJECTED, State.NOT_EVENT},
    "Unsettled": {State.UNSETTLED},
}

project = open_project_page("Verdicts")
session.require_no_round(project)
if session.visitor().may(Role.LEAD):
    offer_merges(project)
may_settle = session.visitor().may(Role.ADJUDICATOR)
entries = project.queue.history(SUBJECTS)
if not may_settle:
    entries = [entry for entry in entries if entry.verdict.reviewer == session.reviewer()]
if not entries:
    require_corpus(project)
    nothing_yet("Verdicts will be listed here, to search and to change.", "Go to Review", "review")

with st.container(horizontal=True, vertical_alignment="bottom"):
    query = st.text_input("Search", placeholder="a word, type, document, reviewer or comment")
    shown = st.segmented_control("Show", list(SHOWN), default="All") or "All"
    subjects = [y for x, y in SUBJECTS.items() if any(kind_of(e.verdict) is x for e in entries)]
    subject = st.segmented_control("On a", subjects) if len(subjects) > 1 else None
matches = [
    entry
    for entry in entries
    if entry.state in SHOWN[shown]
    and subject in (None, SUBJECTS[kind_of(entry.verdict)])
    and entry.mentions(query)
]
if not matches:
    notice("No verdict matches. Change the search.")
    st.stop()

# A selection is a row number, which must keep its meaning while others add verdicts.
own_latest = next(
    (e.verdict.uid for e in entries if e.verdict.reviewer == session.reviewer()), None
)
listing = f"verdicts-{project.uid}-{may_settle}-{shown}-{subject}-{query}-{own_latest}"
if st.session_state.get(listing, {}).get("selection", {}).get("rows"):
    matches = st.session_state["listed_verdicts"]
st.session_state["listed_verdicts"] = matches

st.caption(
    f"{len(matches):,} of {len(entries):,} verdicts, newest first, without those that were changed "
    "or adjudicated. Tick a row to change it."
)
table = pd.DataFrame(
    {
        "on a": SUBJECTS[kind_of(entry.verdict)].lower(),
        "words": entry.text,
        "type": entry.type,
        "verdict": entry.answer + (" (disputed)" if entry.disputed else ""),
        "reviewer": entry.verdict.reviewer,
        "in a group": entry.verdict.group_uid is not None,
        "sentence": entry.excerpt,
        "reason": entry.verdict.reason,
        "comment": entry.verdict.comment,
        "split": entry.split.value,
        "document": entry.document,
        "when (UTC)": f"{entry.at:%Y-%m-%d %H:%M}",
    }
    for entry in matches
)
needless = {"on a": len(subjects) == 1, "in a group": not table["in a group"].any()}
rows = st.dataframe(
    table.drop(columns=[name for name, is_needless in needless.items() if is_needless]),
    hide_index=True,
    height=min(35 * len(matches) + 38, 320),
    on_select="rerun",
    selection_mode="single-row",
    key=listing,
).selection.rows

if rows:
    entry = matches[rows[0]]
    reviewer = session.require_reviewer()
    said = "; ".join(
        f"{other.verdict.reviewer}: {other.answer} ({other.text}, {other.type})"
        for other in entries
        if other.is_related_to(entry)
    )
    if entry.state is State.UNSETTLED and may_settle:
        notice(f"{said}. Your decision settles it.", "warning")
    elif entry.verdict.reviewer != reviewer:
        notice(f"{said}. If you decide otherwise, it is disputed until someone settles it.")
    else:
        notice(f"{said}. A new decision replaces yours.")
    review.show_past_verdict(project, reviewer, entry, may_settle=may_settle)
