import json

import pytest

from ed_assist import EdAssistError
from ed_assist.transfer import exporting, patches
from tests.formats.samples import DIED, FIRST, SAMPLES, SECOND, comparable, write
from tests.formats.test_round_trip import accept_everywhere, contents


def patch_of(project, tmp_path):
    accept_everywhere(project, DIED.after)
    (tmp_path / "patch.json").write_bytes(patches.create(project.database))
    return tmp_path / "patch.json"


def test_in_every_format_a_patch_gives_the_export_and_holds_no_text(empty_project, tmp_path):
    for key, files in SAMPLES.items():
        folder = write(tmp_path / key, {f"{key}/{name}": data for name, data in files.items()})
        write(tmp_path / "all", contents(folder))
        empty_project.import_files(folder)
    patch = patch_of(empty_project, tmp_path)
    empty_project.export(tmp_path / "exported")
    exporting.write_files(
        patches.apply(patch, [tmp_path / "all"]), tmp_path / "out", overwrite=False
    )
    patched, exported, original = (
        comparable(contents(tmp_path / x)) for x in ("out", "exported", "all")
    )
    assert patched == exported != original
    assert not [word for word in FIRST + SECOND if len(word) > 3 and word in patch.read_text()]


@pytest.mark.parametrize("key", ["oneie", "brat", "conll"])
def test_a_patch_takes_other_line_ends_and_refuses_other_words(key, empty_project, tmp_path):
    def copy(name, old, new):
        return [write(tmp_path / name, {n: x.replace(old, new) for n, x in SAMPLES[key].items()})]

    empty_project.import_files(write(tmp_path / "in", SAMPLES[key]))
    patch = patch_of(empty_project, tmp_path)
    revised = b"".join(each.data for each in patches.apply(patch, copy("crlf", b"\n", b"\r\n")))
    assert b"Die" in revised
    assert revised.count(b"\n") == revised.count(b"\r\n")
    for number, (old, new) in enumerate([(b"guards", b"nurses"), (b"Attack", b"Strike")]):
        with pytest.raises(EdAssistError, match=r"d\.\w+ is not the version"):
            patches.apply(patch, copy(f"other-{number}", old, new))


def test_a_missing_file_and_a_damaged_patch_are_named(empty_project, tmp_path):
    original = write(tmp_path / "in", SAMPLES["oneie"])
    empty_project.import_files(original)
    patch = patch_of(empty_project, tmp_path)
    with pytest.raises(EdAssistError, match=r"needs d\.jsonl"):
        patches.apply(patch, [write(tmp_path / "text", SAMPLES["text"])])
    with pytest.raises(EdAssistError, match="is not a patch"):
        patches.apply(original / "d.jsonl", [original])

    def apply_with(**changes):
        [file] = json.loads(patches.create(empty_project.database))["files"]
        patch.write_text(json.dumps({"patch": "ed-assist 1", "files": [file | changes]}))
        exporting.write_files(patches.apply(patch, [original]), tmp_path / "out", overwrite=False)

    with pytest.raises(EdAssistError, match="outside the text"):
        apply_with(added=[{"document": 0, "sentence": 9, "start": 0, "end": 1, "type": "A"}])
    with pytest.raises(EdAssistError, match="outside the folder"):
        apply_with(name="../d.jsonl")
    assert not (tmp_path / "out").exists()
