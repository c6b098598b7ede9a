import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.project import CardFilter, Role
from ed_assist.web import review, session
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import nothing_yet, notice

project = open_project_page("Review")
if blind_round := project.rounds.current_for(session.reviewer() or ""):
    st.text(f"Blind round: {blind_round.name}. Judge each card by the guideline alone.")
    review.show_round(project, session.require_reviewer(), blind_round)
    st.stop()
if project.rounds.any_open():
    session.require_reviewer()
if project.audits.is_unfinished():
    notice("An audit's sentences are waiting on the Read page.")
if project.study.is_rounds_only() and not session.visitor().may(Role.LEAD):
    nothing_yet(
        "You have no cards now. They come here when the lead opens a round.", "Go to Read", "read"
    )
if not project.scans.any_finished():
    nothing_yet("There are no suggestions yet. They come from a scan.", "Go to Train", "train")
reviewer = session.require_reviewer()

revised_splits = project.corpus.revised_splits()

# The filter is kept in the address, so that it survives a reload.
by_split, by_type, by_document, by_confidence = st.columns([3, 4, 3, 3])
splits = by_split.multiselect(
    "Split",
    [split.value for split in Split],
    placeholder=", ".join(revised_splits),
    key="split",
    bind="query-params",
)
chosen_types = by_type.multiselect(
    "Type", project.event_types.names(), placeholder="all", key="type", bind="query-params"
)
document = by_document.text_input(
    "Document", placeholder="an id, or part of one", key="document", bind="query-params"
)
lowest, highest = by_confidence.slider(
    "Confidence", 0, 100, (0, 100), 5, format="%d%%", key="confidence", bind="query-params"
)

chosen = CardFilter(
    splits=[Split(split) for split in splits] or revised_splits,
    types=chosen_types,
    document=document.strip(),
    confidence=(lowest / 100, highest / 100),
)
review.show_queue(project, reviewer, chosen)
