from dataclasses import replace

import pytest

from ed_assist import EdAssistError
from ed_assist.models.triggers.settings import Gaussian, Mode, Settings, updated_settings
from ed_assist.models.triggers.timing import Size, Speed, in_words, scan_seconds


def test_the_paper_preset_has_the_published_settings():
    paper = updated_settings(Settings(seed=7, epochs=9), "paper", {})
    assert (paper.mode, paper.learn_from, paper.threshold) == ("prompt", "train", "uniform")
    assert (paper.positive_margin, paper.negative_margin, paper.samples) == (10, 1, 20)
    assert (paper.batch_size, paper.learning_rate, paper.encoder_learning_rate) == (20, 1e-5, 1e-5)
    assert (paper.gaussian, paper.uncertainty_retraining, paper.seed) == ("scores", True, 7)
    assert updated_settings(paper, None, {}) == paper
    assert updated_settings(paper, "default", {}) == Settings(seed=7)


def test_settings_are_kept_until_the_mode_changes():
    tuned = updated_settings(Settings(), None, {"epochs": "9", "gaussian": "weights", "encoder": "other"})
    assert tuned == Settings(epochs=9, gaussian=Gaussian.WEIGHTS, encoder="other")
    assert updated_settings(tuned, None, {"mode": "quick"}) == tuned
    full = updated_settings(tuned, None, {"mode": "full"})
    assert (full.encoder, full.epochs, full.batch_size) == ("other", 2, 16)


def test_a_margin_that_is_set_alone_holds_for_the_finder_too():
    both = updated_settings(Settings(), None, {"negative_margin": "4"})
    assert (both.negative_margin, both.finder_negative_margin) == (4, 4)
    assert updated_settings(both, None, {"finder_negative_margin": 3}).negative_margin == 4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"epoch": 3}, 'no setting "epoch". Choose from: mode'),
        ({"folds": 1}, 'folds cannot be "1". Expected int >= 2'),
        ({"dropout": "nan"}, "dropout cannot be"),
        ({"gaussian": "on"}, "Choose from: off, scores, weights"),
        ({"mode": "fast"}, "Choose from: quick, full, prompt"),
    ],
)
def test_a_bad_setting_is_named(changes, message):
    with pytest.raises(EdAssistError, match=message):
        updated_settings(Settings(), None, changes)


def test_the_estimate_grows_with_the_work():
    size, speed = Size(8000, 200_000, 30, 0.8), Speed("cpu", 384, 2e-4, 3e-4, 8e-4, 2e-11)

    def seconds(mode=Mode.QUICK, size=size, again=False):
        return scan_seconds(updated_settings(Settings(), None, {"mode": mode}), size, speed, again=again)

    assert 2 * seconds(again=True) < seconds() < seconds(Mode.FULL) / 10 < seconds(Mode.PROMPT) / 20
    assert seconds(size=replace(size, sentences=80_000, tokens=2_000_000)) > 8 * seconds()
    said = [in_words(each) for each in (20, 70, 3000, 30_000)]
    assert said == ["under a minute", "about 1 minute", "about 50 minutes", "about 8 hours"]
