"""Answers the browser's requests for cards, as `web/review/browser/types.d.ts` describes."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import msgspec

from ed_assist.core.corpus import Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import Evidence
from ed_assist.core.kinds import KINDS, LINKS, TRIGGERS
from ed_assist.core.link import Link, LinkSuggestion
from ed_assist.core.verdict import AnyVerdict
from ed_assist.jobs import retraining
from ed_assist.jobs.requests import last_settings
from ed_assist.project.jobs import Scans
from ed_assist.project.part import Part, reading
from ed_assist.review import cards, doubts, judged, link_cards, nearest, reuse
from ed_assist.review.cards import Card, Offer
from ed_assist.review.ledger import MAX_COMMENT_LENGTH
from ed_assist.review.status import DRY_RATE, RETRAIN_AFTER, recent_verdicts
from ed_assist.store import links, project_settings, review_queue, study
from ed_assist.store.database import Database
from ed_assist.store.review_queue import CardFilter
from ed_assist.store.study import Round
from ed_assist.study import adjudication, audit, rounds
from ed_assist.transfer import dependents, entities, export_losses

Answer = dict[str, Any]
#: Identifies a card: `cards.key_of` its trigger or label or, for a link, its document and pair.
CardKey = tuple[int, int]
MAX_REMOVABLE = 10


class OpenedLine(msgspec.Struct):
    """A concordance's line whose card the browser wants."""

    word: CardKey
    trigger: Trigger


class Request(msgspec.Struct):
    """What the browser sends whenever it wants cards."""

    number: int = 0
    outbox: list[dict[str, Any]] = []
    have: set[str] = set()  # revisions of the cards and the setup that need not be sent again
    skipped: list[CardKey] = []
    showing: CardKey | None = None
    undoable: list[CardKey] = []
    lines: list[CardKey] = []  # of a concordance, on screen
    opened: OpenedLine | None = None
    removable: list[tuple[int, Trigger]] = []  # labels whose dependents it wants, by sentence id
    source_of: int | None = None  # the sentence whose entities and arguments it wants


def revision(value: object) -> str:
    """A short hash that changes whenever the value does."""
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=6).hexdigest()


