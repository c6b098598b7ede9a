"""The review card, with a function for each of its uses.

Streamlit's buttons lose quick key presses, or put them on the wrong card. So the browser holds a
batch of cards and moves on by itself, and its verdicts wait in an outbox until we acknowledge them.

Each function names a `view` from the registry in `browser/main.js`, and a `mode`. The browser
starts again from the first card whenever `filter` changes.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ed_assist.core.corpus import Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.link import Link
from ed_assist.core.verdict import AnyVerdict, Purpose, State
from ed_assist.models.links.graph import ORDERS
from ed_assist.project import CardFilter, Project, Round
from ed_assist.project.cards import revision
from ed_assist.project.words import lines_for
from ed_assist.review import link_cards
from ed_assist.review.concordance import Search
from ed_assist.review.history import Entry
from ed_assist.web.review.component import mount
from ed_assist.web.widgets import hue


def _view(
    project: Project, kind: str, guidelines: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """The options that choose the browser's view for a kind of item."""
    if kind == Link.kind:
        return {
            "view": "links",
            "setup": {"orders": {x.value: order for x, order in ORDERS.items()}},
        }
    return {"view": "triggers", "setup": project.cards.trigger_setup(hue, guidelines)}


def show_queue(project: Project, reviewer: str, card_filter: CardFilter) -> None:
    """Shows the suggested triggers that pass the filter."""
    options = {
        **_view(project, Trigger.kind),
        "mode": "review",
        "filter": revision(card_filter),
    }
    mount(project, reviewer, options, lambda source: source.queue(card_filter))


def show_concordance(project: Project, reviewer: str, search: Search) -> None:
    """Shows the uses of words as lines, to be judged in groups."""
    options = {
        "view": "concordance",
        "mode": "words",
        "filter": revision(search),
        "setup": project.cards.trigger_setup(hue),
    }
    mount(project, reviewer, options, lambda source: lines_for(source, search))


def show_doubts(project: Project, reviewer: str, card_filter: CardFilter) -> None:
    """Shows the original labels that pass the filter, the most doubtful first."""
    options = {
        **_view(project, Correction.kind),
        "mode": "doubts",
        "filter": revision(card_filter),
    }
    mount(project, reviewer, options, lambda source: source.doubts(card_filter))


def show_round(project: Project, reviewer: str, blind_round: Round) -> None:
    """Shows the reviewer's cards in a blind round."""
    options = {
        **_view(project, blind_round.kind, blind_round.guidelines),
        "mode": "round",
        "filter": blind_round.id,
        "round": blind_round.id,
    }
    mount(project, reviewer, options, lambda source: source.round(blind_round))


def show_adjudication(project: Project, reviewer: str, kind: str) -> None:
    """Shows the unsettled cases of one kind, each with the verdicts on it."""
    options = {
        **_view(project, kind),
        # An undo goes back through a mode's cards, so two views cannot share one.
        "mode": "adjudicate-links" if kind == Link.kind else "adjudicate",
        "filter": kind,
        "purpose": Purpose.ADJUDICATION,
    }
    mount(project, reviewer, options, lambda source: source.adjudication(kind))


def show_past_verdict(project: Project, reviewer: str, entry: Entry, *, may_settle: bool) -> None:
    """Shows the card of one past verdict, so that it can be changed."""
    settles = may_settle and entry.state is State.UNSETTLED
    earlier = entry.verdict
    if earlier.reviewer != reviewer:  # or their notes would be saved under this reviewer's name
        earlier = replace(earlier, reason="", comment="")
    options = {
        **_view(project, earlier.shown.kind),
        "mode": "change",
        "filter": entry.verdict.uid,
        "earlier": earlier,
        "purpose": Purpose.ADJUDICATION if settles else Purpose.REVIEW,
    }
    mount(project, reviewer, options, lambda source: source.past_verdict(entry.verdict))


def show_overruling(project: Project, reviewer: str, settled: AnyVerdict) -> None:
    """Shows a settled item, accepted or rejected, for an adjudicator to rule on."""
    options = {
        **_view(project, settled.shown.kind),
        "mode": "change",
        "filter": settled.uid,
        "purpose": Purpose.OVERRULING,
    }
    asked = replace(settled, shown=settled.accepted or settled.shown, evidence=None)
    mount(project, reviewer, options, lambda source: source.past_verdict(asked))


def show_document(project: Project, reviewer: str, sentence_ids: range, *, is_last: bool) -> None:
    """Shows a document, or a part of a long one, to be read for missed triggers."""
    options = {
        "view": "reading",
        "mode": "read",
        "filter": sentence_ids.start,
        "ending": "End of the document" if is_last else "End of this part of the document",
        "purpose": Purpose.READING,
        "setup": project.cards.trigger_setup(hue),
    }
    mount(project, reviewer, options, lambda source: source.document(sentence_ids))


def show_audit(project: Project, reviewer: str, audit_id: int) -> None:
    """Shows an audit's sentences, to be read for missed triggers."""
    options = {
        "view": "reading",
        "mode": "audit",
        "filter": audit_id,
        "audit": audit_id,
        "purpose": Purpose.AUDIT,
        "setup": project.cards.trigger_setup(hue),
    }
    mount(project, reviewer, options, lambda source: source.audit(audit_id))


def show_links(project: Project, reviewer: str, card_filter: link_cards.LinkFilter) -> None:
    """Shows the temporal links that pass the filter."""
    options = {
        **_view(project, Link.kind),
        "mode": "links",
        "filter": revision(card_filter),
        "purpose": Purpose.REVIEW,
    }
    mount(project, reviewer, options, lambda source: source.links(card_filter))


def send_leftovers(project: Project, reviewer: str) -> None:
    """Saves what was still in the outbox when the reviewer left the cards. Shows nothing."""
    mount(project, reviewer, {"mode": "leftovers"}, None)
