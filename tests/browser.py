"""A real server and a real Chromium, for the tests and the benchmark."""

import os
import shutil
import socket
import subprocess
import time

from playwright.sync_api import expect

from tests import processes

expect.set_options(timeout=40_000)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def launch_chromium(playwright):
    """The system's Chromium if there is one, else Playwright's own."""
    names = ("chromium", "chromium-browser", "google-chrome")
    found = next(filter(None, map(shutil.which, names)), None)
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    return playwright.chromium.launch(executable_path=found, args=[*quiet, "--disable-gpu"])


class Server:
    """Runs `ed-assist serve` with these arguments, or else a `command` that ends with a port."""

    def __init__(self, home, *arguments, command=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command, self._arguments = command, arguments
        self._environment = os.environ | {"ED_ASSIST_HOME": str(home)}

    def start(self):
        if self._command:
            command = [*self._command, str(self.port)]
            self.process = subprocess.Popen(command, env=self._environment)
            self._wait = self.process.wait
        else:
            arguments = ["serve", *self._arguments, "--port", self.port]
            self.process = processes.start(arguments, self._environment)
            self._wait = self.process.join
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.1)
        self.kill()
        raise RuntimeError("The server did not start.")

    def kill(self):
        self.process.kill()
        self._wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, name):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1, name=name)).to_be_visible()
    wait_until_drawn(page)


def wait_until_drawn(page):
    """Streamlit leaves the last run's elements on the page until the new run has ended."""
    done = "[data-test-script-state=notRunning]:not(:has([data-stale=true]))"
    expect(page.locator(done)).to_be_attached()


def start_reviewing(page, url, name):
    page.goto(f"{url}/review")
    give_name(page, name)


def give_name(page, name):
    page.get_by_label("Your name").fill(name)
    page.get_by_role("button", name="Start reviewing").click()
    expect(card(page)).to_be_visible()


def card(page):
    return page.locator("article[data-card]")


def wait_until_saved(page):
    expect(page.locator("[data-unsent]")).to_have_attribute("data-unsent", "0", timeout=60_000)
