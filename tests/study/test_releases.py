"""What a release holds besides the corpus: its data card, methods, changes and marks."""

import json
from dataclasses import replace

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from ed_assist import EdAssistError
from ed_assist.cli import app
from ed_assist.core.corpus import Trigger
from ed_assist.core.verdict import Decision, Verdict
from ed_assist.formats import FORMATS
from ed_assist.formats.support.loading import read_paths
from ed_assist.formats.support.revision import Revision
from ed_assist.review import ledger, order, rechecks
from ed_assist.review.remaining import FEW_DRAWS
from ed_assist.study import differences, hub, releases, rendering
from ed_assist.transfer import exporting, patches
from ed_assist.transfer.exporting import PlannedFile
from tests.corpora import accept, json_lines, oneie_line
from tests.formats.samples import DIED, SAMPLES, files_of, read, triggers, write
from tests.releases import card_in, revised_sample, unzipped
from tests.studies import correction, dispute_a_link, link_entry, send


@pytest.mark.parametrize("key", SAMPLES)
def test_a_marked_file_has_one_mark_if_its_format_says_so_and_reads_the_same(key):
    file = read(SAMPLES[key])
    format, written = FORMATS[file.format], []
    for marked in (False, True):
        revision = Revision(file.source, [DIED], dict(enumerate(file.documents)))
        plans = [PlannedFile(revision, file.split)]
        written.append(
            {x.name: x.data for x in exporting.written(format, plans, [], marked=marked)}
        )
    plain, with_mark = (b"".join(files.values()).count(b"ed-assist") for files in written)
    assert with_mark - plain == bool(format.mark)
    assert triggers(read(written[0])) == triggers(read(written[1]))
    assert ("died", "Die") in triggers(read(written[1]))


@pytest.mark.parametrize("key", ["wikievents", "maven", "brat", "timeml", "table rows"])
def test_a_release_names_its_additions_imports_again_and_follows_from_its_patch(
    key, empty_project, tmp_path
):
    project = revised_sample(empty_project, SAMPLES[key])
    folder = unzipped(project, tmp_path / "v1", marked=True)
    [row] = pd.read_csv(folder / releases.CHANGES, na_filter=False).to_dict("records")
    assert (row["change"], row["sentence_text"]) == ("added", "Two guards died there .")
    assert "Ann" not in row.values()
    [file] = read_paths([folder])
    assert not file.warnings
    assert ("died", "Die") in triggers(file)
    before, after = (b"".join(x.values()).decode() for x in (SAMPLES[key], files_of(file.source)))
    if key == "table rows":
        assert "The table files have no place for a mark" in card_in(folder)[1]
        assert "no place for a mark" in releases.cautions(project.releases.named("v1"))[0]
    else:
        assert (before.count(row["id"]), row["id"] in after) == (0, True)
    for patched in patches.apply(folder / "revision.patch.json", [tmp_path / "original"]):
        assert patched.data == (folder / patched.name).read_bytes()


def test_the_mark_is_off_until_chosen_and_choices_carry_over(empty_project, tmp_path):
    project = revised_sample(empty_project, SAMPLES["oneie"])
    [name] = SAMPLES["oneie"]
    plain = unzipped(project, tmp_path / "v1")
    assert (plain / name).read_bytes() == project.export(tmp_path / "out")[0].read_bytes()
    assert json.loads((plain / "revision.patch.json").read_bytes()).keys() == {"patch", "files"}
    assert "license" not in card_in(plain)[0]
    command = [
        "release",
        "create",
        str(project.folder),
        "v2",
        "--mark",
        "--licence",
        "CC BY-SA 4.0",
    ]
    assert CliRunner().invoke(app, command).exit_code == 0
    later = unzipped(project, tmp_path / "v3", "v3")
    assert b'"added_by": "ed-assist"' in (later / name).read_bytes()
    assert card_in(later)[0]["license"] == "cc-by-sa-4.0"
    with pytest.raises(EdAssistError, match="The source has over 10,000 characters"):
        project.releases.create("v4", source="x" * 10_001)


