import hashlib
import io
import json
import zipfile
from dataclasses import replace

import pytest
from sklearn.metrics import cohen_kappa_score

from ed_assist import EdAssistError, demo
from ed_assist.core.corpus import Split
from ed_assist.formats import oneie
from ed_assist.formats.support.source import Source
from ed_assist.store import study
from ed_assist.store.study import Origin
from ed_assist.study import (
    candidates,
    differences,
    predictions,
    releases,
    rendering,
    report,
    rounds,
)
from ed_assist.transfer import patches
from tests.corpora import accept, demo_misses, json_lines, oneie_line, write_demo
from tests.studies import HELD_OUT, entry, open_round, real_cards, send

pytestmark = pytest.mark.on_both


def add_system(project, name, data, votes=True):
    return predictions.add(project.database, name, [Source("dev.jsonl", data)], votes=votes)


def dev(*, with_misses):
    return demo.documents(Split.DEV, with_misses=with_misses)


def test_the_command_gives_kappa_over_what_two_people_decided(project, cli):
    ids = [each.id for each in project.suggestions(limit=11)]
    ann, bo = "aaaaarrrrra", "aaaarrrraa"
    words = {"a": "accept", "r": "reject"}
    for name, said in (("ann", ann), ("bo", bo)):
        project.decide([(own, words[x]) for own, x in zip(ids, said, strict=False)], reviewer=name)
    agreement = json.loads(cli("report", project.folder, "--json").stdout)["agreement"]
    assert agreement["items"] == 10
    assert agreement["kappa"] == pytest.approx(cohen_kappa_score(list(ann[:10]), list(bo)))


def test_an_empty_project_has_a_report_that_claims_nothing(empty_project):
    figures = report.build(empty_project.database)
    assert (figures["agreement"]["items"], figures["agreement"]["kappa"]) == (0, None)
    assert b"nothing to describe" in rendering.html(figures, "empty")


def test_systems_are_scored_on_both_labels(project):
    add_system(project, "sees all", oneie.write(dev(with_misses=True)))
    add_system(project, "as labelled", oneie.write(dev(with_misses=False)))
    misses = demo_misses()
    true = [x for x in project.suggestions("dev") if (x.doc, x.sentence, x.start, x.type) in misses]
    project.decide([(each.id, "accept") for each in true], reviewer="ann")
    rows = {
        (x["system"], x["labels"]): x
        for x in report.build(project.database)["systems"]
        if x["split"] == "dev"
    }
    assert rows["as labelled", "original"]["scores"]["f1"] == 100
    assert rows["as labelled", "revised"]["scores"]["recall"] == pytest.approx(
        6400 / (64 + len(true))
    )
    assert rows["sees all", "revised"]["p"] is None
    assert rows["as labelled", "revised"]["p"] < 0.05


def test_prediction_files_of_three_shapes_give_the_same_system(project):
    sentences = [each for document in dev(with_misses=True) for each in document.sentences]

    def spans(sentence):
        return [[x.start, x.end, x.type.upper(), 0.9] for x in sentence.triggers]

    shapes = [
        oneie.write([replace(each, id="renamed") for each in dev(with_misses=True)]),
        json_lines(*({"tokens": x.tokens, "graph": {"triggers": spans(x)}} for x in sentences)),
        json_lines(
            *(
                {
                    "tokens": x.tokens,
                    "triggers": [
                        dict(zip(("start", "end", "type"), s, strict=False)) for s in spans(x)
                    ],
                }
                for x in sentences
            )
        ),
    ]
    assert [add_system(project, str(n), data) for n, data in enumerate(shapes)] == [[]] * 3
    with project.database.read() as connection:
        [(seen, predicted)] = {
            (tuple(x.sentence_ids), tuple(x.predictions.itertuples()))
            for x in study.systems(connection)
        }
    assert (len(seen), len(predicted)) == (93, sum(len(each.triggers) for each in sentences))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (oneie_line("Some other text"), 'not in the project, such as "Some other text"'),
        (
            {"tokens": ["a"], "graph": {"triggers": [[0, 4, "Die"]]}},
            "line 1: a trigger has offsets",
        ),
        ({"tokens": ["a"], "graph": {"triggers": [["x"]]}}, "line 1: this is not OneIE's"),
    ],
)
def test_a_bad_prediction_file_is_named(project, line, message):
    with pytest.raises(EdAssistError, match=message):
        add_system(project, "bad", json_lines(line))


