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
from ed_assist.models.triggers.model import MASKED_SCORE, Scorer, ScorerOutput
from ed_assist.runtime.devices import BatchSplitter, to_tensor
from ed_assist.runtime.progress import Progress

Result = TypeVar("Result")
ByWordAndType = Callable[[Indexes, Indexes], Tensor]
TYPES_PER_TOKEN = 3
#: A word this far below the no-event slot has a confidence of about 1%, and is no candidate.
SCORE_FLOOR = -4.5
#: That floor is lowered by this much each time that the queue's depth is doubled.
FLOOR_PER_DOUBLING = 3.0
#: Below this, dropout all but never lifts a word over the slot, so its plain score serves.
SAMPLING_FLOOR = -2.5


@dataclass(frozen=True)
class Candidates:
    """The pairs of a word and a type that were sampled. Each array has one entry for each pair."""

    rows: Indexes
    types: Indexes
    lengths: Indexes  # of the predicted triggers
    margin: Floats  # the word's score minus the no-event score, without dropout
    spread: Floats  # the standard deviation of that difference over the samples
    confidence: Floats  # its mean sigmoid
    votes: Indexes  # the number of samples in which it is positive

    @classmethod
    def concatenate(cls, parts: Sequence["Candidates"]) -> "Candidates":
        empty = np.zeros(0, dtype=np.int64)
        columns = ([getattr(part, column.name) for part in parts] for column in fields(cls))
        return cls(*(np.concatenate([empty, *column]) for column in columns))

    def triggers(self, positions: Indexes, examples: Examples) -> Iterator[IndexedTrigger]:
        """The candidates at these positions, as triggers."""
        indexes, starts = examples.places(self.rows[positions])
        columns = indexes, starts, starts + self.lengths[positions], self.types[positions]
        for index, start, end, type_id in zip(*(x.tolist() for x in columns), strict=True):
            yield index, Trigger(start, end, examples.types[type_id])


@dataclass(frozen=True)
class LabelScores:
    """The samples' margins on and beside some of `Examples.open_labels`, one entry for each."""

    positions: Indexes
    #: [labels, 4]: the rows of its first word, the words before and after that, and its last word.
    #: The first stands in for one that is outside the sentence.
    starts: Indexes
    margins: Floats  # [labels, starts, samples], for the label's own type
    lengths: Floats  # [labels, starts, longest]: the log-probability of each length from there
    rival_types: Indexes  # [labels, rivals]: the best other types for the label's first word
    rival_margins: Floats  # [labels, rivals, samples]

    @classmethod
    def concatenate(cls, parts: Sequence["LabelScores"]) -> "LabelScores":
        """Joins the parts, in the order of the labels."""
        order = np.concatenate([part.positions for part in parts]).argsort()
        columns = ([getattr(part, column.name) for part in parts] for column in fields(cls))
        return cls(*(np.concatenate(column)[order] for column in columns))


@dataclass(frozen=True)
class Sampled:
    """What a scorer says about some sentences."""

    candidates: Candidates
    labels: LabelScores

    @classmethod
    def concatenate(cls, parts: Sequence["Sampled"]) -> "Sampled":
        return cls(
            Candidates.concatenate([part.candidates for part in parts]),
            LabelScores.concatenate([part.labels for part in parts]),
        )


def sample_candidates(
    scorer: Scorer, examples: Examples, indexes: Indexes, known_types: Indexes, progress: Progress
) -> Sampled:
    """Samples the words of these sentences that could be triggers, each for its likeliest types.

    `known_types` is a table of rows and types. Such a word is also sampled for its types there.
    """
    scorer.seed_dropout()
    sample_batch = partial(
        _sample_batch, scorer, known_types=known_types, labels=examples.open_table
    )
    return Sampled.concatenate([*map_batches(scorer, examples, indexes, sample_batch, progress)])


