"""Where the suggestions of missed triggers came from, and how many of them were judged."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.jobs.requests import settings_of
from ed_assist.jobs.summary import SourceKind
from ed_assist.models.triggers.settings import LearnFrom, Mode
from ed_assist.review import rechecks
from ed_assist.store import review_queue, scans, study
from ed_assist.store.review_queue import CardFilter
from ed_assist.store.scans import StoredScan
from ed_assist.study.account import Judgement, Setting


@dataclass(frozen=True)
class Finder:
    """A source of suggestions. Scans that only retrain a model have the same one."""

    #: Our model, "trained" here or a saved "detector"; the types' "descriptions"; a `SourceKind`.
    kind: str
    name: str  # of its encoder, or of the user's model
    mode: Mode | None = None
    seed: int | None = None
    learned_from: tuple[Split, ...] = ()


def _finders_of(scan: StoredScan, splits: tuple[Split, ...]) -> Iterator[Finder]:
    settings, summary = settings_of(scan.settings), scan.summary
    encoder, sources = _public_name(settings.encoder), summary.get("sources", [])
    own = [source for source in sources if source["kind"] != SourceKind.BUILT_IN]
    has_built_in = not own or len(own) < len(sources)
    if has_built_in and summary.get("saved_detector"):
        yield Finder("detector", encoder, settings.mode, settings.seed)
    elif has_built_in and summary.get("trained", True):
        mode = Mode.QUICK if scan.provisional else settings.mode
        yield Finder("trained", encoder, mode, settings.seed, splits)
    yield from (Finder(source["kind"], source["name"]) for source in own)
    if summary.get("described"):
        yield Finder("descriptions", encoder)


def _splits_seen(scan: StoredScan, labelled: Collection[Split]) -> tuple[Split, ...]:
    """The splits whose labels a scan trained on, or ranked its suggestions with."""
    seen = {*scan.splits.of_files.values(), *scan.splits.moved.values()} & set(labelled)
    is_strict = settings_of(scan.settings).learn_from is LearnFrom.TRAIN
    if is_strict and not scan.summary.get("saved_detector"):
        seen &= {Split.TRAIN}
    return tuple(split for split in Split if split in seen)


def _public_name(model: str) -> str:
    """A model's name on the Hub or, for one in a folder, that folder's name without its path."""
    path = PureWindowsPath(model)  # it takes both kinds of slash
    return path.name if path.anchor else model


def suggesting(
    connection: Connection, judgements: Sequence[Judgement], labelled: Collection[Split]
) -> dict[str, Any]:
    """The scans whose suggestions were judged: their `finders`, and what they had learned from."""
    finished = scans.finished(connection)
    shown = {getattr(x.verdict.evidence, "scan_id", None) for x in judgements if x.verdict.evidence}
    round_ids = {x.verdict.round_id for x in judgements if x.card}
    for round_ in (x for x in study.rounds(connection) if x.id in round_ids):
        shown.update([x.id for x in finished if x.finished_at <= round_.opened_at][-1:])
    # A verdict on a label, or from an earlier version, does not name its scan.
    used = [scan for scan in finished if scan.id in shown or None in shown]
    seen = {scan.id: _splits_seen(scan, labelled) for scan in used}
    return {
        "finders": list(
            dict.fromkeys(x for scan in used for x in _finders_of(scan, seen[scan.id]))
        ),
        "labels_seen": [split for split in Split if any(split in x for x in seen.values())],
        "retrained": sum(bool(x.summary["accepted"] + x.summary["rejected"]) for x in used),
    }


def coverage(
    connection: Connection, judgements: Sequence[Judgement], split_of: Mapping[int, Split]
) -> dict[str, Any]:
    """The words on offer, and those judged outside rounds, each as it was first judged."""
    outside = [x for x in judgements if x.setting not in (Setting.BLIND, Setting.RULING)]
    outside = [x for x in outside if not x.verdict.round_id]
    in_groups = [x.verdict for x in outside if x.setting is Setting.GROUP]
    first = {x.verdict.word: x for x in reversed(outside)}
    cards = {word for word, x in first.items() if x.setting is Setting.OPEN}
    grouped = {
        word for word, x in first.items() if x.setting is Setting.GROUP and x.verdict.evidence
    }
    blind = {x.verdict.word for x in judgements if x.card}
    others = first.keys() - cards - grouped - blind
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
        **rechecks.agreement(connection)._asdict(),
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
