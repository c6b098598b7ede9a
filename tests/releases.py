"""Releases of the sample files, unzipped."""

import io
import zipfile

import yaml

from ed_assist import Project
from tests.corpora import accept
from tests.formats.samples import DIED, write


def revised_sample(folder, files):
    """A project of a sample's files, in which "died" has been accepted."""
    project = Project(folder / "project", create=True)
    project.import_files(write(folder / "original", files))
    project.set_event_type("Die")
    accept(project, 2, DIED.after, "Ann")
    return project


def unzipped(project, folder, name="v1", **choices):
    release = project.releases.create(name, **choices)
    zipfile.ZipFile(io.BytesIO(project.releases.files(release)[f"{name}.zip"])).extractall(folder)
    return folder


def card_in(folder):
    """The data card's front matter, and its Markdown."""
    _, front_matter, body = (folder / "README.md").read_text("utf-8").split("---\n", 2)
    return yaml.safe_load(front_matter), body
