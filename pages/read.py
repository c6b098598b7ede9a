import streamlit as st

from ed_assist.web import review, session
from ed_assist.web.navigation import open_project_page

#: A longer menu is slow. The search narrows it.
MOST_LISTED = 2000

project = open_project_page("Read")
session.require_no_round(project)
audit_id = project.audits.latest_id()
reviewer = session.require_reviewer()


def from_address(name: str) -> int:
    """A number from the page's address, where the reader's place survives a reload."""
    value = st.query_params.get(name, "")
    return int(value) if value.isdecimal() else 0


def go_to(document_id: int, part: int = 1) -> None:
    st.query_params.update(doc=str(document_id), part=str(part))


def title_of(document_id: int) -> str:
    title = documents[document_id][1]
    if document_id not in progress:
        return title
    read, total = progress[document_id]
    return f"{title} · " + ("✓ read" if read == total else f"{read:,} of {total:,} read")


with st.container(horizontal=True, vertical_alignment="bottom"):
    starts_with_audit = project.audits.is_unfinished() and not from_address("doc")
    what = audit_id and st.segmented_control(
        "What to read",
        ["The audit", "Documents"],
        default="The audit" if starts_with_audit else "Documents",
        key=f"what-{project.uid}-{audit_id}",
    )
    if what == "The audit":
        st.query_params.pop("doc", None)
        st.caption("Add every trigger that the large sentence lacks, then press Enter.")
    else:
        documents, progress = project.corpus.document_titles(), project.cards.reading_progress()
        ids = list(documents)
        if len(ids) > MOST_LISTED:
            typed = st.text_input("Part of an id", width=200).casefold()
            ids = [key for key, (name, _) in documents.items() if typed in name.casefold()] or ids
        chosen = from_address("doc") if from_address("doc") in ids else ids[0]
        index = ids.index(chosen)
        first = max(0, index - MOST_LISTED // 2)
        menu = f"document-{project.uid}-{chosen}"
        st.selectbox(
            "Document",
            ids[first : first + MOST_LISTED],
            index - first,
            title_of,
            key=menu,
            on_change=lambda: go_to(st.session_state[menu]),
        )
        parts = project.corpus.parts_of(chosen) or [range(0)]
        part = min(from_address("part") or 1, len(parts))
        if len(parts) > 1:
            field = f"part-{chosen}-{part}"
            st.number_input(
                f"Part, of {len(parts):,}",
                1,
                len(parts),
                part,
                key=field,
                width=150,
                on_change=lambda: go_to(chosen, st.session_state[field]),
            )
        following = (chosen, part + 1) if part < len(parts) else (ids[(index + 1) % len(ids)], 1)
        st.button("Next", on_click=go_to, args=following, disabled=following == (chosen, part))
        go_to(chosen, part)
if audit_id and what == "The audit":
    review.show_audit(project, reviewer, audit_id)
else:
    review.show_document(project, reviewer, parts[part - 1], is_last=part == len(parts))
