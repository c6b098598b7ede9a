"""What the verdicts so far say about the cards to come, without retraining.

A logistic regression starts from the scan's score. It learns a correction to the weight of every
signal, and a shift for each word, stem, ending, type and document. Its priors keep a correction
near zero until several verdicts agree, and widen where the verdicts show that groups really differ.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy  # it loads a subpackage on first use, and most commands fit nothing
from numpy.typing import NDArray

from ed_assist.core.evidence import Signals

Floats = NDArray[np.float64]
SIGNALS = list(Signals._fields)


@dataclass(frozen=True)
class Group:
    """Cards that are alike in one way, and so share a shift in their log-odds."""

    column: str
    spread: float  # the prior standard deviation of a shift
    key: Callable[[pd.Index], pd.Index] = lambda values: values
    only: str = ""  # a column; where it is 0 or False, the card is in no such group


GROUPS = (
    Group("word", 0.6),
    Group("word", 0.5, lambda words: words.str[:5]),
    Group("word", 0.4, lambda words: words.str[-3:]),
    # A word that the corpus never labels is either overlooked throughout or no trigger at all.
    Group("word", 0.8, only="new_word"),
    Group("new_word", 0.3),
    Group("type", 0.3),
    Group("document", 0.3),
    # No trained model has told the documents that matter from those that only share their words.
    Group("document", 1.0, only="few_labels"),
)
#: Prior standard deviations: of the shift that all cards share, of the change in the slope of the
#: scan's log-odds, and of the change in each signal's weight.
LEVEL_SPREAD, SLOPE_SPREAD = 1.0, 0.2
SIGNAL_SPREADS = Signals(
    margin=0.075,
    log_chance=0.15,
    spelling=0.075,
    label_rate=0.15,
    length=0.3,
    unannotated=1.0,
    labelled=1.0,
    uses=0.15,
    bare_sentence=0.45,
    beside_label=0.45,
    capitalized=0.45,
    disagreement=0.1,
    few_labels=0.7,
)
#: A group's prior spread weighs as much as this many well-measured shifts.
PRIOR_WEIGHT = 4.0
REFITS = 2
#: The lowest weight of the scan's log-odds, so that verdicts never reverse the scan's order.
LEAST_SLOPE = 0.2
#: A word that has been rejected this many times in a row goes to the back of the queue.
REJECTIONS_IN_A_ROW = 10
#: While a type has few labels, the first card of that type, and the first of each word, move up by
#: these log-odds. The n-th moves up by 1/sqrt(n) as much. So the queue goes round the types, and
#: asks about a new word before it repeats a known one. A type's bonus doubles while all its
#: judged cards are rejected, so that a poor start does not leave it unfound.
FIRST_CARD_BONUS = {"word": 0.5, "type": 3.0}
LEAST_CHANCE = 1e-4
#: With fewer verdicts the chances still order the cards, but are not shown as a forecast.
VERDICTS_TO_CALIBRATE = 30


class Feedback:
    """Rates cards: rows with `score`, `word`, `type`, `document`, `new_word` and the signals."""

    def __init__(self, judged: pd.DataFrame) -> None:
        """`judged` has a row for each word, oldest first, and says if it was `accepted`.

        A verdict that is marked `in_scores` has already changed the scores of the words like it.
        It is fitted only for its document's shift, which a scan does not learn.
        """
        self.is_calibrated = len(judged) >= VERDICTS_TO_CALIBRATE
        latest = judged.groupby("word").tail(REJECTIONS_IN_A_ROW).groupby("word")["accepted"]
        always_rejected = (latest.size() == REJECTIONS_IN_A_ROW) & ~latest.any()
        self._judged = {column: judged[column].value_counts() for column in FIRST_CARD_BONUS}
        self._found_types = judged["type"][judged["accepted"].to_numpy(dtype=bool)].unique()
        self._rejected_words = always_rejected.index[always_rejected]

        # Centred, so that the general level is not mistaken for the effect of a signal.
        signals = _signals(judged)
        is_new = ~np.asarray(judged.get("in_scores", np.zeros(len(judged))), dtype=bool)
        self._centre = signals[is_new].sum(axis=0) / max(1, is_new.sum())
        shared_part = np.column_stack([np.ones(len(judged)), signals - self._centre])
        blocks, seen = [shared_part * is_new[:, None]], []
        for group in GROUPS:
            keys, places = _keys(group, judged)
            if group.column != "document":
                places = np.where(is_new, places, -1)
            codes, distinct = pd.factorize(keys[places[places >= 0]])
            cells = np.ones(len(codes)), (np.flatnonzero(places >= 0), codes)
            blocks.append(scipy.sparse.coo_array(cells, (len(judged), len(distinct))))
            seen.append(distinct)
        design = scipy.sparse.hstack(blocks, format="csr")
        accepted = judged["accepted"].to_numpy(dtype=float)
        sizes = [len(distinct) for distinct in seen]
        weights = _fit(design, signals[:, 0], accepted, sizes)
        shared, *shifts = np.split(weights, len(weights) - np.cumsum(sizes[::-1])[::-1])
        self._level, self._weights = shared[0], shared[1:]
        self._shifts = [pd.Series(*pair) for pair in zip(shifts, seen, strict=True)]

    def rate(self, cards: pd.DataFrame) -> tuple[Floats, Floats]:
        """Each card's chance of being accepted, and the score that orders the queue."""
        signals = _signals(cards)
        odds = signals[:, 0] + signals @ self._weights + self._level - self._centre @ self._weights
        for group, shifts in zip(GROUPS, self._shifts, strict=True):
            keys, places = _keys(group, cards)
            odds += np.append(shifts.reindex(keys, fill_value=0).to_numpy(dtype=float), 0)[places]
        chances = scipy.special.expit(odds).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
        at_back = cards["word"].isin(self._rejected_words).to_numpy()
        order = chances * np.where(at_back, LEAST_CHANCE, 1)
        if (few := cards["few_labels"].to_numpy() > 0).any():
            order[few] = self._with_bonuses(cards[few], order[few])
        return chances, order

    def _with_bonuses(self, cards: pd.DataFrame, order: Floats) -> Floats:
        """The order with `FIRST_CARD_BONUS`. Judged cards count as the first of their groups."""
        odds = scipy.special.logit(order)
        for column, bonus in FIRST_CARD_BONUS.items():
            values = cards[column].to_numpy(dtype=object)
            place = pd.Series(odds).groupby(values).rank(method="first", ascending=False)
            judged = self._judged[column].reindex(values, fill_value=0).to_numpy()
            bonuses = bonus * cards["few_labels"].to_numpy() / np.sqrt(judged + place.to_numpy())
            if column == "type":
                bonuses[(judged > 0) & ~cards["type"].isin(self._found_types).to_numpy()] *= 2
            odds += bonuses
        with_bonuses: Floats = scipy.special.expit(odds)
        return with_bonuses


