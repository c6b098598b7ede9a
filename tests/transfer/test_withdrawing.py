import pytest

from ed_assist import EdAssistError
from ed_assist.core.corpus import Split, Trigger
from ed_assist.review import history
from ed_assist.review.labels import all_sentences
from ed_assist.store import corpus
from ed_assist.transfer import export_losses, interchange
from tests.corpora import accept, write_demo
from tests.formats.samples import SAMPLES, write

pytestmark = pytest.mark.on_both


def types_of(project):
    with project.database.read() as connection:
        return {each.name: each.labels for each in corpus.event_types(connection)}


def test_a_withdrawn_file_leaves_all_but_the_log_and_returns_with_its_verdicts(project, tmp_path):
    first, second, *_ = project.suggestions("dev")
    project.decide([(first.id, "accept")], reviewer="ann")
    before, labels = project.status(), types_of(project)
    [revised] = project.export(tmp_path / "before", split="dev")

    assert project.withdraw("dev.jsonl") == ["dev.jsonl"]
    assert list(project.status()) == ["train", "test"]
    assert {each.split for each in project.suggestions()} == {"train", "test"}
    assert {each.split for each in all_sentences(project.database)} == {"train", "test"}
    assert [x.name for x in project.export(tmp_path / "out")] == ["train.jsonl", "test.jsonl"]
    assert sum(labels.values()) - sum(types_of(project).values()) == before["dev"].triggers + 1
    assert history.entries(project.database) == []
    log = interchange.verdict_log(project.database, list(Split))
    assert log[["text", "withdrawn"]].values.tolist() == [[first.text, True]]
    with pytest.raises(EdAssistError, match="withdrawn"):
        project.decide([(second.id, "accept")], reviewer="ann")

    report = project.import_files(write_demo(tmp_path / "demo") / "dev.jsonl")
    assert report.warnings[0] == "In place of dev.jsonl (withdrawn). Verdicts that follow: 1."
    assert project.status() == before
    assert project.export(tmp_path / "after", split="dev")[0].read_bytes() == revised.read_bytes()


def test_a_mistaken_imports_types_go_with_it_and_its_name_is_free(empty_project, tmp_path):
    folder = write(tmp_path, {"a.conll": b"Al\tB-PER\nfled\tB-Move\n"})
    empty_project.set_event_type("Mine")
    empty_project.import_files(folder / "a.conll")
    empty_project.withdraw("a.conll")
    assert types_of(empty_project) == {"Mine": 0}
    empty_project.import_files(folder / "a.conll", format="conll:types=Move")
    assert types_of(empty_project) == {"Mine": 0, "Move": 1}
    with pytest.raises(EdAssistError, match=r"has no b\.conll\. Choose from: a\.conll\."):
        empty_project.withdraw("a.conll", "b.conll")
    assert empty_project.status()["train"].triggers == 1


def test_a_folder_is_withdrawn_by_its_name(empty_project, tmp_path, cli):
    texts = {"a/1.txt": b"One.", "a/2.txt": b"Two.", "ab/3.txt": b"Three."}
    empty_project.import_files(write(tmp_path / "in", texts))
    assert cli("withdraw", empty_project.folder, "a").stdout == "Withdrew a/1.txt, a/2.txt.\n"


@pytest.mark.parametrize(
    ("key", "trigger", "reason"),
    [
        ("conll", Trigger(3, 5, "Die"), "only one tag"),
        ("dygie", Trigger(1, 3, "Die"), "one token"),
        ("timeml", Trigger(3, 4, "Die"), "overlap"),
    ],
)
def test_a_trigger_that_its_format_cannot_hold_is_known_before_export(
    empty_project, tmp_path, key, trigger, reason
):
    empty_project.import_files(write(tmp_path / "in", SAMPLES[key]))
    empty_project.set_event_type("Die")
    accept(empty_project, 2, Trigger(2, 3, "Die"))
    assert export_losses.unfit(empty_project.database) == []
    accept(empty_project, 1, trigger)
    [found] = export_losses.unfit(empty_project.database)
    assert (found.sentence_id, found.trigger) == (1, trigger)
    assert reason in found.message
