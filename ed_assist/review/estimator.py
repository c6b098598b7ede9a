"""How many misses are left in a queue, from cards that were drawn at random.

Verdicts on the top of a ranking say little about its tail. So some cards are drawn with known
probabilities, and each one's verdict is weighed by the inverse (Horvitz and Thompson, 1952). What
is weighed is the verdict's difference from the card's predicted chance, which varies less. The
estimate is unbiased however wrong those chances are; good ones only make the interval narrower.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

#: For the draw, chances are held within these bounds, so that every card can come up.
CHANCE_BOUNDS = 0.005, 0.5
#: Normal quantiles: of the 95% interval, and of the stricter bound that a goal must meet because
#: it is checked after every card.
INTERVAL_Z = NormalDist().inv_cdf(0.975)
GOAL_Z = NormalDist().inv_cdf(0.995)


@dataclass(frozen=True)
class Frame:
    """One split's undecided cards, as they were when a draw was made from them."""

    expected: float  # the sum of their chances
    variance: float  # of the draw's estimate, if those chances are right
    weight: float  # how many undrawn cards a drawn one stands for, on average over all of them

    @classmethod
    def of(cls, chances: Floats, probabilities: Floats) -> "Frame":
        undrawn = 1 / probabilities - 1
        variance = (chances * (1 - chances) * undrawn).sum()
        return cls(float(chances.sum()), float(variance), float(undrawn.mean()))


@dataclass(frozen=True)
class Sample:
    """What one draw says about one split."""

    frame: Frame
    #: Each drawn card of the split: its chance, its probability of being drawn, and its verdict.
    cards: Sequence[tuple[float, float, bool]]
    #: The misses that have left the queue since, by being accepted. Drawn ones count too.
    found_since: int
    #: For each rescan since: the misses expected among the words that it added to the queue, and
    #: among those that it dropped.
    rescans: Sequence[tuple[float, float]] = ()


@dataclass(frozen=True)
class Left:
    """The estimated number of missed triggers left in the queue, with a 95% interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    total: float
    variance: float
    weight: float  # what one more miss, anywhere in the queue, would add to the variance
    cards: int  # undecided

    @classmethod
    def from_samples(cls, samples: Sequence[Sample], cards: int) -> "Estimate":
        """One split's estimate: the samples' mean, weighted by inverse expected variance."""
        shares = np.array([1 / (sample.frame.variance + 1e-9) for sample in samples])
        total = variance = weight = rescan_error = 0.0
        for sample, share in zip(samples, (shares / shares.sum()).tolist(), strict=True):
            errors = [((yes - chance) / drawn, drawn) for chance, drawn, yes in sample.cards]
            then = sample.frame.expected + sum(error for error, _ in errors)
            change = sum(added - dropped for added, dropped in sample.rescans)
            total += share * (then - sample.found_since + change)
            variance += share**2 * sum(error**2 * (1 - drawn) for error, drawn in errors)
            weight += share**2 * sample.frame.weight
            # No draw has checked the chances of a rescan's words, so they may be wholly wrong.
            squares = sum(x + x**2 for rescan in sample.rescans for x in rescan)
            rescan_error += share * math.sqrt(squares)
        return cls(total, variance + rescan_error**2, weight, cards)

    @classmethod
    def summed(cls, estimates: Iterable["Estimate"]) -> "Estimate":
        """The estimate for several splits together."""
        parts = list(estimates)
        cards = sum(part.cards for part in parts)
        return cls(
            sum(part.total for part in parts),
            sum(part.variance for part in parts),
            sum(part.weight * part.cards for part in parts) / max(1, cards),
            cards,
        )

    def left(self) -> Left:
        """The estimate with its 95% interval.

        The upper end supposes that any further misses are spread like those already estimated. It
        is never below the bound for a sample in which no card was a miss.
        """
        total = min(max(self.total, 0), self.cards)
        low = total - INTERVAL_Z * math.sqrt(self.variance)
        typical_weight = min(self.variance / total, self.weight) if total else self.weight
        high = max(self._upper_bound(INTERVAL_Z, typical_weight), INTERVAL_Z**2 * self.weight)
        return Left(total, max(low, 0), min(high, self.cards))

    def reaches(self, goal: float, found: int) -> bool:
        """Whether, with confidence, `found` is at least this share of the queue's misses.

        This is stricter than the interval: further misses may be anywhere in the queue.
        """
        return found >= goal * (found + min(self._upper_bound(GOAL_Z, self.weight), self.cards))

    def _upper_bound(self, z: float, weight: float) -> float:
        """A score bound like Wilson's, where each further miss adds `weight` to the variance."""
        skew = z**2 * weight / 2
        return max(self.total, 0) + skew + math.sqrt(skew**2 + z**2 * self.variance)


def draw_probabilities(chances: Floats, size: int) -> Floats:
    """Each card's probability of being among `size` drawn ones.

    It is proportional to the standard deviation of the card's verdict, to minimise the variance.
    """
    bounded = chances.clip(*CHANCE_BOUNDS)
    spreads = np.sqrt(bounded * (1 - bounded))
    probabilities = np.ones(len(chances))
    certain = np.full(len(chances), size >= len(chances))
    while not certain.all():
        rest = spreads[~certain]
        probabilities[~certain] = (size - certain.sum()) * rest / rest.sum()
        if probabilities.max() <= 1:
            break
        certain = probabilities >= 1
        probabilities[certain] = 1
    return probabilities


def draw(probabilities: Floats, random: np.random.Generator) -> NDArray[np.intp]:
    """The places of the drawn cards, by systematic sampling in a random order (Madow, 1949)."""
    order = random.permutation(len(probabilities))
    ends = np.cumsum(probabilities[order])
    points = random.random() + np.arange(round(ends[-1]))
    hit = np.searchsorted(ends, points, side="right").clip(max=len(order) - 1)
    return order.take(np.unique(hit))
