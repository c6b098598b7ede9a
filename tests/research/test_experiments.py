import json
import re
from dataclasses import replace

import pytest

from ed_assist import EdAssistError, demo
from ed_assist.core.corpus import Sentence, Split, Trigger, sentences_of
from ed_assist.formats import oneie
from ed_assist.jobs import experiment, worker
from ed_assist.jobs.requests import submit_experiment
from ed_assist.models.triggers.detector import Detection, best_threshold
from ed_assist.research.experiments import cell
from ed_assist.research.experiments.conditions import make_condition
from ed_assist.research.experiments.plan import Cell, Plan, Result, Setting
from ed_assist.runtime.progress import Progress
from ed_assist.store import jobs
from ed_assist.study import experiments

DOCUMENTS = [each for split in Split for each in demo.documents(split)]


def used(documents, split):
    return [x for x in sentences_of(d for d in documents if d.split is split) if x.annotated]


def labels(documents, split):
    return sum(len(each.triggers) for each in used(documents, split))


def given(setting, kept, people=None, **options):
    return make_condition(DOCUMENTS, Cell("ours", setting, kept, 0, **options), people or {}).given


@pytest.mark.parametrize("setting", [Setting.MASKING, Setting.REMOVAL])
def test_a_share_is_kept_in_train_and_dev_and_test_stays_whole(setting):
    own = given(setting, 0.5)
    for split in (Split.TRAIN, Split.DEV):
        assert labels(own, split) / labels(DOCUMENTS, split) == pytest.approx(0.5, abs=0.15)
    assert used(own, Split.TEST) == used(DOCUMENTS, Split.TEST)
    whole = set(used(own, Split.TRAIN)) <= set(used(DOCUMENTS, Split.TRAIN))
    assert whole == (setting is Setting.REMOVAL)


def test_the_sanity_check_shows_each_sentence_with_and_without_its_labels():
    clean, doubled = (used(given(Setting.SANITY, kept), Split.TRAIN) for kept in (1, 0.5))
    assert doubled == [*clean, *(replace(each, triggers=()) for each in clean)]
    assert len({x.type for each in clean for x in each.triggers}) == 1


def test_people_are_compared_on_the_sentences_that_all_of_them_labelled():
    first, second, *_ = (each for each in used(DOCUMENTS, Split.TRAIN) if each.triggers)
    people = {"ann": {first.tokens: (), second.tokens: ()}, "bo": {first.tokens: first.triggers}}
    seen = (
        used(given(Setting.ANNOTATORS, 1, people, annotator=x), Split.TRAIN) for x in ("ann", "")
    )
    assert list(seen) == [[Sentence(first.tokens)], [first]]


def test_the_threshold_does_not_rise_when_half_of_the_labels_are_masked():
    trigger = Trigger(0, 1, "Attack")
    found = [Detection(at, trigger, 1 - at / 100) for at in range(100)]
    for step in (1, 2):
        dev = [
            Sentence(("hit",), (trigger,) * (at < 60 and (at + 1) % step == 0)) for at in range(100)
        ]
        assert best_threshold(found, dev)[0] == pytest.approx(0.41)


def test_a_few_lucky_hits_do_not_set_the_threshold():
    """Of 300 triggers, every fifteenth has its label, and so have the first three by chance."""
    trigger = Trigger(0, 1, "Attack")
    found = [Detection(at, trigger, 1 - at / 1000) for at in range(1000)]
    labelled = {0, 1, 2, *range(14, 300, 15)}
    dev = [Sentence(("hit",), (trigger,) * (at in labelled)) for at in range(1000)]
    assert best_threshold(found, dev)[0] == pytest.approx(0.701)


@pytest.mark.parametrize("method", ["ours", "token-classifier"])
def test_a_corpus_whose_every_sentence_has_the_type_is_learned(method, tmp_path):
    own = Cell(method, Setting.SANITY, 1, 0)
    result = cell.run_cell(own, make_condition(DOCUMENTS, own, {}), {}, tmp_path, Progress())
    right, predicted, gold = map(sum, zip(*result.own, strict=True))
    assert 2 * right / (predicted + gold) > 0.6
    if method == "ours":
        assert result.confident[0] / result.confident[1] > 0.5


