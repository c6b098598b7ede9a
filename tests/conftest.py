import gc
import os
import shutil
import sys
from functools import cache

import pytest
from filelock import FileLock
from hypothesis import settings
from playwright.sync_api import sync_playwright

from ed_assist import Project
from ed_assist.demo import open_demo
from ed_assist.models.triggers.settings import DEFAULT_ENCODER
from ed_assist.store import engines
from ed_assist.store.database import Database
from tests import processes
from tests.browser import NO_ANIMATIONS, launch_chromium
from tests.chance import seed_draws
from tests.postgres import Postgres

LONGEST = ("test_whole_job.py", "test_study.py")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Store:
    """The test's kind of database. The mark `on_both` runs a test on each."""

    def __init__(self, request):
        self._is_postgres = getattr(request, "param", "sqlite") == "postgresql"
        self._fixture = request.getfixturevalue

    def __call__(self, project):
        """Moves a project there."""
        if self._is_postgres:
            project.database.move_to(self._fixture("postgres").new_database())
        return project

    def copy(self, original, folder):
        """Opens a copy there of a project that never changes."""
        if not self._is_postgres:
            return Project(shutil.copytree(original, folder))
        moved, url = self._fixture("moved_to_postgres")(original)
        shutil.copytree(moved, folder)
        (folder / engines.URL_FILE).write_text(self._fixture("postgres").copy_database(url))
        return Project(folder)


def pytest_collection_finish():
    gc.freeze()  # the libraries' objects never die, so collections can skip them


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("on_both") and "store" in metafunc.fixturenames:
        metafunc.parametrize("store", ["sqlite", "postgresql"], indirect=True)


def pytest_collection_modifyitems(items):
    """The long browser tests go first, so that the workers end together."""
    items.sort(key=lambda item: (item.path.name not in LONGEST, item.path.parent.name != "web"))


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """Keeps the tests out of the user's own projects."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ED_ASSIST_HOME", str(folder))
        yield folder


@pytest.fixture(autouse=True)
def main_module(monkeypatch):
    """Streamlit's AppTest replaces `__main__`, which any process spawned later would then run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture(autouse=True)
def same_draws():
    seed_draws()


@pytest.fixture(scope="session")
def scanned_demo(home, tmp_path_factory):
    """The first worker to need it scans it, for all."""
    run_folder = tmp_path_factory.getbasetemp()
    shared = (run_folder.parent if "PYTEST_XDIST_WORKER" in os.environ else run_folder) / "demo"
    with FileLock(shared.with_suffix(".lock")):
        if shared.exists():
            shutil.copytree(shared, home / "demo", dirs_exist_ok=True)
        else:
            open_demo().scan()
            shutil.copytree(home / "demo", shared)
    return open_demo()


@pytest.fixture(scope="session")
def small_encoder(tmp_path_factory):
    """The default encoder's first layer: real, and quick to fine-tune."""
    import transformers

    folder = tmp_path_factory.mktemp("encoder")
    transformers.AutoTokenizer.from_pretrained(DEFAULT_ENCODER).save_pretrained(folder)
    transformers.AutoModel.from_pretrained(DEFAULT_ENCODER, num_hidden_layers=1).save_pretrained(
        folder
    )
    return str(folder)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def unopened(tmp_path_factory):
    """A new project's folder, before its first opening gives it an identity."""
    Database(folder := tmp_path_factory.mktemp("unopened")).create()
    return folder


@pytest.fixture(scope="session")
def moved_to_postgres(postgres, tmp_path_factory):
    """Moves each folder's project only once: copying a database is quicker than migrating one."""

    @cache
    def moved(folder):
        copy = shutil.copytree(folder, tmp_path_factory.mktemp("moved") / "project")
        Database(copy).move_to(url := postgres.new_database())
        engines.postgresql(url).dispose()
        return copy, url

    return moved


@pytest.fixture
def store(request):
    return Store(request)


@pytest.fixture
def project(scanned_demo, tmp_path, store):
    """A copy of the demo, scanned by the real model."""
    return store.copy(scanned_demo.folder, tmp_path / "news")


@pytest.fixture
def empty_project(unopened, tmp_path, store):
    return store.copy(unopened, tmp_path / "empty")


@pytest.fixture
def cli():
    return processes.run


@pytest.fixture(scope="session")
def chromium():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def new_page(chromium, capfd):
    """Each page is another person's browser. An error there or in a page fails the test."""
    contexts, errors = [], []

    def open_page(**options):
        screen = {"viewport": {"width": 1366, "height": 768}, "reduced_motion": "reduce"}
        contexts.append(chromium.new_context(**screen, **options))
        contexts[-1].set_default_timeout(60_000)
        contexts[-1].add_init_script(NO_ANIMATIONS)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
    assert "Uncaught app" not in capfd.readouterr().err
