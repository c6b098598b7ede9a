import pytest

from ed_assist import EdAssistError
from ed_assist.models.triggers.settings import Gaussian, Settings, updated_settings


def test_the_paper_preset_has_the_published_settings():
    paper = updated_settings(Settings(seed=7, epochs=9), "paper", {})
    assert (paper.mode, paper.learn_from, paper.threshold) == ("prompt", "train", "uniform")
    assert (paper.positive_margin, paper.negative_margin, paper.samples) == (10, 1, 20)
    assert (paper.batch_size, paper.learning_rate, paper.encoder_learning_rate) == (20, 1e-5, 1e-5)
    assert (paper.gaussian, paper.uncertainty_retraining, paper.seed) == ("scores", True, 7)
    assert updated_settings(paper, None, {}) == paper
    assert updated_settings(paper, "default", {}) == Settings(seed=7)


def test_settings_are_kept_until_the_mode_changes():
    tuned = updated_settings(
        Settings(), None, {"epochs": "9", "gaussian": "weights", "encoder": "other"}
    )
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
