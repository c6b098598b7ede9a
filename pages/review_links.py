import streamlit as st

from ed_assist.project import Role
from ed_assist.review.link_cards import CardGroup, LinkFilter
from ed_assist.web import review, session
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import nothing_yet

project = open_project_page("Review links")
session.require_no_round(project)
visitor = session.visitor()
if project.study.is_rounds_only() and not visitor.may(Role.ADJUDICATOR):
    nothing_yet("The lead has kept the suggestions from annotators.", "Go to Review", "review")
if not project.links.any_suggestions():
    nothing_yet("No links have been suggested yet. They come from a scan.", "Go to Links", "links")
reviewer = session.require_reviewer()

by_group, by_document, by_confidence = st.columns([6, 3, 3])
groups = [group.value for group in CardGroup]
group = CardGroup(by_group.segmented_control("Cards", groups, default=groups[0], required=True))
document = by_document.text_input(
    "Document", placeholder="an id, or part of one", key="document", bind="query-params"
)
least = by_confidence.slider(
    "Predicted links from", 0, 100, 60, 5, format="%d%%", key="least", bind="query-params"
)

# A verdict given after a group was opened is not offered again in that group.
if st.session_state.get("group", (None, 0))[0] != (project.uid, group):
    st.session_state["group"] = (project.uid, group), project.queue.last_verdict_id()
splits = project.corpus.revised_splits()
chosen = LinkFilter(group, splits, document.strip(), least / 100, st.session_state["group"][1])
review.show_links(project, reviewer, chosen)