def test_the_card_counts_the_files_and_keeps_the_leads_words_as_text(empty_project, tmp_path):
    odd = "<b>a</b> | *b* [c](d) _e_ $f$ #"
    lines = [oneie_line("They hit and shot", (1, 2, odd), (3, 4, "Die"), number=n) for n in (0, 1)]
    project = revised_sample(empty_project, {"dev.jsonl": json_lines(*lines)})
    hit, shot = Trigger(1, 2, odd), Trigger(3, 4, "Die")
    assert not send(project, "Ann", correction(1, hit, replace(hit, type="Die")))
    assert not send(project, "Ann", correction(1, shot, None))
    citation = "```\n# Title\n---"
    choices = {"title": f"x: {odd}\n---", "licence": odd, "citation": citation}
    folder = unzipped(project, tmp_path / "v1", source="At https://a.example/b_c_.", **choices)
    metadata, body = card_in(folder)
    assert (metadata["pretty_name"], metadata["license"]) == (f"x: {odd} ---, revision v1", "other")
    page = MarkdownIt("commonmark").enable("table").render(body).replace("\n", "")
    shown = odd.replace("<", "&lt;").replace(">", "&gt;")
    assert f"Licence:</strong> {shown}</li>" in page
    assert '<a href="https://a.example/b_c_">' in page
    assert "<pre><code>```# Title---</code>" in page
    assert f"<td>{shown}</td>" in page
    assert "| dev | 1 | 2 | 4 | 1 | 1 | 0 | 1 | 4 |" in body
    assert "| Die | 3 (1) |" in body
    assert "They hit" not in body


def test_the_cards_schema_fits_every_file():
    def file(split, **fields):
        source = read({f"{split}.jsonl": json_lines(oneie_line("It rained") | fields)})
        return hub.DataFile(source.source, "oneie", [source.split])

    files = [file("dev", a=[{"b": 1}], c=[[1, "x"]]), file("train", a=[{"b": 0.5, "d": None}])]
    config = hub.loading_of(files).config
    assert [x["split"] for x in config["data_files"]] == ["train", "validation"]
    assert config["features"][-2:] == [
        {
            "name": "a",
            "list": [{"name": "b", "dtype": "float64"}, {"name": "d", "dtype": "string"}],
        },
        {"name": "c", "list": "json"},
    ]


def test_a_file_of_several_splits_comes_with_a_list_that_restores_them(empty_project, tmp_path):
    lines = [oneie_line("Two guards died", doc=f"d{n}") for n in range(4)]
    project = revised_sample(empty_project, {"all.jsonl": json_lines(*lines)})
    project.corpus.split_by_draw(0.25, 0.25, 0)
    folder = unzipped(project, tmp_path / "v1")
    splits = pd.read_csv(folder / "revision.splits.csv").groupby("split")["doc"].agg(list)
    lists = project.exports.id_lists()
    assert splits.to_dict() == {x[:-4]: ids.decode().split() for x, ids in lists.items()}
    assert "`train_validation_test`" in card_in(folder)[1]


def test_the_methods_of_someone_who_works_alone(project, tmp_path, monkeypatch):
    suggested = project.suggestions("test")
    words = list({(x.doc, x.sentence, x.start): x for x in reversed(suggested)}.values())
    cards, lines = words[:3], words[3:7]
    project.decide([(x.id, "accept") for x in cards], reviewer="Ann")
    with project.database.write() as connection:
        rows = order.suggestions_with_chances(connection, [x.id for x in lines])
        group = [(x.sentence_id, x.label, x.evidence) for x in rows]
        group.append((1, Trigger(0, 1, rows[0].label.type), None))
        for sentence_id, label, evidence in group:
            about = "Ann", sentence_id, label, Decision.NOT_EVENT, None, evidence
            ledger.record(connection, Verdict(*about, group_uid="g"))
    monkeypatch.setattr(rechecks, "ONE_IN", 1)
    project.decide([(lines[0].id, "accept"), (lines[1].id, "reject")], reviewer="Ann")
    folder = unzipped(project, tmp_path / "v1", title="News & Co", citation="@misc{news, year=1}")
    report = project.study.report("v1")
    on_offer = {
        (x.doc, x.sentence, x.start) for x in [*cards, *lines, *project.suggestions("test")]
    }
    for said in (
        f"We revised News & Co with ed-assist {report['version']}.",
        "frozen encoder sentence-transformers/all-MiniLM-L12-v2 (seed 0)",
        "depend on the dev and test labels",
        f"One person judged 7 of the {len(on_offer)} word occurrences suggested in the test split, "
        "3 of them one at a time and 4 in groups. They also judged 1 occurrence that",
        "1 group covered 5 occurrences",
        "A random sample of 2 of these was later judged again by the same reviewer, one at a time, "
        "and 1 got the same verdict. Where the two differed, the second stands.",
        "We did not measure inter-annotator agreement",
        "We did not estimate how many missed triggers remain",
        "biased toward those that this model can find",
    ):
        assert said in report["methods"]
    assert rendering.table_files(report)["v1-groups.csv"].endswith(b"1,5,1,2,1\r\n")
    latex = (folder / "methods.tex").read_text("utf-8")
    assert r"News \& Co" in latex
    assert r"\citet{liu2023partial}" in latex
    assert r"\citep{ed-assist}" in latex
    references = (folder / "references.bib").read_text("utf-8")
    for entry in ("@inproceedings{liu2023partial,", "@misc{ed-assist,", "@misc{news,"):
        assert entry in references