def test_votes_divide_the_candidates_and_each_knows_its_sources(project):
    add_system(project, "sees all", oneie.write(dev(with_misses=True)))
    add_system(project, "as labelled", oneie.write(dev(with_misses=False)))
    add_system(project, "only scored", oneie.write(dev(with_misses=True)), votes=False)
    with project.database.read() as connection:
        pool, unseen = (candidates.pool(connection, [each]) for each in (Split.DEV, Split.TEST))
    assert {
        (each.origin, each.sources) for each in pool.of(Origin.CHALLENGE) + pool.of(Origin.CONTROL)
    } == {
        ("challenge", (candidates.FINDER, "sees all")),
        ("control", (candidates.FINDER,)),
        ("control", ("sees all",)),
    }
    assert unseen.size(Origin.CHALLENGE) == len(unseen.words) > 0


def test_the_report_says_what_a_round_left_out_and_confirms_no_more_than_its_cases(project):
    with project.database.read() as connection:
        available = len(candidates.pool(connection, HELD_OUT).words)
    own = open_round(project, ["Ann"], cards=2, reviewers=1)
    first, second = real_cards(project, own)
    send(project, "Ann", entry(first, "accept", own), entry(second, "not_event", own))
    rounds.close(project.database, own)
    project.set_event_type("Other")
    accept(project, first.sentence_id, replace(first.trigger, type="Other"), "Bo")
    figures = report.build(project.database)
    totals = [row for row in figures["revision"] if row["set"] == "total"]
    assert [sum(row[x] for row in totals) for x in ("proposed", "confirmed")] == [3, 2]
    assert f"took 2 of {available} challenge candidates: the best-ranked." in figures["methods"]


def test_names_stay_text_in_every_form_and_pseudonyms_leave_none(project):
    names = ["<b>Ann</b> & 100%", "=Bo_\\input{x}"]
    own = open_round(project, names)
    for name in names:
        send(
            project,
            name,
            *(entry(x, "accept", own, reason="rare word") for x in real_cards(project, own)),
        )
    rounds.close(project.database, own)
    figures = report.build(project.database)
    assert figures["reasons"] == [{"why": "missed", "reason": "rare word", "cases": 18}]
    files = rendering.table_files(figures)
    assert b"&lt;b&gt;Ann&lt;/b&gt; &amp; 100%" in rendering.html(figures, "news")
    assert rb"=Bo\_\textbackslash{}input\{x\}" in files["reviewers.tex"]
    assert rb"\& 100\%" in files["reviewers.tex"]
    assert b"'=Bo" in files["reviewers.csv"]
    hidden = json.dumps(report.with_pseudonyms(figures))
    assert "Ann" not in hidden
    assert "Bo_" not in hidden


def test_a_release_never_changes_and_its_patch_gives_its_files(project, tmp_path):
    first, second = project.suggestions("test", 2)
    project.decide([(first.id, "accept")], reviewer="ann")
    made = releases.create(project.database, "v1.0")
    files = releases.downloads(project.database, made)
    assert "v1.0-revision.tex" in rendering.table_files(project.study.report("v1.0"))
    project.decide([(first.id, "reject"), (second.id, "accept")], reviewer="ann")
    for name, message in (("V1.0", "already a release"), ("../v2", "Name the release")):
        with pytest.raises(EdAssistError, match=message):
            releases.create(project.database, name)
    later = releases.create(project.database, "v2")
    kept = releases.named(project.database, "v1.0")
    assert (kept, releases.downloads(project.database, kept)) == (made, files)

    archive = zipfile.ZipFile(io.BytesIO(files["v1.0.zip"]))
    assert hashlib.sha256(archive.read("SHA256SUMS")).hexdigest() == made.checksum != later.checksum
    (tmp_path / "patch").write_bytes(files["v1.0.patch.json"])
    for each in patches.apply(tmp_path / "patch", [write_demo(tmp_path / "original")]):
        assert archive.read(each.name) == each.data
        assert f"{hashlib.sha256(each.data).hexdigest()}  {each.name}\n".encode() in archive.read(
            "SHA256SUMS"
        )
    found = differences.difference(kept, later)
    assert found.triggers[["change", "text"]].values.tolist() == [
        ["added", second.text],
        ["dropped", first.text],
    ]
    assert found.files == ["test.jsonl"]
