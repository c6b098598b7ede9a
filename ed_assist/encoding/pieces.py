"""Turns sentences into windows of word pieces that fit an encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

MAX_WINDOW = 256
#: A prompt is cut to this many pieces.
MAX_PROMPT = 64


@dataclass(frozen=True)
class Window:
    """One input of the encoder: some of a text's pieces, with the prompt and special pieces."""

    text: int  # the text's position in its batch
    pieces: list[int]
    text_start: int  # where the sentence's own pieces begin
    core: slice  # the pieces whose states are used; the others are only context
    rows: list[int]  # for each piece of the core, its token's position among all the texts' tokens


def window_spans(length: int, size: int) -> Iterator[tuple[slice, slice]]:
    """Overlapping windows over `length` pieces, each with its core. The cores do not overlap."""
    margin = size // 4
    done = 0
    while done < length:
        start = max(0, min(done - margin, length - size))
        stop = min(start + size, length)
        core_end = stop if stop == length else stop - margin
        yield slice(start, stop), slice(done - start, core_end - start)
        done = core_end


class Splitter:
    """Cuts tokens into an encoder's word pieces, and long texts into windows."""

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
        """The windows of all the texts. Each text is preceded by its prompt, if there are any."""
        self._cache_pieces({token for tokens in texts for token in tokens})
        frames = {prompt: self._frame(prompt) for prompt in set(prompts or [""])}
        first_row = 0
        for number, tokens in enumerate(texts):
            before, after = frames[prompts[number] if prompts else ""]
            by_token = [self._pieces_of[token] for token in tokens]
            pieces = [piece for of_token in by_token for piece in of_token]
            rows = [row for row, of_token in enumerate(by_token, first_row) for _ in of_token]
            for span, core in window_spans(len(pieces), self._size - len(before) - len(after)):
                framed = slice(len(before) + core.start, len(before) + core.stop)
                whole = before + pieces[span] + after
                yield Window(number, whole, len(before), framed, rows[span][core])
            first_row += len(tokens)

    def _frame(self, prompt: str) -> tuple[list[int], list[int]]:
        """The pieces before and after a sentence, such as "[CLS] prompt [SEP]" and "[SEP]"."""
        if prompt:
            longest = min(MAX_PROMPT, self._size // 2)
            example = self._tokenizer(prompt, "a", truncation="only_first", max_length=longest)
        else:
            example = self._tokenizer("a")
        inside = [at for at, part in enumerate(example.sequence_ids()) if part == bool(prompt)]
        return example["input_ids"][: inside[0]], example["input_ids"][inside[-1] + 1 :]

    def _cache_pieces(self, words: set[str]) -> None:
        if new := [word for word in words if word not in self._pieces_of]:
            # Each word is cut after another, as in running text. On its own it would lack the
            # leading space that byte-level tokenizers put in a word's first piece.
            texts = ["a", *(f"a {word}" for word in new)]
            lead, *encoded = self._tokenizer(texts, add_special_tokens=False)["input_ids"]
            for word, pieces in zip(new, encoded, strict=True):
                # A token that the tokenizer drops (empty, zero-width) must keep its place.
                self._pieces_of[word] = pieces[len(lead) :] or [self._tokenizer.unk_token_id or 0]
