import streamlit as st

from ed_assist.core.corpus import Split
from ed_assist.project import Role
from ed_assist.review.concordance import Search, Show
from ed_assist.review.word_uses import MAX_QUERY_LENGTH
from ed_assist.web import review, session
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import nothing_yet, notice, split_filter

LIST, USES = "Word list", "Uses"
#: A longer list is slow to send. The search finds any word.
MOST_LISTED = 5000
SEARCH_HELP = (
    "A word finds all its forms: *attack* also finds *attacked*. `explo*` finds the words that "
    'start so, several words find a phrase, and `"attack"` in quotes finds that form alone.'
)

project = open_project_page("Words")
session.require_no_round(project)
if project.study.is_rounds_only() and not session.visitor().may(Role.LEAD):
    nothing_yet("In this study, only leads see the model's suggestions.", "Go to Review", "review")
reviewer = session.require_reviewer()


def open_word(word: str) -> None:
    st.session_state.update(word=word, view=USES)


def switch_view() -> None:
    """The list has no search, so going there clears it."""
    if st.session_state["view"] == LIST:
        st.session_state["word"] = ""


def show_word_list(splits: list[Split], event_type: str | None) -> None:
    with st.spinner("Counting the words…"):
        words = project.words.listed(splits, event_type)[:MOST_LISTED]
    if words.empty:
        notice("No word here is labelled or suggested yet. You can still search for one.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if words["suggested"].any():
            st.button("Judge the likeliest uses", type="primary", on_click=open_word, args=[""])
        st.caption(
            "Or tick a word, with a click or Shift+Space. Misses and suggestions are counted in "
            "the chosen splits, and uses and labels in the whole corpus. A share far from 0% and "
            "100% can mean uneven labels."
        )
    words.insert(5, "share", words["labelled"] / words["uses"])
    number = st.column_config.NumberColumn
    st.dataframe(
        words,
        hide_index=True,
        height=min(35 * len(words) + 38, 560),
        column_config={
            "word": "Word",
            "expected": number("Expected misses", format="%.1f"),
            "suggested": number("Suggested", format="localized"),
            "uses": number("Uses", format="localized"),
            "labelled": number("Labelled", format="localized"),
            "share": st.column_config.ProgressColumn("Share labelled", format="percent", step=0.01),
            "types": st.column_config.TextColumn("Labelled as", width="large"),
        },
        key="word_list",
        selection_mode="single-row",
        on_select=lambda: open_word(words["word"][st.session_state["word_list"].selection.rows[0]]),
    )


# The search is kept in the address, so that it survives a reload and a card can link to it.
by_word, by_split, by_type, by_label, switch = st.container(key="filters").columns([7, 6, 6, 5, 7])
query = by_word.text_input(
    "Search",
    placeholder="a word, pre*, or a phrase",
    help=SEARCH_HELP,
    max_chars=MAX_QUERY_LENGTH,
    key="word",
    bind="query-params",
).strip()
with by_split:
    splits = split_filter(project.corpus.revised_splits())
event_type = by_type.selectbox(
    "Type", project.event_types.names(), None, placeholder="all", key="of", bind="query-params"
)
show = by_label.selectbox(
    "Labels", [x.value for x in Show], key="labels", bind="query-params", disabled=not query
)
if query:
    st.session_state["view"] = USES
elif "view" not in st.session_state and "view" not in st.query_params:
    st.session_state["view"] = LIST
view = switch.segmented_control(
    "Show",
    [LIST, USES],
    required=True,
    key="view",
    bind="query-params",
    on_change=switch_view,
)

if view == LIST:
    show_word_list(splits, event_type)
    with st.sidebar:
        review.send_leftovers(project, reviewer)
else:
    if query:
        with st.spinner("Finding the uses…"):
            project.words.check_query(query)
    review.show_concordance(project, reviewer, Search(query, splits, event_type, Show(show)))
