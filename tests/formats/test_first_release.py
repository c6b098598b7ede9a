"""Projects and patches of the first release, which read many files differently.

`first-release.zip` was written by that release. It holds the files that it misread (`corpus/`),
a project of them with a trigger accepted in each sentence, and that project's export and patch.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from ed_assist import Project
from ed_assist.core.corpus import Trigger
from ed_assist.formats import FORMATS
from ed_assist.formats.support.loading import read_paths
from ed_assist.transfer import patches
from tests.formats.samples import adding, comparable, read, revise, triggers
from tests.formats.test_round_trip import contents

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first-release")
    shutil.unpack_archive(HERE / "first-release.zip", folder)
    return folder


def test_an_old_project_gives_the_export_and_the_patch_that_it_gave(old, tmp_path):
    project = Project(old / "project")
    project.export(tmp_path)
    assert comparable(contents(tmp_path)) == comparable(contents(old / "export"))
    assert patches.create(project.database) == (old / "patch.json").read_bytes()


def test_an_old_patch_gives_the_export_that_it_gave(old):
    revised = {x.name: x.data for x in patches.apply(old / "patch.json", [old / "corpus"])}
    assert comparable(revised) == comparable(contents(old / "export"))


def test_an_old_project_with_integer_types_can_now_be_exported():
    [file] = read_paths([HERE / "faults" / "table-classlabel-type.parquet"])
    source = replace(file.source, options={})
    file = replace(file, source=source, documents=FORMATS["table"].read(source).documents)
    assert triggers(file) == [("attacked", "1"), ("burned", "2")]
    unknown = adding(0, 0, Trigger(0, 1, "Added"))
    files, left_out = revise(file, adding(0, 0, Trigger(3, 4, "2")), unknown)
    assert ("port", "Fire") in triggers(read(files))
    assert list(left_out) == [unknown]
