"""What the verdicts so far say about the cards to come, without retraining.

A logistic regression starts from the scan's score and learns a shift for each word, type and
document. Its priors keep a shift near zero until several verdicts agree, and widen where the
verdicts show that words, types or documents really differ.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

Floats = NDArray[np.float64]

#: The first guess at the standard deviation, in log-odds, of the shift that cards alike in this
#: way share; and of the change in the slope.
SPREADS = {
    "slope": 0.25,
    "all": 0.4,
    "word": 0.4,
    "unlabelled_word": 1.5,
    "type": 0.15,
    "document": 0.15,
    "kind": 0.4,
}
#: A first guess weighs as much as this many well-measured shifts.
GUESS_WEIGHT = 2.0
REFITS = 2
#: However the verdicts fall, a better score from the scan stays better.
LEAST_SLOPE = 0.2
#: A word that has been rejected this many times in a row goes to the back of the queue.
REJECTIONS_IN_A_ROW = 10
LEAST_CHANCE = 1e-4


class Feedback:
    """Cards are rows with `score`, `word`, `type`, `document` and `new_word`."""

    def __init__(self, judged: pd.DataFrame) -> None:
        """`judged`, oldest first, also says if each was `accepted`, and `is_event` of any type."""
        latest = judged.groupby("word").tail(REJECTIONS_IN_A_ROW).groupby("word")["is_event"]
        tired = (latest.size() == REJECTIONS_IN_A_ROW) & ~latest.any()
        self._tired_words = tired.index[tired]
        self._seen = {name: keys.dropna().unique() for name, keys in _groups(judged).items()}
        design, start = self._design(judged), _log_odds(judged)
        accepted = judged["accepted"].to_numpy(dtype=float)
        group = np.repeat(np.arange(len(SPREADS)), [1, 1, *map(len, self._seen.values())])
        guesses = np.array([SPREADS[name] for name in ("slope", "all", *self._seen)]) ** 2
        shifts = _fit(design, start, accepted, guesses[group], np.zeros(len(group)))
        variances = guesses
        for _ in range(REFITS):  # MacKay's (1992) update, with a diagonal Hessian
            chances = expit(start + design @ shifts)
            evidence = design.power(2).T @ (chances * (1 - chances))
            measured = np.bincount(
                group, evidence / (evidence + 1 / variances[group]), len(guesses)
            )
            squares = np.bincount(group, shifts**2, len(guesses))
            variances = (squares + GUESS_WEIGHT * guesses) / (measured + GUESS_WEIGHT)
            shifts = _fit(design, start, accepted, variances[group], shifts)
        self._slope, self._level = 1 + shifts[0], shifts[1]
        self._shifts = {
            name: pd.Series(shifts[group == at], pd.Index(list(seen)))
            for at, (name, seen) in enumerate(self._seen.items(), start=2)
        }

    def rate(self, cards: pd.DataFrame) -> tuple[Floats, Floats]:
        """Each card's chance of being accepted, and the score that orders the queue."""
        odds = self._slope * _log_odds(cards) + self._level
        for name, keys in _groups(cards).items():
            odds += _looked_up(self._shifts[name], keys)
        chances = expit(odds).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
        tired = _looked_up(pd.Series(1.0, self._tired_words), cards["word"])
        return chances, chances * np.where(tired, LEAST_CHANCE, 1)

    def _design(self, cards: pd.DataFrame) -> sparse.csr_array:
        blocks = [sparse.coo_array(np.column_stack([_log_odds(cards), np.ones(len(cards))]))]
        for name, keys in _groups(cards).items():
            columns = pd.Index(self._seen[name]).get_indexer(keys)
            rows = np.flatnonzero(columns >= 0)
            shape = (len(cards), len(self._seen[name]))
            blocks.append(sparse.coo_array((np.ones(len(rows)), (rows, columns[rows])), shape))
        return sparse.hstack(blocks, format="csr")


def _fit(
    design: sparse.csr_array, start: Floats, accepted: Floats, variances: Floats, guess: Floats
) -> Floats:
    from scipy import optimize  # slow to import, and most commands fit nothing

    transposed = design.T.tocsr()

    def cost(shifts: Floats) -> tuple[float, Floats]:
        odds = start + design @ shifts
        misfit = (np.logaddexp(0, odds) - accepted * odds).sum()
        slope = transposed @ (expit(odds) - accepted) + shifts / variances
        return misfit + (shifts**2 / variances).sum() / 2, slope

    lowest = np.full(len(guess), -np.inf)
    lowest[0] = LEAST_SLOPE - 1
    bounds = optimize.Bounds(lowest)
    best: Floats = optimize.minimize(cost, guess, jac=True, method="TNC", bounds=bounds).x
    return best


def _looked_up(values: pd.Series, keys: pd.Series) -> Floats:
    """Zero for a key that is missing or has no value. Each distinct key is looked up once."""
    coded = keys.astype("category").cat
    own = np.append(values.reindex(coded.categories, fill_value=0).to_numpy(dtype=float), 0)
    found: Floats = own[coded.codes.to_numpy()]
    return found


def _groups(cards: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "word": cards["word"],
        # A word that the corpus never labels is either overlooked throughout or no trigger at all.
        "unlabelled_word": cards["word"].where(cards["new_word"].astype(bool)),
        "type": cards["type"],
        "document": cards["document"],
        "kind": cards["new_word"].astype(bool),
    }


def _log_odds(cards: pd.DataFrame) -> Floats:
    scores = cards["score"].to_numpy(dtype=float).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
    odds: Floats = logit(scores)
    return odds
