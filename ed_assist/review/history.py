"""Past verdicts as a table that can be searched."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from ed_assist.core.corpus import Split
from ed_assist.core.verdict import Decision, State, Verdict
from ed_assist.review.rule import counted, standing
from ed_assist.store import corpus, rounds, verdicts
from ed_assist.store.database import Database

EXCERPT_CONTEXT = 5


@dataclass(frozen=True)
class Entry:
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

    def mentions(self, query: str) -> bool:
        verdict = self.verdict
        notes = (verdict.reviewer, verdict.reason, verdict.comment)
        searched = "\n".join([self.sentence, self.type, self.document, *notes]).casefold()
        return all(word in searched for word in query.casefold().split())


def entries(database: Database) -> list[Entry]:
    """The verdicts that still stand, newest first. Those of an open round are not shown."""
    with database.read() as connection:
        log, closed = verdicts.log(connection), rounds.quorums(connection)
        outcomes = verdicts.outcomes(connection)
        sentences = corpus.sentences_by_id(connection, (o.verdict.sentence_id for o in outcomes))
    states = {(o.verdict.sentence_id, o.verdict.subject): o.state for o in outcomes}
    by_sentence = defaultdict(list)
    for logged in log:
        if logged.verdict.sentence_id in sentences:  # a withdrawn file's have no outcome
            by_sentence[logged.verdict.sentence_id].append(logged.verdict)
    current = {
        verdict.uid: verdict
        for each in by_sentence.values()
        for verdict in standing(counted(each, closed))
    }

    found = []
    for logged in reversed(log):
        if verdict := current.get(logged.verdict.uid):
            stored = sentences[verdict.sentence_id]
            span, sentence = verdict.accepted or verdict.shown, stored.sentence
            text = sentence.text(span.start, span.end)
            before = sentence.text(max(0, span.start - EXCERPT_CONTEXT), span.start)
            excerpt = f"{before} [{text}] {sentence.text(span.end, span.end + EXCERPT_CONTEXT)}"
            state = states[verdict.sentence_id, verdict.subject]
            place = (stored.split, stored.document)
            found.append(
                Entry(logged.at, verdict, state, *place, text, sentence.text(), excerpt.strip())
            )
    return found
