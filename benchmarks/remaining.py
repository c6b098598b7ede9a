"""Whether the estimate of what is left holds, and whether a goal called reached is reached.

Usage: python -m benchmarks.remaining CACHE_FOLDER CORPUS_FOLDER...

For speed, the many reviews run in memory on a real scan's queue, with the product's own feedback
and estimator. A few more run in a real project, with retrainings after the draw.
"""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.reviewer import SPLIT, Reviewer, as_cards, best_cards, scanned, second_pass_of
from ed_assist import Project
from ed_assist.research.second_pass import SecondPass
from ed_assist.review import estimator, order
from ed_assist.review.estimator import Estimate, Frame, Left, Sample
from ed_assist.review.feedback import Feedback
from ed_assist.review.remaining import SPACING, SPACING_TO_CONFIRM
from ed_assist.store.review_queue import CardFilter

REVIEWS, GOAL_REVIEWS, RESCANNED_REVIEWS = 200, 100, 8
TOP, DRAWN, GOAL = 100, 100, 0.9


def answered_queue(project: Project, second: SecondPass) -> pd.DataFrame:
    """A row for each card, best first, with whether the simulated reviewer would accept it."""
    reviewer, accepted = Reviewer(second), {}
    for card in as_cards(project.suggestions(SPLIT)):
        miss = reviewer.miss(card[0])
        reviewer.found.update(filter(None, [miss]))
        accepted[card[0].id] = miss is not None
    with project.database.read() as connection:
        cards = order.best_first(connection, CardFilter([SPLIT])).drop_duplicates("card")
    return cards.assign(accepted=cards["id"].map(accepted)).reset_index(drop=True)


def drawn(
    chances: estimator.Floats, answers: np.ndarray, size: int, random: np.random.Generator
) -> tuple[np.ndarray, Sample]:
    probabilities = estimator.draw_probabilities(chances, size)
    places = estimator.draw(probabilities, random)
    cards = [(float(chances[at]), float(probabilities[at]), bool(answers[at])) for at in places]
    return places, Sample(Frame.of(chances, probabilities), cards, int(answers[places].sum()))


def summary(results: list[tuple[Left, int]]) -> dict[str, float]:
    half_widths = [(left.high - left.low) / 2 / max(1, truth) for left, truth in results]
    return {
        "holds": float(np.mean([left.low <= truth <= left.high for left, truth in results])),
        "half_width_over_truth": float(np.median(half_widths)),
        "mean_estimate": float(np.mean([left.estimate for left, _ in results])),
        "mean_truth": float(np.mean([truth for _, truth in results])),
    }


def intervals(queue: pd.DataFrame, random: np.random.Generator) -> dict[str, float]:
    rest = queue[TOP:]
    chances, answers = Feedback(queue[:TOP]).rate(rest)[0], rest["accepted"].to_numpy()
    results = []
    for _ in range(REVIEWS):
        _, sample = drawn(chances, answers, DRAWN, random)
        left = Estimate.from_samples([sample], len(rest) - DRAWN).left()
        results.append((left, int(answers.sum()) - sample.found_since))
    return summary(results)


def review_to_goal(queue: pd.DataFrame, random: np.random.Generator) -> tuple[int, int]:
    """The cards read and the misses found when the goal is first called reached."""
    answers, is_open = queue["accepted"].to_numpy(), np.ones(len(queue), dtype=bool)
    judged: list[int] = []
    samples: list[tuple[Sample, int]] = []  # each with the misses found before it
    estimate, found, since_draw, next_fit = None, 0, 0, 0.0
    while is_open.any():
        if len(judged) >= next_fit:
            chances, next_fit = Feedback(queue.iloc[judged]).rate(queue)[0], 25 + 1.4 * len(judged)
        places = np.flatnonzero(is_open)
        is_close = estimate and found >= GOAL * (found + estimate.left().estimate)
        if is_drawn := since_draw + 1 >= (SPACING_TO_CONFIRM if is_close else SPACING):
            [at], sample = drawn(chances[places], answers[places], 1, random)
            samples.append((sample, found))
        else:
            at = chances[places].argmax()
        judged.append(card := int(places[at]))
        is_open[card], found = False, found + int(answers[card])
        since_draw = 0 if is_drawn else since_draw + 1
        if is_drawn:
            now = [replace(x, found_since=found - before) for x, before in samples]
            estimate = Estimate.from_samples(now, len(places) - 1)
        elif estimate:
            estimate = replace(
                estimate, total=estimate.total - int(answers[card]), cards=len(places) - 1
            )
        if estimate and estimate.reaches(GOAL, found):
            break
    return len(judged), found


def goals(queue: pd.DataFrame, random: np.random.Generator) -> dict[str, float]:
    """Simulates reviews to the goal. `fewest_cards` is for one with no draws and a perfect stop."""
    needed, judged = GOAL * queue["accepted"].sum(), queue[:0]
    while judged["accepted"].sum() < needed:
        rest = queue.drop(judged.index)
        judged = pd.concat([judged, order.in_order(rest, Feedback(judged))[:25]])
    cards, found = np.array([review_to_goal(queue, random) for _ in range(GOAL_REVIEWS)]).T
    return {
        "truly_reached": float((found >= needed).mean()),
        "median_cards": float(np.median(cards)),
        "fewest_cards": int((judged["accepted"].cumsum() < needed).sum()) + 1,
        "cards_in_queue": len(queue),
    }


def after_retraining(project: Project, second: SecondPass, scratch: Path) -> dict[str, float]:
    """Checks the estimate after top cards, a draw, a retraining, more cards and a retraining."""
    results = []
    for number in range(RESCANNED_REVIEWS):
        copy = Project(shutil.copytree(project.folder, scratch / str(number), symlinks=True))
        reviewer = Reviewer(second)
        reviewer.decide(copy, best_cards(copy, TOP))
        reviewer.decide(copy, as_cards(copy.suggestions(SPLIT, sample=DRAWN)))
        copy.scan()
        reviewer.decide(copy, best_cards(copy, TOP))
        copy.scan()
        misses = {reviewer.miss(card[0]) for card in as_cards(copy.suggestions(SPLIT))} - {None}
        left = copy.status()[SPLIT].left
        assert left is not None
        results.append((left, len(misses)))
    return summary(results)


def main(cache: Path, corpora: list[Path]) -> None:
    random = np.random.default_rng(0)
    for corpus in corpora:
        second = second_pass_of(corpus)
        with TemporaryDirectory() as scratch:
            project = scanned(corpus, second, 0, Path(scratch) / "first", cache / corpus.name)
            queue = answered_queue(project, second)
            print(corpus.name, "interval", json.dumps(intervals(queue, random)), flush=True)
            print(corpus.name, "goal", json.dumps(goals(queue, random)), flush=True)
            retrained = after_retraining(project, second, Path(scratch))
            print(corpus.name, "after retraining", json.dumps(retrained), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(argument) for argument in sys.argv[2:]])
