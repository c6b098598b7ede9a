"""The app's unseeded draws: an audit's sentences, a round's checks, and the queue's drawn cards."""

import random

import numpy as np

from ed_assist.review import remaining


def seed_draws():
    """Makes them the same on each run, so that a test cannot fail on a rare draw alone."""
    random.seed(0)
    remaining._random.bit_generator.state = np.random.default_rng(0).bit_generator.state
