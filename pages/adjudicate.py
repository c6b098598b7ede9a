import streamlit as st

from ed_assist.core.item import Item
from ed_assist.core.verdict import State
from ed_assist.review.link_cards import CardGroup, LinkFilter
from ed_assist.web import review, session
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import notice

TRIGGERS, LINKS, OVERRULE = "Unsettled triggers", "Unsettled links", "Overrule a settled case"
#: A longer menu is slow. The search narrows it.
MOST_LISTED = 500

project = open_project_page("Adjudicate")
session.require_no_round(project)
reviewer = session.require_reviewer()
words, links = project.study.unsettled()


def overrule() -> None:
    by_search, by_case = st.columns([1, 3])
    query = by_search.text_input("Search", placeholder="a word, type or document")
    titles, verdicts = {}, {}
    for entry in project.queue.history():
        verdict = entry.verdict
        case = str(Item.of(verdict.sentence_id, verdict.accepted or verdict.shown))
        if entry.state is not State.UNSETTLED and case not in titles and entry.mentions(query):
            outcome = entry.type if verdict.accepted else f"not {entry.type}"
            titles[case] = f"{entry.excerpt}  ·  {outcome}  ·  {entry.document}"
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


tasks = [TRIGGERS, *[LINKS] * (bool(links) or project.links.exist()), OVERRULE]
key = f"task-{project.uid}"
st.session_state.setdefault(key, LINKS if links and not words else TRIGGERS)
task = st.segmented_control("Task", tasks, key=key, required=True, label_visibility="collapsed")
if task == OVERRULE:
    overrule()
elif task == LINKS:
    review.show_links(project, reviewer, LinkFilter(CardGroup.UNSETTLED))
else:
    if links:
        notice(f'Links are unsettled too: {links:,}. They are under "{LINKS}".')
    review.show_adjudication(project, reviewer)
