"""The example notebook, run cell by cell."""

import json
import signal
import socket
from functools import partialmethod
from urllib.request import urlopen

import pytest

from ed_assist import EdAssistError, Project
from ed_assist.project import serving
from ed_assist.runtime.paths import APP_FOLDER
from tests.corpora import demo_misses


@pytest.fixture
def notebook(tmp_path, monkeypatch, small_encoder):
    """The notebook's variables after its last cell. Its scans are as quick as they can be."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ED_ASSIST_HOME", str(tmp_path / "home"))
    settings = {"folds": 2, "samples": 4, "min_steps": 30, "hidden_size": 64}
    quick = {"encoder": small_encoder, "settings": settings}
    monkeypatch.setattr(Project, "scan", partialmethod(Project.scan, **quick))
    with socket.create_server((serving.LOOPBACK, serving._free_port(None))) as taken:
        variables = {"taken_port": taken.getsockname()[1]}  # so the app must look further
        cells = json.loads((APP_FOLDER / "examples/notebook.ipynb").read_bytes())["cells"]
        for cell in cells:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), variables)
        yield variables


def test_the_example_finds_misses_serves_the_app_and_revises_its_frame(notebook):
    data, misses, project = notebook["data"], notebook["misses"], notebook["project"]
    assert misses["score"].is_monotonic_decreasing
    assert not misses.duplicated(["row", "start"]).any()
    assert all(data["tokens"][x.row][x.start] == x.text.split()[0] for x in misses.itertuples())
    data["sentence"] = data.groupby("doc_id").cumcount()
    first = misses.head(10).join(data[["doc_id", "sentence"]], on="row")
    found = {(x.doc_id, x.sentence, x.start, x.type) for x in first.itertuples()}
    assert len(found & demo_misses()) >= 5

    accepted, revised = notebook["best"][0], notebook["revised"]
    assert list(data.index[revised["tags"] != data["tags"]]) == [accepted.row]
    assert revised["tags"][accepted.row][accepted.start] == f"B-{accepted.type}"

    address, server = notebook["address"], serving.server_of(project.folder)
    assert project.open() == address
    with urlopen(address) as page:
        assert b"<html" in page.read()
    with pytest.raises(EdAssistError, match="is not free"):
        project.open(notebook["taken_port"])
    server.stop()
    assert server.process.returncode == -signal.SIGTERM
