"""The record of who judged what, and what they saw, from which a study's figures are counted."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from sqlalchemy import Connection

from ed_assist.core.item import Item
from ed_assist.core.kinds import Kind, kind_of
from ed_assist.core.verdict import AnyVerdict, Purpose
from ed_assist.review.rule import counted, not_undone
from ed_assist.store import corpus, study, verdicts
from ed_assist.store.study import RoundCard


class Setting(Enum):
    """What a person had before them when they gave a verdict."""

    BLIND = auto()  # a card that a round gave them, without scores or anyone's verdicts
    OPEN = auto()  # a suggestion outside a round, with its scores
    GROUP = auto()  # the lines of a concordance, which got one verdict together
    UNASKED = auto()  # no suggestion: somebody added the trigger, or corrected the label, unasked
    RULING = auto()  # the others' verdicts


@dataclass(frozen=True)
class Judgement:
    """A verdict that counts, with its setting."""

    verdict: AnyVerdict
    setting: Setting
    card: RoundCard | None = None  # only in a blind round


def read(connection: Connection, kind: Kind[Any, Any]) -> list[Judgement]:
    """The account of one kind of item, oldest first.

    It leaves out checks, what was undone, open rounds and withdrawn files.
    """
    closed, log = study.quorums(connection), verdicts.log_of(connection, kind)
    sentences = corpus.sentences_by_id(connection, (x.verdict.sentence_id for x in log))
    suggested = {x.verdict.item for x in log if x.was_suggested}
    assigned = dict(_assigned_cards(connection, closed))
    account = []
    for verdict in not_undone(counted((x.verdict for x in log), closed)):
        if sentences[verdict.sentence_id].withdrawn:
            continue
        is_review = verdict.purpose is Purpose.REVIEW and verdict.round_id is None
        if card := assigned.get((verdict.round_id, verdict.reviewer, verdict.item)):
            setting = Setting.BLIND
        elif verdict.is_ruling:
            setting = Setting.RULING
        elif verdict.group_uid:
            setting = Setting.GROUP
        else:
            setting = Setting.OPEN if is_review and verdict.item in suggested else Setting.UNASKED
        account.append(Judgement(verdict, setting, card))
    return account


def _assigned_cards(
    connection: Connection, round_ids: Iterable[int]
) -> Iterator[tuple[tuple[int | None, str, Item], RoundCard]]:
    """Yields ((round id, reviewer, item), card) for each card that these rounds assigned."""
    for round_id in round_ids:
        cards = study.round_cards(connection, round_id)
        for assignment in study.assignments(connection, round_id):
            if card := cards.get(assignment.card_id):
                yield (round_id, assignment.reviewer, card.item), card


def answers(account: Sequence[Judgement]) -> dict[Item, dict[str, Hashable]]:
    """The items that two or more people answered before adjudication, with their last answers.

    On an item that was judged blind, only the blind answers count. Unasked verdicts never do, since
    nobody else is asked about the item, and so nobody says no to it. Nor do those given in a group,
    since a concordance shows what others have accepted.
    """
    past_asking = {x.verdict.item for x in account if x.setting is Setting.BLIND}
    by_item: dict[Item, dict[str, Hashable]] = defaultdict(dict)
    for judgement in account:
        verdict, setting = judgement.verdict, judgement.setting
        if setting is Setting.RULING:
            past_asking.add(verdict.item)
        if setting is Setting.BLIND or (
            setting is Setting.OPEN and verdict.item not in past_asking
        ):
            by_item[verdict.item][verdict.reviewer] = kind_of(verdict).answer(verdict)
    return {item: by_person for item, by_person in by_item.items() if len(by_person) > 1}
