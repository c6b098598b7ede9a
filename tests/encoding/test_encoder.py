import json
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from ed_assist.core.corpus import Sentence
from ed_assist.encoding.encoder import Encoder, TokenEncoder
from ed_assist.encoding.features import DEPTHS, load_features
from ed_assist.encoding.pieces import window_spans
from ed_assist.errors import ScanError
from ed_assist.models.triggers.settings import DEFAULT_ENCODER
from ed_assist.runtime.progress import Progress
from tests.faults import flip_a_byte


@pytest.fixture(scope="module")
def encoder():
    return Encoder(DEFAULT_ENCODER)


def encode(encoder, *sentences):
    return TokenEncoder(encoder, DEPTHS).eval()(sentences)[0].detach().numpy()


def nearest(row, rows):
    return int(np.argmax(rows @ row))


@given(st.integers(0, 2000), st.integers(4, 300))
def test_each_piece_is_in_the_core_of_exactly_one_window(length, size):
    windows = [(range(length)[span], core) for span, core in window_spans(length, size)]
    assert [piece for window, core in windows for piece in window[core]] == list(range(length))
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
    sentences, cache = [Sentence(("Troops", "withdrew"))], tmp_path.with_name("cache")
    local, by_name = (
        load_features(sentences, x, cache, Progress()).read(np.arange(1))[0]
        for x in (Encoder(str(tmp_path)), encoder)
    )
    np.testing.assert_array_equal(local, by_name)


@pytest.mark.parametrize(("legacy", "layers"), [(False, (2, 6)), (True, (2, 8))])
def test_an_earlier_releases_detector_keeps_its_layers(encoder, legacy, layers, tmp_path):
    words = ("Troops", "withdrew")
    frozen = Encoder(encoder.name, legacy=legacy)
    stored, _ = load_features([Sentence(words)], frozen, tmp_path, Progress()).tokens(np.arange(1))
    exact, _ = TokenEncoder(encoder, [layer / 12 for layer in layers]).eval()([words])
    assert np.corrcoef(stored.ravel(), exact.detach().numpy().ravel())[0, 1] > 0.995


def test_a_folder_without_a_tokenizer_is_refused(tmp_path):
    transformers.AutoModel.from_pretrained(DEFAULT_ENCODER).save_pretrained(tmp_path)
    with pytest.raises(ScanError, match="tokenizer"):
        encode(Encoder(str(tmp_path)), ["Troops"])


def test_features_are_cached_and_a_damaged_cache_is_rebuilt(encoder, tmp_path):
    def load():
        sentences = [Sentence(("Troops", "withdrew")), Sentence(("Calm",))]
        features = load_features(sentences, encoder, tmp_path, Progress())
        return features.encoded, features.read(np.array([0, 1]))[0].tolist()

    encoded, rows = load()
    assert encoded == 2
    assert load() == (0, rows)
    [shard] = tmp_path.iterdir()
    shard.write_bytes(shard.read_bytes()[:500])
    assert load() == (2, rows)
    flip_a_byte(shard)
    assert load() == (2, rows)


