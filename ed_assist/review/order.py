"""The queue's order as verdicts have changed it, and how well its chances have matched them."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.core.evidence import Evidence, Signals
from ed_assist.core.item import Suggestion
from ed_assist.core.verdict import State
from ed_assist.models.triggers.settings import LearnFrom
from ed_assist.review import reuse
from ed_assist.review.feedback import SIGNALS, Feedback
from ed_assist.store import review_queue, scans, suggestions, verdicts
from ed_assist.store.database import Database
from ed_assist.store.review_queue import CardFilter
from ed_assist.store.scans import StoredScan
from ed_assist.store.verdicts import StoredOutcome

JUDGED = [
    "score",
    "new_word",
    "word",
    "type",
    "document",
    "accepted",
    "shown",
    "in_scores",
    *SIGNALS,
]
#: With more verdicts than this, fitting takes long enough to hold up a team.
MANY_VERDICTS = 2000
RELIABILITY_BINS = 10
#: The columns that a queue needs once it has been rated.
_DEALT_BY = ["id", "sentence_id", "start", "card", "type", "document", "confidence"]


def judged_cards(connection: Connection, *, outdated: bool | None = None) -> pd.DataFrame:
    """A row for each settled word of the queue, oldest first, as `Feedback` takes them.

    A word is `accepted` if any type was, and `shown` is the chance that its card showed. Scores
    from before format 0007 are on another scale, so they are used only for a scan that is
    `outdated` too. A verdict on a type with few labels is `in_scores` once a scan has read it.
    """
    outdated = scans.is_outdated(connection) if outdated is None else outdated
    by_word: defaultdict[tuple[int, int], list[tuple[Evidence, StoredOutcome]]] = defaultdict(list)
    for outcome in verdicts.outcomes(connection):
        verdict, is_settled = outcome.verdict, outcome.state is not State.UNSETTLED
        if is_settled and verdict.evidence and (verdict.evidence.signals is None) == outdated:
            by_word[verdict.sentence_id, verdict.shown.start].append((verdict.evidence, outcome))
    rows, scan = [], scans.latest(connection)
    for judged in by_word.values():
        evidence, best = max(judged, key=lambda pair: pair[0].score)
        accepted = any(outcome.accepted for _, outcome in judged)
        card = evidence.score, evidence.new_word, best.word, best.verdict.shown.type
        answer = best.document_id, accepted, evidence.accept_probability
        signals = evidence.signals or Signals()
        in_scores = signals.few_labels > 0 and _has_learned(scan, evidence, best.split)
        rows.append((*card, *answer, in_scores, *signals))
    return pd.DataFrame(rows, columns=JUDGED)


def _has_learned(scan: StoredScan | None, judged: Evidence, split: Split) -> bool:
    """Whether the scan came after the one that made a judged card, and learned from its split."""
    if scan is None or judged.scan_id == scan.id:
        return False
    return split is Split.TRAIN or scan.settings["learn_from"] == LearnFrom.ALL


def recent_feedback(database: Database, *, large_team: bool = False) -> Feedback:
    """The model of the verdicts so far. In a large project or team it may be seconds old."""

    def fit() -> Feedback:
        with database.read() as connection:
            judged = judged_cards(connection)
        return Feedback(judged)

    with database.read() as connection:
        is_slow = large_team or verdicts.last_id(connection) > MANY_VERDICTS
    return reuse.recent((database, "feedback"), fit, may_reuse=is_slow)


@dataclass
class _RatedQueue:
    rows: pd.DataFrame
    last_verdict_id: int  # the rows were undecided at this verdict


def rated_queue(
    database: Database, card_filter: CardFilter, feedback: Feedback, *, large_team: bool
) -> pd.DataFrame:
    """The undecided suggestions with their `chance` and `order`, not sorted.

    A large team shares the ratings for some seconds. What it has decided since is taken out.
    """

    def rate() -> _RatedQueue:
        last_verdict_id = verdicts.last_id(connection)
        queue = review_queue.undecided(connection, card_filter)
        return _RatedQueue(_rated(queue, feedback, _DEALT_BY), last_verdict_id)

    with database.read(snapshot=False) as connection:
        if not large_team:
            return rate().rows
        key = database, repr((card_filter, review_queue.scan_version(connection)))
        shared, last_verdict_id = (
            reuse.recent(key, rate, may_reuse=True),
            verdicts.last_id(connection),
        )
        shared.rows = review_queue.still_undecided(connection, shared.rows, shared.last_verdict_id)
        shared.last_verdict_id = last_verdict_id
        return shared.rows


def best_first(connection: Connection, card_filter: CardFilter) -> pd.DataFrame:
    """The undecided suggestions as `in_order` gives them."""
    feedback = Feedback(judged_cards(connection))
    return in_order(review_queue.undecided(connection, card_filter), feedback)


def best_words(cards: pd.DataFrame, feedback: Feedback, count: int) -> pd.DataFrame:
    """The best row of each of the `count` best words."""
    return best_rated(_rated(cards, feedback), count)


def best_rated(rated: pd.DataFrame, count: int) -> pd.DataFrame:
    """`best_words` of rows that have their `order`, found without sorting the whole queue."""
    order, rows = rated["order"].to_numpy(), max(count, 1)
    while True:
        rows = min(4 * rows, len(rated))
        top = order >= (np.partition(order, -rows)[-rows] if rows else 0)
        words = _sorted(rated[top]).drop_duplicates("card")
        if len(words) >= count or rows == len(rated):
            return words.head(count)


def in_order(cards: pd.DataFrame, feedback: Feedback) -> pd.DataFrame:
    """The cards, best first, with each one's `chance` and `order`."""
    return _sorted(_rated(cards, feedback))