def _sample_batch(scorer: Scorer, batch: Batch, known_types: Indexes, labels: Indexes) -> Sampled:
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
    length_logits = partial(_length_logits, scorer, output)
    is_possible = (best.values[:, 0] > SAMPLING_FLOOR).numpy()[words]
    margins_of = _sampled_margins(scorer, batch, scores, words[is_possible], types[is_possible])
    of_labels = _label_scores(batch, batch.entries_in(labels), scores, margins_of, length_logits)
    if not len(words):
        return Sampled(Candidates.concatenate([]), of_labels)
    lengths, samples = length_logits(words, types).argmax(dim=1) + 1, margins_of(words, types)
    margin, spread = scores[words, types], samples.std(0, correction=0)
    columns = lengths, margin, spread, samples.sigmoid().mean(0), (samples > 0).sum(0)
    return Sampled(Candidates(batch.rows[words], types, *(x.numpy() for x in columns)), of_labels)


def _length_logits(scorer: Scorer, output: ScorerOutput, words: Indexes, types: Indexes) -> Tensor:
    if scorer.can_skip_types:  # only in prompt mode does a trigger's length depend on its type
        return output.length_logits(words, types).cpu()
    distinct_words, firsts, word_of = np.unique(words, return_index=True, return_inverse=True)
    return output.length_logits(distinct_words, types[firsts]).cpu()[word_of]


def _sampled_margins(
    scorer: Scorer, batch: Batch, scores: Tensor, words: Indexes, types: Indexes
) -> ByWordAndType:
    """Samples these words and types. Returns a look-up of any margins, as [samples, pairs].

    A pair that was not sampled has its plain score, from `scores`, in every sample.
    """
    count, distinct_words = scorer.config.settings.samples, np.unique(words)
    scorer.train()
    if not len(words):
        samples = scores.new_zeros(count, 0, scores.shape[1])
    elif scorer.config.has_slot:
        type_mask = np.zeros((len(batch.sentences), scores.shape[1]), dtype=bool)
        type_mask[batch.sentence_of[words], types] = True
        smaller = replace(batch.with_words(distinct_words), type_mask=type_mask)
        samples = scorer(smaller, count).scores  # [samples, distinct words, types]
    else:  # the 1/N threshold needs every word's score
        whole = scorer(batch, count).scores.cpu()
        samples = torch.stack([(x - uniform_thresholds(x, batch))[distinct_words] for x in whole])
    scorer.eval()

    def margins_of(words: Indexes, types: Indexes) -> Tensor:
        plain = scores[words, types]
        margins, sampled = plain.repeat(count, 1), np.isin(words, distinct_words).nonzero()[0]
        at_words = to_tensor(np.searchsorted(distinct_words, words[sampled]), samples.device)
        margins[:, sampled] = samples[:, at_words, to_tensor(types[sampled], samples.device)].cpu()
        return torch.where(margins == MASKED_SCORE, plain, margins)

    return margins_of


def _label_scores(
    batch: Batch,
    labels: Indexes,
    scores: Tensor,
    margins_of: ByWordAndType,
    length_logits: ByWordAndType,
) -> LabelScores:
    """Reads the labels' scores from the passes that the candidates needed anyway."""
    words, types, lengths, positions = labels
    is_known, types = types >= 0, types.clip(0)
    offsets = np.column_stack(np.broadcast_arrays(0, -1, 1, lengths - 1))
    tokens = batch.tokens[words, None] + offsets
    inside = (tokens >= 0) & (tokens < batch.lengths[batch.sentence_of[words], None])
    starts = words[:, None] + inside * offsets
    pairs = starts.ravel(), types.repeat(starts.shape[1])
    others = scores[words]
    others[is_known.nonzero()[0], types[is_known]] = -torch.inf
    rivals = others.topk(min(TYPES_PER_TOKEN, scores.shape[1]), dim=1).indices.numpy()
    rival_margins = margins_of(words.repeat(rivals.shape[1]), rivals.ravel())
    return LabelScores(
        positions,
        batch.rows[starts],
        torch.unflatten(margins_of(*pairs).T, 0, starts.shape).numpy(),
        torch.unflatten(length_logits(*pairs).log_softmax(dim=1), 0, starts.shape).numpy(),
        rivals,
        torch.unflatten(rival_margins.T, 0, rivals.shape).numpy(),
    )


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