def test_features_are_found_across_shards(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("ed_assist.encoding.features.SENTENCES_PER_SHARD", 2)
    encoder = Encoder(encoder.name, legacy=True)
    texts = [("Troops", "withdrew"), (), ("Calm",), ("It", "burned", "down"), ("Rain", "fell")]
    features = load_features([Sentence(each) for each in texts], encoder, tmp_path, Progress())
    rows = encode(encoder, *texts)
    read, starts = features.read(np.array([0, 2, 3, 3, 4]))
    taken = read[starts + 1 + [1, 0, 2, -1, 1]]
    np.testing.assert_allclose(taken, [*rows[[1, 2, 5]], rows[3:6].mean(0), rows[7]], atol=0.02)


@pytest.mark.parametrize(
    ("name", "framed"),
    [
        ("google-bert/bert-base-cased", "[CLS] Attack [SEP] Paris burned [SEP]"),
        ("distilbert/distilbert-base-uncased", "[CLS] attack [SEP] paris burned [SEP]"),
        ("FacebookAI/roberta-base", "<s> ĠAttack </s> </s> ĠParis Ġburned </s>"),
        ("google-bert/bert-base-multilingual-cased", "[CLS] Attack [SEP] Paris burned [SEP]"),
    ],
)
def test_each_family_of_encoders_reads_a_prompt_and_a_long_sentence(name, framed, tmp_path):
    """With the family's real tokenizer, and a tiny model of its kind."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    config = transformers.AutoConfig.from_pretrained(name)
    config.update({"hidden_size": 24, "num_hidden_layers": 2, "intermediate_size": 8})
    for part in (tokenizer, transformers.AutoModel.from_config(config)):
        part.save_pretrained(tmp_path)
    encoder = Encoder(str(tmp_path))
    [window] = encoder.splitter.windows([["Paris", "burned"]], ["Attack"])
    assert " ".join(tokenizer.convert_ids_to_tokens(window.pieces)) == framed
    assert window.pieces[window.text_start - 1] == tokenizer.sep_token_id
    words, slots = TokenEncoder(encoder, [1])(
        [["袭击", ""] * 400, ["Paris"]], ["long " * 300, "Attack"]
    )
    assert (words.shape, slots.shape) == ((801, 24), (2, 24))
    assert words.abs().sum(dim=1).min() > 0


@pytest.mark.parametrize(
    "name",
    [
        DEFAULT_ENCODER,
        "google-bert/bert-base-cased",
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
        "answerdotai/ModernBERT-base",
    ],
)
def test_words_are_cut_into_the_pieces_that_they_have_in_running_text(name):
    text = "Rebels attacked Saaremaa's re-entry ports , killing 1,200 in Zürich 袭击 ."
    words = text.split(" ")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    running = tokenizer.tokenize(" ".join(["Then", *words]))[len(tokenizer.tokenize("Then")) :]
    [window] = Encoder(name).splitter.windows([words])
    assert tokenizer.convert_ids_to_tokens(window.pieces[window.core]) == running
    assert sorted(set(window.rows)) == list(range(len(words)))


def test_longformer_loads_with_fewer_layers_than_its_attention_windows(small_encoder, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(small_encoder)
    sizes = {"hidden_size": 24, "num_hidden_layers": 3, "intermediate_size": 8}
    config = transformers.LongformerConfig(attention_window=[8, 8, 8], pad_token_id=0, **sizes)
    for part in (tokenizer, transformers.AutoModel.from_config(config)):
        part.save_pretrained(tmp_path)
    encoder, short = Encoder(str(tmp_path)), ["Troops", "withdrew"]
    together = encode(encoder, ["Troops", "withdrew", "today"], short)
    assert together.shape == (5, 48)
    np.testing.assert_allclose(together[3:], encode(encoder, short), atol=0.01)


def test_attention_is_eager_on_mps_where_the_fused_kind_has_no_dropout(small_encoder, monkeypatch):
    def attention():
        return Encoder(small_encoder).new_model(1).config._attn_implementation

    assert attention() == "sdpa"
    monkeypatch.setattr("ed_assist.encoding.encoder.best_device", lambda: torch.device("mps"))
    assert attention() == "eager"


def test_weights_under_other_names_are_refused_rather_than_left_at_random(small_encoder, tmp_path):
    folder = shutil.copytree(small_encoder, tmp_path / "wrapped")
    weights = load_file(Path(small_encoder) / "model.safetensors")
    save_file({f"wrapper.{name}": x for name, x in weights.items()}, folder / "model.safetensors")
    with pytest.raises(ScanError, match="lack embeddings"):
        Encoder(str(folder)).new_model(1)


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("config.json", {"hidden_size": 48}),
        ("config.json", {"hidden_size": "x"}),
        ("tokenizer.json", None),
    ],
)
def test_a_damaged_encoder_gets_a_message(small_encoder, tmp_path, file, change):
    path = shutil.copytree(small_encoder, tmp_path / "damaged") / file
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change if change else {}))
    with pytest.raises(ScanError, match=r"(?s)could not be loaded.*files are damaged"):
        encode(Encoder(str(path.parent)), ["Troops"])


def test_an_encoder_that_is_cached_asks_the_hub_nothing(encoder, monkeypatch):
    expected, asked = encode(encoder, ["Troops"]), []
    monkeypatch.setattr(huggingface_hub.get_session(), "send", lambda *a, **_: asked.append(a))
    np.testing.assert_array_equal(encode(Encoder(encoder.name), ["Troops"]), expected)
    assert not asked