@pytest.mark.on_both
def test_an_interrupted_experiment_goes_on_and_new_labels_start_it_again(project, monkeypatch):
    ran = []

    def counted(own, *_):
        ran.append(own)
        if len(ran) == 3:
            raise KeyboardInterrupt
        right = 9 if own.method == "ours" else 3 + 2 * own.seed
        counts = [(right, 10, 10)] * 12
        return Result(counts, counts, 0.5, (1, 1, 1), (0, 0, 0), ([1], [1]), None, None)

    def run():
        return worker.run(project.database, submit_experiment(project.database, plan))

    monkeypatch.setattr(experiment, "run_cell", counted)
    plan = Plan(["ours", "negspl"], Setting.MASKING, [0.3], seeds=2)
    with pytest.raises(KeyboardInterrupt):
        run()
    assert project.experiments.unfinished_note().splitlines() == [
        "The last experiment stopped with 2 of 4 cells done.",
        "ours: 30% (1 of 2 seeds)",
        "negspl: 30% (1 of 2 seeds)",
    ]
    assert "Kept from before: 2" in run()
    assert project.experiments.unfinished_note() is None
    assert b"utdated" not in b"".join(project.experiments.table_files().values())
    ours, other = (each["tuned"] for each in experiments.rows(project.database))
    assert (ours["f1"], ours["p"], other["f1"]) == (90, None, 40)
    assert other["p"] == pytest.approx(2 / 2**12, abs=0.001)

    project.decide([(project.suggestions()[0].id, "accept")], reviewer="Ann")
    assert experiments.are_outdated(project.database)
    files = project.experiments.table_files()
    assert [name for name in files if b"outdated" not in files[name]] == []
    assert rb"\caption{Outdated: Masking." in files["masking.tex"]
    plan = replace(plan, seeds=1)
    assert "Kept from before: 0" in run()
    assert not experiments.are_outdated(project.database)
    with project.database.read() as connection:
        assert len(jobs.cells_of_latest_labels(connection)) == 2


def test_results_are_named_by_the_limits_that_cut_something(project, monkeypatch):
    counts = [(1, 2, 2)] * 3
    result = Result(counts, counts, 0.5, (1, 1, 1), (0, 0, 0), ([1], [1]), None, None)
    monkeypatch.setattr(experiment, "run_cell", lambda *_: result)
    for types, sentences in (500, 9000), (None, None), (500, 20), (2, 9000):
        plan = Plan(["ours"], Setting.FULL, seeds=1, types=types, sentences=sentences)
        project.jobs.run(project.experiments.submit(plan))
    assert [row["scope"] for row in project.experiments.rows()] == ["", "2 types", "20 sentences"]
    project.scans.submit({}, None, None)
    form = project.experiments.last_plan()
    assert (form.methods, form.types, form.sentences) == (["ours"], 2, 9000)


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        (Plan(["bert"]), 'no method "bert"'),
        (Plan(shares=[30]), "such as 0.3"),
        (Plan(annotators=["a"]), "alone"),
        (Plan(sentences=9), "at least 10"),
    ],
)
def test_a_plan_that_makes_no_sense_is_refused(project, plan, cause):
    with pytest.raises(EdAssistError, match=cause):
        submit_experiment(project.database, plan)


def write_person(path, keep):
    """With the labels of every `keep`-th sentence."""
    path.parent.mkdir(parents=True, exist_ok=True)
    documents = [
        replace(
            x,
            sentences=tuple(
                replace(s, triggers=s.triggers * (at % keep == 0))
                for at, s in enumerate(x.sentences)
            ),
        )
        for x in demo.documents(Split.TRAIN)
    ]
    path.write_bytes(oneie.write(documents))
    return str(path)


def test_peoples_rows_have_their_own_names_and_shares(project, tmp_path, monkeypatch):
    def shares(_cell, data, *_):
        counts = [(1, 2, 2)] * 3
        return Result(counts, counts, 0.5, (1, 1, 1), (0, 0, 0), ([1], [1]), None, None, data.kept)

    monkeypatch.setattr(experiment, "run_cell", shares)
    people = [write_person(tmp_path / x / "train.jsonl", keep) for x, keep in (("a", 2), ("b", 4))]
    plan = Plan(["ours"], Setting.ANNOTATORS, seeds=1, annotators=people)
    worker.run(project.database, submit_experiment(project.database, plan))
    found = {each["annotator"]: each["kept"] for each in experiments.rows(project.database)}
    expected = {"a/train.jsonl": 0.5, "b/train.jsonl": 0.25, "original": 1}
    assert found == pytest.approx(expected, abs=0.1)


def test_two_people_in_one_folder_and_unknown_types_are_refused(project, tmp_path):
    for keep in (2, 4):
        write_person(tmp_path / "both" / f"{keep}.jsonl", keep)
    odd = tmp_path / "odd.jsonl"
    odd.write_bytes((tmp_path / "both/2.jsonl").read_bytes().replace(b'"Attack"', b'"Raid"'))
    for path, cause in (tmp_path / "both", "counts as one person"), (odd, "lacks: Raid"):
        plan = Plan(["ours"], Setting.ANNOTATORS, annotators=[str(path)])
        with pytest.raises(EdAssistError, match=cause):
            worker.run(project.database, submit_experiment(project.database, plan))


def test_the_commands_give_tables(project, cli, tmp_path):
    options = "--method", "ours", "--setting", "full", "--seeds", 1
    run = cli("experiment", "run", project.folder, *options)
    assert "F1 tuned" in run.stdout
    assert re.search(r"^ *\d+%  \d:\d\d:\d\d", run.stderr, re.MULTILINE), "a pipe gets progress too"
    row = json.loads(cli("experiment", "results", project.folder, "--json").stdout)
    assert row["tuned"]["interval"][0] < row["tuned"]["f1"] < row["tuned"]["interval"][1]
    assert row["confident_right"] > 50
    cli("experiment", "results", project.folder, "--out", tmp_path / "out")
    assert r"ours & 100\% & 1 &" in (tmp_path / "out/full.tex").read_text()
