"""Puts the review component on the page, saves what it sends, and answers it."""

import json
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import streamlit as st

from ed_assist.project import Project
from ed_assist.review.cards import CROWD
from ed_assist.store.database import StoreError
from ed_assist.transfer import export_losses
from ed_assist.web import access, workspace
from ed_assist.web.review import dealing, posting
from ed_assist.web.review.dealing import Deal, Dealer, Request, revision
from ed_assist.web.saving import Receipt, Sender
from ed_assist.web.widgets import flash

BROWSER_FOLDER = Path(__file__).with_name("browser")
#: An open page is heard from more often than this.
PRESENT_SECONDS = 45
#: In a large team, each browser rests between two requests for this long per reviewer.
REST_SECONDS_PER_REVIEWER = 0.25
#: One deal of cards must last this long.
MAX_REST_SECONDS = 15

_last_seen: defaultdict[Path, dict[str, float]] = defaultdict(dict)


# The timer renews the reviewer's hold. It also makes Streamlit rerun the page when a restarted
# server is back; without one, it can go on calling a fragment that the new server never had.
@st.fragment(run_every=20)
def mount(
    project: Project, reviewer: str, options: dict[str, Any], deal: Callable[[Dealer], Deal] | None
) -> None:
    """Shows the component. `options` go to the browser, and `deal` answers each of its requests."""
    access.recheck(project)
    mode, round_id = options["mode"], options.get("round")
    # Outside a reviewer's round, a card would show scores, or the labels that it hides as checks.
    if deal and round_id != dealing.open_round_id(project.database, reviewer):
        st.rerun()
    scope = revision([project.uid, reviewer])  # names the outbox, so it must never change
    key = f"review-{mode}-{round_id}-{options.get('audit')}-{scope}"
    request = msgspec.convert(st.session_state.get(key, {}).get("request") or {}, Request)
    sender = Sender(project.database, reviewer, access.token_of(project))

    answer = {**options, "scope": scope, "reviewer": reviewer, "answered": request.number}
    answer["ticket"] = posting.ticket_for(sender) if workspace.has_gate() else None
    answer["setupRevision"] = revision(options.get("setup"))
    if answer["setupRevision"] in request.have:
        del answer["setup"]
    receipt = Receipt()
    try:
        if request.outbox:
            receipt = posting.writer_for(project.database).submit(sender, request.outbox).result()
        if deal:
            dealer = Dealer(project.database, reviewer, request, _count_present(project, reviewer))
            answer |= _deal_or_repeat(deal, dealer, asked=(key, options["filter"], request.number))
        if deal and mode != "round":
            answer["unfit"] = export_losses.unfit_if_ready(project.database)
    except StoreError as error:
        # Without new cards, the browser needs its outbox to know which of the old are decided.
        answer["trouble"], receipt = str(error), Receipt()
    data = msgspec.to_builtins(answer | asdict(receipt))
    _component()(key=key, data=data, on_request_change=lambda: None)
    if mode in ("change", "leftovers"):
        _refresh_page(receipt)


def _count_present(project: Project, reviewer: str) -> int:
    """Notes that this reviewer is present, and returns how many are."""
    last_seen = _last_seen[project.folder]
    last_seen[reviewer] = now = time.monotonic()
    return sum(now - seen < PRESENT_SECONDS for seen in list(last_seen.values()))


def _deal_or_repeat(deal: Callable[[Dealer], Deal], dealer: Dealer, asked: object) -> Deal:
    """A new deal or, when only the timer has fired in a large team, the last deal again."""
    present = dealer.reviewers_present
    rest = min(MAX_REST_SECONDS, REST_SECONDS_PER_REVIEWER * present) if present > CROWD else 0
    last_asked, dealt_at, dealt = st.session_state.get("last_deal", (None, 0, {}))
    if not rest or asked != last_asked or time.monotonic() - dealt_at > PRESENT_SECONDS:
        dealt = deal(dealer) | {"dealt": True, "rest": round(1000 * rest)}
        st.session_state["last_deal"] = asked, time.monotonic(), dealt
    return dict(dealt)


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
