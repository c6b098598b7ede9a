"""Puts the review component on the page, saves what it sends, and answers it."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import streamlit as st

from ed_assist.project import Project, StoreError
from ed_assist.project.cards import Answer, CardSource, Request, revision
from ed_assist.project.outboxes import Receipt, Sender
from ed_assist.review.cards import SMALL_TEAM
from ed_assist.web import access, session, workspace
from ed_assist.web.review import posting
from ed_assist.web.widgets import flash, notice

BROWSER_FOLDER = Path(__file__).with_name("browser")
#: A reviewer counts as present for this long after their page's last request.
PRESENT_SECONDS = 45
#: In a large team, each browser rests between two requests for this long per reviewer.
REST_SECONDS_PER_REVIEWER = 0.3
#: The longest rest. One batch of cards must last a reviewer this long.
MAX_REST_SECONDS = 30
#: An answer needs this long to reach the component. Until then the next one can take its place.
DELIVERY_SECONDS = 1

#: A large team's batches are made three at a time. More threads would only take Python's lock
#: from the one that receives verdicts.
_dealing = threading.Semaphore(3)
_last_seen: defaultdict[Path, dict[str, float]] = defaultdict(dict)


# The timer renews the reviewer's reservations. It also makes Streamlit rerun the page when a
# restarted server is back; without one, it can go on calling a fragment that the server never had.
@st.fragment(run_every=20)
def mount(
    project: Project,
    reviewer: str,
    options: dict[str, Any],
    fetch: Callable[[CardSource], Answer] | None,
) -> None:
    """Shows the component. `options` go to the browser, and `fetch` answers its requests."""
    access.recheck(project)
    mode, round_id = options["mode"], options.get("round")
    # Outside a reviewer's round, a card would show scores, or the labels that it hides as checks.
    if fetch and round_id != _current_round_id(project, reviewer):
        st.rerun()
    # A scope names an outbox in the browser, so the way that it is made must never change.
    names = session.spellings_of(reviewer)
    *former_scopes, scope = (revision([x, name]) for x in project.outboxes.ids for name in names)
    key = f"review-{options.get('view')}-{mode}-{round_id}-{options.get('audit')}-{scope}"
    request = msgspec.convert(st.session_state.get(key, {}).get("request") or {}, Request)
    sender = Sender(reviewer, access.token_of(project))

    answer = {**options, "scope": scope, "reviewer": reviewer, "answered": request.number}
    answer["formerScopes"] = former_scopes
    answer["ticket"] = (
        posting.ticket_for(project.outboxes, sender) if workspace.has_gate() else None
    )
    answer["setupRevision"] = revision(options.get("setup"))
    if answer["setupRevision"] in request.have:
        del answer["setup"]
    present = _count_present(project, reviewer) if fetch else 0
    rest = min(MAX_REST_SECONDS, REST_SECONDS_PER_REVIEWER * present) if present > SMALL_TEAM else 0
    answer["rest"], asked = round(1000 * rest), (key, options.get("filter"), request.number)
    if rest and request.number and mode != "change" and _was_answered_lately(asked):
        # Only the timer has fired. A browser that has missed the answer asks again by itself.
        _send(key, answer | {"idle": True})
        return
    if rest:
        posting.writer_for(project.outboxes).committer.start()
    receipt = Receipt()
    try:
        if request.outbox:
            receipt = posting.writer_for(project.outboxes).submit(sender, request.outbox).result()
        if fetch:
            source = project.cards.source(reviewer, request, present)
            answer |= (_fetch_in_turn(fetch, source) if rest else fetch(source)) | {"dealt": True}
            if mode != "round":  # there they would tell a real label from a check
                answer["dependents"] = source.dependents()
                answer["unfit"] = source.export_losses()
            st.session_state["last_answered"] = asked, time.monotonic()
    except StoreError as error:
        # Without new cards, the browser needs its outbox to know which old cards are decided.
        answer["trouble"], receipt = str(error), Receipt()
    _send(key, answer | asdict(receipt))
    if mode == "leftovers" and "trouble" in answer:
        notice(f"Verdicts are waiting in this browser. {answer['trouble']}", "warning")
    if mode in ("change", "leftovers"):
        _refresh_page(receipt)


def _send(key: str, answer: Answer) -> None:
    # As one text, since Streamlit takes several times as long to encode a batch of cards.
    _component()(key=key, data=msgspec.json.encode(answer).decode(), on_request_change=lambda: None)


def _current_round_id(project: Project, reviewer: str) -> int | None:
    current_round = project.rounds.current_for(reviewer)
    return current_round.id if current_round else None


def _count_present(project: Project, reviewer: str) -> int:
    """Notes that this reviewer is present, and returns how many are."""
    last_seen = _last_seen[project.folder]
    last_seen[reviewer] = now = time.monotonic()
    return sum(now - seen < PRESENT_SECONDS for seen in list(last_seen.values()))


def _fetch_in_turn(fetch: Callable[[CardSource], Answer], source: CardSource) -> Answer:
    if is_busy := not _dealing.acquire(blocking=False):
        _dealing.acquire()
    try:
        return fetch(replace(source, is_busy=is_busy))
    finally:
        _dealing.release()


def _was_answered_lately(asked: object) -> bool:
    last_asked, answered_at = st.session_state.get("last_answered", (None, 0))
    age = time.monotonic() - answered_at
    return bool(asked == last_asked and DELIVERY_SECONDS < age < PRESENT_SECONDS)


def _refresh_page(receipt: Receipt) -> None:
    """Reruns the page once for each new receipt, since the page shows counts of verdicts."""
    reported = st.session_state.setdefault("reported_uids", set())
    if new_uids := {*receipt.saved, *receipt.refused} - reported:
        reported.update(new_uids)
        for uid in new_uids & receipt.refused.keys():
            flash(f"A verdict was not saved. {receipt.refused[uid]}", "error")
        if new_uids.intersection(receipt.saved):
            flash("Your verdict is saved.")
        st.rerun()


@cache
def _component() -> Any:
    """Registers the component. Its one script is `loader.js` with the other modules' sources."""

    def read_all(pattern: str) -> dict[str, str]:
        return {
            path.relative_to(BROWSER_FOLDER).as_posix(): path.read_text(encoding="utf-8")
            for path in sorted(BROWSER_FOLDER.rglob(pattern))
        }

    modules = read_all("*.js")
    loader = modules.pop("loader.js")
    main = f'await importFromSources({json.dumps(modules)}, "main.js")'
    script = f"{loader}\nexport default ({main}).default;"
    styles = "\n".join(read_all("*.css").values())
    return st.components.v2.component("ed_assist_review", css=styles, js=script)
