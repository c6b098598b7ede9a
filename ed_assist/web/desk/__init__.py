"""The review component.

Streamlit's buttons lose quick key presses, or put them on the wrong card. So the browser holds a
batch of cards and moves on by itself, and its verdicts wait in an outbox until we acknowledge them.
"""

from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import streamlit as st
from sqlalchemy import Connection

from ed_assist import carrying
from ed_assist.jobs.requests import last_settings
from ed_assist.project import Project
from ed_assist.review import cards
from ed_assist.review.cards import Offer
from ed_assist.review.history import Entry
from ed_assist.review.labels import MAX_COMMENT_LENGTH
from ed_assist.review.tally import DRY_RATE, RETRAIN_AFTER, pace
from ed_assist.store.database import StoreError
from ed_assist.store.suggestions import Filter
from ed_assist.verdict import Purpose, State
from ed_assist.web.desk import messages
from ed_assist.web.desk.messages import Receipt, Request
from ed_assist.web.widgets import flash, hue

SCRIPTS = ("dom.js", "outbox.js", "queue.js", "draft.js", "view.js", "desk.js")
REASONS = {
    "Missed": ["negligence", "light verb", "rare word", "coreference"],
    "Rejected": ["compound noun", "outside the definition", "model error"],
}

Answer = Callable[[Connection, Request], dict[str, Any]]


def review(project: Project, reviewer: str, chosen: Filter) -> None:
    """The queue of cards that pass the filter."""

    def answer(connection: Connection, request: Request) -> dict[str, Any]:
        dealt, left = cards.deal(connection, reviewer, chosen, request.skipped, request.showing)
        shown = [(each.sentence_id, Offer(each.trigger, each.evidence)) for each in dealt]
        return {
            **messages.pack_cards(cards.build(connection, shown), request.have),
            "left": left,
            "pace": asdict(pace(connection)),
        }

    view = {"mode": "review", "filter": messages.revision(chosen), **_setup(project)}
    _mount(project, reviewer, view, answer)


def change(project: Project, reviewer: str, entry: Entry) -> None:
    """One past verdict's card. A decision on an unsettled one settles it."""
    verdict = entry.verdict

    def answer(connection: Connection, request: Request) -> dict[str, Any]:
        shown = [(verdict.sentence_id, Offer(verdict.shown, verdict.evidence))]
        return messages.pack_cards(cards.build(connection, shown), request.have)

    view = {
        "mode": "change",
        "filter": verdict.uid,
        "earlier": verdict,
        "purpose": Purpose.ADJUDICATION if entry.state is State.UNSETTLED else Purpose.REVIEW,
        **_setup(project),
    }
    _mount(project, reviewer, view, answer)


def send_leftovers(project: Project, reviewer: str) -> None:
    """Shows nothing. Saves what was still in the outbox when the reviewer left the cards."""
    _mount(project, reviewer, {"mode": "leftovers"}, None)


def _setup(project: Project) -> dict[str, Any]:
    with project.database.read() as connection:
        guides = [asdict(guide) | {"hue": hue(guide.colour)} for guide in cards.guides(connection)]
    setup = {
        "guides": guides,
        "reasons": REASONS,
        "samples": last_settings(project.database).samples,
        "maxComment": MAX_COMMENT_LENGTH,
        "retrainAfter": RETRAIN_AFTER,
        "dryRate": DRY_RATE,
    }
    return {"setup": setup, "setupRevision": messages.revision(setup)}


# The timer renews the reviewer's hold. It also makes Streamlit rerun the page when a restarted
# server is back; without one, it can go on calling a fragment that the new server never had.
@st.fragment(run_every=20)
def _mount(project: Project, reviewer: str, view: dict[str, Any], answer: Answer | None) -> None:
    scope = messages.revision([project.uid, reviewer])
    key = f"desk-{view['mode']}-{scope}"
    request = msgspec.convert(st.session_state.get(key, {}).get("request") or {}, Request)
    data = {**view, "scope": scope, "reviewer": reviewer, "answered": request.number}
    if view.get("setupRevision") in request.have:
        del data["setup"]
    receipt = Receipt()
    try:
        if answer or request.outbox:
            with project.database.write() as connection:
                pending = messages.save(connection, reviewer, request.outbox)
                data |= answer(connection, request) if answer else {}
            receipt = pending  # only what has been committed is acknowledged
        if answer and (unfit := carrying.unfit_if_ready(project.database)) is not None:
            data["unfit"] = unfit
    except StoreError as error:
        data["trouble"] = str(error)
    _component()(
        key=key, data=msgspec.to_builtins(data | asdict(receipt)), on_request_change=lambda: None
    )
    if view["mode"] != "review":
        _refresh_page(receipt)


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
    script = "\n".join(map(text, SCRIPTS))
    return st.components.v2.component("ed_assist_desk", css=text("desk.css"), js=script)
