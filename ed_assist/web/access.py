"""Who is at this tab, and what they may do. Read afresh at every run, so a change acts at once."""

from dataclasses import dataclass

import streamlit as st

from ed_assist.project import Person, Project, Role
from ed_assist.web import workspace


@dataclass(frozen=True)
class Visitor:
    role: Role | None  # None until they sign in
    person: Person | None = None  # None also in a project without accounts, where all are leads

    def may(self, role: Role) -> bool:
        return self.role is not None and self.role.covers(role)


def token_of(project: Project) -> str:
    token = st.context.cookies.get(workspace.cookie_of(project))
    return token if isinstance(token, str) else ""


def visitor(project: Project) -> Visitor:
    if not (workspace.is_shared() or project.people.have_accounts()):
        return Visitor(Role.LEAD)
    person = workspace.has_gate() and project.people.signed_in(token_of(project))
    if not person:
        return Visitor(None)
    workspace.guard(project)
    return Visitor(person.role, person)


def recheck(project: Project) -> Visitor:
    """For a fragment, which runs without its page's check."""
    present = visitor(project)
    if present != st.session_state.get("visitor"):
        st.rerun()
    return present
