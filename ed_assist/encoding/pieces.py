"""Turns sentences into windows of word pieces that fit an encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

MAX_WINDOW = 256
#: A longer description of a type is cut here.
MAX_PROMPT = 64


@dataclass(frozen=True)
class Window:
    """A stretch of one text's pieces, framed by the prompt and the special pieces."""

    text: int
    pieces: list[int]
    text_start: int  # where the sentence's own pieces begin
    kept: slice  # the pieces that this window speaks for; the others are context
    rows: list[int]  # the output row of each kept piece's token


def window_spans(length: int, size: int) -> Iterator[tuple[slice, slice]]:
    """Overlapping windows over `length` pieces, with the part of each that is kept."""
    margin = size // 4
    done = 0
    while done < length:
        start = max(0, min(done - margin, length - size))
        stop = min(start + size, length)
        kept_until = stop if stop == length else stop - margin
        yield slice(start, stop), slice(done - start, kept_until - start)
        done = kept_until


class Splitter:
    def __init__(self, tokenizer: Any, config: Any) -> None:
        self._tokenizer = tokenizer
        self._pieces_of: dict[str, list[int]] = {}
        # RoBERTa-style models spend two of their positions on padding.
        self._size = min(MAX_WINDOW, getattr(config, "max_position_embeddings", MAX_WINDOW + 2) - 2)
        self.padding: int = tokenizer.pad_token_id or 0
        #: Whether the model is told which pieces are the prompt's.
        self.has_segments: bool = getattr(config, "type_vocab_size", 0) > 1

    def windows(
        self, texts: Sequence[Sequence[str]], prompts: Sequence[str] | None = None
    ) -> Iterator[Window]:
        """Rows count the texts' tokens, one after another."""
        self._learn({token for tokens in texts for token in tokens})
        frames = {prompt: self._frame(prompt) for prompt in set(prompts or [""])}
        first_row = 0
        for number, tokens in enumerate(texts):
            before, after = frames[prompts[number] if prompts else ""]
            split = [self._pieces_of[token] for token in tokens]
            pieces = [piece for each in split for piece in each]
            rows = [row for row, each in enumerate(split, first_row) for _ in each]
            for span, kept in window_spans(len(pieces), self._size - len(before) - len(after)):
                framed = slice(len(before) + kept.start, len(before) + kept.stop)
                whole = before + pieces[span] + after
                yield Window(number, whole, len(before), framed, rows[span][kept])
            first_row += len(tokens)

    def _frame(self, prompt: str) -> tuple[list[int], list[int]]:
        """What goes before and after a sentence, such as "[CLS] prompt [SEP]" and "[SEP]"."""
        if prompt:
            longest = min(MAX_PROMPT, self._size // 2)
            probe = self._tokenizer(prompt, "a", truncation="only_first", max_length=longest)
        else:
            probe = self._tokenizer("a")
        inside = [at for at, part in enumerate(probe.sequence_ids()) if part == bool(prompt)]
        return probe["input_ids"][: inside[0]], probe["input_ids"][inside[-1] + 1 :]

    def _learn(self, words: set[str]) -> None:
        if new := [word for word in words if word not in self._pieces_of]:
            # Each word is cut after another, as in running text. On its own it would lack the
            # leading space that byte-level tokenizers put in a word's first piece.
            texts = ["a", *(f"a {word}" for word in new)]
            lead, *encoded = self._tokenizer(texts, add_special_tokens=False)["input_ids"]
            for word, pieces in zip(new, encoded, strict=True):
                # A token that the tokenizer drops (empty, zero-width) must keep its place.
                self._pieces_of[word] = pieces[len(lead) :] or [self._tokenizer.unk_token_id or 0]
