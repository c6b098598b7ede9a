import streamlit as st

from ed_assist.core.item import Item
from ed_assist.core.kinds import CORRECTIONS, KINDS, LINKS, TRIGGERS, kind_of
from ed_assist.core.verdict import State
from ed_assist.review.history import Entry
from ed_assist.web import review, session
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import notice

TASKS = {f"Unsettled {name}s": name for name in KINDS}
OVERRULE = "Overrule a settled case"
#: A longer menu is slow. The search narrows it.
MOST_LISTED = 500

project = open_project_page("Adjudicate")
session.require_no_round(project)
reviewer = session.require_reviewer()
counts = project.study.cases()


def outcome_of(entry: Entry) -> str:
    kind, is_accepted = kind_of(entry.verdict), entry.verdict.accepted is not None
    if kind is TRIGGERS:
        return entry.type if is_accepted else f"not {entry.type}"
    if kind is CORRECTIONS:
        return f"label {entry.answer}: {entry.type}"
    return f"link: {entry.type if is_accepted else entry.answer}"


def overrule() -> None:
    by_search, by_case = st.columns([1, 3])
    query = by_search.text_input("Search", placeholder="a word, type or document")
    titles, verdicts = {}, {}
    for entry in project.queue.history(KINDS.values()):
        verdict = entry.verdict
        case = str(Item.of(verdict.sentence_id, verdict.accepted or verdict.shown))
        if entry.state is not State.UNSETTLED and case not in titles and entry.mentions(query):
            titles[case] = f"{entry.excerpt}  ·  {outcome_of(entry)}  ·  {entry.document}"
            verdicts[case] = verdict
    # The menu starts afresh after each ruling, since its cases have changed.
    by_reviewer = (x.uid for x in verdicts.values() if x.reviewer == reviewer)
    key = f"case-{project.uid}-{next(by_reviewer, None)}"
    listed = list(titles)[:MOST_LISTED]
    chosen = by_case.selectbox("The case", listed, None, lambda case: titles[case], key=key)
    if chosen in verdicts:
        st.caption("Your ruling replaces the verdicts on it. Their agreement stays as it was.")
        review.show_overruling(project, reviewer, verdicts[chosen])
    else:
        review.send_leftovers(project, reviewer)


key = f"task-{project.uid}"
chosen_task = st.session_state.setdefault(key, max(TASKS, key=lambda x: bool(counts[TASKS[x]])))
usual = [TRIGGERS.name, *[LINKS.name] * project.links.exist()]
# The open task stays when its last case is settled, so that the ruling can be undone.
tasks = [x for x, kind in TASKS.items() if kind in usual or counts[kind] or x == chosen_task]
task = st.segmented_control(
    "Task", [*tasks, OVERRULE], key=key, required=True, label_visibility="collapsed"
)
if task not in TASKS:
    overrule()
else:
    others = [kind for x, kind in TASKS.items() if counts[kind] and x != task]
    with st.container():  # always there, so that the card keeps its place and its state
        if others:
            notice(" ".join(f"{x.title()}s are unsettled too: {counts[x]:,}." for x in others))
    review.show_adjudication(project, reviewer, TASKS[task])
