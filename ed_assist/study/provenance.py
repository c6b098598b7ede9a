"""Where the suggestions of missed triggers came from, and how many of them were judged."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.jobs.requests import settings_of
from ed_assist.models.triggers.settings import LearnFrom, Mode
from ed_assist.store import review_queue, scans, study
from ed_assist.store.review_queue import CardFilter
from ed_assist.store.scans import StoredScan
from ed_assist.study.account import Judgement, Setting


@dataclass(frozen=True)
class Finder:
    """A model that made suggestions. Scans that only retrained it have the same."""

    source: str  # "trained" on this corpus, or a saved "detector"
    name: str  # of the detector's file
    mode: Mode
    encoder: str
    seed: int
    #: The splits whose labels it was trained on, or else those that ordered its suggestions.
    learned_from: tuple[Split, ...]

    @classmethod
    def of(cls, scan: StoredScan) -> "Finder":
        settings, detector = settings_of(scan.settings), scan.summary.get("saved_detector", "")
        present = {*scan.splits.of_files.values(), *scan.splits.moved.values()}
        if settings.learn_from is LearnFrom.TRAIN and not detector:
            present &= {Split.TRAIN}
        return cls(
            "detector" if detector else "trained",
            detector,
            settings.mode,
            _public_name(settings.encoder),
            settings.seed,
            tuple(split for split in Split if split in present),
        )


def _public_name(model: str) -> str:
    """A model's name on the Hub or, for one in a folder, that folder's name without its path."""
    path = PureWindowsPath(model)  # it takes both kinds of slash
    return path.name if path.anchor else model


def finders(connection: Connection, judgements: Sequence[Judgement]) -> list[dict[str, Any]]:
    """The models whose suggestions were judged, and how often each was `retrained` on verdicts."""
    finished = scans.finished(connection)
    shown = {x.verdict.evidence.scan_id for x in judgements if x.verdict.evidence}
    round_ids = {x.verdict.round_id for x in judgements if x.card}
    for round_ in (x for x in study.rounds(connection) if x.id in round_ids):
        shown.update([x.id for x in finished if x.finished_at <= round_.opened_at][-1:])
    # A verdict from an earlier version does not name its scan.
    used = [scan for scan in finished if scan.id in shown or None in shown]
    retrained = Counter[Finder]()
    for scan in used:
        retrained[Finder.of(scan)] += bool(scan.summary["accepted"] + scan.summary["rejected"])
    return [vars(finder) | {"retrained": times} for finder, times in retrained.items()]


def coverage(
    connection: Connection, judgements: Sequence[Judgement], split_of: Mapping[int, Split]
) -> dict[str, Any]:
    """The words that were judged outside rounds, each counted once, and the words on offer.

    A suggested word that was judged both on a card and in a group counts as a card.
    """
    outside = [x for x in judgements if x.setting not in (Setting.BLIND, Setting.RULING)]
    outside = [x for x in outside if not x.verdict.round_id]
    in_groups = [x.verdict for x in outside if x.setting is Setting.GROUP]
    cards = {x.verdict.word for x in outside if x.setting is Setting.OPEN}
    grouped = {x.word for x in in_groups if x.evidence} - cards
    blind = {x.verdict.word for x in judgements if x.card}
    others = {x.verdict.word for x in outside} - cards - grouped - blind
    judged_splits = {split_of[sentence_id] for sentence_id, _ in cards | grouped}
    splits = [split for split in Split if split in judged_splits]
    decided = {x for x in cards | grouped | blind if split_of[x[0]] in judged_splits}
    return {
        "people": len({x.verdict.reviewer for x in outside}),
        "splits": splits,
        "suggested": len(decided) + _count_waiting(connection, splits, decided),
        "cards": len(cards),
        "in_groups": len(grouped),
        "not_suggested": len(others),
        "not_suggested_in_groups": len(others & {x.word for x in in_groups}),
        "groups": len({x.group_uid for x in in_groups}),
        "group_verdicts": len(in_groups),
    }


def _count_waiting(
    connection: Connection, splits: Sequence[Split], judged: Collection[review_queue.Word]
) -> int:
    """The queue's words in these splits, without the judged ones that have another type open."""
    if not splits:
        return 0
    queue = review_queue.undecided(connection, CardFilter(splits))
    again = review_queue.rows_of_words(queue, judged)
    return review_queue.count_cards(queue) - review_queue.count_cards(again)
