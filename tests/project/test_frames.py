"""Data in memory: what goes in as a frame comes back as that frame, with its edits."""

import json
import pickle
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from ed_assist import EdAssistError, Project, Suggestion, find_misses
from ed_assist.core.corpus import Trigger
from ed_assist.project.suggestions import MAX_SHOWN, LabelSuggestion, Suggestions
from ed_assist.review.labels import all_sentences

TOKENS = [["Rebels", "attacked", "us"], ["It", "rained", "."], ["They", "opened", "fire"]]
TAGS = [["O", "B-Attack", "O"], ["O", "O", "O"], ["O", "O", "O"]]
FIRED = ["O", "B-Attack", "I-Attack"]


def sentences(**columns):
    return pd.DataFrame({"doc": ["a", "b", "a"], "tokens": TOKENS, "tags": TAGS} | columns)


def add_opened_fire(project, doc="a", sentence=1):
    project.set_event_type("Attack")
    place = {"doc": doc, "sentence": sentence, "start": 1, "end": 3, "type": "Attack"}
    project.decide([place | {"verdict": "accept"}], reviewer="Ann")


def annotated(project):
    return [x.sentence.annotated for x in all_sentences(project.database)]


@pytest.mark.parametrize(
    ("index", "row"),
    [
        (pd.RangeIndex(3), 2),
        (pd.RangeIndex(10, 40, 10, name="n"), 30),
        (pd.Index(["z", "y", "x"]), "x"),
        (pd.Index([7, 7, 7]), 2),
        (pd.MultiIndex.from_tuples([("p", 1), ("p", 2), ("q", 1)], names=["part", None]), ("q", 1)),
    ],
)
def test_a_frame_comes_back_with_its_index_and_its_edits(empty_project, index, row):
    frame = sentences().set_axis(index)
    empty_project.import_data(frame)
    add_opened_fire(empty_project)
    assert_frame_equal(empty_project.to_frame(), frame.assign(tags=[*TAGS[:2], FIRED]))
    for table in (empty_project.changes(), empty_project.verdicts()):
        found = table[["row", "sentence_text", "text"]].to_numpy().tolist()
        assert found == [[row, "They opened fire", "opened fire"]]


def test_other_columns_and_arrays_in_cells_come_back_as_they_were(empty_project, tmp_path):
    frame = sentences(
        tokens=list(map(np.array, TOKENS)),
        tags=list(map(tuple, TAGS)),
        weight=[0.5, np.nan, 2],
        votes=pd.array([1, None, 3], dtype="Int64"),
        genre=pd.Categorical(["news", None, "blog"]),
        at=pd.to_datetime(["2020-01-01", None, "2021-05-05"], utc=True),
        day=[date(2020, 1, 1), None, date(2020, 1, 2)],
        vector=list(np.eye(3, dtype="float32")),
        meta=[{"url": "x"}, {}, {"page": [1, 2]}],
        mixed=[1, "one", None],
        scores=[[np.nan, 1.0]] * 3,
    )
    frame[7] = True
    before = frame.copy()
    empty_project.import_data(frame)
    add_opened_fire(empty_project)
    revised = empty_project.to_frame()
    assert_frame_equal(frame, before)
    assert_frame_equal(revised, frame.assign(tags=[*frame["tags"][:2], tuple(FIRED)]))
    kinds = [type(revised.loc[2, x]) for x in ("tokens", "tags")]
    assert (kinds, revised.loc[0, "vector"].dtype) == ([np.ndarray, tuple], "float32")
    [file] = empty_project.export(tmp_path / "out")
    assert list(pd.read_parquet(file)["tags"][2]) == FIRED


def test_objects_that_cannot_be_stored_are_named(empty_project):
    frame = sentences(parse=[range(3)] * 3, band=pd.cut([1, 2, 3], [0, 5]), doc=[1, "b", 1])
    report = empty_project.import_data(frame.set_axis([1, "two", 3]))
    assert [x.removesuffix(" are kept only as text.") for x in report.warnings[:3]] == [
        'data.parquet: the objects in "parse"',
        'data.parquet: the objects in "band"',
        "data.parquet: the labels of the index",
    ]
    assert report.files[0].documents == 2
    assert list(empty_project.to_frame().loc["1", "parse":]) == ["range(0, 3)", "(0, 5]"]


@pytest.mark.parametrize("as_file", [False, True])
def test_lists_with_arrow_dtypes_come_back_as_lists(empty_project, tmp_path, as_file):
    frame = pa.table(sentences()).to_pandas(types_mapper=pd.ArrowDtype)
    if as_file:
        frame.to_parquet(tmp_path / "data.parquet")
        empty_project.import_files(tmp_path / "data.parquet")
    else:
        empty_project.import_data(frame)
    add_opened_fire(empty_project)
    assert empty_project.to_frame()["tags"].tolist() == [*TAGS[:2], FIRED]
    assert empty_project.changes()["row"].tolist() == [2]


