"""Exports and patches of a project whose settled edits include corrections, and their notes."""

import json

import pytest

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.edit import Edit
from ed_assist.errors import FormatError
from ed_assist.formats.support.loading import read_paths
from ed_assist.review import revisions
from ed_assist.runtime import disk
from ed_assist.transfer import export_losses, exporting, patches
from tests.formats.linked_samples import LINKED
from tests.formats.samples import DIED, SAMPLES, triggers, write

OPENED = Trigger(3, 4, "Attack")
CORRECTIONS = {1: [Edit(OPENED, None), Edit(Trigger(4, 5, "Attack"), Trigger(3, 5, "Attack"))]}
CORRECTIONS[2] = [Edit(DIED.after, Trigger(2, 3, "Injure"))]


@pytest.fixture
def settled(empty_project, tmp_path, monkeypatch):
    """Imports files, and takes the edits given for each sentence's id as settled."""

    def project_with(files, edits):
        empty_project.import_files(write(tmp_path / "in", files))
        credit = revisions.Credit("ann", "", "")
        credited = {sentence: dict.fromkeys(edits[sentence], credit) for sentence in edits}
        monkeypatch.setattr(revisions, "trigger_edits", lambda database, **_: credited)
        return empty_project

    return project_with


def notes(project, format=None):
    return exporting.notes_on(exporting.revised_files(project.database, list(Split), format))


@pytest.mark.parametrize("format", [None, "oneie"])
def test_corrections_reach_an_export_in_any_format(settled, tmp_path, format):
    settled(LINKED["brat linked"], CORRECTIONS).export(tmp_path / "out", format=format)
    [file] = read_paths([tmp_path / "out"])
    assert triggers(file) == [("died", "Injure"), ("opened fire", "Attack")]


def test_an_export_says_what_went_with_a_removed_trigger(settled):
    assert notes(settled(LINKED["doccano linked"], CORRECTIONS)) == [
        "d.jsonl loses what hung on its removed or retyped triggers: 1 relation."
    ]


def test_a_correction_that_the_format_cannot_hold_is_told_in_review_and_at_export(settled):
    project = settled(SAMPLES["dygie"], {1: [Edit(OPENED, Trigger(3, 5, "Attack"))]})
    [loss] = export_losses.unfit(project.database)
    assert loss.message.startswith('The correction of "opened fire" (Attack) will be left out')
    [file] = exporting.revised_files(project.database, list(Split))
    assert (file.data, file.changes) == (SAMPLES["dygie"]["d.json"], [])
    assert file.notes[0].startswith("d.json lacks 1 of the corrections, since in dygie a trigger")


def test_a_patch_with_corrections_has_a_version_of_its_own_and_gives_the_export(settled, tmp_path):
    project, patch = settled(LINKED["brat linked"], CORRECTIONS), tmp_path / "patch.json"
    patch.write_bytes(patches.create(project.database))
    assert json.loads(patch.read_bytes())["patch"] == "ed-assist 3"
    exported = exporting.by_name(exporting.revised_files(project.database, list(Split)))
    assert exporting.by_name(patches.apply(patch, [tmp_path / "in"])) == exported
    patch.write_text(patch.read_text().replace('"end": 5', '"end": 50'))
    with pytest.raises(FormatError, match="changes a trigger outside the text"):
        patches.apply(patch, [tmp_path / "in"])


@pytest.mark.parametrize(
    ("names", "alike"),
    [(["A B"], ""), (["A B", "A_B"], '"A B" and "A_B"'), (["A B", "A:B"], '"A B" and "A:B"')],
)
def test_types_that_a_format_spells_alike_are_reported(settled, names, alike):
    project = settled(
        SAMPLES["brat"], {2: [Edit(None, Trigger(at, at + 1, x)) for at, x in enumerate(names)]}
    )
    for name in names:
        project.set_event_type(name)
    merged = [note.partition(" are spelled alike")[0] for note in notes(project) if "alike" in note]
    assert merged == [f"In brat, the types {alike}"] * bool(alike)


def test_an_interrupted_export_leaves_no_file_behind(settled, tmp_path, monkeypatch):
    project = settled(SAMPLES["bionlp"], {})

    def interrupt_the_second(path):
        if len(list(path.parent.iterdir())) > 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(disk, "flush", interrupt_the_second)
    with pytest.raises(KeyboardInterrupt):
        project.export(tmp_path / "out")
    assert list((tmp_path / "out").iterdir()) == []
