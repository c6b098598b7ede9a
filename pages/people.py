from contextlib import suppress
from urllib.parse import urljoin

import streamlit as st

from ed_assist.errors import ProjectError
from ed_assist.project import Person, Role
from ed_assist.web import workspace
from ed_assist.web.names import offer_merges
from ed_assist.web.navigation import open_project_page
from ed_assist.web.widgets import flash, go_button, leave_for, notice, refusals

NEWEST_LINK = "newest_invitation"

project = open_project_page("People")
team = project.people.listed()
leads = [person for person in team if person.role is Role.LEAD]
offer_merges(project)

if not team:
    st.text(
        "Without accounts, anyone at this computer can do anything, under any name. With them, "
        "each person signs in, and a blind round is blind for certain. They cannot be turned off."
    )
    if not workspace.has_gate():
        notice("Accounts need the sign-in pages. Start the app with: ed-assist serve")
    elif st.button("Turn on accounts, with me as the lead"):
        with refusals():
            leave_for(
                workspace.invitation_path(project, project.people.invite_first_lead()), "Join"
            )
    go_button("Go on without accounts", "committee")
    st.stop()


def show_link(place: object) -> None:
    """Shows the newest link where it was asked for. It stays through reruns, until it is used."""
    asked_at, token = st.session_state.get(NEWEST_LINK, (None, ""))
    with st.container(), suppress(ProjectError):
        if asked_at == place:
            name = project.people.invitation(token).name
            notice(f"Send this link to {name}. It works once, within a week. Copy it now.")
            path = workspace.invitation_path(project, token)
            st.code(urljoin(st.context.url or "", path), language=None, wrap_lines=True)


def show_person(person: Person) -> None:
    with st.container(border=True), refusals():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(person.name, width="stretch")
            key = f"{project.uid}-{person.id}-{person.role}"
            role = st.selectbox(
                "Role",
                list(Role),
                list(Role).index(person.role),
                key=key,
                disabled=[person] == leads,
                width=150,
                label_visibility="collapsed",
            )
            renew = st.button("New password", key=f"renew-{key}", type="tertiary")
            with st.popover("Remove", type="tertiary", key=f"ask-{key}"):
                st.text("They are signed out at once. Their verdicts stay.")
                remove = st.button("Remove from the project", key=f"remove-{key}")
        if renew:
            st.session_state[NEWEST_LINK] = person, project.people.invite(person.name, person.role)
        elif remove:
            project.people.remove(person)
            flash(f"Removed {person.name}. If they had cards in an open round, hand those on.")
            st.rerun()
        elif role and role is not person.role:
            project.people.set_role(person, role)
            st.rerun()
        show_link(person)


with st.form("invite", border=False, clear_on_submit=True):
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", width=300)
        role = st.selectbox("Invite as", list(Role), width=150)
        invited = st.form_submit_button("Invite", type="primary")
    st.caption(
        "Annotators review and read. Adjudicators also settle conflicts. Leads do everything."
    )
if invited and name.strip().casefold() in {person.name.casefold() for person in team}:
    notice("Someone has that name already. Choose another, or send them a new password.", "error")
elif invited and role:
    with refusals():
        st.session_state[NEWEST_LINK] = "form", project.people.invite(name, role)
show_link("form")

ROUNDS_ONLY = "Only leads see the queue and its scores; the others judge in blind rounds"
rounds_only = project.study.is_rounds_only()
if st.toggle(ROUNDS_ONLY, rounds_only) != rounds_only:
    project.study.set_rounds_only(on=not rounds_only)
    st.rerun()
for person in team:
    show_person(person)
for token_hash, invitation in project.people.open_invitations().items():
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        until = f"{invitation.until:%Y-%m-%d}"
        st.text(
            f"{invitation.name}  ·  invited as {invitation.role}, until {until}",
            width="stretch",
        )
        if st.button("Cancel the link", key=f"cancel-{token_hash}", type="tertiary"):
            project.people.cancel_invitation(invitation.name)
            st.rerun()
