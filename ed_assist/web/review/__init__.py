"""The review component, in each of its uses.

Streamlit's buttons lose quick key presses, or put them on the wrong card. So the browser holds a
batch of cards and moves on by itself, and its verdicts wait in an outbox until we acknowledge them.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from ed_assist.core.verdict import Purpose, State
from ed_assist.jobs.requests import last_settings
from ed_assist.models.links.algebra import ORDERS
from ed_assist.project import Project
from ed_assist.review import cards, link_cards, reading
from ed_assist.review.cards import Offer
from ed_assist.review.history import Entry
from ed_assist.review.ledger import MAX_COMMENT_LENGTH
from ed_assist.review.tally import DRY_RATE, RETRAIN_AFTER, pace
from ed_assist.store import identity
from ed_assist.store.rounds import Round
from ed_assist.store.undecided import Filter
from ed_assist.study import adjudication, audit, blind
from ed_assist.web.review import messages
from ed_assist.web.review.messages import Request
from ed_assist.web.review.mounting import mount
from ed_assist.web.widgets import hue


def review(project: Project, reviewer: str, chosen: Filter) -> None:
    """The queue of cards that pass the filter."""

    def answer(request: Request, crowd: int) -> dict[str, Any]:
        wishes = chosen, request.skipped, request.showing
        deal = cards.deal(project.database, reviewer, *wishes, crowd)
        shown = [(x.sentence_id, Offer(x.label, x.evidence)) for x in deal.suggestions]
        with project.database.read() as connection:
            built, current_pace = cards.build(connection, shown), asdict(pace(connection))
        current_pace |= {"cards": len(built), "expected": deal.expected_misses}
        current_pace |= {"goal_reached": deal.goal_reached}
        packed = messages.pack_cards(built, request.have)
        return {**packed, "left": deal.cards_left, "pace": current_pace}

    view = {"mode": "review", "filter": messages.revision(chosen), **_setup(project)}
    mount(project, reviewer, view, answer)


def in_round(project: Project, reviewer: str, own: Round) -> None:
    def answer(request: Request, _crowd: int) -> dict[str, Any]:
        with project.database.read() as connection:
            dealt, left, done = blind.deal(connection, own.id, reviewer, request.skipped)
        return {**messages.pack_cards(dealt, request.have), "left": left, "done": done}

    view = {"mode": "round", "filter": own.id, "round": own.id, **_setup(project, own.guidelines)}
    mount(project, reviewer, view, answer)


def adjudicate(project: Project, reviewer: str) -> None:
    def answer(request: Request, _crowd: int) -> dict[str, Any]:
        with project.database.read() as connection:
            dealt, left = adjudication.deal(connection, request.skipped)
        return {**messages.pack_cards(dealt, request.have), "left": left}

    view = {"mode": "adjudicate", "filter": "", "purpose": Purpose.ADJUDICATION, **_setup(project)}
    mount(project, reviewer, view, answer)


def change(project: Project, reviewer: str, entry: Entry, *, may_settle: bool) -> None:
    """One past verdict's card."""
    verdict = entry.verdict
    settles = may_settle and entry.state is State.UNSETTLED

    def answer(request: Request, _crowd: int) -> dict[str, Any]:
        shown = [(verdict.sentence_id, Offer(verdict.shown, verdict.evidence))]
        with project.database.read() as connection:
            return messages.pack_cards(cards.build(connection, shown), request.have)

    view = {
        "mode": "change",
        "filter": verdict.uid,
        "earlier": verdict,
        "purpose": Purpose.ADJUDICATION if settles else Purpose.REVIEW,
        **_setup(project),
    }
    mount(project, reviewer, view, answer)


def read(project: Project, reviewer: str, ids: range) -> None:
    def answer(_request: Request, _crowd: int) -> dict[str, Any]:
        with project.database.read() as connection:
            sheet, done, flags = reading.sheet_of(connection, ids, reviewer)
        return {"sheets": sheet, "read": done, "flags": flags}

    view = {"mode": "read", "filter": ids.start, "purpose": Purpose.READING, **_setup(project)}
    mount(project, reviewer, view, answer)


def in_audit(project: Project, reviewer: str, audit_id: int) -> None:
    def answer(_request: Request, _crowd: int) -> dict[str, Any]:
        with project.database.write() as connection:
            dealt, left, done = audit.deal(connection, audit_id, reviewer)
        return {"sheets": dealt, "left": left, "done": done}

    view = {"mode": "audit", "filter": audit_id, "audit": audit_id, "purpose": Purpose.AUDIT}
    mount(project, reviewer, view | _setup(project), answer)


def review_links(project: Project, reviewer: str, chosen: link_cards.Choice) -> None:
    def answer(request: Request, _crowd: int) -> dict[str, Any]:
        wishes = chosen, request.skipped, request.showing
        sheets, left = link_cards.deal(project.database, reviewer, *wishes)
        return {"sheets": sheets, "left": left}

    settles = chosen.pile is link_cards.Pile.UNSETTLED
    view = {
        "mode": "links",
        "filter": messages.revision(chosen),
        "purpose": Purpose.ADJUDICATION if settles else Purpose.REVIEW,
        "setup": {"guides": [], "orders": {name.value: x for name, x in ORDERS.items()}},
        "setupRevision": "links",
    }
    mount(project, reviewer, view, answer)


def send_leftovers(project: Project, reviewer: str) -> None:
    """Shows nothing. Saves what was still in the outbox when the reviewer left the cards."""
    mount(project, reviewer, {"mode": "leftovers"}, None)


def _setup(project: Project, frozen: Mapping[str, str] | None = None) -> dict[str, Any]:
    with project.database.read() as connection:
        guides, reasons = cards.guides(connection), identity.reasons(connection)
    if frozen is not None:
        guides = [replace(x, guideline=frozen[x.name]) for x in guides if x.name in frozen]
    setup = {
        "guides": [asdict(guide) | {"hue": hue(guide.colour)} for guide in guides],
        "reasons": reasons,
        "samples": last_settings(project.database).samples,
        "maxComment": MAX_COMMENT_LENGTH,
        "retrainAfter": RETRAIN_AFTER,
        "dryRate": DRY_RATE,
    }
    return {"setup": setup, "setupRevision": messages.revision(setup)}
