"""The one way in for verdicts: each is checked, logged, and its sentence settled again."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from sqlalchemy import Connection

from ed_assist.core.link import Relation
from ed_assist.core.verdict import Decision, OnLink, Purpose, Verdict
from ed_assist.errors import ProjectError
from ed_assist.review.rule import counted, not_undone, settle, standing
from ed_assist.store import corpus, event_types, rounds, verdicts
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import in_parts

MAX_COMMENT_LENGTH = 2000


class Ledger:
    """Takes verdicts one by one, and stores them together: many cost no more queries than one."""

    def __init__(
        self, connection: Connection, sentence_ids: Iterable[int], uids: Iterable[str]
    ) -> None:
        """`uids` are those of the verdicts to come, and of those that they undo."""
        self.connection = connection
        self._sentence_of = verdicts.sentences_of(connection, uids)
        ids = {*sentence_ids, *self._sentence_of.values()}
        self.logs = verdicts.logs(connection, ids)
        self.closed_rounds = rounds.quorums(connection)
        self._sentences = corpus.sentences_by_id(connection, ids)
        self._types = event_types.ids(connection)
        self._new: list[Verdict] = []

    def has(self, uid: str) -> bool:
        return uid in self._sentence_of

    def record(self, verdict: Verdict) -> None:
        """Sending it again changes nothing."""
        if not self.has(verdict.uid):
            _check(verdict, self._sentences.get(verdict.sentence_id), self._types)
            self._sentence_of[verdict.uid] = verdict.sentence_id
            self.logs[verdict.sentence_id].append(verdict)
            self._new.append(verdict)

    def undo(self, reviewer: str, undone_uid: str, uid: str) -> None:
        log = self.logs[self._sentence_of[undone_uid]] if self.has(undone_uid) else []
        undone = next((each for each in log if each.uid == undone_uid), None)
        if undone is None or undone.reviewer != reviewer or undone.decision is Decision.UNDO:
            raise ProjectError("That is not a verdict of yours, so it cannot be undone.")
        if self.has(uid):
            return
        closed = self.closed_rounds
        if undone.round_id in closed:
            raise ProjectError("That round is closed. Change the verdict on the Verdicts page.")
        live = standing(counted(log, closed)) if counted([undone], closed) else not_undone(log)
        if all(verdict.uid != undone_uid for verdict in live):
            raise ProjectError("That verdict has been changed since. See the Verdicts page.")
        about = reviewer, undone.sentence_id, undone.shown, Decision.UNDO
        undoing = Verdict(*about, undoes=undone_uid, uid=uid, round_id=undone.round_id)
        self.record(replace(undoing, on_link=undone.on_link and OnLink(undone.on_link.shown)))

    def store(self) -> None:
        for part in in_parts(self._new):
            verdicts.append(self.connection, part)
        changed = {each.sentence_id: self.logs[each.sentence_id] for each in self._new}
        _settle(self.connection, changed, self.closed_rounds)
        self._new = []


def record(connection: Connection, *new: Verdict) -> None:
    ledger = Ledger(connection, (each.sentence_id for each in new), (each.uid for each in new))
    for verdict in new:
        ledger.record(verdict)
    ledger.store()


def resettle(connection: Connection, sentence_ids: Iterable[int]) -> None:
    sentences = corpus.sentences_by_id(connection, sentence_ids).values()
    logs = verdicts.logs(connection, (each.id for each in sentences if not each.withdrawn))
    _settle(connection, logs, rounds.quorums(connection))


def _settle(
    connection: Connection, logs: Mapping[int, list[Verdict]], closed: Mapping[int, int]
) -> None:
    verdicts.set_outcomes(connection, {own: settle(log, closed) for own, log in logs.items()})


def _check(verdict: Verdict, stored: StoredSentence | None, known: Collection[str]) -> None:
    if stored is None:
        raise ProjectError("That sentence is not in this project. Reload the page.")
    if stored.withdrawn:
        raise ProjectError("That sentence's file has been withdrawn from the project.")
    sentence, accepted = stored.sentence, verdict.accepted
    if verdict.on_link:
        _check_link(verdict, verdict.on_link, stored)
    elif (accepted is not None) != (verdict.decision is Decision.ACCEPT):
        raise ProjectError("An acceptance, and no other verdict, names the accepted trigger.")
    if max(len(verdict.comment), len(verdict.reason)) > MAX_COMMENT_LENGTH:
        raise ProjectError(f"Shorten the comment to {MAX_COMMENT_LENGTH} characters.")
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


def _check_link(verdict: Verdict, on: OnLink, stored: StoredSentence) -> None:
    first, second = on.shown.link.pair
    if not (stored.position, verdict.shown.start) == first < second:
        raise ProjectError("That link does not start at that event. Reload the page.")
    accepting = verdict.decision is Decision.ACCEPT
    if verdict.accepted or accepting != bool(on.accepted) or on.accepted is Relation.VAGUE:
        raise ProjectError("An acceptance of a link, and no other verdict, names its relation.")
    if verdict.round_id or verdict.decision in (Decision.FLAG, Decision.NOT_EVENT):
        raise ProjectError("A link is accepted, rejected or left unsure, outside of rounds.")
