"""Past verdicts: gathered by item, and as a table that can be searched."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic

from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.core.item import E, L
from ed_assist.core.kinds import TRIGGERS, kind_of
from ed_assist.core.verdict import Decision, State, Verdict
from ed_assist.review.rule import counted, not_undone, standing
from ed_assist.store import corpus, study, verdicts
from ed_assist.store.database import Database
from ed_assist.store.verdicts import Logged, StoredOutcome

EXCERPT_CONTEXT = 5


@dataclass(frozen=True)
class Case(Generic[L, E]):
    """An item that has been judged, with what everyone said."""

    outcome: StoredOutcome[L, E]
    #: The standing verdicts that an adjudicator chooses between. Some may be on related items.
    sides: Sequence[Verdict[L, E]]
    #: The item's own verdicts that count and were not undone, oldest first.
    log: Sequence[Logged[L, E]]


def cases(connection: Connection, outcomes: Sequence[StoredOutcome[L, E]]) -> list[Case[L, E]]:
    """The case for each of these outcomes."""
    logs = verdicts.logs(connection, (outcome.verdict.sentence_id for outcome in outcomes))
    quorums, gathered = study.quorums(connection), []
    for outcome in outcomes:
        latest, log = outcome.verdict, logs[outcome.verdict.sentence_id]
        of_kind = [x.verdict for x in log if x.verdict.shown.kind == latest.shown.kind]
        live = not_undone(counted(of_kind, quorums))
        sides = [x for x in standing(live) if kind_of(latest).are_related(x, latest)]
        on_item = [x for x in log if x.verdict.item == latest.item and x.verdict in live]
        gathered.append(Case(outcome, sides, on_item))
    return gathered


@dataclass(frozen=True)
class Entry:
    """A standing verdict on a trigger, as a row of the Verdicts page."""

    at: datetime
    verdict: Verdict
    state: State  # of its suggestion, after everyone's verdicts
    split: Split
    document: str
    text: str
    sentence: str
    excerpt: str  # the trigger in brackets, among a few words

    @property
    def type(self) -> str:
        return (self.verdict.accepted or self.verdict.shown).type

    @property
    def disputed(self) -> bool:
        return self.state is State.UNSETTLED and self.verdict.decision is not Decision.UNSURE

    def is_related_to(self, other: "Entry") -> bool:
        return TRIGGERS.are_related(self.verdict, other.verdict)

    def mentions(self, query: str) -> bool:
        verdict = self.verdict
        notes = (verdict.reviewer, verdict.reason, verdict.comment)
        searched = "\n".join([self.sentence, self.type, self.document, *notes]).casefold()
        return all(word in searched for word in query.casefold().split())


def entries(database: Database) -> list[Entry]:
    """The verdicts that still stand, newest first. Those of an open round are not shown."""
    with database.read() as connection:
        judged = cases(connection, verdicts.outcomes(connection))
        sentences = corpus.sentences_by_id(
            connection, (x.outcome.verdict.sentence_id for x in judged)
        )
    by_id = {}
    for case in judged:
        standing_by_uid = {verdict.uid: verdict for verdict in case.sides}
        for logged in case.log:
            if verdict := standing_by_uid.get(logged.verdict.uid):
                stored = sentences[verdict.sentence_id]
                span, sentence = verdict.accepted or verdict.shown, stored.sentence
                text = sentence.text(span.start, span.end)
                before = sentence.text(max(0, span.start - EXCERPT_CONTEXT), span.start)
                after = sentence.text(span.end, span.end + EXCERPT_CONTEXT)
                by_id[logged.id] = Entry(
                    logged.at,
                    verdict,
                    case.outcome.state,
                    stored.split,
                    stored.document,
                    text,
                    sentence.text(),
                    f"{before} [{text}] {after}".strip(),
                )
    return [by_id[verdict_id] for verdict_id in sorted(by_id, reverse=True)]
