import streamlit as st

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
    entries = {
        entry.verdict.item: entry
        for entry in reversed(project.queue.history())
        if entry.state is not State.UNSETTLED and entry.mentions(query)
    }
    by_uid = {entry.verdict.uid: entry for entry in reversed(entries.values())}
    titles = {
        uid: f"{x.excerpt}  ·  {'' if x.verdict.accepted else 'not '}{x.type}  ·  {x.document}"
        for uid, x in by_uid.items()
    }
    listed = list(titles)[:MOST_LISTED]
    chosen = by_case.selectbox("The case", listed, None, titles.get, key="overruled")
    if chosen in by_uid:
        st.caption("Your ruling replaces the verdicts on it. Their agreement stays as it was.")
        review.show_overruling(project, reviewer, by_uid[chosen])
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
