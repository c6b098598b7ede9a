"""The small trained network on top of the frozen features."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad

MAX_TRIGGER_LENGTH = 12


class Dropout(nn.Module):
    """Dropout whose masks are slices of one random pool.

    On a CPU, drawing a fresh mask takes longer than the rest of a training step.
    """

    POOL_ROWS = 4096
    pool: Tensor

    def __init__(self, rate: float, width: int) -> None:
        super().__init__()
        pool = (torch.rand(2 * self.POOL_ROWS * width) >= rate) / (1 - rate)
        self.register_buffer("pool", pool, persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        if len(values) > self.POOL_ROWS:
            return torch.cat([self.forward(part) for part in torch.split(values, self.POOL_ROWS)])
        start = int(torch.randint(len(self.pool) // 2, ()))
        return values * self.pool[start : start + values.numel()].view_as(values)


class Head(nn.Module):
    """Scores packed sentences: `sentence_of` gives each token's sentence, counted from 0."""

    def __init__(self, feature_size: int, type_count: int, width: int, dropout: float) -> None:
        super().__init__()
        self.drop_features = Dropout(dropout, feature_size)
        self.drop_states = Dropout(dropout, width)
        self.project = nn.Linear(feature_size, width)
        self.neighbours = nn.Parameter(torch.zeros(2, width))
        self.topic = nn.Linear(width, width)
        self.word_score = nn.Linear(width, type_count)
        self.no_event_score = nn.Linear(width, type_count)
        self.span = nn.Linear(3 * width, 64)
        self.span_length = nn.Parameter(torch.zeros(MAX_TRIGGER_LENGTH, 64))
        self.span_score = nn.Linear(64, 1)
        # Nearly every word is no event; starting there saves the first epoch.
        nn.init.constant_(self.word_score.bias, -3.0)

    def forward(self, features: Tensor, sentence_of: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's score minus its sentence's no-event score, and the words' states."""
        words = self.project(self.drop_features(features))  # [tokens, width]
        joined = (sentence_of[1:] == sentence_of[:-1])[:, None]
        before = pad(words[:-1] * joined, (0, 0, 1, 0))
        after = pad(words[1:] * joined, (0, 0, 0, 1))
        lengths = torch.bincount(sentence_of).clamp(min=1)[:, None]
        totals = words.new_zeros(len(lengths), words.shape[1]).index_add(0, sentence_of, words)
        sentences = totals / lengths  # [sentences, width]
        words = words + before * self.neighbours[0] + after * self.neighbours[1]
        states = self.drop_states(gelu(words + self.topic(sentences).index_select(0, sentence_of)))
        no_event = self.no_event_score(gelu(sentences))  # [sentences, types]
        return self.word_score(states) - no_event.index_select(0, sentence_of), states

    def length_scores(self, states: Tensor, sentence_of: Tensor, starts: Tensor) -> Tensor:
        """Logits of the lengths 1, 2, ... of triggers at these rows: [starts, lengths]."""
        rows = starts[:, None] + torch.arange(MAX_TRIGGER_LENGTH + 1, device=starts.device)
        clamped = rows.clamp(max=len(states) - 1)
        inside = (rows == clamped) & (sentence_of[clamped] == sentence_of[starts, None])
        ahead = states.index_select(0, clamped.flatten()).view(*rows.shape, states.shape[1])
        ahead = ahead * inside[..., None]
        last, following = ahead[:, :-1], ahead[:, 1:]
        spans = self.span(torch.cat([ahead[:, :1].expand_as(last), last, following], dim=2))
        scores: Tensor = self.span_score(gelu(spans + self.span_length)).squeeze(2)
        return scores.masked_fill(~inside[:, :-1], -torch.inf)

    def lengths(self, states: Tensor, sentence_of: Tensor, starts: Tensor) -> Tensor:
        return self.length_scores(states, sentence_of, starts).argmax(dim=1) + 1
