"""Checks before a scan, and without torch, whether an encoder's vocabulary fits a corpus."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from tokenizers import Tokenizer

from ed_assist.core.corpus import Sentence

SAMPLE_SENTENCES = 300
MULTILINGUAL_ENCODER = "FacebookAI/xlm-roberta-base"
SMALL_MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
#: An English vocabulary cuts an English word into about 1.1 pieces, and an Estonian one into 3.
MAX_PIECES_PER_WORD = 1.6
MAX_UNKNOWN_SHARE = 0.05
#: A vocabulary this large is multilingual. It cuts words finely too, but no other does better.
MULTILINGUAL_SIZE = 100_000


def poor_fit(encoder: str, sentences: Sequence[Sentence]) -> str | None:
    """A warning that names a better encoder, or None if this one fits or cannot be read."""
    sampled = sentences[:: max(1, len(sentences) // SAMPLE_SENTENCES)]
    words = [token for sentence in sampled for token in sentence.tokens if token.isalpha()]
    tokenizer = load_tokenizer(encoder)
    if not words or tokenizer is None or tokenizer.get_vocab_size() >= MULTILINGUAL_SIZE:
        return None
    pieces = tokenizer.encode(" ".join(words), add_special_tokens=False).tokens
    unknown = pieces.count(getattr(tokenizer.model, "unk_token", ""))
    if unknown > MAX_UNKNOWN_SHARE * len(pieces):
        fault = f"does not know {unknown / len(pieces):.0%} of this corpus's word pieces"
    elif len(pieces) > MAX_PIECES_PER_WORD * len(words):
        fault = f"cuts this corpus's words into {len(pieces) / len(words):.1f} pieces each"
    else:
        return None
    return (
        f"The encoder {encoder} {fault}, so it was probably made for another language and will "
        f"find far fewer misses. Scan with {MULTILINGUAL_ENCODER} (a 1.1 GB download), or with the "
        f"smaller and faster {SMALL_MULTILINGUAL_ENCODER} (0.5 GB)."
    )


def load_tokenizer(encoder: str) -> Tokenizer | None:
    """The encoder's tokenizer, which is downloaded if need be, or None if it cannot be had."""
    try:
        return _cached_tokenizer(encoder)
    except Exception:  # `tokenizers` raises nothing narrower, and the scan will give the cause
        return None


@lru_cache(maxsize=2)
def _cached_tokenizer(encoder: str) -> Tokenizer:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # slow to import

    name = "tokenizer.json"
    if Path(encoder).is_dir():
        file = str(Path(encoder) / name)
    elif isinstance(cached := try_to_load_from_cache(encoder, name), str):
        file = cached
    else:
        file = hf_hub_download(encoder, name)
    tokenizer = Tokenizer.from_file(file)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
