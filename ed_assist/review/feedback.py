"""What the verdicts so far say about the cards to come, without retraining.

A logistic regression starts from the scan's score and learns a shift for each word, type and
document. Its priors keep a shift near zero until several verdicts agree.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize, sparse
from scipy.special import expit, logit

#: The prior standard deviation, in log-odds, of the shift that cards alike in this way share.
SPREADS = {"word": 0.7, "unlabelled_word": 1.0, "type": 0.3, "document": 0.3, "kind": 1.0}
OVERALL_SPREAD = 1.0
SLOPE_SPREAD = 0.3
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
        spreads = np.repeat(
            [SLOPE_SPREAD, OVERALL_SPREAD, *(SPREADS[name] for name in self._seen)],
            [1, 1, *map(len, self._seen.values())],
        )
        design, start = self._design(judged), _log_odds(judged)
        accepted = judged["accepted"].to_numpy(dtype=float)

        def cost(shifts: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            odds = start + design @ shifts
            misfit = (np.logaddexp(0, odds) - accepted * odds).sum()
            slope = design.T @ (expit(odds) - accepted) + shifts / spreads**2
            return misfit + ((shifts / spreads) ** 2).sum() / 2, slope

        lowest = np.full(len(spreads), -np.inf)
        lowest[0] = LEAST_SLOPE - 1
        self._shifts = optimize.minimize(
            cost, np.zeros(len(spreads)), jac=True, method="TNC", bounds=optimize.Bounds(lowest)
        ).x

    def rate(self, cards: pd.DataFrame) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each card's chance of being accepted, and the score that orders the queue."""
        chances = expit(_log_odds(cards) + self._design(cards) @ self._shifts)
        chances = chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
        return chances, chances * np.where(cards["word"].isin(self._tired_words), LEAST_CHANCE, 1)

    def _design(self, cards: pd.DataFrame) -> sparse.csr_array:
        blocks = [sparse.coo_array(np.column_stack([_log_odds(cards), np.ones(len(cards))]))]
        for name, keys in _groups(cards).items():
            columns = pd.Index(self._seen[name]).get_indexer(keys)
            rows = np.flatnonzero(columns >= 0)
            shape = (len(cards), len(self._seen[name]))
            blocks.append(sparse.coo_array((np.ones(len(rows)), (rows, columns[rows])), shape))
        return sparse.hstack(blocks, format="csr")


def _groups(cards: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "word": cards["word"],
        # A word that the corpus never labels is either overlooked throughout or no trigger at all.
        "unlabelled_word": cards["word"].where(cards["new_word"].astype(bool)),
        "type": cards["type"],
        "document": cards["document"],
        "kind": cards["new_word"].astype(bool),
    }


def _log_odds(cards: pd.DataFrame) -> NDArray[np.float64]:
    scores = cards["score"].to_numpy(dtype=float).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
    odds: NDArray[np.float64] = logit(scores)
    return odds