def _rated(
    cards: pd.DataFrame, feedback: Feedback, columns: list[str] | None = None
) -> pd.DataFrame:
    chance, order = feedback.rate(cards)
    return (cards[columns] if columns else cards).assign(chance=chance, order=order)


def _sorted(rated: pd.DataFrame) -> pd.DataFrame:
    return rated.iloc[np.argsort(-rated["order"].to_numpy(), kind="stable")]


def suggestions_with_chances(connection: Connection, ids: list[int]) -> list[Suggestion]:
    """The suggestions with these ids, decided or not, each with its current chance."""
    table = review_queue.scan_table(connection)
    cards = table[table["id"].isin(ids)]
    chances = dict(zip(cards["id"], Feedback(judged_cards(connection)).rate(cards)[0], strict=True))
    return [
        _with_chance(suggestion, chances.get(suggestion.id))
        for suggestion in suggestions.by_ids(connection, ids)
    ]


def as_suggestions(connection: Connection, cards: pd.DataFrame) -> list[Suggestion]:
    """The suggestions for these rows of `best_first`, each with its row's chance."""
    stored = suggestions.by_ids(connection, cards["id"].tolist())
    return list(map(_with_chance, stored, cards["chance"]))


def _with_chance(suggestion: Suggestion, chance: float | None) -> Suggestion:
    if suggestion.evidence is None or chance is None:
        return suggestion
    return replace(
        suggestion, evidence=replace(suggestion.evidence, accept_probability=float(chance))
    )


def reliability(judged: pd.DataFrame) -> pd.DataFrame:
    """The `judged_cards` in bins by chance: the mean `shown`, the share `accepted`, the `cards`."""
    known = judged[["shown", "accepted"]].dropna().astype(float)
    bins = known.groupby(
        (known["shown"] * RELIABILITY_BINS).astype(int).clip(0, RELIABILITY_BINS - 1)
    )
    return bins.mean().assign(cards=bins.size()).reset_index(drop=True)


def calibration_error(bins: pd.DataFrame) -> float:
    """The mean gap between the chance shown and the share accepted."""
    gaps = (bins["shown"] - bins["accepted"]).abs()
    return float((gaps * bins["cards"]).sum() / bins["cards"].sum())
