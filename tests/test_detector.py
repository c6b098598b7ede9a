import json
from pathlib import Path

import pytest
import safetensors.numpy

from ed_assist import Detector, EdAssistError, Project, demo
from ed_assist.core.corpus import Split, sentences_of
from ed_assist.models.triggers import finder, training
from tests.corpora import json_lines, oneie_line


@pytest.fixture(scope="module")
def saved(scanned_demo, tmp_path_factory):
    return scanned_demo.save_detector(tmp_path_factory.mktemp("saved") / "news.safetensors")


def test_a_saved_detector_reads_strings_and_tokens(saved):
    detector = Detector(saved)
    text = "🙂 Police  arrested two men."
    of_text, of_tokens, *nothing = detector.predict([text, ["Police", "arrested", "him"], "", []])
    assert [(text[x.start : x.end], x.text, x.type) for x in of_text] == [
        ("arrested", "arrested", "Arrest")
    ]
    assert [(x.start, x.end, x.type) for x in of_tokens] == [(1, 2, "Arrest")]
    assert nothing == [[], []]
    assert detector.predict([]) == []
    assert detector.predict(text)[0][0].confidence == pytest.approx(of_text[0].confidence, abs=1e-3)


def test_a_detector_that_an_earlier_release_saved_predicts_what_it_did_there():
    """The file is that release's detector for the demo, with a hidden size of 8."""
    detector = Detector(Path(__file__).parent / "models" / "detector-format-1.safetensors")
    texts = [
        "Police arrested two men.",
        "Rebels opened fire and killed four guards.",
        "The ministers met on Monday.",
        "It was a fine day.",
    ]
    by_text = detector.predict(texts)
    assert [[(x.start, x.end, x.type) for x in predictions] for predictions in by_text] == [
        [(7, 15, "Arrest"), (16, 23, "Arrest"), (23, 24, "Arrest")],
        [(23, 29, "Die")],
        [(14, 17, "Meet")],
        [],
    ]
    confidences = [x.confidence for predictions in by_text for x in predictions]
    assert confidences == pytest.approx([1, 0.5515, 0.7610, 1, 1], abs=0.002)


def test_predict_reads_a_text_file(saved, cli, tmp_path):
    (tmp_path / "news.txt").write_text("It was a fine day. Police arrested two men.")
    printed = cli("predict", saved, tmp_path / "news.txt").stdout
    calm, arrest = map(json.loads, printed.splitlines())
    assert (calm["triggers"], arrest["doc"], arrest["sentence"]) == ([], "news", 1)
    assert [(x["start"], x["text"], x["type"]) for x in arrest["triggers"]] == [
        (1, "arrested", "Arrest")
    ]


@pytest.mark.parametrize("name", ["plain.txt", "empty-labels.jsonl"])
def test_a_saved_detector_scans_an_unlabelled_project_without_training(
    name, saved, tmp_path, monkeypatch
):
    sentences = sentences_of(demo.documents(Split.TEST, with_misses=True))
    if name.endswith(".txt"):
        (tmp_path / name).write_text("\n\n".join(each.text() for each in sentences))
    else:
        lines = (oneie_line(each.text(), number=n) for n, each in enumerate(sentences))
        (tmp_path / name).write_bytes(json_lines(*lines))
    project = Project(tmp_path / "other", create=True)
    project.import_files(tmp_path / name)
    with pytest.raises(EdAssistError, match="scan with a saved detector"):
        project.scan()
    for module in (finder, training):
        monkeypatch.delattr(module, "train")

    assert "Scanned with the saved detector news" in str(project.scan(detector=saved))
    triggers = {(each.tokens[x.start], x.type) for each in sentences for x in each.triggers}
    best = project.suggestions(limit=30)
    assert sum((each.text.split()[0], each.type) in triggers for each in best) >= 27
    project.decide([(best[0].id, "accept")], reviewer="ann")
    assert project.status()["train"].accepted == 1


def test_a_saved_detector_follows_a_rename_and_refuses_a_merge(saved, empty_project, tmp_path):
    (tmp_path / "one.txt").write_text("Police arrested two men.")
    empty_project.import_files(tmp_path / "one.txt")
    for name in ("Arrest", "Attack"):
        empty_project.set_event_type(name)
    empty_project.event_types.rename("Arrest", "Detain")
    empty_project.scan(detector=saved)
    assert empty_project.suggestions()[0].type == "Detain"
    empty_project.event_types.rename("Attack", "Detain", merge=True)
    with pytest.raises(EdAssistError, match="has merged into Detain"):
        empty_project.scan(detector=saved)


def test_text_with_next_to_nothing_in_it_can_be_scanned(saved, empty_project, tmp_path):
    (tmp_path / "one.txt").write_text("the")
    empty_project.import_files(tmp_path / "one.txt")
    assert empty_project.scan(detector=saved).suggestions == 0
    assert empty_project.suggestions() == empty_project.suggestions(sample=5) == []


def test_what_is_no_detector_is_refused_by_name(saved, project, tmp_path):
    (tmp_path / "cut").write_bytes(saved.read_bytes()[:-100])
    safetensors.numpy.save_file({}, tmp_path / "foreign")
    for name, message in [
        ("cut", "cut is no detector"),
        ("foreign", "foreign is not a"),
        ("typo", "no detector file"),
    ]:
        with pytest.raises(EdAssistError, match=message):
            project.scan(detector=tmp_path / name)
    with pytest.raises(EdAssistError, match="its mode cannot be set"):
        project.scan(detector=saved, mode="full")


def test_another_encoder_is_refused(saved, small_encoder):
    with pytest.raises(EdAssistError, match="does not fit the encoder"):
        Detector(saved, encoder=small_encoder).predict(["Hello"])


def test_saving_needs_a_detector_and_overwrites_nothing_unasked(project, empty_project, tmp_path):
    with pytest.raises(EdAssistError, match="has no detector"):
        empty_project.save_detector(tmp_path / "mine")
    (tmp_path / "mine").write_text("mine")
    with pytest.raises(EdAssistError, match="already exists"):
        project.save_detector(tmp_path / "mine")
    assert (tmp_path / "mine").read_text() == "mine"
    assert "Arrest" in Detector(project.save_detector(tmp_path / "mine", overwrite=True)).types
