"""Records all verdicts: checks each, logs it, and works out its sentence's outcomes again."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy import Connection

from ed_assist.core.kinds import CORRECTIONS, KINDS, kind_of
from ed_assist.core.verdict import AnyVerdict, Decision, Verdict
from ed_assist.errors import ProjectError
from ed_assist.review.labels import corrected, corrections_in_force, in_force
from ed_assist.review.rule import Quorums, counted, not_undone, settle, standing
from ed_assist.store import corpus, study, verdicts
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import in_parts

MAX_COMMENT_LENGTH = 2000


class Ledger:
    """Collects verdicts and stores them together, with as few queries for many as for one."""

    def __init__(
        self, connection: Connection, sentence_ids: Iterable[int], uids: Iterable[str]
    ) -> None:
        """`uids` are those of the verdicts to come, and of the verdicts that they undo."""
        self.connection = connection
        self._sentence_of = verdicts.sentences_of(connection, uids)
        ids = {*sentence_ids, *self._sentence_of.values()}
        self.logs = _logs(connection, ids)
        self.closed_rounds = study.quorums(connection)
        self._sentences = corpus.sentences_by_id(connection, ids)
        self._types = corpus.event_type_ids(connection)
        self._new: list[AnyVerdict] = []

    def has(self, uid: str) -> bool:
        return uid in self._sentence_of

    def record(self, verdict: AnyVerdict) -> None:
        """Adds a verdict to the log. Recording the same one again changes nothing."""
        if self.has(verdict.uid):
            return
        _check(verdict, self._sentence_for(verdict), self._types)
        self._sentence_of[verdict.uid] = verdict.sentence_id
        self.logs[verdict.sentence_id].append(verdict)
        self._new.append(verdict)

    def _sentence_for(self, verdict: AnyVerdict) -> StoredSentence | None:
        """The verdict's sentence, with the settled corrections of all other items."""
        if (stored := self._sentences.get(verdict.sentence_id)) is None:
            return None
        log = [x for x in self.logs[stored.id] if x.shown.kind == CORRECTIONS.name]
        outcomes = corrections_in_force(stored.sentence, settle(log, self.closed_rounds))
        others = (x for x in outcomes if x.verdict.item != verdict.item)
        return replace(stored, sentence=corrected(stored.sentence, others))

    @contextmanager
    def all_or_none(self) -> Iterator[None]:
        """If the block is refused, takes back the verdicts that it had recorded."""
        count = len(self._new)
        try:
            yield
        except ProjectError:
            while len(self._new) > count:
                verdict = self._new.pop()
                self.logs[verdict.sentence_id].pop()
                del self._sentence_of[verdict.uid]
            raise

    def record_along(self, verdict: AnyVerdict, implied: Iterable[AnyVerdict]) -> None:
        """Adds the verdicts that a recorded one implies. They are undone together with it."""
        for number, other in enumerate(implied):
            self.record(replace(other, purpose=verdict.purpose, uid=f"{verdict.uid}+{number}"))

    def narrowed(self, verdict: AnyVerdict) -> AnyVerdict:
        """A browser's verdict as it is to be logged, given labels that its card may have lacked.

        This is decided on arrival and not by the rule, so that stored verdicts keep their outcomes.
        """
        if (stored := self._sentence_for(verdict)) is None:
            return verdict
        log = [x for x in self.logs[stored.id] if x.shown.kind == verdict.shown.kind]
        if verdict.is_ruling:  # it may overrule whatever is unsettled
            others = [x.verdict for x in settle(log, self.closed_rounds) if x.accepted]
        else:  # other people's verdicts in an open round stay hidden
            by_reviewer = [x for x in log if x.reviewer == verdict.reviewer and x.affects_corpus]
            known = {x.uid for x in (*counted(log, self.closed_rounds), *by_reviewer)}
            others = standing([x for x in log if x.uid in known])
        return kind_of(verdict).narrowed(verdict, stored.sentence, others)

    def undo(self, reviewer: str, undone_uid: str, uid: str) -> None:
        """Reverses one of the reviewer's own verdicts, if it still stands."""
        log = self.logs[self._sentence_of[undone_uid]] if self.has(undone_uid) else []
        undone = next((verdict for verdict in log if verdict.uid == undone_uid), None)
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
        for verdict in [x for x in log if x is undone or x.uid.startswith(f"{undone_uid}+")]:
            about = reviewer, verdict.sentence_id, verdict.shown, Decision.UNDO
            new_uid = uid + verdict.uid.removeprefix(undone_uid)
            self.record(Verdict(*about, undoes=verdict.uid, uid=new_uid, round_id=undone.round_id))

    def store(self) -> None:
        """Writes the new verdicts, and the outcomes of their sentences."""
        for part in in_parts(self._new):
            verdicts.append(self.connection, part)
        changed = {verdict.sentence_id: self.logs[verdict.sentence_id] for verdict in self._new}
        _store_outcomes(self.connection, changed, self.closed_rounds)
        self._new = []