@dataclass(frozen=True)
class CardSource:
    """The cards that answer one request, with a method for each use of the review component."""

    database: Database
    reviewer: str
    request: Request
    reviewers_present: int
    #: Other people are waiting for cards, so these get examples in place of their nearest uses.
    is_busy: bool = False

    @property
    def _is_large_team(self) -> bool:
        return self.reviewers_present > cards.SMALL_TEAM

    def queue(self, card_filter: CardFilter) -> Answer:
        stage = Scans(self.database).stage()  # before the cards, which are then at least as new
        batch = cards.next_batch(
            self.database,
            self.reviewer,
            card_filter,
            self.request.skipped,
            self.request.showing,
            self.reviewers_present,
            self.request.undoable,
        )
        offers = [(row.sentence_id, Offer(row.label, row.evidence)) for row in batch.suggestions]
        with self.database.read(snapshot=False) as connection:
            batch_cards = cards.build(connection, offers)
        lately = reuse.recent((self.database, "pace"), self._pace, may_reuse=self._is_large_team)
        outlook = {
            "cards": len(batch_cards),
            "expected": batch.expected_misses,
            "goal_reached": batch.goal_reached,
        }
        return self.pack(batch_cards) | {
            "left": batch.cards_left,
            "scan": stage,
            "judged": self.judged_on(batch_cards),
            "pace": lately | outlook,
        }

    def _pace(self) -> Answer:
        """What the latest verdicts say about whether to go on, or to retrain."""
        with self.database.read(snapshot=False) as connection:
            recent = recent_verdicts(connection)
        is_behind = recent.not_yet_learned >= RETRAIN_AFTER
        should_ask = is_behind and not retraining.is_automatic(self.database)
        return asdict(recent) | {"ask_to_retrain": should_ask, "dry_rate": DRY_RATE}

    def doubts(self, card_filter: CardFilter) -> Answer:
        request, stage = self.request, Scans(self.database).stage()
        batch, left = doubts.next_batch(
            self.database,
            self.reviewer,
            card_filter,
            request.skipped,
            request.showing,
            self.reviewers_present,
            request.undoable,
        )
        return self.pack(batch) | {"left": left, "scan": stage, "judged": self.judged_on(batch)}

    def round(self, blind_round: Round) -> Answer:
        request = self.request
        batch, left, done = rounds.next_batch(
            self.database, blind_round.id, self.reviewer, request.skipped, request.showing
        )
        is_links = blind_round.kind == LINKS.name
        shown = {"sheets": batch} if is_links else self.pack(batch, blind=True)
        return shown | {"left": left, "done": done}

    def adjudication(self, kind: str = TRIGGERS.name) -> Answer:
        request = self.request
        batch, left = adjudication.next_batch(
            self.database,
            self.reviewer,
            KINDS[kind],
            request.skipped,
            request.showing,
            request.undoable,
        )
        if kind == LINKS.name:
            return {"sheets": batch, "left": left}
        return self.pack(batch) | {"left": left, "judged": self.judged_on(batch)}

    def past_verdict(self, verdict: AnyVerdict) -> Answer:
        sentence_id, shown = verdict.sentence_id, verdict.shown
        if isinstance(shown, Link):
            return self._past_link(verdict)
        with self.database.read() as connection:
            if isinstance(shown, Correction):
                # A question that was raised on the text names no removal, only its label.
                is_proposed = verdict.evidence or verdict.accepted or verdict.round_id
                proposal = shown if is_proposed else Correction(shown.before, shown.before)
                blank = cards.blank_cards(connection, [sentence_id])[sentence_id]
                batch = [blank.asking(proposal, verdict.evidence)]
            else:
                batch = cards.build(connection, [(sentence_id, Offer(shown, verdict.evidence))])
        return self.pack(batch) | {"judged": self.judged_on(batch)}

    def _past_link(self, verdict: AnyVerdict) -> Answer:
        with self.database.read() as connection:
            documents = links.timeml_documents(connection)
        confidence = verdict.evidence and verdict.evidence.confidence
        card = link_cards.LinkCard(0, LinkSuggestion(verdict.shown, confidence))
        return {
            "sheets": [
                link_cards.document_cards(self.database, document, [card], is_new=False)
                for document in documents
                if verdict.sentence_id in document.sentence_ids
            ]
        }

    def document(self, sentence_ids: range) -> Answer:
        with self.database.read() as connection:
            return {
                "sheets": cards.reading_card(connection, sentence_ids),
                "read": study.read_sentence_ids(connection, sentence_ids),
                "judged": judged.in_sentences(connection, sentence_ids, self.reviewer),
            }

    def audit(self, audit_id: int) -> Answer:
        with self.database.write() as connection:
            sentences, left, done = audit.next_batch(
                connection, audit_id, self.reviewer, self.request.showing
            )
        labels = self.judged_on(sentences, blind=True)
        return {"sheets": sentences, "left": left, "done": done, "judged": labels}

    def links(self, card_filter: link_cards.LinkFilter) -> Answer:
        documents, left = link_cards.next_batch(
            self.database, self.reviewer, card_filter, self.request.skipped, self.request.showing
        )
        return {"sheets": documents, "left": left}

    def dependents(self) -> list[tuple[int, Trigger, list[str]]]:
        """What hangs on each of the labels that the reviewer may be about to remove."""
        return [
            (sentence_id, label, dependents.of_label(self.database, sentence_id, label))
            for sentence_id, label in self.request.removable[:MAX_REMOVABLE]
        ]

    def export_losses(self) -> list[export_losses.Unfit] | None:
        """The accepted triggers that their files cannot hold, or None while that is being tried."""
        latest = partial(export_losses.unfit_if_ready, self.database)
        return reuse.recent((self.database, "unfit"), latest, may_reuse=self._is_large_team)

    def judged_on(self, batch: Sequence[Card], *, blind: bool = False) -> list[judged.JudgedLabel]:
        """The judged labels on these cards, on the one on screen, and on those of recent steps."""
        recent = filter(None, [self.request.showing, *self.request.undoable])
        ids = cards.with_context([*(x.sentence_id for x in batch), *(key[0] for key in recent)])
        with self.database.read() as connection:
            return judged.in_sentences(connection, ids, self.reviewer, blind=blind)

    def _evidence(self, batch: Sequence[Card]) -> Answer:
        """The nearest uses for the cards that come first, and what the file has in a sentence."""
        upcoming = [] if self.is_busy else cards.upcoming(batch, self.request.showing)
        asked = [(card.sentence_id, card.offers[0].trigger) for card in upcoming]
        uses = nearest.to_triggers(self.database, asked, large_team=self._is_large_team)
        answer: Answer = {"nearest": [(card.id, x) for card, x in zip(upcoming, uses, strict=True)]}
        if self.request.source_of is not None:
            answer["source"] = entities.of_sentence(self.database, self.request.source_of)
        return answer

    def pack(self, batch: Sequence[Card], *, blind: bool = False) -> Answer:
        """The cards' order and chances of acceptance, and the cards that the browser lacks.

        A `blind` round gets no evidence, which would show verdicts and the labels that checks hide.
        """
        by_revision, chances = {}, []
        for card in batch:
            first, *others = card.offers
            chance, without_chance = None, card
            # The chance moves with every verdict. Sent apart, it leaves the card's revision alone.
            if isinstance(first.evidence, Evidence):
                chance = first.evidence.accept_probability
                evidence = replace(first.evidence, accept_probability=None)
                without_chance = replace(card, offers=(replace(first, evidence=evidence), *others))
            chances.append(chance)
            by_revision[revision(without_chance)] = without_chance
        missing = {key: card for key, card in by_revision.items() if key not in self.request.have}
        answer: Answer = {"order": list(by_revision), "chances": chances, "cards": missing}
        return answer if blind else answer | self._evidence(batch)


class Cards(Part):
    """The cards that the review component shows."""

    reading_progress = reading(review_queue.reading_progress)

    def source(self, reviewer: str, request: Request, reviewers_present: int) -> CardSource:
        return CardSource(self._database, reviewer, request, reviewers_present)

    def trigger_setup(
        self, hue_of: Callable[[int], float], round_guidelines: Mapping[str, str] | None = None
    ) -> dict[str, Any]:
        """What all trigger cards share. A round shows the guidelines that it opened with."""
        with self._database.read() as connection:
            guides = cards.guides(connection, blind=round_guidelines is not None)
            reasons = project_settings.reasons(connection)
        if round_guidelines is not None:
            guides = [
                replace(guide, guideline=round_guidelines[guide.name])
                for guide in guides
                if guide.name in round_guidelines
            ]
        return {
            "guides": [asdict(guide) | {"hue": hue_of(guide.colour)} for guide in guides],
            "reasons": reasons,
            "samples": last_settings(self._database).samples,
            "maxComment": MAX_COMMENT_LENGTH,
        }
