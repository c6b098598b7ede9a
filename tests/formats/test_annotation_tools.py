"""The exports of INCEpTION, Label Studio and doccano, beyond the samples of every format."""

import json

import pytest

from ed_assist.core.corpus import Trigger, sentences_of
from ed_assist.errors import FormatError
from ed_assist.formats.support.loading import read_uploads
from ed_assist.formats.support.source import Source
from tests.corpora import json_lines
from tests.formats.samples import (
    DIED,
    FLAT_ROW,
    SPAN,
    TEXT,
    WEBANNO,
    adding,
    as_csv,
    labelled,
    read,
    revise,
    task,
    tokens,
    triggers,
)
from tests.formats.test_archives import zipped

HEADER = "#FORMAT=WebAnno TSV 3.3\n#T_SP=webanno.custom.Event|label\n\n\n"
SUBTOKENS = HEADER + (
    "#Text=It was upregulated fast\n"
    "1-1\t0-2\tIt\tA\\|B\\_C[1]|D[2]\t\n"
    "1-2\t3-6\twas\tD[2]\t\n"
    "1-3\t7-18\tupregulated\t_\t\n"
    "1-3.1\t9-18\tregulated\tRise\t\n"
    "1-4\t19-23\tfast\t_\t\n"
)


def accepting(start, end, name="Die"):
    return adding(0, 0, Trigger(start, end, name))


def test_webanno_reads_stacked_escaped_and_partial_spans():
    file = read({"d.tsv": SUBTOKENS})
    assert tokens(file) == [["It", "was", "up", "regulated", "fast"]]
    assert triggers(file) == [("It", "A|B_C"), ("It was", "D"), ("regulated", "Rise")]


def test_webanno_stacks_a_new_span_and_needs_a_line_for_part_of_a_token():
    files, left_out = revise(read({"d.tsv": SUBTOKENS}), accepting(3, 5, "X_Y"), accepting(2, 3))
    expected = SUBTOKENS.replace("Rise", "Rise|X\\_Y[3]").replace("fast\t_", "fast\tX\\_Y[3]")
    assert (files["d.tsv"].decode(), list(left_out)) == (expected, [accepting(2, 3)])


def test_a_webanno_file_without_the_layer_gains_it_before_its_relations():
    layers = "#FORMAT=WebAnno TSV 3.3\n#T_SP=my.Name|\n{}#T_RL=my.Link|BT_my.Name\n\n\n"
    bare = layers.format("") + "#Text=Ada died\n1-1\t0-3\tAda\t*\t1-1\t\n1-2\t4-8\tdied\t_\t_\t\n"
    _, file = read_uploads([Source("a.tsv", WEBANNO.encode()), Source("b.tsv", bare.encode())])
    assert revise(file, accepting(1, 2))[0]["b.tsv"].decode() == (
        layers.format("#T_SP=webanno.custom.Event|label\n")
        + "#Text=Ada died\n1-1\t0-3\tAda\t*\t_\t1-1\t\n1-2\t4-8\tdied\t_\tDie\t_\t\n"
    )


def test_the_user_names_a_webanno_layer_that_is_not_clear():
    files = {"d.tsv": WEBANNO.replace("custom.Event", "custom.Act")}
    with pytest.raises(FormatError, match=r"the layer is not clear.*webanno:layer="):
        read(files)
    assert triggers(read(files, "webanno:layer=NamedEntity")) == [("rebels", "PER")]


def test_a_project_export_gives_each_document_once_and_curated_if_it_can():
    names = ["annotation/a.txt/ada", "curation/a.txt/CURATION_USER"]
    names += ["annotation/b.txt/INITIAL_CAS", "annotation/b.txt/ada"]
    packed = zipped({f"{x}.tsv": WEBANNO for x in names} | {"exportedproject.json": "{}"})
    files = read_uploads([Source("project.zip", packed)])
    assert [(x.documents[0].id, x.source.path.stem) for x in files] == [
        ("b", "ada"),
        ("a", "CURATION_USER"),
    ]
    assert "other copies: annotation/a.txt/ada.tsv" in files[0].warnings[0]


def test_flat_rows_of_one_task_count_once_and_an_open_task_is_unlabelled():
    earlier = FLAT_ROW | {"ev": [SPAN | {"labels": ["Open"]}]}
    untouched = dict.fromkeys(FLAT_ROW, "") | {"id": 2, "story": "It sank."}
    rows = [FLAT_ROW, earlier.values(), FLAT_ROW.values(), untouched.values()]
    file = read({"d.csv": as_csv(*rows)})
    assert triggers(file) == [("opened", "Attack")]
    assert [each.annotated for each in sentences_of(file.documents)] == [True, True, False]
    assert "several annotations: 1" in file.warnings[0]
    files, _ = revise(file, adding(1, 0, Trigger(1, 2, "Sink")))
    assert triggers(read(files)) == [("opened", "Attack"), ("sank", "Sink")]


def test_json_min_finds_its_text_among_other_fields_after_a_row_without_spans():
    rows = [{"id": 1, "story": "Calm.", "url": "x"}, {"id": 2, "story": TEXT, "url": "y"}]
    file = read({"d.json": json.dumps([rows[0], rows[1] | {"ev": [SPAN]}])})
    assert (file.format, triggers(file)) == ("label-studio", [("opened", "Attack")])
    files, _ = revise(file, accepting(0, 1))
    assert json.loads(files["d.json"])[0]["ev"][0]["text"] == "Calm"


def test_tasks_that_name_their_only_text_differently_keep_their_spans():
    file = read({"d.json": json.dumps([task(15), task(15, id=2, data={"$undefined$": TEXT})])})
    assert (triggers(file), file.warnings) == ([("opened", "Attack")] * 2, ())


def test_html_whose_paths_differ_is_read_by_its_global_offsets():
    path = "/table[1]/tbody[1]/tr[1]/td[1]/text()[2]"
    html = "<table><tr><td>A &amp; B<br>They opened it</td></tr></table>"
    offsets = {"start": path, "end": path, "globalOffsets": {"start": 11, "end": 17}}
    file = read({"d.json": labelled(html, "hypertextlabels", **offsets)})
    assert tokens(file) == [["A", "&", "B"], ["They", "opened", "it"]]
    assert triggers(file) == [("opened", "Attack")]


def test_doccanos_oldest_export_is_read_and_revised_by_the_ids_of_its_labels():
    span = {"id": 4, "label": 7, "start_offset": 15, "end_offset": 21, "user": 2}
    files = {"d.jsonl": json_lines({"id": 1, "text": TEXT, "annotations": [span]})}
    assert triggers(read(files)) == [("opened", "7")]
    assert list(revise(read(files), DIED)[1]) == [DIED]
    file = read(files, "doccano:names=7:Attack,8:Die")
    assert triggers(file) == [("opened", "Attack")]
    added = {"id": 5, "label": 8, "start_offset": 39, "end_offset": 43, "user": 2}
    assert json.loads(revise(file, DIED)[0]["d.jsonl"])["annotations"] == [span, added]


def test_doccano_offsets_that_do_not_count_cr_are_seen_from_the_words():
    line = {"text": "Hi\r\nAll\r\nThey sank it", "label": [[12, 16, "Sink"]]}
    assert triggers(read({"d.jsonl": json_lines(line)})) == [("sank", "Sink")]
