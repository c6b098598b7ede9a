import csv
import json
from xml.etree import ElementTree

from typer.testing import CliRunner

from ed_assist.cli import app
from tests.corpora import write_demo


def run(*arguments):
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_label_studio_gets_the_likely_suggestions_and_a_screen_for_their_types(project, tmp_path):
    project.set_event_type('<"Odd" & new>')
    run("export-suggestions", project.folder, tmp_path, "--split", "dev")
    tasks = json.loads((tmp_path / "label-studio-tasks.json").read_bytes())
    regions = [(task["data"], x) for task in tasks for x in task["predictions"][0]["result"]]
    for data, region in regions:
        value = region["value"]
        assert data["text"][value["start"] : value["end"]] == value["text"]
    best = project.suggestions("dev")[0]
    assert (regions[0][1]["id"], regions[0][1]["value"]["text"]) == (
        f"suggestion-{best.id}",
        best.text,
    )
    assert {data["split"] for data, _ in regions} == {"dev"}
    assert min(x["score"] for _, x in regions if not x.get("readonly")) >= 0.1
    screen = ElementTree.parse(tmp_path / "label-studio-config.xml")
    assert {best.type, '<"Odd" & new>'} < {each.get("value") for each in screen.iter("Label")}


def test_the_log_keeps_a_changed_verdict_and_holds_no_formula(project, tmp_path):
    best = project.suggestions()[0]
    project.decide([(best.id, "reject"), (best.id, "accept")], reviewer="=1+1")
    run("export-verdicts", project.folder, tmp_path / "log.csv")
    rejected, accepted = csv.DictReader((tmp_path / "log.csv").read_text("utf-8-sig").splitlines())
    assert (rejected["verdict"], rejected["text"], rejected["accepted_end"]) == (
        "reject",
        best.text,
        "",
    )
    assert (accepted["reviewer"], accepted["accepted_end"]) == ("'=1+1", str(best.end))


def test_the_patch_commands_give_the_export(project, tmp_path):
    project.decide([(each.id, "accept") for each in project.suggestions(limit=9)], reviewer="ann")
    run("patch", "create", project.folder, tmp_path / "patch")
    run(
        "patch", "apply", tmp_path / "patch", write_demo(tmp_path / "in"), "--out", tmp_path / "out"
    )
    for path in project.export(tmp_path / "exported"):
        assert path.read_bytes() == (tmp_path / "out" / path.name).read_bytes()
