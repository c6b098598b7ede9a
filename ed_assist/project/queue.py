"""The queue of suggestions, the verdicts on them, and how far the review has come."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any

import pandas as pd

from ed_assist.core.corpus import Split
from ed_assist.core.kinds import TRIGGERS, Kind
from ed_assist.core.verdict import State
from ed_assist.errors import ProjectError
from ed_assist.project import decisions
from ed_assist.project.part import Part, reading, with_database, writing
from ed_assist.project.suggestions import LabelSuggestion, Suggestion
from ed_assist.review import doubts, history, link_queue, order, remaining
from ed_assist.review.order import reliability
from ed_assist.review.status import forecast, review_status
from ed_assist.store import corpus, project_settings, review_queue, verdicts
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.review_queue import CardFilter
from ed_assist.transfer import export_losses, frame_export


class SuggestionKind(StrEnum):
    TRIGGER = "trigger"  # one that the labels miss
    LABEL = "label"  # one that may be wrong
    LINK = "link"  # a temporal one that is missing


class Queue(Part):
    """The suggestions of every kind, and the verdicts on them."""

    decide = with_database(decisions.record)
    links = with_database(link_queue.undecided)
    status = with_database(review_status)
    forecast = with_database(forecast)
    set_goal = writing(project_settings.set_goal)
    history = with_database(history.entries)
    last_verdict_id = reading(verdicts.last_id)
    export_losses = with_database(export_losses.unfit)

    def suggestions(
        self, splits: Sequence[Split], limit: int | None, sample: int | None
    ) -> list[Suggestion]:
        """The undecided suggestions, best first: all, or those of `sample` random words."""
        if sample is not None and limit is not None:
            raise ProjectError("A sample must be decided whole, so give it no limit.")
        drawn = None if sample is None else remaining.sample(self._database, splits, sample)
        with self._database.read() as connection:
            queue = order.best_first(connection, CardFilter(splits))[:limit]
            if drawn is not None:
                queue = review_queue.rows_of_words(queue, drawn)
            ranked = order.as_suggestions(connection, queue)
            sentences = corpus.sentences_by_id(connection, (row.sentence_id for row in ranked))
        places = self._places(sentences)
        return [
            Suggestion(
                id=row.id,
                **places[stored.id],
                start=row.label.start,
                end=row.label.end,
                text=stored.sentence.text(row.label.start, row.label.end),
                type=row.label.type,
                confidence=row.evidence.confidence,
                votes=row.evidence.votes or 0,
                score=score,
                accept_probability=chance,
                why=row.evidence.why,
            )
            for row, chance, score in zip(ranked, queue["chance"], queue["order"], strict=True)
            if row.evidence and (stored := sentences[row.sentence_id])
        ]

    def doubts(self, splits: Sequence[Split], limit: int | None) -> list[LabelSuggestion]:
        """The original labels that nobody has judged, the most doubtful first."""
        with self._database.read() as connection:
            ranked = doubts.undecided(connection, splits, limit)
            sentences = corpus.sentences_by_id(connection, (row.sentence_id for row in ranked))
        places = self._places(sentences)
        return [
            LabelSuggestion(
                id=row.id,
                **places[stored.id],
                start=label.start,
                end=label.end,
                text=stored.sentence.text(label.start, label.end),
                type=label.type,
                confidence=row.evidence.confidence,
                score=row.evidence.score,
                why=row.evidence.why,
                proposed=row.label.after,
            )
            for row in ranked
            for stored, label in [(sentences[row.sentence_id], row.label.before)]
            if row.evidence
        ]

    def _places(self, sentences: Mapping[int, StoredSentence]) -> dict[int, dict[str, Any]]:
        """The fields of a suggestion that come from its sentence, by the sentence's id."""
        origins = frame_export.origins(self._database, sentences.values())
        return {
            x.id: {"split": x.split, "doc": x.document, "sentence": x.position}
            | {"file": origins[x.id][0], "row": origins[x.id][1], "tokens": x.sentence.tokens}
            for x in sentences.values()
        }

    def unsettled(self, splits: Sequence[Split], kind: Kind[Any, Any] = TRIGGERS) -> pd.DataFrame:
        """A row for each unsure or disputed card in these splits, with the types in question."""
        by_card = defaultdict(list)
        for entry in self.history([kind]):
            if entry.state is State.UNSETTLED and entry.split in splits:
                by_card[decisions.card_of(entry.verdict.item)].append(entry)
        rows = [
            (first.split, first.document, first.excerpt, ", ".join(sorted({x.type for x in case})))
            for case in by_card.values()
            for first in case[:1]
        ]
        return pd.DataFrame(rows, columns=["split", "document", "sentence", "type"])

    def reliability(self) -> pd.DataFrame:
        """The chances that cards were shown with, in bins, against the share accepted."""
        with self._database.read() as connection:
            return reliability(order.judged_cards(connection))
