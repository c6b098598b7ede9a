import numpy as np
import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st

from ed_assist.corpus import Sentence
from ed_assist.errors import ScanError
from ed_assist.localize.encoder import Encoder, window_spans
from ed_assist.localize.features import load_features
from ed_assist.localize.settings import DEFAULT_ENCODER


@pytest.fixture(scope="module")
def encoder():
    return Encoder(DEFAULT_ENCODER)


def encode(encoder, *sentences):
    return encoder.encode(sentences, lambda share: None).astype(np.float32)


def nearest(row, rows):
    return int(np.argmax(rows @ row))


@given(st.integers(0, 2000), st.integers(4, 300))
def test_windows_speak_for_each_piece_exactly_once(length, size):
    windows = [(range(length)[span], kept) for span, kept in window_spans(length, size)]
    assert [piece for window, kept in windows for piece in window[kept]] == list(range(length))
    assert all(len(window) <= size for window, _ in windows)


def test_a_word_far_beyond_the_encoders_length_keeps_its_meaning(encoder):
    tokens = ["the", "quiet", "river"] * 600
    tokens[1500] = "explosion"
    rows = encode(encoder, tokens)
    assert len(rows) == 1800
    assert nearest(encode(encoder, ["an", "explosion"])[1], rows) == 1500


def test_tokens_that_the_tokenizer_drops_keep_their_place(encoder):
    rows = encode(encoder, [], ["", "\u200b", "New York", " ", "explosion", "x" * 5000])
    assert rows.shape[0] == 6
    assert np.isfinite(rows).all()
    assert nearest(encode(encoder, ["an", "explosion"])[1], rows) == 4


def test_batching_does_not_change_a_sentence(encoder):
    short = ["Troops", "withdrew"]
    together = encode(encoder, short, ["and"] * 40)
    np.testing.assert_allclose(together[:2], encode(encoder, short), atol=0.01)


def test_a_local_folder_gives_the_features_of_its_hub_name(encoder, tmp_path):
    for loader in (transformers.AutoModel, transformers.AutoTokenizer):
        loader.from_pretrained(DEFAULT_ENCODER).save_pretrained(tmp_path)
    words = ["Troops", "withdrew"]
    np.testing.assert_array_equal(encode(Encoder(str(tmp_path)), words), encode(encoder, words))


def test_a_folder_without_a_tokenizer_is_refused(tmp_path):
    transformers.AutoModel.from_pretrained(DEFAULT_ENCODER).save_pretrained(tmp_path)
    with pytest.raises(ScanError, match="tokenizer"):
        encode(Encoder(str(tmp_path)), ["Troops"])


def test_features_are_cached_and_a_damaged_cache_is_rebuilt(encoder, tmp_path):
    def load():
        sentences = [Sentence(("Troops", "withdrew")), Sentence(("Calm",))]
        features = load_features(sentences, encoder, tmp_path, lambda share: None)
        return features.encoded, features.packed([1, 0]).tolist()

    encoded, rows = load()
    assert encoded == 2
    assert load() == (0, rows)
    [shard] = tmp_path.iterdir()
    shard.write_bytes(shard.read_bytes()[:500])
    assert load() == (2, rows)
