"""MC-Dropout: what a trained model says of sentences, over K samples."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from ed_assist.core.arrays import Indexes
from ed_assist.models.triggers.candidates import Candidates
from ed_assist.models.triggers.examples import Batch, Examples, within
from ed_assist.models.triggers.scorers import Scorer
from ed_assist.runtime.devices import Portions, on
from ed_assist.runtime.progress import Progress

Result = TypeVar("Result")
TYPES_PER_TOKEN = 3
#: A word this far below the no-event slot has a confidence of about 1%, and is not sampled.
SCORE_FLOOR = -4.5
#: The floor is lowered by this much each time that the queue's depth is doubled.
FLOOR_PER_DOUBLING = 3.0


def sample(
    scorer: Scorer, examples: Examples, indexes: Indexes, listed: Indexes, progress: Progress
) -> Candidates:
    """The words that could be triggers, each with its likeliest types and its `listed` ones."""
    torch.manual_seed(scorer.blueprint.settings.seed)
    parts = each_batch(scorer, examples, indexes, lambda b: _sample(scorer, b, listed), progress)
    return Candidates.joined([part for part in parts if part])


def each_batch(
    scorer: Scorer,
    examples: Examples,
    indexes: Indexes,
    work: Callable[[Batch], Result],
    progress: Progress,
) -> Iterator[Result]:
    """Does the work on all these sentences, in smaller batches if memory runs out."""
    portions, done = Portions(), 0
    for part in examples.portions(indexes[examples.lengths[indexes] > 0], scorer.tokens_per_batch):

        def in_portions(count: int, part: Indexes = part) -> list[Result]:
            with torch.no_grad():
                scorer.eval()
                return [work(examples.batch(each)) for each in np.array_split(part, count)]

        yield from portions.run(in_portions, most=len(part))
        done += len(part)
        progress(done / len(indexes))


def uniform_floors(scores: Tensor, batch: Batch) -> Tensor:
    """Equation 6: the score that gives a word 1/N of the softmax over its sentence and the slot."""
    sums = torch.stack(
        [own.logsumexp(dim=0) for own in torch.split(scores, batch.lengths.tolist())]
    )
    floors = sums.logaddexp(torch.zeros(())) - torch.from_numpy(batch.lengths).log()[:, None]
    return floors[batch.sentence_of]


def _sample(scorer: Scorer, batch: Batch, listed: Indexes) -> Candidates | None:
    first, samples = scorer(batch), scorer.blueprint.settings.samples
    [scores] = first.scores.cpu()
    if not scorer.blueprint.has_slot:
        scores = scores - uniform_floors(scores, batch)
    best = scores.topk(min(TYPES_PER_TOKEN, scores.shape[1]), dim=1)
    none = torch.zeros_like(scores, dtype=torch.bool)
    floor = SCORE_FLOOR - FLOOR_PER_DOUBLING * math.log2(max(1, scorer.blueprint.settings.depth))
    chosen = none.scatter(1, best.indices, best.values > floor).numpy()
    listed_words, listed_types = within(listed, batch)
    chosen[listed_words, listed_types] = chosen[listed_words].any(axis=1)
    words, types = chosen.nonzero()
    if not len(words):
        return None
    sampled, firsts, places = np.unique(words, return_index=True, return_inverse=True)
    # Only a scorer that reads each type apart gives a word's types different lengths.
    own, spread = (slice(None), slice(None)) if scorer.pays_for_types else (firsts, places)
    lengths = first.length_logits(words[own], types[own]).argmax(dim=1).cpu()[spread] + 1

    scorer.train()
    if scorer.blueprint.has_slot:
        asked = np.zeros((len(batch.sentences), scores.shape[1]), dtype=bool)
        asked[batch.sentence_of[words], types] = True
        again = scorer(replace(batch.only(sampled), asked=asked), samples)
        drawn = again.scores[:, on(scorer.device, places), on(scorer.device, types)]
    else:  # a share of the softmax needs every word's score
        whole = scorer(batch, samples).scores.cpu()
        drawn = torch.stack([(x - uniform_floors(x, batch))[words, types] for x in whole])
    scorer.eval()
    columns = drawn.mean(0), drawn.std(0, correction=0), drawn.sigmoid().mean(0), (drawn > 0).sum(0)
    return Candidates(batch.rows[words], types, *(x.cpu().numpy() for x in (lengths, *columns)))
