"""How many misses are left in the queue, and whether the review's goal has been reached.

Cards are drawn at random, for a script or among a reviewer's ordinary cards, and `estimator.py`
turns their verdicts into an estimate.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from itertools import compress

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.errors import ProjectError
from ed_assist.review import estimator, order
from ed_assist.review.estimator import Estimate, Frame, Left, Sample
from ed_assist.review.feedback import Feedback
from ed_assist.store import columns, project_settings, review_queue, scans, study, verdicts
from ed_assist.store.database import Database
from ed_assist.store.review_queue import CardFilter, Draw, DrawnCard, Word

#: One card in `SPACING` is drawn at random. While the goal seems reached but is not confirmed, only
#: more draws can end the review, so one in `SPACING_TO_CONFIRM` is.
SPACING, SPACING_TO_CONFIRM = 10, 2
#: Random cards are drawn in advance for this many of a reviewer's next cards.
CARDS_AHEAD = 40
#: A drawing serves one in this many of a team's reviewers.
DRAWINGS_PER_TEAM = 10
#: With fewer random cards the estimate says little, so only its interval is given.
FEW_DRAWS = 30
WORD = ["sentence_id", "start"]
_random = np.random.default_rng()


@dataclass(frozen=True)
class Outlook:
    """How far the review of some splits has come. Only words of the queue are counted."""

    splits: Sequence[Split]
    found: int
    drawn: int  # the decided cards that the estimate rests on
    left: Left | None  # None until cards have been drawn from each of the splits, and decided
    goal: float | None  # a share of the queue's misses
    reached: bool

    @property
    def spacing(self) -> int:
        """The number of cards in Review from one random card to the next."""
        if self.goal is None or self.left is None or self.reached:
            return SPACING
        seems_reached = self.found >= self.goal * (self.found + self.left.estimate)
        return SPACING_TO_CONFIRM if seems_reached else SPACING


class Estimates:
    """For each split, what its decided draws say."""

    def __init__(self, connection: Connection) -> None:
        queue = review_queue.undecided(connection, CardFilter())[["document", "card", *WORD]]
        finds, rescans = review_queue.accepted_words(connection), scans.turnovers(connection)
        self._goal = project_settings.goal(connection)
        self._is_partial = scans.is_provisional(connection)
        self._found = finds["split"].value_counts().to_dict()
        accepted = set(review_queue.words(finds))
        samples = defaultdict(list)
        since = {split: np.sort(finds["since"][finds["split"] == split]) for split in Split}
        for draw in _decided(connection, queue):
            later = [turnover for scan_id, turnover in rescans.items() if scan_id > draw.scan_id]
            for split, frame in draw.frames.items():
                cards = [x for x in draw.cards if x.split is split]
                found_before = int(np.searchsorted(since[split], draw.last_verdict_id, "right"))
                sample = Sample(
                    Frame(**frame),
                    [(x.chance, x.probability, x.word in accepted) for x in cards],
                    len(since[split]) - found_before,
                    [turnover[split] for turnover in later],
                )
                samples[split].append(sample)
        self._drawn = {split: sum(len(x.cards) for x in draws) for split, draws in samples.items()}
        self._cards = {
            split: review_queue.count_cards(review_queue.in_splits(connection, queue, [split]))
            for split in Split
        }
        self._estimates = {
            split: Estimate.from_samples(draws, self._cards[split])
            for split, draws in samples.items()
        }

    def left(self, split: Split) -> Left | None:
        return self._estimates[split].left() if split in self._estimates else None

    def outlook(self, splits: Sequence[Split]) -> Outlook:
        found = sum(self._found.get(split, 0) for split in splits)
        drawn = sum(self._drawn.get(split, 0) for split in splits)
        unfinished = [split for split in splits if self._cards[split]]
        is_covered = not self._is_partial and self._estimates.keys() >= set(unfinished)
        if not ((found or drawn) and is_covered):
            return Outlook(splits, found, drawn, None, self._goal, reached=False)
        estimate = Estimate.summed(self._estimates[split] for split in unfinished)
        reached = self._goal is not None and estimate.reaches(self._goal, found)
        return Outlook(splits, found, drawn, estimate.left(), self._goal, reached)


def outlook(connection: Connection) -> Outlook:
    """The outlook for the splits to revise."""
    return Estimates(connection).outlook(project_settings.revised_splits(connection))


def require_whole_scan(connection: Connection, purpose: str) -> None:
    """Refuses `purpose`, such as "A sample", while the queue has only early cards."""
    if scans.is_provisional(connection):
        raise ProjectError(
            f"{purpose} needs a finished scan, and only a part of the corpus has been scanned. "
            "Wait for the scan to end or, if it has stopped, scan again."
        )


def needs_a_steady_queue(connection: Connection) -> bool:
    """Whether a sample is being decided or a goal confirmed. A rescan would widen the interval."""
    scan_id, _ = review_queue.version(connection)
    samples = (x for x in review_queue.draws(connection) if len(x.cards) > 1)
    drawn = [card.word for x in samples if x.scan_id == scan_id for card in x.cards]
    if drawn and _undecided(drawn, review_queue.undecided(connection, CardFilter())):
        return True
    if project_settings.goal(connection) is None:
        return False
    current = outlook(connection)
    return current.reached or current.spacing == SPACING_TO_CONFIRM


def sample(database: Database, splits: Collection[Split], size: int) -> list[Word]:
    """The undecided words of a draw of this size. An unfinished one is given again, not redrawn."""
    if size < 1:
        raise ProjectError(f"A sample cannot have {size} cards. Ask for one or more.")
    with database.read() as connection:
        if study.any_round_open(connection):
            raise ProjectError("A round is open, and holds a part of the queue. Close it first.")
        require_whole_scan(connection, "A sample")
        position, queue = (
            review_queue.version(connection),
            review_queue.undecided(connection, CardFilter(splits)),
        )
        chances, _ = Feedback(order.judged_cards(connection)).rate(queue)
        cards = _cards_to_draw(connection, queue.assign(chance=chances))
        earlier = review_queue.draws(connection)
    if cards.empty:
        return []
    alike = (x for x in earlier if len(x.cards) == size and x.frames.keys() == set(cards["split"]))
    for draw in alike:
        if waiting := _undecided([card.word for card in draw.cards], queue):
            return waiting
    [draw] = _draw(cards, position, size, times=1)
    with database.write() as connection:
        review_queue.add_draws(connection, [draw])
    return [card.word for card in draw.cards]


def due(
    connection: Connection,
    reviewer: str,
    queue: pd.DataFrame,
    free: pd.DataFrame,
    spacing: int,
    reviewers: int = 1,
) -> tuple[dict[int, Word], list[Draw]]:
    """The drawn cards for a reviewer, by their places among the next cards, and any new draws.

    `queue` is the `rated_queue` of whole splits, and `free` the part open to this reviewer.
    New draws are made for some of the other `reviewers` too, since many cost little more than one.
    """
    if free.empty or study.any_round_open(connection) or scans.is_provisional(connection):
        return {}, []
    drawn = review_queue.drawn_words(connection)
    waiting, new = _undecided(drawn, free), []
    if len(waiting) < (needed := math.ceil(CARDS_AHEAD / spacing)):
        lacking = needed * math.ceil(reviewers / DRAWINGS_PER_TEAM) - len(waiting)
        cards = _cards_to_draw(connection, queue)
        new = _draw(cards, review_queue.version(connection), size=1, times=lacking)
        waiting = _undecided(waiting + [draw.cards[0].word for draw in new], free)
    # The cards are reordered after each verdict, so the count goes on from the last drawn one.
    latest, was_drawn = verdicts.latest_words(connection, reviewer, spacing - 1), set(drawn)
    since = next((at for at, word in enumerate(latest) if word in was_drawn), len(latest))
    return {spacing * (at + 1) - 1 - since: word for at, word in enumerate(waiting)}, new


def turnover(
    connection: Connection, before: pd.DataFrame, after: pd.DataFrame
) -> dict[Split, tuple[float, float]]:
    """For each split, the misses expected among the words that a scan adds, and those it drops.

    The two queues are as `order.best_first` gives them.
    """

    def expected(queue: pd.DataFrame, other: pd.DataFrame, split: Split) -> float:
        cards = review_queue.in_splits(connection, queue, [split]).drop_duplicates("card")
        in_both = np.isin(columns.word_keys(cards), columns.word_keys(other))
        return float(cards["chance"].to_numpy()[~in_both].sum())

    return {x: (expected(after, before, x), expected(before, after, x)) for x in Split}


def _cards_to_draw(connection: Connection, rated: pd.DataFrame) -> pd.DataFrame:
    """A row for each word of the queue, with its `chance` and `split`."""
    cards = rated[~rated["card"].duplicated().to_numpy()]
    documents = cards["document"].cat
    split_of = columns.documents(connection).set_index("id")["split"].astype("category")
    splits = split_of.reindex(documents.categories).array.take(documents.codes.to_numpy())
    return cards[[*WORD, "chance"]].assign(split=splits)


def _draw(cards: pd.DataFrame, position: tuple[int, int], size: int, times: int) -> list[Draw]:
    sentence_ids, starts, chances = (cards[name].to_numpy() for name in (*WORD, "chance"))
    probabilities, splits = estimator.draw_probabilities(chances, size), cards["split"].array
    frames = {
        split: asdict(Frame.of(chances[in_split], probabilities[in_split]))
        for split in Split
        if (in_split := splits == split.value).any()
    }

    def card(at: int) -> DrawnCard:
        word = int(sentence_ids[at]), int(starts[at])
        return DrawnCard(word, Split(splits[at]), float(chances[at]), float(probabilities[at]))

    return [
        Draw(*position, frames, list(map(card, estimator.draw(probabilities, _random))))
        for _ in range(times)
    ]


def _decided(connection: Connection, queue: pd.DataFrame) -> list[Draw]:
    """The draws that have no card left to decide."""
    every, (scan_id, _) = review_queue.draws(connection), review_queue.version(connection)
    in_queue = set(_undecided([card.word for draw in every for card in draw.cards], queue))
    # A rescan can bring a rejected word back under another type, which does not reopen its draw.
    outcomes = verdicts.outcomes(connection, {sentence_id for sentence_id, _ in in_queue})
    unjudged = in_queue - {x.verdict.word for x in outcomes}
    return [
        draw
        for draw in every
        for waiting in [in_queue if draw.scan_id == scan_id else unjudged]
        if waiting.isdisjoint(card.word for card in draw.cards)
    ]


def _undecided(words: Sequence[Word], queue: pd.DataFrame) -> list[Word]:
    """Those of these words that have a card in the queue, each once."""
    is_open = pd.Index(columns.keys_of(words)).isin(columns.word_keys(queue))
    return list(dict.fromkeys(compress(words, is_open)))
