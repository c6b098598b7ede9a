"""The wheel, used away from the checkout."""

import shutil
import subprocess
import sys

from playwright.sync_api import expect

from ed_assist.runtime.paths import APP_FOLDER
from tests.browser import Server, card, start_reviewing


def test_the_wheel_serves_the_demo_outside_the_checkout(
    new_page, scanned_demo, tmp_path, monkeypatch
):
    site = tmp_path / "site"
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site]
    subprocess.run([*install, APP_FOLDER], check=True)
    assert not {"pages", "db", "tests"} & {path.name for path in site.iterdir()}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))
    # Creating the demo reads the packaged corpus and runs the packaged migrations.
    code = "import ed_assist.demo as d; print(d.__file__, len(d.open_demo().status()))"
    monkeypatch.setenv("ED_ASSIST_HOME", str(tmp_path / "fresh"))
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == f"{site / 'ed_assist' / 'demo' / '__init__.py'} 3"

    shutil.copytree(scanned_demo.folder, tmp_path / "home" / "demo")
    command = [sys.executable, "-m", "ed_assist", "demo", "--port"]
    with Server(tmp_path / "home", command=command) as server:
        page = new_page()
        start_reviewing(page, server.url, "Ann")
        expect(card(page)).to_contain_text("% confidence")
