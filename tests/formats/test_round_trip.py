"""Through a project: import, verdicts and export."""

import io
import zipfile
from xml.etree import ElementTree

import pytest

from ed_assist.core.corpus import Document, Sentence, Split, Trigger
from ed_assist.core.verdict import Decision, Verdict
from ed_assist.formats import FORMATS, oneie
from ed_assist.formats.support.loading import read_paths
from ed_assist.review import labels, ledger
from ed_assist.runtime.output import zip_of
from ed_assist.transfer import exporting, importing
from tests.formats.samples import DIED, SAMPLES, SECOND, triggers, write


def contents(folder):
    return {
        x.relative_to(folder).as_posix(): x.read_bytes() for x in folder.rglob("*") if x.is_file()
    }


def accept_everywhere(project, trigger):
    project.set_event_type(trigger.type)
    sentences = labels.all_sentences(project.database)
    with project.database.write() as connection:
        for each in sentences:
            if list(each.sentence.tokens) == SECOND:
                ledger.record(
                    connection, Verdict("ann", each.id, trigger, Decision.ACCEPT, trigger)
                )


def test_every_format_comes_back_with_only_the_accepted_changes(empty_project, tmp_path):
    for key, files in SAMPLES.items():
        folder = write(tmp_path / key, {f"{key}/{name}": data for name, data in files.items()})
        write(tmp_path / "all", contents(folder))
        empty_project.import_files(folder)
    empty_project.export(tmp_path / "same")
    assert contents(tmp_path / "same") == contents(tmp_path / "all")

    accept_everywhere(empty_project, DIED.after)
    empty_project.export(tmp_path / "new")
    for key in SAMPLES:
        [before], [after] = (read_paths([tmp_path / each / key]) for each in ("all", "new"))
        assert triggers(after) == [("died", "Die"), *triggers(before)]


def test_a_project_goes_out_in_any_format_and_says_what_is_lost(empty_project, tmp_path, caplog):
    empty_project.import_files(write(tmp_path / "in", SAMPLES["bionlp"]), split="dev")
    accept_everywhere(empty_project, Trigger(2, 4, "Die"))
    for name in FORMATS.keys() - {"bionlp"}:
        caplog.clear()
        empty_project.export(tmp_path / name, format=name)
        [file] = read_paths([tmp_path / name])
        lost = name == "dygie"
        assert triggers(file) == [("died there", "Die"), ("opened", "Attack")][lost:]
        assert file.split == "dev"
        assert "no entities" in caplog.text
        assert ('a trigger is one token: "died there" (Die; d, sentence 2)' in caplog.text) is lost


def test_a_trigger_that_the_format_cannot_hold_is_no_change(empty_project, tmp_path):
    empty_project.import_files(write(tmp_path / "in", SAMPLES["dygie"]))
    accept_everywhere(empty_project, Trigger(2, 4, "Die"))
    [file] = exporting.revised_files(empty_project.database, list(Split))
    assert (file.data, file.changes) == (SAMPLES["dygie"]["d.json"], [])
    assert file.notes[0].startswith("d.json lacks 1 of the triggers")


def test_document_ids_become_harmless_and_distinct_names(empty_project, tmp_path):
    ids = ["../../up", "A", "a", "nul", "..", "c:\\x", "长" * 99]
    data = oneie.write([Document(each, (Sentence(("Hi",)),)) for each in ids])
    empty_project.import_files(write(tmp_path / "in", {"a.jsonl": data}))
    empty_project.export(tmp_path / "out", format="text")
    stems = ["_.._up", "A", "a-2", "_nul", "document", "c__x", "长" * 50]
    assert set(contents(tmp_path / "out")) == {f"train/{stem}.txt" for stem in stems}


def test_documents_with_the_same_text_are_kept_and_a_second_import_adds_none(
    empty_project, tmp_path
):
    files = {f"{n}{name}": data for n in range(4) for name, data in SAMPLES["brat"].items()}
    report = empty_project.import_files(write(tmp_path / "in", files))
    [(line, places)] = importing.grouped(report.files)
    assert (line.name, line.triggers, places) == ("0d.txt and 3 more", 4, [0, 1, 2, 3])
    assert empty_project.import_files(tmp_path / "in" / "1d.ann").files == []
    packed = zip_of(exporting.by_name(exporting.revised_files(empty_project.database, list(Split))))
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == files


@pytest.mark.parametrize(("second", "names"), [(b"one", []), (b"two", ["dev/annotation.conf"])])
def test_no_configuration_is_lost_to_another_of_its_name(empty_project, tmp_path, second, names):
    for split, data in [("train", b"one"), ("dev", second)]:
        files = {f"{split}.txt": b"Hi", f"{split}.ann": b"", "annotation.conf": data}
        empty_project.import_files(write(tmp_path / split, files))
    empty_project.export(tmp_path / "out")
    found = sorted(name for name in contents(tmp_path / "out") if name.endswith(".conf"))
    assert found == ["annotation.conf", *names]


def test_a_converted_ace_document_has_the_genre_that_its_usual_readers_ask_for():
    sgm = FORMATS["ace-apf"].blank("d.sgm", [Document("d", (Sentence(("Hi",)),))])
    assert ElementTree.fromstring(sgm.data).find("DOCTYPE").get("SOURCE") == "newswire"
    assert ElementTree.fromstring(sgm.companions[0].data).get("SOURCE") == "newswire"
