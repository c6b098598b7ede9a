"""Records verdicts, and reads the corpus as they have revised it."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from ed_assist.corpus import Sentence
from ed_assist.errors import ProjectError
from ed_assist.review.rule import counted, not_undone, settle, standing
from ed_assist.store import corpus, event_types, rounds, verdicts
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.verdict import Decision, Outcome, Purpose, State, Verdict

MAX_NAME_LENGTH = 100
MAX_COMMENT_LENGTH = 2000
SENTENCES_PER_READ = 2000


def clean_name(text: str, what: str) -> str:
    """One spelling for a name, however it was typed."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ProjectError(f"Give {what} a name of 1 to {MAX_NAME_LENGTH} characters.")
    return name


def record(connection: Connection, verdict: Verdict) -> None:
    """Stores a verdict and its sentence's new outcomes. Sending it again changes nothing."""
    if verdicts.by_uid(connection, verdict.uid) is None:
        _check(connection, verdict)
        verdicts.append(connection, verdict)
        _resettle(connection, verdict.sentence_id)


def undo(connection: Connection, reviewer: str, undone_uid: str, uid: str) -> None:
    undone = verdicts.by_uid(connection, undone_uid)
    if undone is None or undone.reviewer != reviewer or undone.decision is Decision.UNDO:
        raise ProjectError("That is not a verdict of yours, so it cannot be undone.")
    log = [entry.verdict for entry in verdicts.log(connection, undone.sentence_id)]
    if any(verdict.uid == uid for verdict in log):
        return
    closed = rounds.quorums(connection)
    if undone.round_id in closed:
        raise ProjectError("That round is closed. Change the verdict on the Verdicts page.")
    live = standing(counted(log, closed)) if counted([undone], closed) else not_undone(log)
    if all(verdict.uid != undone_uid for verdict in live):
        raise ProjectError("That verdict has been changed since. See the Verdicts page.")
    about = reviewer, undone.sentence_id, undone.shown, Decision.UNDO
    record(connection, Verdict(*about, undoes=undone_uid, uid=uid, round_id=undone.round_id))


def resettle_all(connection: Connection, sentence_ids: Iterable[int]) -> None:
    for each in corpus.sentences_by_id(connection, sentence_ids).values():
        if not each.withdrawn:
            _resettle(connection, each.id)


def _resettle(connection: Connection, sentence_id: int) -> None:
    log = [entry.verdict for entry in verdicts.log(connection, sentence_id)]
    verdicts.set_outcomes(connection, sentence_id, settle(log, rounds.quorums(connection)))


def _check(connection: Connection, verdict: Verdict) -> None:
    stored = corpus.sentences_by_id(connection, [verdict.sentence_id]).get(verdict.sentence_id)
    if stored is None:
        raise ProjectError("That sentence is not in this project. Reload the page.")
    if stored.withdrawn:
        raise ProjectError("That sentence's file has been withdrawn from the project.")
    sentence, accepted = stored.sentence, verdict.accepted
    if (accepted is not None) != (verdict.decision is Decision.ACCEPT):
        raise ProjectError("An acceptance, and no other verdict, names the accepted trigger.")
    if max(len(verdict.comment), len(verdict.reason)) > MAX_COMMENT_LENGTH:
        raise ProjectError(f"Shorten the comment to {MAX_COMMENT_LENGTH} characters.")
    known = event_types.ids(connection)
    for trigger in filter(None, [verdict.shown, accepted]):
        if not 0 <= trigger.start < trigger.end <= len(sentence.tokens):
            raise ProjectError("That span is outside its sentence. Choose words within it.")
        if trigger.type not in known:
            raise ProjectError(f'There is no event type "{trigger.type}". Add it first.')
    if verdict.decision is Decision.FLAG and verdict.shown not in sentence.triggers:
        raise ProjectError("Only a label that the corpus came with can be flagged.")
    for label in sentence.triggers if verdict.purpose is not Purpose.CHECK else ():
        if accepted and label.type == accepted.type and label.overlaps(accepted):
            raise ProjectError(
                f'"{sentence.text(label.start, label.end)}" is already labelled {label.type}. '
                "Choose another span or type."
            )


def revised(sentence: Sentence, outcomes: Sequence[Outcome]) -> Sentence:
    """Labels are the original labels plus the settled verdicts."""
    if not outcomes:
        return sentence
    accepted = sorted({outcome.accepted for outcome in outcomes if outcome.accepted})
    unsettled = {
        token
        for outcome in outcomes
        if outcome.state is State.UNSETTLED
        for trigger in filter(None, [outcome.verdict.shown, outcome.verdict.accepted])
        for token in range(trigger.start, trigger.end)
    }
    return replace(
        sentence,
        triggers=(*sentence.triggers, *accepted),
        accepted=tuple(accepted),
        rejections=tuple(outcome.rejection for outcome in outcomes if outcome.rejection),
        unsettled=tuple(sorted(unsettled)),
    )


def with_outcomes(
    sentences: Iterable[StoredSentence], outcomes: Iterable[Outcome]
) -> list[StoredSentence]:
    by_sentence = defaultdict(list)
    for outcome in outcomes:
        by_sentence[outcome.verdict.sentence_id].append(outcome)
    return [
        replace(stored, sentence=revised(stored.sentence, by_sentence[stored.id]))
        for stored in sentences
    ]


def all_sentences(database: Database) -> Iterator[StoredSentence]:
    """With their original labels. Read in parts, since a long read would hold up verdicts."""
    with database.read() as connection:
        last = corpus.last_sentence_id(connection)
    for first in range(1, last + 1, SENTENCES_PER_READ):
        with database.read() as connection:
            until = min(last, first + SENTENCES_PER_READ - 1)
            part = corpus.sentences_between(connection, first, until)
        yield from part
