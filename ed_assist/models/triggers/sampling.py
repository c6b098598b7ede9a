"""Runs a trained scorer over sentences, and takes MC-Dropout samples of the likely triggers."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from ed_assist.core.arrays import Floats, Indexes
from ed_assist.core.corpus import Trigger
from ed_assist.models.triggers.data import Batch, Examples, IndexedTrigger
from ed_assist.models.triggers.model import Scorer
from ed_assist.runtime.devices import BatchSplitter, to_tensor
from ed_assist.runtime.progress import Progress

Result = TypeVar("Result")
TYPES_PER_TOKEN = 3
#: A word this far below the no-event slot has a confidence of about 1%, and is not sampled.
SCORE_FLOOR = -4.5
#: The floor is lowered by this much each time that the queue's depth is doubled.
FLOOR_PER_DOUBLING = 3.0


@dataclass(frozen=True)
class Candidates:
    """The pairs of a word and a type that were sampled. Each array has one entry for each pair."""

    rows: Indexes
    types: Indexes
    lengths: Indexes  # of the predicted triggers
    margin: Floats  # the mean over the samples of the word's score minus the no-event score
    spread: Floats  # the standard deviation of that difference
    confidence: Floats  # its mean sigmoid
    votes: Indexes  # the number of samples in which it is positive

    @classmethod
    def concatenate(cls, parts: Sequence["Candidates"]) -> "Candidates":
        empty = np.zeros(0, dtype=np.int64)
        columns = ([getattr(part, column.name) for part in parts] for column in fields(cls))
        return cls(*(np.concatenate([empty, *column]) for column in columns))

    def triggers(self, positions: Indexes, examples: Examples) -> Iterator[IndexedTrigger]:
        """The candidates at these positions, as triggers."""
        indexes = examples.sentence_of[self.rows[positions]]
        starts = self.rows[positions] - examples.starts[indexes]
        columns = indexes, starts, starts + self.lengths[positions], self.types[positions]
        for index, start, end, type_id in zip(*(x.tolist() for x in columns), strict=True):
            yield index, Trigger(start, end, examples.types[type_id])


def sample_candidates(
    scorer: Scorer, examples: Examples, indexes: Indexes, known_types: Indexes, progress: Progress
) -> Candidates:
    """Samples the words of these sentences that could be triggers, each for its likeliest types.

    `known_types` is a table of rows and types. Such a word is also sampled for its types there.
    """
    torch.manual_seed(scorer.config.settings.seed)
    sample_batch = partial(_sample_batch, scorer, known_types=known_types)
    parts = map_batches(scorer, examples, indexes, sample_batch, progress)
    return Candidates.concatenate([part for part in parts if part])


def _sample_batch(scorer: Scorer, batch: Batch, known_types: Indexes) -> Candidates | None:
    # One pass without dropout chooses the candidates and their lengths.
    settings, output = scorer.config.settings, scorer(batch)
    [scores] = output.scores.cpu()
    if not scorer.config.has_slot:
        scores = scores - uniform_thresholds(scores, batch)
    best = scores.topk(min(TYPES_PER_TOKEN, scores.shape[1]), dim=1)
    floor = SCORE_FLOOR - FLOOR_PER_DOUBLING * math.log2(max(1, settings.depth))
    chosen = torch.zeros_like(scores, dtype=torch.bool)
    is_candidate = chosen.scatter(1, best.indices, best.values > floor).numpy()
    words, types = batch.entries_in(known_types)
    is_candidate[words, types] = is_candidate[words].any(axis=1)
    words, types = is_candidate.nonzero()
    if not len(words):
        return None
    distinct_words, firsts, word_of = np.unique(words, return_index=True, return_inverse=True)
    if scorer.can_skip_types:  # only in prompt mode does a trigger's length depend on its type
        lengths = output.length_logits(words, types).argmax(dim=1) + 1
    else:
        lengths = output.length_logits(distinct_words, types[firsts]).argmax(dim=1).cpu()
        lengths = lengths[word_of] + 1

    scorer.train()
    if scorer.config.has_slot:
        type_mask = np.zeros((len(batch.sentences), scores.shape[1]), dtype=bool)
        type_mask[batch.sentence_of[words], types] = True
        smaller = replace(batch.with_words(distinct_words), type_mask=type_mask)
        cells = to_tensor(word_of, scorer.device), to_tensor(types, scorer.device)
        samples = scorer(smaller, settings.samples).scores[:, *cells]  # [samples, candidates]
    else:  # the 1/N threshold needs every word's score
        whole = scorer(batch, settings.samples).scores.cpu()
        samples = torch.stack([(x - uniform_thresholds(x, batch))[words, types] for x in whole])
    scorer.eval()
    margin, spread = samples.mean(0), samples.std(0, correction=0)
    columns = lengths, margin, spread, samples.sigmoid().mean(0), (samples > 0).sum(0)
    return Candidates(batch.rows[words], types, *(x.cpu().numpy() for x in columns))


def uniform_thresholds(scores: Tensor, batch: Batch) -> Tensor:
    """Equation 6: the score that gives a word 1/N of the softmax over its sentence and the slot."""
    sentences = torch.split(scores, batch.lengths.tolist())
    sums = torch.stack([sentence.logsumexp(dim=0) for sentence in sentences])
    thresholds = sums.logaddexp(torch.zeros(())) - torch.from_numpy(batch.lengths).log()[:, None]
    return thresholds[batch.sentence_of]


def map_batches(
    scorer: Scorer,
    examples: Examples,
    indexes: Indexes,
    function: Callable[[Batch], Result],
    progress: Progress,
) -> Iterator[Result]:
    """Applies the function to batches of these sentences, without gradients or dropout."""

    @torch.no_grad()
    def apply(chunk: Indexes, parts: int) -> list[Result]:
        scorer.eval()
        return [function(examples.batch(part)) for part in np.array_split(chunk, parts)]

    splitter, done = BatchSplitter(), 0
    for chunk in examples.chunks(indexes[examples.lengths[indexes] > 0], scorer.tokens_per_batch):
        yield from splitter.run(partial(apply, chunk), max_parts=len(chunk))
        done += len(chunk)
        progress(done / len(indexes))
