"""The advice that Train gives before a scan."""

import threading
from dataclasses import replace

import pytest
from streamlit.testing.v1 import AppTest

from ed_assist.models.triggers.settings import Mode, Settings
from ed_assist.web import scan_form
from tests.corpora import json_lines, oneie_line


def advice(project, settings):
    def page(project, settings):
        from ed_assist.web import scan_form

        scan_form.advise_on_mode(project, settings)
        scan_form.offer_a_better_encoder(project, settings)

    shown = AppTest.from_function(page, args=(project, settings), default_timeout=60).run()
    assert not shown.exception
    return " ".join([*(x.value for x in shown.text), *(x.label for x in shown.button)])


@pytest.mark.parametrize("mode", Mode)
def test_the_modes_that_fine_tune_are_said_to_take_hours_on_a_cpu(empty_project, mode):
    assert ("takes hours" in advice(empty_project, Settings(mode))) == (mode is not Mode.QUICK)


def test_the_full_mode_is_recommended_after_a_scan_on_cuda(project, monkeypatch):
    summary = project.scans.last_summary()
    assert summary.device in ("cpu", "cuda", "mps")
    for device in ("cpu", "cuda"):
        recorded = replace(summary, device=device)
        monkeypatch.setattr(type(project.scans), "last_summary", lambda _, x=recorded: x)
        assert ("full mode is recommended" in advice(project, Settings())) == (device == "cuda")


def test_a_better_encoder_is_offered_once_a_slow_download_has_ended(
    empty_project, small_encoder, tmp_path, monkeypatch
):
    line = oneie_line("Valitsus otsustas eile ehitada uue koolimaja", (1, 2, "Decide"))
    (tmp_path / "train.jsonl").write_bytes(json_lines(line))
    empty_project.import_files(tmp_path / "train.jsonl")
    downloaded, settings = threading.Event(), Settings(encoder=small_encoder)
    monkeypatch.setattr(scan_form, "load_tokenizer", lambda _: downloaded.wait(60))
    assert advice(empty_project, settings) == ""
    downloaded.set()
    assert "Scan with XLM-RoBERTa" in advice(empty_project, settings)
