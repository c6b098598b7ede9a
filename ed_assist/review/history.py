"""Past verdicts: gathered by item, and as a table that can be searched."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic

from sqlalchemy import Connection

from ed_assist.core.corpus import Sentence, Split
from ed_assist.core.correction import Correction
from ed_assist.core.edit import ChangeKind, Edit
from ed_assist.core.item import E, L
from ed_assist.core.kinds import CORRECTIONS, LINKS, TRIGGERS, Kind, kind_of
from ed_assist.core.kinds.link import LinkVerdict
from ed_assist.core.verdict import AnyVerdict, Decision, State, Verdict
from ed_assist.review.labels import current_outcomes, with_outcomes
from ed_assist.review.rule import counted, not_undone, standing
from ed_assist.store import corpus, study, verdicts
from ed_assist.store.database import Database, in_parts
from ed_assist.store.verdicts import Logged, StoredOutcome

EXCERPT_CONTEXT = 5
_DECISIONS = {
    Decision.ACCEPT: "accepted",
    Decision.NOT_EVENT: "not an event",
    Decision.UNSURE: "unsure",
}
_REJECTIONS = {TRIGGERS: "rejected", CORRECTIONS: "kept", LINKS: "no clear order"}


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
    if not outcomes:
        return []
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
    """A standing verdict of any kind, as a row of the Verdicts page."""

    at: datetime
    verdict: AnyVerdict
    state: State  # of its item, after everyone's verdicts
    split: Split
    document: str
    answer: str  # the verdict in a word or two, such as "accepted" or "retyped"
    text: str  # the words that it is about
    type: str  # their event type, or a link's relation
    sentence: str  # both sentences, for a link across two
    excerpt: str  # the words in brackets, among a few others

    @property
    def disputed(self) -> bool:
        return self.state is State.UNSETTLED and self.verdict.decision is not Decision.UNSURE

    def is_related_to(self, other: "Entry") -> bool:
        kind = kind_of(self.verdict)
        return kind is kind_of(other.verdict) and kind.are_related(self.verdict, other.verdict)

    def mentions(self, query: str) -> bool:
        verdict = self.verdict
        notes = (verdict.reviewer, verdict.reason, verdict.comment)
        searched = "\n".join([self.sentence, self.type, self.document, *notes]).casefold()
        # An answer is matched from a word's start, or "moved" would find "removed".
        return all(x in searched or f" {x}" in f" {self.answer}" for x in query.casefold().split())


def entries(database: Database, kinds: Iterable[Kind[Any, Any]] = (TRIGGERS,)) -> list[Entry]:
    """The verdicts that still stand, newest first. Those of an open round are not shown."""
    with database.read() as connection:
        judged = cases(connection, [x for y in kinds for x in current_outcomes(connection, y)])
        sentences = corpus.sentences_by_id(
            connection, (x.outcome.verdict.sentence_id for x in judged)
        )
        linked = _linked_sentences(connection, [x.outcome.verdict for x in judged])
    by_id = {}
    for case in judged:
        standing_by_uid = {verdict.uid: verdict for verdict in case.sides}
        for logged in case.log:
            if verdict := standing_by_uid.get(logged.verdict.uid):
                stored = sentences[verdict.sentence_id]
                if kind_of(verdict) is LINKS:
                    in_words = _link_in_words(verdict, linked)
                else:
                    in_words = _span_in_words(verdict, stored.sentence)
                place = stored.split, stored.document
                by_id[logged.id] = Entry(
                    logged.at, verdict, case.outcome.state, *place, _answer(verdict), *in_words
                )
    return [by_id[verdict_id] for verdict_id in sorted(by_id, reverse=True)]


def _answer(verdict: AnyVerdict) -> str:
    if isinstance(verdict.accepted, Correction):
        return change_of(verdict.accepted)
    if verdict.decision is Decision.REJECT:
        return _REJECTIONS[kind_of(verdict)]
    return _DECISIONS[verdict.decision]


def change_of(correction: Correction) -> str:
    return ChangeKind.of(Edit(correction.before, correction.after)).value


def _span_in_words(verdict: AnyVerdict, sentence: Sentence) -> tuple[str, str, str, str]:
    """An entry's text, type, sentence and excerpt. A correction reads "before → after"."""
    spans = [verdict.accepted or verdict.shown]
    if isinstance(verdict.shown, Correction):
        corrected = verdict.accepted and verdict.accepted.after
        spans = [verdict.shown.before, *([corrected] if corrected else [])]
    texts = dict.fromkeys(sentence.text(x.start, x.end) for x in spans)
    types = dict.fromkeys(x.type for x in spans)
    excerpt = _excerpt(sentence.tokens, [range(spans[0].start, spans[0].end)])
    return " → ".join(texts), " → ".join(types), sentence.text(), excerpt


def _linked_sentences(connection: Connection, judged: Iterable[AnyVerdict]) -> dict[int, Sentence]:
    """The sentences of the links' events by id, with every trigger that may be one of them."""
    ids = {x for verdict in judged if kind_of(verdict) is LINKS for x in _sentence_ids(verdict)}
    added = [x for part in in_parts(ids) for x in verdicts.outcomes(connection, part)]
    revised = with_outcomes(corpus.sentences_by_id(connection, ids).values(), added)
    return {stored.id: stored.sentence for stored in revised}


def _sentence_ids(verdict: LinkVerdict) -> list[int]:
    """The id of the sentence that each of a link's events is in."""
    return [sentence_id for sentence_id, _ in verdict.shown.words(verdict.sentence_id)]


def _link_in_words(
    verdict: LinkVerdict, sentences: Mapping[int, Sentence]
) -> tuple[str, str, str, str]:
    """An entry's text, type, sentence and excerpt."""
    link, tokens, spans = verdict.accepted or verdict.shown, list[str](), []
    ids, offset = _sentence_ids(verdict), {}
    for sentence_id, (_, start) in zip(ids, link.pair, strict=True):
        sentence = sentences.get(sentence_id, Sentence(()))
        if sentence_id not in offset:
            offset[sentence_id] = len(tokens)
            tokens += sentence.tokens
        end = next((x.end for x in sentence.triggers if x.start == start), start + 1)
        spans.append(range(offset[sentence_id] + start, offset[sentence_id] + end))
    text = " … ".join(" ".join(tokens[x.start : x.stop]) for x in spans)
    return text, link.relation.value, " ".join(tokens), _excerpt(tokens, spans)


def _excerpt(tokens: Sequence[str], spans: Sequence[range]) -> str:
    """The spans in brackets, each among a few words."""
    words = []
    first, last = max(0, spans[0].start - EXCERPT_CONTEXT), max(x.stop for x in spans)
    for at, token in enumerate(tokens[first : last + EXCERPT_CONTEXT], first):
        if any(x.start - EXCERPT_CONTEXT <= at < x.stop + EXCERPT_CONTEXT for x in spans):
            opened, closed = sum(at == x.start for x in spans), sum(at + 1 == x.stop for x in spans)
            words.append("[" * opened + token + "]" * closed)
        elif words[-1] != "…":
            words.append("…")
    return " ".join(words)
