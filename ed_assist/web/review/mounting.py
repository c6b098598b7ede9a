"""Puts the component on the page, saves what it sends, and answers it."""

import time
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import streamlit as st

from ed_assist.project import Project
from ed_assist.store.database import StoreError
from ed_assist.study import blind
from ed_assist.transfer import export_losses
from ed_assist.web import access, workspace
from ed_assist.web.review import crowd, express, messages
from ed_assist.web.review.messages import Request
from ed_assist.web.saving import Receipt
from ed_assist.web.scribe import Sender
from ed_assist.web.widgets import flash

SCRIPTS = (
    "dom",
    "outbox",
    "queue",
    "draft",
    "view",
    "desk",
    "reader",
    "timeline",
    "link_view",
    "linker",
    "main",
)
Answer = Callable[[Request, int], dict[str, Any]]


# The timer renews the reviewer's hold. It also makes Streamlit rerun the page when a restarted
# server is back; without one, it can go on calling a fragment that the new server never had.
@st.fragment(run_every=20)
def mount(project: Project, reviewer: str, view: dict[str, Any], answer: Answer | None) -> None:
    access.recheck(project)
    if answer and _has_changed_rounds(project, reviewer, view):
        st.rerun()
    scope = messages.revision([project.uid, reviewer])
    key = f"desk-{view['mode']}-{view.get('round')}-{view.get('audit')}-{scope}"
    request = msgspec.convert(st.session_state.get(key, {}).get("request") or {}, Request)
    data = {**view, "scope": scope, "reviewer": reviewer, "answered": request.number}
    if view.get("setupRevision") in request.have:
        del data["setup"]
    sender = Sender(project.database, reviewer, access.token_of(project))
    data["ticket"] = express.ticket_for(sender) if workspace.has_gate() else None
    receipt = Receipt()
    try:
        if request.outbox:
            receipt = express.deliver(sender, request.outbox).result()
        if answer:
            people = crowd.join(str(project.folder), reviewer)
            data |= _answered(answer, request, people, (key, view["filter"]))
        if answer and view["mode"] != "round":
            data["unfit"] = export_losses.unfit_if_ready(project.database)
    except StoreError as error:
        # Without new cards, the browser needs its outbox to know which of the old are decided.
        data["trouble"], receipt = str(error), Receipt()
    _component()(
        key=key, data=msgspec.to_builtins(data | asdict(receipt)), on_request_change=lambda: None
    )
    if view["mode"] in ("change", "leftovers"):
        _refresh_page(receipt)


def _answered(answer: Answer, request: Request, people: int, view: object) -> dict[str, Any]:
    """In a crowd, the timer does not cost another deal each time."""
    asked, rest = (view, request.number), crowd.rest_ms(people)
    last, at, answered = st.session_state.get("last_answer", (None, 0, {}))
    if not rest or last != asked or time.monotonic() - at > crowd.PRESENT_SECONDS:
        answered = answer(request, people) | {"rest": rest}
        st.session_state["last_answer"] = asked, time.monotonic(), answered
    return dict(answered)


def _has_changed_rounds(project: Project, reviewer: str, view: dict[str, Any]) -> bool:
    """Any other view would show scores, or the labels that a round hides as checks."""
    with project.database.read() as connection:
        own = blind.present_round(connection, reviewer)
    return view.get("round") != (own and own.id)


def _refresh_page(receipt: Receipt) -> None:
    """The page around the component shows counts that these verdicts have changed."""
    seen = st.session_state.setdefault("refreshed_for", set())
    if new := {*receipt.saved, *receipt.refused} - seen:
        seen.update(new)
        for uid in new & receipt.refused.keys():
            flash(f"A verdict was not saved. {receipt.refused[uid]}", "error")
        if new.intersection(receipt.saved):
            flash("Your verdict is saved.")
        st.rerun()


@cache
def _component() -> Any:
    def text(name: str) -> str:
        return Path(__file__).with_name(name).read_text(encoding="utf-8")

    # A component is one module, so its scripts are joined and share their top-level names.
    script = "\n".join(text(f"{name}.js") for name in SCRIPTS)
    return st.components.v2.component(
        "ed_assist_desk", css=text("desk.css") + text("links.css"), js=script
    )
