"""Retraining from where the last whole training ended, when few labels have changed since.

Each retraining starts from that same point, not from the retraining before it: a model that is
trained on and on learns the misses by heart.
"""

import hashlib
import math
import zlib
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from ed_assist.core.arrays import Indexes
from ed_assist.models.triggers.examples import Examples
from ed_assist.models.triggers.scorers import Scorer
from ed_assist.models.triggers.training import Course, train
from ed_assist.runtime.disk import read_sealed, write_sealed
from ed_assist.runtime.progress import Progress

#: Each changed sentence is read this often, among this many times as many unchanged ones.
REPEATS, DILUTION = 2, 3
PACE = 0.3
#: A warm start that would cost more than this share of a whole training is not worth its drift.
MOST_STEPS = 0.4


def fit(
    scorer: Scorer,
    examples: Examples,
    indexes: Indexes,
    kept: Path,
    encoder: str,
    progress: Progress,
) -> None:
    """Trains on these sentences. The file `kept` is used only if it was trained on the same."""
    settings = scorer.blueprint.settings
    sentences = [examples.sentences[index] for index in indexes]
    identity = repr((scorer.blueprint, encoder, [each.tokens for each in sentences]))
    key = hashlib.sha256(identity.encode()).hexdigest()
    labels = ((s.triggers, s.rejections, s.unsettled, s.annotated) for s in sentences)
    digests = torch.tensor([zlib.crc32(repr(each).encode()) for each in labels])
    whole = Course.whole(examples, indexes, settings)

    if data := read_sealed(kept, key):
        stored = safetensors.torch.load(bytes(data))
        changed = indexes[(stored.pop("digests") != digests).numpy()]
        others = np.random.default_rng(settings.seed).choice(
            whole.sentences, REPEATS * DILUTION * len(changed)
        )
        mixed = np.concatenate([changed.repeat(REPEATS), others])
        steps = math.ceil(len(mixed) / settings.batch_size)
        # A small corpus trains in seconds, and each of its verdicts counts for much.
        worth_it = whole.steps > settings.min_steps and steps <= MOST_STEPS * whole.steps
        if (worth_it or not steps) and scorer.fits(stored):
            scorer.load_state_dict(stored, strict=False)
            if steps:
                train(scorer, examples, Course(mixed, steps, PACE), progress)
            return
    train(scorer, examples, whole, progress)
    write_sealed(kept, safetensors.torch.save(scorer.weights() | {"digests": digests}), key)