def _signals(cards: pd.DataFrame) -> Floats:
    """[cards, 1 + signals], with the scan's own log-odds first."""
    scores = cards["score"].to_numpy(dtype=float).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
    return np.column_stack([scipy.special.logit(scores), cards[SIGNALS].to_numpy(dtype=float)])


def _keys(group: Group, cards: pd.DataFrame) -> tuple[pd.Index, NDArray[np.int64]]:
    """The key of each distinct value, and each card's place among them, or -1 if it has none."""
    values = cards[group.column].astype("category").cat
    places: NDArray[np.int64] = values.codes.to_numpy().astype(np.int64)
    if group.only:
        places = np.where(cards[group.only].to_numpy(dtype=bool), places, -1)
    return group.key(values.categories) if len(cards) else values.categories, places


def _fit(
    design: "scipy.sparse.csr_array", start: Floats, accepted: Floats, sizes: list[int]
) -> Floats:
    """The weights of the level, the slope, the signals, and then `sizes` shifts for each group."""
    fixed = np.array([LEVEL_SPREAD, SLOPE_SPREAD, *SIGNAL_SPREADS]) ** 2
    priors = np.array([group.spread for group in GROUPS]) ** 2
    group_of = np.repeat(np.arange(len(GROUPS)), sizes)
    variances = priors
    weights = _most_probable(design, start, accepted, np.append(fixed, priors[group_of]))
    for _ in range(REFITS):  # MacKay's (1992) update of the spreads, with a diagonal Hessian
        chances = scipy.special.expit(start + design @ weights)
        evidence = (design.power(2).T @ (chances * (1 - chances)))[len(fixed) :]
        share_measured = evidence / (evidence + 1 / variances[group_of])
        measured = np.bincount(group_of, share_measured, len(GROUPS))
        squares = np.bincount(group_of, weights[len(fixed) :] ** 2, len(GROUPS))
        variances = (squares + PRIOR_WEIGHT * priors) / (measured + PRIOR_WEIGHT)
        all_variances = np.append(fixed, variances[group_of])
        weights = _most_probable(design, start, accepted, all_variances, weights)
    return weights


def _most_probable(
    design: "scipy.sparse.csr_array",
    start: Floats,
    accepted: Floats,
    variances: Floats,
    guess: Floats | None = None,
) -> Floats:
    """Logistic regression from the log-odds `start`, with a normal prior on each weight."""
    transposed = design.T.tocsr()

    def cost(weights: Floats) -> tuple[float, Floats]:
        odds = start + design @ weights
        misfit = (np.logaddexp(0, odds) - accepted * odds).sum()
        slope = transposed @ (scipy.special.expit(odds) - accepted) + weights / variances
        return misfit + (weights**2 / variances).sum() / 2, slope

    lowest = np.full(len(variances), -np.inf)
    lowest[1] = LEAST_SLOPE - 1
    guess = np.zeros(len(variances)) if guess is None else guess
    best: Floats = scipy.optimize.minimize(
        cost, guess, jac=True, method="TNC", bounds=scipy.optimize.Bounds(lowest)
    ).x
    return best
