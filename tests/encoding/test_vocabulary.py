import pytest

from ed_assist import EdAssistError, demo
from ed_assist.core.corpus import Sentence, Split, sentences_of
from ed_assist.encoding.vocabulary import MULTILINGUAL_ENCODER, poor_fit
from ed_assist.models.triggers.settings import DEFAULT_ENCODER
from tests.corpora import json_lines, oneie_line

ESTONIAN = "Valitsus otsustas eile ehitada uue koolimaja ja müüa vanad hooned"


@pytest.mark.parametrize(
    ("text", "fault"), [(ESTONIAN, "pieces each"), ("警方 逮捕 两名 嫌疑犯", "does not know")]
)
def test_another_language_is_offered_a_multilingual_encoder(text, fault):
    sentences = [Sentence(tuple(text.split()))]
    assert fault in poor_fit(DEFAULT_ENCODER, sentences)
    assert poor_fit(MULTILINGUAL_ENCODER, sentences) is None


def test_english_gets_no_warning_and_nor_does_an_unreadable_encoder(tmp_path):
    assert poor_fit(DEFAULT_ENCODER, sentences_of(demo.documents(Split.DEV))) is None
    assert poor_fit(str(tmp_path), [Sentence(tuple(ESTONIAN.split()))]) is None


def test_the_warning_comes_before_the_scan(empty_project, tmp_path, caplog):
    (tmp_path / "train.jsonl").write_bytes(json_lines(oneie_line(ESTONIAN)))
    empty_project.import_files(tmp_path / "train.jsonl")
    with pytest.raises(EdAssistError, match="no event types"):
        empty_project.scan()
    assert MULTILINGUAL_ENCODER in caplog.text
