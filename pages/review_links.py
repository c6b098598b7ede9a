import streamlit as st

from ed_assist.project import Role
from ed_assist.review.link_cards import Choice, Pile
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

by_pile, by_document, by_confidence = st.columns([6, 3, 3])
piles = [pile.value for pile in Pile if pile != Pile.UNSETTLED or visitor.may(Role.ADJUDICATOR)]
pile = Pile(by_pile.segmented_control("Cards", piles, default=piles[0], required=True))
document = by_document.text_input(
    "Document", placeholder="an id, or part of one", key="document", bind="query-params"
)
least = by_confidence.slider(
    "Predicted links from", 0, 100, 60, 5, format="%d%%", key="least", bind="query-params"
)

# A verdict given after a pile was opened is not offered again in that pile.
if st.session_state.get("pile", (None, 0))[0] != (project.uid, pile):
    st.session_state["pile"] = (project.uid, pile), project.queue.last_verdict_id()
splits = project.corpus.revised_splits()
chosen = Choice(pile, splits, document.strip(), least / 100, st.session_state["pile"][1])
review.show_links(project, reviewer, chosen)