def record(connection: Connection, *new: AnyVerdict) -> None:
    """Checks and stores these verdicts."""
    ledger = Ledger(connection, (x.sentence_id for x in new), (x.uid for x in new))
    for verdict in new:
        ledger.record(verdict)
    ledger.store()


def resettle(connection: Connection, sentence_ids: Iterable[int]) -> None:
    """Works out these sentences' outcomes again from the log."""
    sentences = corpus.sentences_by_id(connection, sentence_ids).values()
    logs = _logs(connection, [sentence.id for sentence in sentences if not sentence.withdrawn])
    _store_outcomes(connection, logs, study.quorums(connection))


def stale_sentences(connection: Connection) -> set[int]:
    """The ids of the sentences whose stored outcomes do not follow from the log."""
    sentences = corpus.sentences_by_id(connection, verdicts.judged_sentences(connection)).values()
    logs = _logs(connection, [sentence.id for sentence in sentences if not sentence.withdrawn])
    quorums = study.quorums(connection)
    due = in_force(connection, [x for log in logs.values() for x in settle(log, quorums)])
    stored = [x for kind in KINDS.values() for x in verdicts.outcomes_of(connection, kind)]
    one, other = (
        {(x.verdict.sentence_id, x.verdict.uid, x.state) for x in y} for y in (due, stored)
    )
    return {sentence_id for sentence_id, _, _ in one ^ other}


def _logs(connection: Connection, sentence_ids: Iterable[int]) -> dict[int, list[AnyVerdict]]:
    logs = verdicts.logs(connection, sentence_ids)
    return {sentence_id: [x.verdict for x in log] for sentence_id, log in logs.items()}


def _store_outcomes(
    connection: Connection, logs: Mapping[int, list[AnyVerdict]], quorums: Quorums
) -> None:
    outcomes = [outcome for log in logs.values() for outcome in settle(log, quorums)]
    verdicts.set_outcomes(connection, logs, in_force(connection, outcomes))


def _check(verdict: AnyVerdict, stored: StoredSentence | None, types: Collection[str]) -> None:
    kind = kind_of(verdict)
    if stored is None:
        raise ProjectError("That sentence is not in this project. Reload the page.")
    if stored.withdrawn:
        raise ProjectError("That sentence's file has been withdrawn from the project.")
    if verdict.decision not in (*kind.decisions, Decision.UNDO):
        raise ProjectError(f'"{verdict.decision}" is no verdict on a {kind.name}. Reload the page.')
    if (verdict.accepted is not None) != (verdict.decision is Decision.ACCEPT):
        raise ProjectError(f"An acceptance, and no other verdict, names the accepted {kind.name}.")
    if max(len(verdict.comment), len(verdict.reason)) > MAX_COMMENT_LENGTH:
        raise ProjectError(f"Shorten the comment to {MAX_COMMENT_LENGTH} characters.")
    kind.check(verdict, stored.sentence, stored.position, types)