def test_a_split_column_cuts_the_frame_and_rows_keep_their_numbers(empty_project):
    frame = sentences(doc=["a", "b", "c"], split=["test", "train", "test"])
    empty_project.import_data(frame.to_dict("records"))
    add_opened_fire(empty_project, "c", 0)
    assert empty_project.to_frame("test")["tags"].to_dict() == {0: TAGS[0], 2: FIRED}
    assert_frame_equal(empty_project.to_frame("train"), frame.loc[[1]])
    assert empty_project.changes("train").empty
    assert empty_project.verdicts("train").empty
    with pytest.raises(EdAssistError, match="has no dev split"):
        empty_project.to_frame("dev")


def test_the_integers_of_class_labels_are_named_and_stay_integers(empty_project):
    """An Arrow table as `datasets` makes it. tests/integration uses that library itself."""
    features = {"tags": {"feature": {"names": ["O", "B-Attack", "I-Attack"]}}}
    table = pa.table(
        {"doc": ["a", "b", "a"], "tokens": TOKENS, "tags": [[0, 1, 0], [0, 0, 0], None]},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    assert empty_project.import_data(table, name="validation").files[0].split == "dev"
    add_opened_fire(empty_project)
    assert empty_project.to_frame()["tags"].tolist() == [[0, 1, 0], [0, 0, 0], [0, 1, 2]]


def test_running_a_cell_again_adds_nothing_and_changed_data_needs_replace(empty_project):
    empty_project.import_data(sentences(), split="test")
    add_opened_fire(empty_project)
    for replace in (False, True):
        assert empty_project.import_data(sentences(), split="test", replace=replace).files == []
    shuffled = sentences().iloc[::-1]
    with pytest.raises(EdAssistError, match=r"other data as test\.parquet.*replace=True"):
        empty_project.import_data(shuffled, split="test")
    empty_project.import_data(shuffled, split="test", replace=True)
    assert empty_project.to_frame()["tags"].to_dict() == {2: FIRED, 1: TAGS[1], 0: TAGS[0]}
    assert empty_project.changes()["row"].tolist() == [2]


@pytest.mark.parametrize("cell", [list, " ".join, str])
def test_tokens_alone_are_unlabelled_and_gain_tags_in_their_notation(empty_project, cell):
    frame = sentences(tokens=list(map(cell, TOKENS))).drop(columns="tags").set_index("doc")
    empty_project.import_data(frame)
    add_opened_fire(empty_project)
    assert annotated(empty_project) == [False] * 3
    tags = list(map(cell, [TAGS[1], TAGS[1], FIRED]))
    assert_frame_equal(empty_project.to_frame(), frame.assign(tags=tags))


@pytest.mark.parametrize("cell", [list, " ".join])
def test_a_row_with_missing_tags_is_unlabelled_until_it_gains_some(empty_project, cell):
    empty_project.import_data(sentences(tags=[cell(TAGS[0]), np.nan, None]))
    add_opened_fire(empty_project)
    assert annotated(empty_project) == [True, False, False]
    tags = empty_project.to_frame()["tags"]
    assert (tags[0], pd.isna(tags[1]), tags[2]) == (cell(TAGS[0]), True, cell(FIRED))


def test_a_word_a_row_without_tags_is_unlabelled(empty_project):
    frame = sentences(sentence_id=[1, 2, 3]).drop(columns="tags").explode("tokens")
    empty_project.import_data(frame.reset_index(drop=True))
    add_opened_fire(empty_project)
    assert empty_project.to_frame()["tags"].tolist() == ["O"] * 6 + FIRED
    assert empty_project.changes()["row"].tolist() == [6]


def test_raw_text_gains_a_row_for_each_trigger_after_its_first(empty_project):
    texts = ["It rained. It snowed.", "We ran home. They opened fire."]
    empty_project.import_data(pd.DataFrame({"doc": "a", "text": texts}, index=[20, 10]))
    add_opened_fire(empty_project, sentence=2)
    add_opened_fire(empty_project, sentence=3)
    assert annotated(empty_project) == [False] * 4
    triggers = empty_project.to_frame()["trigger"].fillna("")
    assert triggers.to_dict() == {20: "", 10: "ran home", 21: "opened fire"}
    assert empty_project.changes()["row"].tolist() == [10, 10]


def test_bad_data_is_refused_with_its_row_and_stores_nothing(empty_project):
    def with_cell(column, cell):
        cells = [*sentences()[column][:2], cell]
        return sentences(**{column: cells}).set_axis(["x", "y", "z"])

    for data, message in [
        (with_cell("tags", ["O"]), "row z: there are 3 tokens but 1 tags"),
        (with_cell("tokens", ["They", np.nan, "fire"]), "row z: tokens is not a list of words"),
        (with_cell("tokens", [None]).drop(columns="tags"), "row z: tokens is not a list"),
        (with_cell("tokens", "They opened fire"), "row z: tokens is not a list of words"),
        (with_cell("tokens", ["\ud800", "b", "c"]), "cannot be stored"),
        (sentences(tags=[[0, 1, 0]] * 3), "row 0: .* name integer tags"),
        (sentences().rename(columns={"tags": "gold_tags"}), '"gold_tags" may hold labels'),
        (sentences().set_axis(["a", "b", "c"], axis=1), "has the columns a, b, c. It needs"),
        (sentences().set_axis(["tags", "tokens", "tags"], axis=1), 'two columns called "tags"'),
        ([{"text": "It rained.", "trigger": "hit", "type": "A"}], 'row 0: trigger "hit" is not'),
        (sentences()[:0], "has no rows"),
        (TOKENS, "Record 0 is of the type list"),
        ({"train": sentences()}, "one at a time"),
        ("train.csv", "use import_files"),
        (None, "is no data"),
    ]:
        with pytest.raises(EdAssistError, match=message):
            empty_project.import_data(data)
    with pytest.raises(EdAssistError, match=r"not a DataFrame.*use import_data"):
        empty_project.import_files(sentences())
    assert not empty_project.status()
    renamed = sentences().rename(columns={"tags": "gold_tags"})
    assert empty_project.import_data(renamed, format="table:tags=gold_tags").files[0].triggers == 1


def test_files_come_as_a_frame_too(project, tmp_path):
    best = project.suggestions("test")[0]
    project.decide([(best.id, "accept")], reviewer="Ann")
    frame = project.to_frame("test")
    row = frame[frame["doc_id"] == best.doc].iloc[best.sentence]
    assert (tuple(row["tokens"]), row["tags"][best.start]) == (best.tokens, f"B-{best.type}")

    (file := tmp_path / "more.csv").write_text("tokens,tags,n\nIt rained hard,O O O,7\n")
    Project(project.folder).import_files(file, split="test")
    both = project.to_frame("test")
    assert (len(both), both.iloc[0]["n"]) == (len(frame) + 1, "7")


def test_suggestions_are_a_list_that_gives_a_frame(project):
    best = project.suggestions(limit=3)
    assert pickle.loads(pickle.dumps(best)) == list(best)
    frame = best[1:].to_frame()
    assert frame["id"].tolist() == [x.id for x in best[1:]]
    assert all(" ".join(x.tokens[x.start : x.end]) == x.text for x in frame.itertuples())
    assert list(best[:0].to_frame()) == list(frame)
    assert "proposed" in project.suggestions(limit=1, kind="label").to_frame()


def test_a_notebook_shows_the_users_text_as_text():
    odd = "<script>&"
    common = 1, "dev", odd, 0, 1, 2, odd, odd, 0.9
    miss = Suggestion(*common, 20, 1.0, why=odd, tokens=(odd,) * 3, row=odd)
    label = LabelSuggestion(*common, 1.0, odd, Trigger(0, 1, odd), tokens=(odd,) * 3)
    for html in (miss._repr_html_(), label._repr_html_()):
        assert "<script>" not in html
        assert "&lt;script&gt;&amp; <mark>&lt;script&gt;&amp;</mark> &lt;" in html
    many = Suggestions([miss] * (MAX_SHOWN + 2))._repr_html_()
    assert (many.count("<mark>"), "2 more" in many) == (MAX_SHOWN, True)


@pytest.mark.parametrize(
    ("tokens", "tags", "message"),
    [
        (TOKENS, TAGS[:2], "tokens for 3 sentences, but tags for 2"),
        (TOKENS[0], TAGS[0], "`tokens` must have a list for each sentence"),
        (TOKENS, np.zeros((3, 3), int), "Row 0: the tag 0 has no name"),
        (TOKENS, [*TAGS[:2], ["O"]], "row 2: there are 3 tokens but 1 tags"),
    ],
)
def test_find_misses_names_what_is_wrong_with_its_lists(tokens, tags, message):
    with pytest.raises(EdAssistError, match=message):
        find_misses(tokens, tags)


def test_find_misses_ranks_by_given_probabilities_and_keeps_the_index():
    probabilities = np.tile([0.98, 0.01, 0.01], (3, 3, 1))
    probabilities[0, 1] = probabilities[2, 1] = 0.05, 0.9, 0.05
    probabilities[2, 2] = 0.05, 0.05, 0.9
    tokens, tags = pd.Series(TOKENS, ["x", "y", "z"]), np.array([[0, 1, 0], [0] * 3, [0] * 3])
    labels = ["O", "B-Attack", "I-Attack"]
    best = find_misses(tokens, tags, labels=labels, probabilities=probabilities).iloc[0]
    assert list(best[["row", "text", "type"]]) == ["z", "opened fire", "Attack"]
