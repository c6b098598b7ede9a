"""`import_data` with the `datasets` library itself."""

import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, List, Split, Value

from ed_assist import EdAssistError

NAMES = ["O", "B-Attack", "I-Attack"]
FEATURES = Features({"tokens": List(Value("string")), "ner_tags": List(ClassLabel(names=NAMES))})
COLUMNS = {
    "tokens": [["Rebels", "attacked", "us"], ["It", "rained"], ["They", "opened", "fire"]],
    "ner_tags": [[0, 1, 0], [0, 0], [0, 0, 0]],
}


def test_a_selection_of_a_dataset_comes_back_with_its_class_labels(empty_project, tmp_path):
    dataset = Dataset.from_dict(COLUMNS, FEATURES, split=Split.VALIDATION).select([2, 0])
    [file] = empty_project.import_data(dataset.with_format("numpy")).files
    assert (file.name, file.split, file.sentences, file.triggers) == ("dev.parquet", "dev", 2, 1)
    assert empty_project.import_data(dataset).files == []
    place = {"doc": "dev", "sentence": 0, "start": 1, "end": 3, "type": "Attack"}
    empty_project.decide([place | {"verdict": "accept"}], reviewer="Ann")

    [path] = empty_project.export(tmp_path / "out")
    for revised in (
        Dataset.from_pandas(empty_project.to_frame(), dataset.features),
        Dataset.from_parquet(str(path), cache_dir=tmp_path / "cache"),
    ):
        assert (revised.features, list(revised["ner_tags"])) == (FEATURES, [[0, 1, 2], [0, 1, 0]])


def test_a_dataset_without_tags_is_unlabelled_and_a_dataset_dict_is_refused(empty_project):
    dataset = Dataset.from_dict(COLUMNS, FEATURES).remove_columns("ner_tags")
    with pytest.raises(EdAssistError, match="one at a time"):
        empty_project.import_data(DatasetDict(train=dataset))
    assert "nobody has labelled" in empty_project.import_data(dataset).warnings[0]
