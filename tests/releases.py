"""Releases of the sample files, unzipped."""

import io
import zipfile

import yaml

from tests.corpora import accept
from tests.formats.samples import DIED, write


def revised_sample(project, files):
    """Imports a sample's files from "original", beside the project, and accepts "died"."""
    project.import_files(write(project.folder.parent / "original", files))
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
