import streamlit as st

from ed_assist.project import CardFilter, Role, ScanStage
from ed_assist.web import access, review, session
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import nothing_yet, notice, split_filter

WAIT_SECONDS, WAIT_SECONDS_IN_SCAN = 3, 1
BEFORE_CARDS = {
    ScanStage.NONE: "There are no suggestions yet. They come from a scan.",
    ScanStage.STARTED: "The scan is running. Its first cards will appear here.",
}
MISSES, DOUBTS = "Missed triggers", "Doubtful labels"

project = open_project_page("Review")


def why_no_cards() -> tuple[str, str, str] | None:
    """Why the queue is not shown, with a button's label and its page. None if it is shown."""
    if project.study.is_rounds_only() and not session.visitor().may(Role.LEAD):
        text = "You have no cards now. They come here when the lead opens a round."
        return text, "Go to Read", "read"
    stage = project.scans.stage()
    return (BEFORE_CARDS[stage], "Go to Train", "train") if stage in BEFORE_CARDS else None


def wait_for_cards(reason: tuple[str, str, str]) -> None:
    access.recheck(project)
    if project.rounds.current_for(session.reviewer() or "") or why_no_cards() != reason:
        st.rerun()


name, last_round_key = session.reviewer() or "", f"last-round-{project.uid}"
last_round = st.session_state.get(last_round_key)
with st.container():  # always there, so that the card keeps its place and its state
    if last_round and any(x.id == last_round.id and x.closed_at for x in project.rounds.listed()):
        notice(f'The lead has closed the blind round "{last_round.name}". Your verdicts are kept.')
if blind_round := project.rounds.current_for(name):
    st.session_state[last_round_key] = blind_round
    st.text(f"Blind round: {blind_round.name}. Judge each card by the guideline alone.")
    review.show_round(project, name, blind_round)
    st.stop()
if project.rounds.any_open():
    session.require_reviewer()
if project.audits.is_unfinished():
    notice("An audit's sentences are waiting on the Read page.")
if reason := why_no_cards():
    with st.sidebar:
        is_scanning = BEFORE_CARDS[ScanStage.STARTED] in reason
        seconds = WAIT_SECONDS_IN_SCAN if is_scanning else WAIT_SECONDS
        st.fragment(wait_for_cards, run_every=seconds)(reason)
        if name:
            review.send_leftovers(project, name)
    nothing_yet(*reason)
reviewer = session.require_reviewer()
st.session_state.pop(last_round_key, None)

# The filter is kept in the address, so that it survives a reload.
filters = st.container(key="filters")
by_split, by_type, by_document, by_confidence, switch = filters.columns([5, 6, 5, 5, 9])
with by_split:
    splits = split_filter(project.corpus.revised_splits())
chosen_types = by_type.multiselect(
    "Type", project.event_types.names(), placeholder="all", key="type", bind="query-params"
)
document = by_document.text_input(
    "Document", placeholder="an id, or part of one", key="document", bind="query-params"
)
lowest, highest = by_confidence.slider(
    "Confidence", 0, 100, (0, 100), 5, format="%d%%", key="confidence", bind="query-params"
)
queue = switch.segmented_control(
    "Look for", [MISSES, DOUBTS], default=MISSES, required=True, key="queue", bind="query-params"
)

chosen = CardFilter(
    splits=splits,
    types=chosen_types,
    document=document.strip(),
    confidence=(lowest / 100, highest / 100),
)
if queue == DOUBTS:
    review.show_doubts(project, reviewer, chosen)
else:
    review.show_queue(project, reviewer, chosen)
