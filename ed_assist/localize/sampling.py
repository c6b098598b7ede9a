"""MC-Dropout: what a trained head says of sentences, over K samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ed_assist.baselines.word_list import WordList
from ed_assist.corpus import Trigger
from ed_assist.localize.head import Head
from ed_assist.localize.training import Examples
from ed_assist.progress import Progress

TOKENS_PER_BATCH = 2048
TYPES_PER_TOKEN = 3
#: A word this far below the no-event slot has a confidence under 0.3%, and is not sampled.
SCORE_FLOOR = -6.0


@dataclass(frozen=True, slots=True)
class Candidate:
    sentence: int
    trigger: Trigger
    margin: float  # the mean of the word's score minus the no-event score
    confidence: float  # the mean sigmoid of that difference
    votes: int  # the samples in which it is positive


def sample(
    head: Head,
    examples: Examples,
    indexes: Sequence[int],
    words: WordList,
    samples: int,
    progress: Progress,
) -> list[Candidate]:
    """Each token's likeliest types, and those that the word list knows for it."""
    names = list(examples.types)
    candidates = []
    done = 0
    for batch in token_batches(examples, indexes):
        places = examples.places(batch)
        listed = [
            (row, examples.types[name])
            for row, (index, at) in enumerate(places)
            for name in words.labels(examples.sentences[index].tokens[at])
        ]
        columns = _sample_batch(head, *examples.inputs(batch), listed, samples)
        for row, column, length, *scores in zip(*(c.tolist() for c in columns), strict=True):
            index, start = places[row]
            trigger = Trigger(start, start + length, names[column])
            candidates.append(Candidate(index, trigger, *scores))
        done += len(batch)
        progress(done / len(indexes))
    return candidates


def token_batches(examples: Examples, indexes: Sequence[int]) -> Iterator[list[int]]:
    batch: list[int] = []
    size = 0
    for index in indexes:
        batch.append(index)
        size += len(examples.sentences[index].tokens)
        if size >= TOKENS_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@torch.no_grad()
def _sample_batch(
    head: Head, features: Tensor, sentence_of: Tensor, listed: list[tuple[int, int]], samples: int
) -> tuple[Tensor, ...]:
    """Row, type, length, margin, confidence and votes, each [candidates]."""
    scores, states = head.eval()(features, sentence_of)  # [tokens, types]
    best = scores.topk(min(TYPES_PER_TOKEN, scores.shape[1]), dim=1)
    chosen = torch.zeros_like(scores, dtype=torch.bool)
    chosen.scatter_(1, best.indices, best.values > SCORE_FLOOR)
    chosen[[row for row, _ in listed], [column for _, column in listed]] = True
    rows, types = chosen.nonzero().T
    starts, start_of = rows.unique(return_inverse=True)
    lengths = head.lengths(states, sentence_of, starts)[start_of]

    head.train()
    drawn = torch.stack([head(features, sentence_of)[0][rows, types] for _ in range(samples)])
    head.eval()
    return rows, types, lengths, drawn.mean(0), drawn.sigmoid().mean(0), (drawn > 0).sum(0)