@pytest.mark.parametrize(("drawn", "said"), [(2, "With only 2 "), (30, "we estimate that")])
def test_the_methods_give_an_estimate_only_from_enough_random_cards(project, drawn, said):
    sample = project.suggestions("train", sample=drawn)
    project.decide([(x.id, "reject") for x in sample], reviewer="Ann")
    methods = project.study.report()["methods"]
    assert said in methods
    assert ("we estimate" in methods) == (drawn >= FEW_DRAWS)


def test_the_methods_describe_only_the_scans_whose_suggestions_were_judged(project):
    project.decide([(project.suggestions("dev")[0].id, "accept")], reviewer="Ann")
    project.scan(learn_from="train", seed=7, settings={"min_steps": 1, "epochs": 1, "folds": 2})
    assert "seed 7" not in project.study.report()["methods"]
    project.decide([(project.suggestions("dev")[0].id, "accept")], reviewer="Ann")
    methods = project.study.report()["methods"]
    assert "(seed 7). The model was trained on the labels of the train split alone" in methods
    assert "these models can find" in methods


def test_the_methods_name_a_users_own_model_and_not_ours_if_it_had_no_part(empty_project):
    lines = [oneie_line("They hit and shot", (1, 2, "Attack"), number=n) for n in range(12)]
    project = revised_sample(empty_project, {"dev.jsonl": json_lines(*lines)})
    chances = [[[1, 0], [0.1, 0.9], [1, 0], [0.2, 0.8]]] * 12
    project.scan(probabilities=chances, labels=["O", "Attack"])
    project.decide([(project.suggestions()[0].id, "accept")], reviewer="Ann")
    methods = project.study.report()["methods"]
    assert "came from the token probabilities of a model of our own. They were ranked" in methods
    assert "Liu" not in methods
    assert "encoder" not in methods


def test_a_difference_lists_links(empty_project, tmp_path):
    dispute_a_link(empty_project, tmp_path)
    first = empty_project.releases.create("v1")
    assert not send(empty_project, "Bo", link_entry("before"))
    second = empty_project.releases.create("v2")
    difference = differences.difference(first, second)
    columns = ["change", "event", "relation", "to_event"]
    assert difference.links[columns].values.tolist() == [["added", "arrived", "before", "ate"]]
    assert differences.difference(second, first).summary.endswith("links dropped: 1")
    del second.report["release"]["links"]
    assert differences.difference(first, second).summary.endswith("did not list its links")


def test_an_addition_that_a_move_pushes_out_of_the_file_is_left_out_and_not_removed(
    empty_project, tmp_path
):
    project = empty_project
    project.import_files(write(tmp_path / "original", SAMPLES["timeml"]))
    accept(project, 1, Trigger(4, 5, "Attack"), "Ann")
    project.set_event_type("Die")
    first = project.releases.create("v1")
    assert not send(project, "Ann", correction(1, Trigger(3, 4, "Attack"), Trigger(3, 5, "Die")))
    difference = differences.difference(first, project.releases.create("v2"))
    assert difference.summary == "triggers added: 0, retyped: 1, left out: 1"
    assert ["dropped", "fire", "left out"] in difference.triggers[
        ["change", "text", "edit"]
    ].values.tolist()
