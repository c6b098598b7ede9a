import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.store import event_types, identity, readings, rounds, scans
from ed_assist.store.people import Role
from ed_assist.store.undecided import Filter
from ed_assist.study import blind
from ed_assist.web import review as desk
from ed_assist.web import session
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import nothing_yet, notice

project = open_project_page("Review")
with project.database.read() as connection:
    scanned = scans.latest(connection) is not None
    types = [each.name for each in event_types.listed(connection)]
    revised_splits = identity.revised_splits(connection)
    own_round = blind.present_round(connection, session.reviewer() or "")
    has_rounds = rounds.any_open(connection)
    audit_waits, rounds_only = readings.audit_waits(connection), identity.is_rounds_only(connection)
if own_round:
    st.text(f"Blind round: {own_round.name}. Judge each card by the guideline alone.")
    desk.in_round(project, session.require_reviewer(), own_round)
    st.stop()
if has_rounds:
    session.require_reviewer()
if audit_waits:
    notice("An audit's sentences are waiting on the Read page.")
if rounds_only and not session.visitor().may(Role.LEAD):
    nothing_yet(
        "You have no cards now. They come here when the lead opens a round.", "Go to Read", "read"
    )
if not scanned:
    nothing_yet("There are no suggestions yet. They come from a scan.", "Go to Train", "train")
reviewer = session.require_reviewer()

# Kept in the address, so that a reload keeps the filter.
by_split, by_type, by_document, by_confidence = st.columns([3, 4, 3, 3])
splits = by_split.multiselect(
    "Split",
    [split.value for split in Split],
    placeholder=", ".join(revised_splits),
    key="split",
    bind="query-params",
)
chosen_types = by_type.multiselect(
    "Type", types, placeholder="all", key="type", bind="query-params"
)
document = by_document.text_input(
    "Document", placeholder="an id, or part of one", key="document", bind="query-params"
)
lowest, highest = by_confidence.slider(
    "Confidence", 0, 100, (0, 100), 5, format="%d%%", key="confidence", bind="query-params"
)

chosen = Filter(
    splits=[Split(split) for split in splits] or revised_splits,
    types=chosen_types,
    document=document.strip(),
    confidence=(lowest / 100, highest / 100),
)
desk.review(project, reviewer, chosen)
