"""Who is using this browser tab, and what they may do.

The role is read again at every run of a page, so that a change takes effect at once.
"""

from dataclasses import dataclass

import streamlit as st

from ed_assist.project import Person, Project, Role
from ed_assist.web import workspace


@dataclass(frozen=True)
class Visitor:
    """The user of a browser tab. In a project without accounts, everyone is a lead."""

    role: Role | None  # None until they sign in
    person: Person | None = None  # their account, if they have signed in

    def may(self, role: Role) -> bool:
        return self.role is not None and self.role.covers(role)


def token_of(project: Project) -> str:
    """The sign-in token from this browser's cookie, or an empty string."""
    token = st.context.cookies.get(workspace.cookie_of(project))
    return token if isinstance(token, str) else ""


def visitor(project: Project) -> Visitor:
    if not (workspace.is_shared() or project.people.have_accounts()):
        return Visitor(Role.LEAD)
    person = workspace.has_gate() and project.people.signed_in(token_of(project))
    if not person:
        return Visitor(None)
    workspace.note_accounts(project)
    return Visitor(person.role, person)


def recheck(project: Project) -> Visitor:
    """Reruns the page if the visitor has changed. Fragments call this, as they skip the frame."""
    current = visitor(project)
    if current != st.session_state.get("visitor"):
        st.rerun()
    return current
