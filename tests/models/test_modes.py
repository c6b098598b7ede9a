"""The three modes, the training loop that they share, and the paper's options."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from ed_assist import Detector, demo
from ed_assist.core.corpus import Rejection, Sentence, Split, Trigger, sentences_of
from ed_assist.encoding import encoder as encoding
from ed_assist.errors import ScanError
from ed_assist.models.triggers import training
from ed_assist.models.triggers.config import ModelConfig
from ed_assist.models.triggers.data import Examples
from ed_assist.models.triggers.detector import detect
from ed_assist.models.triggers.finder import find_misses
from ed_assist.models.triggers.loss import Targets
from ed_assist.models.triggers.model import EncodedCorpus, ScorerOutput
from ed_assist.models.triggers.sampling import SAMPLING_FLOOR, uniform_thresholds
from ed_assist.models.triggers.settings import Mode, Prompt, Settings, updated_settings
from ed_assist.models.triggers.training import WordSampler
from ed_assist.runtime import devices
from ed_assist.runtime.progress import Progress

TYPES = ("Attack", "Die", "Meet")


def of_three_types(sentence):
    return replace(sentence, triggers=tuple(x for x in sentence.triggers if x.type in TYPES))


DOCUMENTS = [
    replace(each, sentences=tuple(map(of_three_types, each.sentences)))
    for each in demo.documents(Split.TRAIN)[:16]
]


def brief(mode, encoder, **changes):
    short = {"folds": 2, "samples": 3, "epochs": 1, "min_steps": 30, "batch_size": 8}
    quicker = {"mode": mode, "encoder": encoder, "encoder_learning_rate": 5e-4}
    return updated_settings(Settings(), None, short | quicker | changes)


@pytest.mark.parametrize("mode", Mode)
def test_each_mode_finds_triggers_and_its_saved_detector_reads_new_text(
    mode, small_encoder, tmp_path
):
    settings = brief(mode, small_encoder, uncertainty_retraining=True)
    found = find_misses(DOCUMENTS, settings, tmp_path, Progress())
    complete = sentences_of(demo.documents(Split.TRAIN, with_misses=True))
    best = np.argsort(-found.candidates.margin)[:20]
    placed = found.candidates.triggers(best, found.examples)
    assert sum(x.start in {y.start for y in complete[i].triggers} for i, x in placed) >= 12
    is_possible = found.candidates.margin > SAMPLING_FLOOR
    assert found.candidates.spread[is_possible].min() > 0, "dropout makes the samples differ"
    labels = {(i, x) for i, each in enumerate(sentences_of(DOCUMENTS)) for x in each.triggers}
    assert [(x.sentence, x.correction.before) for x in found.doubts] == sorted(labels)

    (tmp_path / "saved").write_bytes(found.detector.to_safetensors())
    [predicted] = Detector(tmp_path / "saved").predict(["The blast killed four people."])
    assert "killed" in [each.text for each in predicted]


@pytest.mark.parametrize("count", [1, 16, 17, 150])
def test_a_head_in_bfloat16_scores_nearly_as_in_floats(count, small_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("ed_assist.models.triggers.model.has_fast_bfloat16", lambda device: True)
    sentences, settings = sentences_of(DOCUMENTS), brief(Mode.QUICK, small_encoder)
    config = replace(ModelConfig.from_labels(sentences, settings, {}), longest=3)
    scorer = EncodedCorpus(settings).load(sentences, tmp_path, Progress()).new_scorer(config)
    words = np.arange(count)
    batch = Examples(sentences, config.types).batch(np.arange(30))
    exact = scorer(batch)
    expected = exact.scores[:, :count], exact.length_logits(words, words * 0)
    scorer.allow_bfloat16(allowed=True)
    rounded = scorer(batch.with_words(words))
    actual = rounded.scores, rounded.length_logits(words, words * 0)
    torch.testing.assert_close(actual, expected, atol=0.04, rtol=0)
    assert not torch.allclose(actual[0], expected[0], atol=1e-4, rtol=0)
    scorer.allow_bfloat16(allowed=False)
    assert torch.equal(scorer(batch).scores, exact.scores)


@pytest.mark.parametrize("mode", Mode)
def test_each_mode_learns_types_and_spans(mode, small_encoder, tmp_path):
    labels = (Trigger(1, 3, "Attack"), Trigger(4, 5, "Die"))
    sentences = [
        Sentence(("Rebels", "opened", "fire", "and", "killed", "two"), labels),
        Sentence(("They", "met", "today"), (Trigger(1, 2, "Meet"),)),
    ]
    config = ModelConfig.from_labels(sentences, brief(mode, small_encoder), {})
    scorer = EncodedCorpus(config.settings).load(sentences, tmp_path, Progress()).new_scorer(config)
    examples, both = Examples(sentences, config.types), np.arange(2)
    training.train(scorer, examples, training.TrainingPlan(both, 80), Progress())
    found = {(index, x) for index, x, _ in detect(scorer, examples, both, Progress())}
    assert found >= {(index, x) for index in (0, 1) for x in sentences[index].triggers}


def test_a_sampled_label_never_overrides_a_person():
    sentence = Sentence(tuple("abcde"), (Trigger(0, 1, "A"),), (Rejection(1, 2, None),), (2,))
    examples = Examples([sentence, Sentence(("f",))], ["A", "B"])
    batch = examples.batch(np.arange(2))
    scores = torch.tensor([[-5.0, 9], [9, 9], [9, 9], [1, -1], [2, -1], [-1, 3]])
    targets = Targets.for_batch(examples, batch, np.ones(6), torch.device("cpu"))
    guided = training.with_sampled_labels(
        lambda _: ScorerOutput(scores[None], None), batch, targets
    )
    assert torch.stack(guided.triggers).T.tolist() == [[0, 0], [4, 0], [5, 1]]
    assert guided.rejections is targets.rejections


def test_sampled_labels_come_in_every_other_step_after_the_burn_in(
    small_encoder, tmp_path, monkeypatch
):
    steps = []
    monkeypatch.setattr(
        training, "with_sampled_labels", lambda *given: steps.append("s") or given[2]
    )
    settings = brief(Mode.QUICK, small_encoder, uncertainty_retraining=True)
    scorer, examples = untrained(settings, tmp_path)
    training.train(
        scorer, examples, training.TrainingPlan(np.arange(40), 8), lambda *_: steps.append(".")
    )
    assert "".join(steps) == "....s..s.."


def untrained(settings, cache, descriptions=None):
    sentences = sentences_of(DOCUMENTS)
    config = ModelConfig.from_labels(sentences, settings, descriptions or {})
    scorer = EncodedCorpus(settings).load(sentences, cache, Progress()).new_scorer(config)
    return scorer, Examples(sentences, config.types)


def test_a_description_changes_its_own_types_scores(small_encoder, tmp_path):
    def scores(prompt):
        settings = brief(Mode.PROMPT, small_encoder, prompt=prompt)
        scorer, examples = untrained(settings, tmp_path, {"Die": "A life ends."})
        return scorer(examples.batch(np.arange(3))).scores[0]

    differences = (scores(Prompt.NAME) - scores(Prompt.DESCRIPTION)).abs().amax(dim=0)
    assert (differences > 1e-3).tolist() == [False, True, False]


def test_a_prompt_is_trained_on_a_sentences_own_types_and_two_that_stand_for_the_rest():
    sentence = Sentence(("a", "b"), (Trigger(0, 1, "C"),), (Rejection(1, 2, "E"),))
    examples = Examples([sentence], "ABCDEFGH")
    [asked] = training.sample_types(
        examples, examples.batch(np.arange(1)), np.random.default_rng(0)
    )
    assert (asked[2], asked[4], sorted(asked)) == (1, 1, [0, 0, 0, 0, 1, 1, 3, 3])


def test_a_training_that_diverges_says_so(small_encoder, tmp_path):
    scorer, examples = untrained(brief(Mode.QUICK, small_encoder), tmp_path)
    with pytest.raises(ScanError, match="diverged"):
        training.train(
            scorer, examples, training.TrainingPlan(np.arange(40), 9, rate_scale=1e30), Progress()
        )


def test_the_uniform_threshold_follows_equation_6():
    batch = Examples([Sentence(tuple("abc")), Sentence(tuple("de"))], ["A"]).batch(np.arange(2))
    scores = torch.tensor([2.0, 4, 3.9, 0.5, -3])[:, None]
    shares = [
        torch.cat([sentence[:, 0], torch.zeros(1)]).softmax(0)[:-1]
        for sentence in scores.split([3, 2])
    ]
    passing = scores > uniform_thresholds(scores, batch)
    assert passing[:, 0].tolist() == [False, True, True, True, False]
    assert (
        passing[:, 0].tolist()
        == torch.cat([sentence > 1 / len(sentence) for sentence in shares]).tolist()
    )


def test_sampling_words_keeps_every_label_and_the_expected_number_of_words():
    examples = Examples(sentences_of(DOCUMENTS), TYPES)
    batch = examples.batch(np.arange(len(examples.sentences)))
    kept, weights = WordSampler(examples, batch.sentences, np.random.default_rng(0)).sample(batch)
    assert set(examples.triggers[0]) <= set(kept.rows)
    assert len(kept.rows) < 0.8 * len(batch.rows)
    assert weights.sum() == pytest.approx(len(batch.rows), rel=0.08)


@pytest.mark.parametrize("room", [3, 0])
def test_running_out_of_memory_gets_smaller_batches_or_a_message(
    room, small_encoder, tmp_path, monkeypatch
):
    forward = encoding.TokenEncoder.forward

    def cramped(self, texts, *rest, **options):
        if len(texts) > room:
            torch.empty(2**60, dtype=torch.uint8)
        return forward(self, texts, *rest, **options)

    monkeypatch.setattr(encoding.TokenEncoder, "forward", cramped)
    settings = brief(Mode.FULL, small_encoder, min_steps=1, samples=1)
    if room:
        assert find_misses(DOCUMENTS[:6], settings, tmp_path, Progress()).suggestions
    else:
        with pytest.raises(ScanError, match=r"Memory ran out .* smaller encoder"):
            find_misses(DOCUMENTS[:6], settings, tmp_path, Progress())


def test_training_works_in_mixed_precision(small_encoder, tmp_path, monkeypatch):
    """The CPU's bfloat16 stands in for a GPU's."""
    monkeypatch.setattr(
        encoding, "mixed_precision", lambda _: torch.autocast("cpu", torch.bfloat16)
    )
    scorer, examples = untrained(brief(Mode.FULL, small_encoder), tmp_path)
    losses = []
    training.train(
        scorer,
        examples,
        training.TrainingPlan(np.arange(4), 6),
        lambda _, loss: losses.append(loss),
    )
    assert losses[-1] < 0.8 * losses[0]
    assert devices.half_precision(torch.device("mps")) is None
